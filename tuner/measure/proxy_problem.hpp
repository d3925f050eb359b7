// A long problem, shrunk, so that a variant can show cheaply what it is worth. Where the
// operation's `screening` gives the sizes, the proxy problem ranks the variants. Sizes that are
// merely guessed may favour other variants than the problem does, so such a proxy problem only
// turns away the hopeless.
#pragma once

#include <cmath>
#include <functional>
#include <optional>

#include "tuner/measure/check_suite.hpp"

namespace tilesmith {

class ProxyProblem {
 public:
  // Nothing if the problem is too small to have one.
  static std::optional<ProxyProblem> of(DeviceSession& session, const Operation& operation,
                                        const Scope& problem, double floor_ms, std::uint64_t seed);

  bool ranks() const { return ranks_; }
  const CheckSuite& suite() const { return suite_; }
  bool admits(const Runnable& runnable) const {
    return suite_.refusal(runnable, suite_.scenarios()).empty();
  }

  // A runnable's trial. `bounds` and the result are on the scale of the problem, and a time that
  // was not measured there has a reason that says so.
  Measurement screen(const Runnable& runnable, const TimeBounds& bounds,
                     const std::function<Measurement()>& screen_in_full);

  // `ms` is the runnable's time on the problem.
  Verdict audit(const Runnable& runnable, double ms, bool identical_bits, Seconds limit) const {
    return suite_.audit(runnable, ms / scale_, identical_bits, limit);
  }

 private:
  ProxyProblem(CheckSuite suite, bool ranks, double scale)
      : suite_(std::move(suite)), ranks_(ranks), scale_(scale) {}

  Measurement estimated(std::vector<Sample> samples, double scale) const;
  Measurement probe(const Runnable& runnable, Seconds limit,
                    const std::function<Measurement()>& screen_in_full);

  CheckSuite suite_;
  bool ranks_;
  double scale_;  // The problem's arithmetic over the proxy problem's.
  // The times, here and on the problem, of the fastest variant that has run on both.
  double small_ms_ = INFINITY;
  double full_ms_ = INFINITY;
};

}  // namespace tilesmith
