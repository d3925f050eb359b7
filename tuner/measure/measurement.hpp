// What has been learnt of one runnable.
#pragma once

#include <algorithm>
#include <vector>

#include "tuner/measure/statistics.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

struct Measurement {
  Verdict verdict;  // The latest. Nothing follows a failure.
  std::vector<Sample> samples;

  bool ok() const { return verdict.ok(); }

  void add(Verdict latest) {
    verdict = std::move(latest);
    if (ok()) samples.push_back(verdict.sample);
  }

  // There must be a sample.
  Estimate time() const {
    std::vector<double> times(samples.size());
    std::ranges::transform(samples, times.begin(), &Sample::ms);
    return estimate(std::move(times));
  }
};

}  // namespace tilesmith
