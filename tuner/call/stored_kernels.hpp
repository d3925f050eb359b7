// A database's kernels, called in this process on the caller's own memory. They are those that an
// exported header would hold, behind the same Dispatcher.
#pragma once

#include <functional>
#include <limits>

#include "runtime/dispatcher.hpp"
#include "support/reporter.hpp"
#include "tuner/call/inference.hpp"

namespace tilesmith {

// A problem on the device that was current when it was prepared.
struct PreparedCall {
  Scope problem;
  runtime::Choice choice;
  std::size_t workspace_bytes = 0;
  // The addresses are in the order of the signature's buffers.
  std::function<void(const runtime::Address* buffers, void* workspace, void* stream)> run;
};

struct TunedProblem {
  Scope problem;
  // How much sooner its winner ended than the vendor's library, when `bench` last measured them.
  double lead_ms = std::numeric_limits<double>::infinity();
};

// One operation on one back end.
class StoredKernels {
 public:
  virtual ~StoredKernels() = default;

  // Throws InputError, or runtime::Refusal if no kernel admits the call.
  virtual PreparedCall prepare(const std::vector<Setting>& fields, const ArrayViews& arrays) = 0;

  // Those that have a winner for the current device.
  virtual std::vector<TunedProblem> tuned() const = 0;

  Signature signature;
  std::string backend;
};

// Stale kernels are left out, with a warning. What this returns is never destroyed, since a
// captured graph may launch its kernels at any time.
std::vector<StoredKernels*> load_kernels(const std::string& database, const std::string& timing,
                                         const std::string& objective, Reporter& reporter);

}  // namespace tilesmith
