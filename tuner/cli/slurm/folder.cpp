#include "tuner/cli/slurm/folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <thread>

#include "db/merge.hpp"
#include "support/files.hpp"
#include "tuner/cli/signals.hpp"
#include "tuner/cli/slurm/array.hpp"

namespace tilesmith::slurm {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// "1 PENDING (Priority), 2 RUNNING".
std::string summary(const TaskStates& states) {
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

bool Folder::claim() {
  std::error_code reported_below;
  // Not the database's own folder: if that is absent, its name was mistyped.
  for (const fs::path& each : {path_.parent_path(), path_})
    fs::create_directory(each, reported_below);
  lock_.reset(std::fopen((path_ / "lock").c_str(), "a"));
  if (!lock_) {
    throw InputError({}, "cannot write in {}: {}", path_.string(), std::strerror(errno));
  }
  // A file system with no locks gives another error.
  return flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void Folder::follow(Terminal& terminal) const try {
  const ArrayJob job = this->job();
  TaskStates states = task_states(job);
  std::map<std::string, std::streamoff> repeated;  // How much of each log.
  const auto relay = [&] {
    for (const auto& task : states) repeated.try_emplace(task.first);
    for (auto& [shard, offset] : repeated) {
      // A network file system shows what another node wrote only to a file that is opened anew.
      std::ifstream log(path_ / (job.id + "_" + shard + ".log"));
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
      "Job {0} goes on. The same command follows it and merges; `scancel {0}` stops it.",
      job().id));
  throw;
}

void Folder::collect(const std::string& main_database) const {
  std::vector<std::string> databases;
  std::string won = try_read_file(wins()).value_or("");
  for (const fs::directory_entry& file : fs::directory_iterator(path_)) {
    if (file.path().extension() != ".db") continue;
    databases.push_back(file.path());
    won += try_read_file(wins_file(file.path())).value_or("");
  }
  if (!databases.empty()) {
    db::merge(databases, main_database);
    replace_file(wins(), won);
  }
  forget_job();
}

void Folder::forget_job() const {
  for (const fs::directory_entry& file : fs::directory_iterator(path_)) {
    if (file.path().filename().string().find(".db") != std::string::npos) fs::remove(file.path());
  }
  fs::remove(plan());
  fs::remove(job_file());
}

void Folder::remove_if_unused() const {
  for (const fs::directory_entry& file : fs::directory_iterator(path_)) {
    if (file.path().extension() == ".log" || (file.path() == wins() && file.file_size() > 0))
      return;
  }
  fs::remove_all(path_);
  std::error_code not_empty;
  fs::remove(path_.parent_path(), not_empty);
}

}  // namespace tilesmith::slurm
