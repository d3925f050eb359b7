// The default tolerance. The reference runs again on inputs that are each nudged a little, and an
// element's *motion* is how far it moves then. Its motion per relative step is the size of the
// terms that it is made of, even where they cancel, and rounding errors are in proportion to that.
//
// A sum's error also grows with its length. An element counts as *long* if it moves when only one
// input in 256 does.
#pragma once

#include <vector>

#include "generator/manifest/test_case.hpp"

namespace tilesmith {

inline constexpr std::uint32_t long_sum_terms = 256;

// On fewer elements, as when one is sorted, a kernel that works in place may have nothing to do.
inline constexpr Integer least_in_place = 32;

// Demand::sparse_sums leaves this many terms: each is then larger than their sum's allowance.
inline constexpr double sparse_sum_terms = 16384;

double default_relative_tolerance(std::string_view type);

// The relative size of a nudge: well above the roundings of the case's inputs and outputs, and
// small enough that a jump in the reference, such as a threshold, is seldom crossed.
double nudge_step(const TestCase& test);

// What the reference has shown of one output.
struct Behaviour {
  std::vector<double> values;   // Some of its elements.
  std::vector<double> motions;  // Some of their motions.
  int nudges = 0;               // The runs that those add up.
  double largest = 0;
  bool whole = false;               // Its elements were whole numbers in every run.
  double thinned_by = 1;            // Only one input in this many is not 0.
  std::vector<double> differences;  // With no nudges: some of its motions on fresh inputs.
};

// An element may be off by `absolute + relative * |value| + gain * motion`, and a long one by
// `long_relative * |value| + long_gain * max(motion, least_motion)` more.
struct AllowanceRule {
  double absolute = 0;
  double relative = 0;
  double gain = 0;
  double long_relative = 0;
  double long_gain = 0;
  double least_motion = 0;
  bool all_long = false;
  // If positive, the elements are counts or exact sums: they may be off by a quarter at most, or
  // by this share.
  double whole_relative = 0;
};

AllowanceRule allowance_rule(const TestCase& test, const BufferCase& output,
                             const Behaviour& behaviour);

}  // namespace tilesmith
