// The tuner's handle on a device. Runnables run in another process, which is replaced after one
// crashes, stalls or writes where it should not; what the new one needs is sent again on demand.
// A runnable's failure is a Verdict. Any other is a JobError.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/child_process.hpp"
#include "tuner/worker/card_sharing.hpp"
#include "tuner/worker/protocol.hpp"

namespace tilesmith {

// The worker was killed or ran out of memory, or its device no longer opens or stays busy with
// another program. No runnable is to blame.
struct WorkerLost : JobError {
  using JobError::JobError;
};

class Worker {
 public:
  // Throws runtime::Unavailable if the device cannot be opened.
  Worker(DeviceName name, Heartbeat heartbeat, std::string program = default_worker_program);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  const DeviceInfo& info() const { return info_; }

  // Each request takes a turn of its own. Those that belong together can share a longer one.
  CardSharing& sharing() { return sharing_; }
  const CardSharing& sharing() const { return sharing_; }

  // Must come before the rest.
  void load_harness(std::string image) { harness_image_ = std::move(image); }

  // Makes the inputs and computes the reference now, rather than on first use.
  void prepare(const Scenario& scenario);

  // Of a scenario with Demand::telling.
  Weakness weakness(const Scenario& scenario);

  // The rate at which the device reads its memory. Nothing if too little of that is free.
  std::optional<double> bytes_per_ms();

  Verdict check(const Runnable& runnable, const Scenario& scenario, const CheckOptions& options,
                Seconds limit);
  Verdict sample(const Runnable& runnable, const Scenario& scenario, const SampleOptions& options,
                 Seconds limit);

  // The vendor library's default comes first. Empty if there is no baseline for this call.
  std::vector<std::string> baselines(const std::string& operation, const Scenario& scenario,
                                     Integer workspace_bytes);

  // These free device memory.
  void restart();
  void unload(const Runnable& runnable);
  void clear(const std::set<std::uint64_t>& kept_scenarios);

 private:
  using Json = nlohmann::json;
  using Scenarios = std::vector<const Scenario*>;

  void start();
  Json ask(const Json& request, std::optional<Seconds> limit = std::nullopt);
  Json demand(const std::string& doing, const Json& request);
  Json query(const Json& request);
  Verdict run(const Runnable& runnable, const Scenarios& scenarios, const Json& request,
              Seconds limit);
  Verdict run_once(const Runnable& runnable, const Scenarios& scenarios, const Json& request,
                   Seconds limit);

  DeviceName name_;
  std::string program_;
  Heartbeat heartbeat_;
  CardSharing sharing_;
  DeviceInfo info_;
  std::string harness_image_;
  std::optional<Child> child_;
  bool is_sound_ = false;  // It has answered every request, and none with an error.
  bool has_harness_ = false;
  std::set<std::uint64_t> known_;    // The runnables and scenarios that it holds.
  std::set<std::uint64_t> crashed_;  // The runnables that have done so once.
};

// The body of a worker process.
inline constexpr const char* measure_role = "measure-worker";
void serve_measurements();

}  // namespace tilesmith
