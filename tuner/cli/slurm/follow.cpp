#include "tuner/cli/slurm/follow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "support/child_process.hpp"
#include "support/error.hpp"
#include "tuner/cli/signals.hpp"

namespace tilesmith::slurm {
namespace {

using Clock = std::chrono::steady_clock;

// "1 PENDING (Priority), 2 RUNNING".
std::string summary(const std::map<std::string, TaskState>& states) {
  std::map<std::string, int> counts;
  for (const auto& [shard, state] : states) {
    const bool explained = state.name == "PENDING" && state.reason != "None";
    ++counts[state.name + (explained ? " (" + state.reason + ")" : "")];
  }
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", count, name));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void follow(const Folder& folder, const ArrayJob& job, Terminal& terminal) try {
  std::map<std::string, TaskState> states = task_states(job);
  std::map<std::string, std::streamoff> repeated;  // How much of each log.
  const auto relay = [&] {
    for (const auto& task : states) repeated.try_emplace(task.first);
    for (auto& [shard, offset] : repeated) {
      // A network file system shows what another node wrote only to a file that is opened anew.
      std::ifstream log(folder.log(job, shard));
      log.seekg(offset);
      for (std::string line; std::getline(log, line) && !log.eof(); offset = log.tellg()) {
        terminal.note(fmt::format("shard {}: {}", shard, line));
      }
    }
  };
  const Clock::time_point start = Clock::now();
  for (; !all_ended(states); relay()) {
    // The controller serves the whole cluster, so a long job is asked about seldom.
    const auto due =
        Clock::now() + std::clamp<Seconds>((Clock::now() - start) / 20, Seconds(0.5), Seconds(30));
    for (int tick = 1; Clock::now() < due; ++tick) {
      std::this_thread::sleep_for(Seconds(0.1));
      throw_if_interrupted();
      if (tick % 20 == 0) relay();
      terminal.show("Job " + job.id, summary(states));
    }
    try {
      states = task_states(job);
    } catch (const JobError& error) {
      throw_if_interrupted();
      terminal.warn(error.what());
    }
  }
  relay();
  for (const auto& [shard, state] : states) {
    if (state.name == "COMPLETED") continue;
    const bool silent = state.name == "FAILED" && repeated[shard] == 0;
    // Waiting tasks that were cancelled by user or by name share one record, which has no index.
    const std::string who = shard == "N/A" ? "shards that had not started" : "shard " + shard;
    terminal.note(fmt::format("{}: ended as {}{}", who, state.name,
                              silent ? " with no log; can the node write to this folder?" : ""));
  }
} catch (const Stopped&) {
  terminal.note(fmt::format(
      "Job {0} goes on. The same command follows it and merges; `scancel {0}` stops it.", job.id));
  throw;
}

}  // namespace tilesmith::slurm
