// What a kernel's handle points to, for the fake driver.
#pragma once

#include <array>
#include <functional>
#include <vector>

struct FakeKernel {
  const char* symbol;
  bool is_function;                                    // And not a CUkernel.
  std::vector<std::array<std::size_t, 2>> parameters;  // The offset and the size of each.
  std::function<void(const char* packed, const unsigned* grid, const unsigned* block)> run;
};
