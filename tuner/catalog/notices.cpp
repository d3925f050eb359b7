#include "tuner/catalog/notices.hpp"

#include <fmt/format.h>

namespace tilesmith {

std::set<std::string> failure_notices(const db::Connection& database, const std::string& operation,
                                      bool with_replaced) {
  std::set<std::string> notices;
  std::set<std::int64_t> withdrawn;
  const std::vector<db::KernelFailure> failures = db::kernel_failures(database, operation);
  for (const auto& [kernel, failure, withdraws] : failures) {
    if (!withdraws || !withdrawn.insert(kernel.id).second) continue;
    if (kernel.is_ptx() || (kernel.replaced && !with_replaced)) continue;
    const db::Problem& problem = kernel.trial.problem;
    notices.insert(fmt::format(
        "the {} on {} is withdrawn: {} failed on {}: {}. `tune --retry` tries it again",
        kernel.general()
            ? "general variant for " + (problem.attributes.empty() ? operation : problem.attributes)
            : "winner for " + problem.key,
        kernel.conditions.device.name, kernel.trial.variant(), failure.problem,
        failure.reason.substr(0, failure.reason.find('\n'))));
  }
  for (const db::KernelFailure& each : failures) {
    if (withdrawn.contains(each.kernel.id) || each.kernel.replaced) continue;
    notices.insert(
        fmt::format("no variant has passed {}. Kernels that failed there still serve "
                    "their own problems, but no call like that one",
                    each.failure.problem));
  }
  return notices;
}

}  // namespace tilesmith
