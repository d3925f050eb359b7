#include "tuner/worker/worker.hpp"

#include <fmt/format.h>

#include "runtime/shared_library.hpp"
#include "tuner/worker/wire.hpp"

namespace tilesmith {

namespace {

// A first call may have code to load and pages to touch, and gets this much beyond its limit.
constexpr Seconds first_call_grace{3};

}  // namespace

struct Worker::Invocation {
  const Runnable& runnable;
  std::vector<const Scenario*> scenarios;
  Json request;
  Seconds limit;
};

class Worker::Process {
 public:
  Process(const std::string& program, Heartbeat heartbeat)
      : child_(measure_role, program), heartbeat_(std::move(heartbeat)) {}

  Json ask(const Json& request, std::optional<Seconds> limit = std::nullopt) {
    sound = false;
    Json reply = unpack(child_.ask(pack(request), limit, heartbeat_));
    if (reply.contains("error")) throw JobError(reply["error"].get<std::string>());
    sound = true;
    return std::move(reply["value"]);
  }

  // For a request that no runnable can make fail.
  Json demand(const std::string& doing, const Json& request) {
    try {
      return ask(request);
    } catch (const JobError& error) {
      throw JobError(fmt::format("{}: {}", doing, error.what()));
    } catch (const ChildDied& error) {
      const std::string message = fmt::format("{}: the worker died: {}", doing, error.what());
      if (error.killed) throw WorkerLost(message);
      throw JobError(message);
    }
  }

  bool sound = true;
  bool has_harness = false;
  std::set<std::uint64_t> known;  // The runnables and scenarios that it holds.

 private:
  Child child_;
  Heartbeat heartbeat_;
};

Worker::Worker(DeviceName name, Heartbeat heartbeat, std::string program)
    : name_(std::move(name)),
      program_(std::move(program)),
      heartbeat_(std::move(heartbeat)),
      sharing_(heartbeat_, [this] {
        return process()
            .demand("cannot use " + name_.text(), Json::array({WorkerRequest::slowdown}))
            .get<double>();
      }) {
  try {
    process();
  } catch (const JobError& error) {
    throw runtime::Unavailable(error.what());
  }
}

void Worker::load_harness(std::string harness_image) { harness_image_ = std::move(harness_image); }

Worker::Process& Worker::process() {
  if (!process_ || !process_->sound) {
    process_.reset();
    process_ = std::make_shared<Process>(program_, heartbeat_);
    try {
      const Json opened = process_->demand("cannot open " + name_.text(),
                                           {WorkerRequest::open, name_.backend, name_.index});
      info_ = opened[0];
      sharing_.uuid = opened[1];
    } catch (const JobError& error) {
      throw WorkerLost(error.what());
    }
  }
  if (!process_->has_harness && !harness_image_.empty()) {
    const Turn turn = sharing_.take_turn();
    process_->demand("cannot use " + name_.text(),
                     {WorkerRequest::load_harness, harness_image_, sharing_.is_enabled()});
    process_->has_harness = true;
  }
  return *process_;
}

void Worker::prepare(const Scenario& scenario) {
  if (process().known.contains(scenario.id)) return;
  const Turn turn = sharing_.take_turn();
  const Json evicted =
      process_->demand("cannot compute the reference for " + scenario.test.description,
                       {WorkerRequest::prepare, scenario});
  for (const std::uint64_t id : evicted) process_->known.erase(id);
  process_->known.insert(scenario.id);
}

Weakness Worker::weakness(const Scenario& scenario) {
  prepare(scenario);
  return process_->demand("cannot use " + name_.text(), {WorkerRequest::weakness, scenario.id});
}

std::optional<double> Worker::bytes_per_ms() {
  const Turn turn = sharing_.take_turn();
  return process()
      .demand("cannot use " + name_.text(), Json::array({WorkerRequest::bandwidth}))
      .get<std::optional<double>>();
}

Verdict Worker::run(const Invocation& invocation) {
  const Turn turn = sharing_.take_turn();
  for (int stalls = 0;;) {
    Verdict verdict = run_once(invocation);
    // An earlier runnable may have damaged the worker, so a crash must repeat in a fresh one.
    if (verdict.outcome == Outcome::crash && crashed_.insert(invocation.runnable.id).second)
      continue;
    // Another program's load can make a runnable slow, but not wrong.
    const bool stalled = verdict.outcome == Outcome::timeout;
    if (!verdict.ok() && !stalled) return verdict;
    if (!sharing_.waited_out_load(verdict.held_up || stalled)) return verdict;
    // The load may be the runnable itself: under MPS, a kernel can outlast its process.
    if (stalled && ++stalls == 2) return verdict;
  }
}

Verdict Worker::run_once(const Invocation& invocation) {
  heartbeat_();
  for (const Scenario* scenario : invocation.scenarios) prepare(*scenario);
  if (!process_->known.contains(invocation.scenarios[0]->id)) return {};  // It has made room.
  Verdict verdict;
  try {
    if (process_->known.contains(invocation.runnable.id)) {
      verdict = process_->ask(invocation.request, invocation.limit);
    } else if (verdict = process_->ask({WorkerRequest::load, invocation.runnable}); verdict.ok()) {
      process_->known.insert(invocation.runnable.id);
      const auto start = std::chrono::steady_clock::now();
      verdict = process_->ask(invocation.request, invocation.limit + first_call_grace);
      if (verdict.ok() && std::chrono::steady_clock::now() - start > invocation.limit) {
        verdict = process_->ask(invocation.request, invocation.limit);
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
  if (verdict.outcome != Outcome::launch_refused) process_.reset();
  // A card that has failed must not refute the variant that happened to be on it.
  process();
  verdict.reason += ", on " + invocation.scenarios[0]->test.description;
  return verdict;
}

Verdict Worker::check(const Runnable& runnable, const Scenario& scenario,
                      const CheckOptions& options, Seconds limit) {
  return run(
      {runnable, {&scenario}, {WorkerRequest::check, runnable.id, scenario.id, options}, limit});
}

Verdict Worker::check_at_once(const Runnable& runnable, const Scenario& first,
                              const Scenario& second, Integer calls, Seconds limit) {
  const Json request{WorkerRequest::check_at_once, runnable.id, Json::array({first.id, second.id}),
                     calls};
  return run({runnable, {&first, &second}, request, limit});
}

Verdict Worker::sample(const Runnable& runnable, const Scenario& scenario,
                       const SampleOptions& options, Seconds limit) {
  return run(
      {runnable, {&scenario}, {WorkerRequest::sample, runnable.id, scenario.id, options}, limit});
}

std::vector<std::string> Worker::baselines(const std::string& operation, const Scenario& scenario,
                                           Integer workspace_bytes) {
  prepare(scenario);
  return process_->demand("cannot set up the baseline",
                          {WorkerRequest::baselines, operation, scenario.id, workspace_bytes});
}

void Worker::unload(const Runnable& runnable) {
  if (!process_ || !process_->sound || process_->known.erase(runnable.id) == 0) return;
  process_->demand("cannot unload a kernel", {WorkerRequest::unload, runnable.id});
}

void Worker::clear(const std::set<std::uint64_t>& kept_scenarios) {
  if (!process_ || !process_->sound || process_->known.empty()) return;
  std::erase_if(process_->known, [&](std::uint64_t id) { return !kept_scenarios.contains(id); });
  process_->demand("cannot free device memory", {WorkerRequest::clear, kept_scenarios});
}

}  // namespace tilesmith
