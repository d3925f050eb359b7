// Finds the kernel for one call, and tunes briefly if the database has no winner for it.
#pragma once

#include "support/reporter.hpp"
#include "tuner/backend/backend.hpp"
#include "tuner/catalog/catalog.hpp"

namespace tilesmith {

inline constexpr const char* brief_budget = "3s";

// `problem`, or a smaller one if a call of it would take too long. Sizes keep their remainders by
// powers of two as far as they can, so that the winner's guards admit `problem` too.
Scope brief_problem(const Operation& operation, const Scope& problem, const DeviceInfo& device);

struct ProvidedKernel {
  std::unique_ptr<Device> device;        // Open in this process.
  std::optional<ResolvedKernel> kernel;  // Empty if even tuning gave none.
};

// `tune` is given the key of a problem to tune into the database, while the device is closed.
ProvidedKernel provide_kernel(const Operation& operation, const Scope& problem,
                              const DeviceName& name, const std::string& database_path,
                              const std::function<void(const std::string&)>& tune,
                              Reporter& reporter);

}  // namespace tilesmith
