// A second translation unit with the same headers.
#include "scale.hpp"
#include "scale_constants.hpp"

tilesmith::scale::Status run_elsewhere(const tilesmith::scale::Problem& problem) {
  float data[64] = {};
  return tilesmith::scale::run(problem, data, data + 32, nullptr, 4096);
}
