// A device with its compiler: what every command that measures needs.
#pragma once

#include <map>
#include <optional>

#include "support/reporter.hpp"
#include "tuner/compile/pool.hpp"
#include "tuner/measure/thresholds.hpp"
#include "tuner/measure/time_breakdown.hpp"
#include "tuner/worker/worker.hpp"

namespace tilesmith {

struct MeasureSettings {
  DeviceName device;
  int jobs = 1;
  std::uint64_t seed = 0;
  Timing timing = Timing::after_writer;
  bool deterministic = true;
  Integer max_workspace = Integer{256} << 20;
  std::optional<Seconds> timeout;  // For one call. Without it, it follows the problem's times.
  std::string worker_program = default_worker_program;
};

// What an operation's results are recorded under: the back end's compiler, and nvcc too if a family
// uses it and it is of another release.
std::string compiler_of(const Operation& operation, const std::string& backend,
                        std::string version);

class DeviceSession {
 public:
  // Every wait reports `progress`, and throws Stopped once `stop` asks for it.
  DeviceSession(const MeasureSettings& measure_settings, Reporter& listener,
                std::stop_token stop = {});

  const DeviceInfo& device() const { return worker.info(); }
  db::Conditions conditions(const Operation& operation) const;
  BuildContext context(const Operation& operation, const Scope& problem) const;

  // For a program that must compile, such as a reference. Throws InputError if it does not.
  Executable build(const Program& program, const BuildContext& context, const std::string& what);

  // The same. If the reference is a variant, the error says which, and how to choose another.
  Executable build_reference(const Operation& operation, const BuildContext& context);

  // A case with its reference and its preparation compiled.
  Scenario scenario(const Operation& operation, TestCase test);

  // The same, prepared. Nothing if the reference fails, or its answer is not as the case demands.
  std::optional<Scenario> try_scenario(const Operation& operation, TestCase test);

  // Makes the inputs and computes the answers now.
  void prepare(const Scenario& scenario);

  // The cases with their references. One that the last problem had too keeps its inputs and answers
  // on the device; all else there is freed.
  std::vector<Scenario> stage(const Operation& operation, const std::vector<TestCase>& cases);

  // The result lives as long as `pending`.
  const Compilation& wait_for(const PendingCompilation& pending);

  [[nodiscard]] Turn take_turn() { return worker.sharing().take_turn(); }

  // Lets a card that has run into its power limit regain its clocks.
  void rest();

  // Two lines on where the time has gone.
  std::string time_report() const;

  TimeBreakdown breakdown;  // First, so that it counts the opening of the device.
  const MeasureSettings settings;
  Reporter& reporter;
  Progress progress;  // For its user to fill in.
  const Heartbeat heartbeat;
  Worker worker;
  CompilePool compilers;
  std::map<std::string, double> peak_flops_per_ms;  // As measured, by the problem's attributes.
  std::optional<double> peak_bytes_per_ms;

 private:
  void load_harness();

  PendingCompilation harness_;  // Until the worker has it.
  std::vector<Scenario> staged_;
  Seconds load_at_rest_{0};  // The card's work, and others' on it, up to its last rest.
};

}  // namespace tilesmith
