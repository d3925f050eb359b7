#include "tuner/worker/worker.hpp"

#include <fmt/format.h>

#include "runtime/shared_library.hpp"
#include "tuner/worker/wire.hpp"

namespace tilesmith {
namespace {

// A first call may have code to load and pages to touch, and gets this much beyond its limit.
constexpr Seconds first_call_grace{3};

}  // namespace

Worker::Worker(DeviceName name, Heartbeat heartbeat, std::string program)
    : name_(std::move(name)),
      program_(std::move(program)),
      heartbeat_(std::move(heartbeat)),
      sharing_(heartbeat_,
               [this] { return query(Json::array({WorkerRequest::slowdown})).get<double>(); }) {
  try {
    start();
  } catch (const JobError& error) {
    throw runtime::Unavailable(error.what());
  }
}

Json Worker::ask(const Json& request, std::optional<Seconds> limit) {
  is_sound_ = false;
  Json reply = unpack(child_->ask(pack(request), limit, heartbeat_));
  if (reply.contains("error")) throw JobError(reply["error"].get<std::string>());
  is_sound_ = true;
  return std::move(reply["value"]);
}

// For a request that no runnable can make fail.
Json Worker::demand(const std::string& doing, const Json& request) try {
  return ask(request);
} catch (const JobError& error) {
  throw JobError("{}: {}", doing, error.what());
} catch (const ChildDied& error) {
  const std::string message = fmt::format("{}: the worker died: {}", doing, error.what());
  if (error.killed) throw WorkerLost(message);
  throw JobError(message);
}

Json Worker::query(const Json& request) {
  start();
  return demand("cannot use " + name_.text(), request);
}

void Worker::restart() {
  child_.reset();
  is_sound_ = has_harness_ = false;
  known_.clear();
}

// Sees to it that there is a sound process, which has the harness.
void Worker::start() {
  if (!is_sound_) {
    restart();
    child_.emplace(measure_role, program_);
    try {
      const Json opened =
          demand("cannot open " + name_.text(), {WorkerRequest::open, name_.backend, name_.index});
      info_ = opened[0];
      sharing_.uuid = opened[1];
    } catch (const JobError& error) {
      throw WorkerLost(error.what());
    }
  }
  if (has_harness_ || harness_image_.empty()) return;
  const Turn turn = sharing_.take_turn();
  demand("cannot use " + name_.text(),
         {WorkerRequest::load_harness, harness_image_, sharing_.is_enabled()});
  has_harness_ = true;
}

void Worker::prepare(const Scenario& scenario) {
  start();
  if (known_.contains(scenario.id)) return;
  const Turn turn = sharing_.take_turn();
  const Json evicted = demand("cannot compute the reference for " + scenario.test.description,
                              {WorkerRequest::prepare, scenario});
  for (const std::uint64_t id : evicted) known_.erase(id);
  known_.insert(scenario.id);
}

Weakness Worker::weakness(const Scenario& scenario) {
  prepare(scenario);
  return query({WorkerRequest::weakness, scenario.id});
}

std::optional<double> Worker::bytes_per_ms() {
  const Turn turn = sharing_.take_turn();
  return query(Json::array({WorkerRequest::bandwidth})).get<std::optional<double>>();
}

Verdict Worker::run(const Runnable& runnable, const Scenarios& scenarios, const Json& request,
                    Seconds limit) {
  const Turn turn = sharing_.take_turn();
  for (int stalls = 0;;) {
    Verdict verdict = run_once(runnable, scenarios, request, limit);
    // An earlier runnable may have damaged the worker, so a crash must repeat in a fresh one.
    if (verdict.outcome == Outcome::crash && crashed_.insert(runnable.id).second) continue;
    // Another program's load can make a runnable slow, but not wrong.
    const bool stalled = verdict.outcome == Outcome::timeout;
    if (!verdict.ok() && !stalled) return verdict;
    if (!sharing_.waited_out_load(verdict.held_up || stalled)) return verdict;
    // The load may be the runnable itself: under MPS, a kernel can outlast its process.
    if (stalled && ++stalls == 2) return verdict;
  }
}

Verdict Worker::run_once(const Runnable& runnable, const Scenarios& scenarios, const Json& request,
                         Seconds limit) {
  heartbeat_();
  for (const Scenario* scenario : scenarios) prepare(*scenario);
  if (!known_.contains(scenarios[0]->id)) return {};  // It has made room.
  Verdict verdict;
  try {
    if (known_.contains(runnable.id)) {
      verdict = ask(request, limit);
    } else if (verdict = ask({WorkerRequest::load, runnable}); verdict.ok()) {
      known_.insert(runnable.id);
      const auto began = std::chrono::steady_clock::now();
      verdict = ask(request, limit + first_call_grace);
      if (verdict.ok() && std::chrono::steady_clock::now() - began > limit) {
        verdict = ask(request, limit);
      }
    }
  } catch (const ChildDied& error) {
    if (error.killed) throw WorkerLost("the worker was killed, or ran out of memory");
    verdict = {Outcome::crash, error.what()};
  } catch (const ChildStalled& error) {
    verdict = {Outcome::timeout, error.what()};
  }
  if (verdict.ok()) return verdict;
  // A kernel that is wrong in one place may have overwritten the reference in another.
  if (verdict.outcome != Outcome::launch_refused) restart();
  // A card that has failed must not refute the variant that happened to be on it.
  start();
  verdict.reason += ", on " + scenarios[0]->test.description;
  return verdict;
}

Verdict Worker::check(const Runnable& runnable, const Scenario& scenario,
                      const CheckOptions& options, Seconds limit) {
  Scenarios scenarios{&scenario};
  if (options.beside) scenarios.push_back(&*options.beside);
  return run(runnable, scenarios, {WorkerRequest::check, runnable.id, scenario.id, options}, limit);
}

Verdict Worker::sample(const Runnable& runnable, const Scenario& scenario,
                       const SampleOptions& options, Seconds limit) {
  return run(runnable, {&scenario}, {WorkerRequest::sample, runnable.id, scenario.id, options},
             limit);
}

std::vector<std::string> Worker::baselines(const std::string& operation, const Scenario& scenario,
                                           Integer workspace_bytes) {
  prepare(scenario);
  return demand("cannot set up the baseline",
                {WorkerRequest::baselines, operation, scenario.id, workspace_bytes});
}

void Worker::unload(const Runnable& runnable) {
  if (!is_sound_ || known_.erase(runnable.id) == 0) return;
  demand("cannot unload a kernel", {WorkerRequest::unload, runnable.id});
}

void Worker::clear(const std::set<std::uint64_t>& kept_scenarios) {
  if (!is_sound_ || known_.empty()) return;
  std::erase_if(known_, [&](std::uint64_t id) { return !kept_scenarios.contains(id); });
  demand("cannot free device memory", {WorkerRequest::clear, kept_scenarios});
}

}  // namespace tilesmith
