// The part of NPP that the baseline needs. The tests compare it with NPP's headers.
#pragma once

#include <cstddef>

#include "runtime/shared_library.hpp"
#include "tuner/backend/cuda/cuda.hpp"

namespace tilesmith::npp {

using runtime::find_function;

// Both NppiSize and NppiPoint.
struct Pair {
  int x;
  int y;
};

enum Border { replicate = 2 };

struct StreamContext {
  void* stream;
  int device;
  int multiprocessors;
  int threads_per_multiprocessor;
  int threads_per_block;
  std::size_t shared_bytes_per_block;
  int major;
  int minor;
  unsigned stream_flags;
  int reserved;
};

// The driver's numbers for the attributes above that launching has no use for.
enum Attribute { block_threads = 1, block_shared_bytes = 8, multiprocessor_threads = 39 };

struct Api {
  void* const core = open_toolkit_library("libnppc");  // The next one needs it.
  void* const library = open_toolkit_library("libnppif");
  TILESMITH_IMPORT(filter, nppiFilterBorder_32f_C1R_Ctx, Address, int, Pair, Pair, Address, int,
                   Pair, Address, Pair, Pair, Border, StreamContext);
};

}  // namespace tilesmith::npp
