// Times one of our kernels in turns with the vendor library, or with others of ours.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/measure/evaluator.hpp"

namespace tilesmith {

struct VendorComparison {
  double ms = 0;
  std::optional<double> default_ms;  // The library's, called as most people call it.
  std::optional<double> best_ms;     // Its fastest algorithm's.
  std::string best_name;
  bool has_choice = false;        // If not, the library has one algorithm, and those times are one.
  std::optional<double> copy_ms;  // Of copying the input to the output, where that says something.
  std::string remark;             // Set if that algorithm misses the tolerance that ours must meet.
};

// Throws JobError if `ours` fails.
VendorComparison compare_with_vendor(Evaluator& evaluator, const Runnable& ours);

// The time of each. Throws JobError if any fails.
std::vector<double> compare_winners(Evaluator& evaluator, const Named<Runnable>& runnables);

// Checks `ours` on the case, and gives its median time over `runs` samples; and then, if asked,
// that of the vendor library's default. Throws JobError if either fails.
std::vector<double> time_case(DeviceSession& session, const Operation& operation,
                              const TestCase& test, const Executable& ours, bool with_vendor,
                              int runs);

}  // namespace tilesmith
