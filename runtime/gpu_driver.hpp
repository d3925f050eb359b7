// What CUDA's driver API and HIP have in common, down to the layouts and numbers. A `Driver` is a
// struct of entry points, whose members have the same names for both.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/shared_library.hpp"

namespace tilesmith::runtime::gpu {

using Handle = void*;

enum CaptureMode { capture_thread_local = 1, capture_relaxed = 2 };
enum CaptureStatus { not_capturing = 0, capturing = 1 };
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr std::uintptr_t per_thread_stream = 2;
inline constexpr unsigned destructor_without_sync = 1;
inline constexpr unsigned move_references = 1;
inline constexpr int out_of_memory = 2;

struct PitchedResource {
  int type = 3;  // CU_RESOURCE_TYPE_PITCH2D
  Address address = 0;
  int format = 0;
  unsigned channels = 1;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t pitch_bytes = 0;
  std::array<int, 24> reserved{};
};

struct TextureDescription {
  std::array<int, 3> address_mode{1, 1, 1};  // CU_TR_ADDRESS_MODE_CLAMP
  int filter_mode = 0;                       // CU_TR_FILTER_MODE_POINT
  unsigned flags = 1;                        // CU_TRSF_READ_AS_INTEGER
  std::array<int, 21> unused{};
};

inline int texture_format(const ElementType& type) {
  if (type.name == "f32") return 0x20;
  if (type.name == "f16") return 0x10;
  if (type.kind == Kind::floating || type.bytes == 8) {
    throw DeviceError("there are no textures of " + std::string(type.name));
  }
  return (type.kind == Kind::signed_integer ? 8 : 1) + static_cast<int>(type.bytes / 2);
}

template <class Library>
const Library& loaded() {
  static const Library instance;
  return instance;
}

template <class Driver>
void check(int result, const char* doing) {
  if (result == 0) return;
  const std::string message = std::string(doing) + ": " + loaded<Driver>().describe(result);
  if (result == out_of_memory) throw OutOfMemory(message);
  throw DeviceError(message);
}

// While it lives, this thread may load code and create objects even if a stream is being captured.
template <class Driver>
class RelaxedCapture {
 public:
  RelaxedCapture() { loaded<Driver>().exchange_capture_mode(&mode_); }
  ~RelaxedCapture() { loaded<Driver>().exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CaptureMode mode_ = capture_relaxed;
};

}  // namespace tilesmith::runtime::gpu
