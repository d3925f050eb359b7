// What the programs that check an exported gemm.hpp from the outside share.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "gemm.hpp"

namespace gemm = tilesmith::gemm;
using Size = std::int64_t;

constexpr int blocks = 1024;
constexpr int threads = 256;

template <class Status>
void require(Status status, const char* doing) {
  if (static_cast<int>(status) == 0) return;
  std::fprintf(stderr, "%s failed with %d %s\n", doing, static_cast<int>(status),
               gemm::last_error());
  std::exit(1);
}

template <class T>
struct DeviceArray {
  T* data = nullptr;

  explicit DeviceArray(Size count) {
    require(cudaMalloc(&data, count * sizeof(T) + 1), "allocating");
  }
  ~DeviceArray() { cudaFree(data); }
  DeviceArray(const DeviceArray&) = delete;
};

template <class T>
T median(std::vector<T> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}
