// What the programs that call exported headers share. nvcc builds them for NVIDIA's GPUs, and the
// C++ compiler for AMD's and for the host.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

inline void expect(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what.c_str());
  std::_Exit(1);
}

#if defined(__CUDACC__)
#define GPU(name) cuda##name
#elif defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#endif

#ifdef GPU
inline void check(GPU(Error_t) error) { expect(error == GPU(Success), GPU(GetErrorString)(error)); }

inline void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(GPU(Malloc)(&memory, bytes));
  return memory;
}

inline void transfer(void* to, const void* from, std::size_t bytes) {
  check(GPU(DeviceSynchronize)());
  check(GPU(Memcpy)(to, from, bytes, GPU(MemcpyDefault)));
  check(GPU(DeviceSynchronize)());
}

inline void release(void* memory) { check(GPU(Free)(memory)); }
#else
inline void* allocate(std::size_t bytes) {
  return std::aligned_alloc(512, (bytes / 512 + 1) * 512);
}
inline void transfer(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}
inline void release(void* memory) { std::free(memory); }
#endif

// A copy of `values` on the device, `offset` elements after an aligned address.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values, std::size_t offset = 0)
      : size_(values.size()),
        memory_(allocate((size_ + offset + 1) * sizeof(T))),
        data_(static_cast<T*>(memory_) + offset) {
    write(values);
  }
  ~DeviceArray() { release(memory_); }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;

  T* data() const { return data_; }
  std::size_t size() const { return size_; }

  void write(const std::vector<T>& values) const {
    if (size_ > 0) transfer(data_, values.data(), size_ * sizeof(T));
  }

  std::vector<T> read() const {
    std::vector<T> values(size_);
    if (size_ > 0) transfer(values.data(), data_, size_ * sizeof(T));
    return values;
  }

 private:
  std::size_t size_;
  void* memory_;
  T* data_;
};

// Bytes that read as NaN in every floating type.
inline std::vector<unsigned char> garbage(std::size_t bytes) {
  return std::vector<unsigned char>(bytes, 0xFF);
}
