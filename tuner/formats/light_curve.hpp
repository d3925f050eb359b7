// Brightness against time, from a table in text or an .npy array with a row for each sample.
#pragma once

#include "support/array.hpp"
#include "support/reporter.hpp"

namespace tilesmith {

struct LightCurve {
  std::vector<double> times;
  std::vector<double> values;
};

// `columns` is "TIME,VALUE", each a name or a number from 1; or empty, to go by the header. `where`
// selects rows. Limits and samples that lack a time or a value are left out, with a warning. At
// least one remains.
LightCurve read_light_curve(const std::string& path, const std::string& columns,
                            const std::string& where, Reporter& reporter);

// Julian dates in f32 are a quarter of a day apart, and no move of the origin brings back the rest.
void warn_of_coarse_times(const std::string& path, const std::vector<double>& times,
                          Reporter& reporter);

}  // namespace tilesmith
