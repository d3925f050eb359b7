// One command's job array, and its files. docs/clusters.md lists them.
#pragma once

#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "tuner/cli/progress.hpp"

namespace tilesmith::slurm {

struct ArrayJob {
  std::string id;       // Empty if there is none.
  std::string cluster;  // Empty unless it went to another.
};

struct TaskState {
  std::string name;    // Such as PENDING, RUNNING or TIMEOUT.
  std::string reason;  // Why it is pending.

  // Whether it is past writing to its files. An unknown state is taken for a live one.
  bool ended() const;
};

// By index in the array. Slurm forgets a task some minutes after its end.
using TaskStates = std::map<std::string, TaskState>;
TaskStates task_states(const ArrayJob& job);
bool all_ended(const TaskStates& states);

class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  std::string script() const { return path_ / "job.sh"; }
  std::string job_file() const { return path_ / "job"; }
  std::string plan() const { return path_ / "plan"; }
  std::string wins() const { return path_ / "won"; }

  // Creates it, and keeps other submitters out for as long as this object lives. False if one is
  // in.
  bool claim();

  // sbatch itself writes the job's name to a file, so no job goes unrecorded if this process is
  // killed. Options that Slurm refuses are an InputError.
  void submit() const;
  ArrayJob job() const;

  // Repeats the shards' logs until every task has ended. Ctrl-C ends only the wait.
  void follow(Terminal& terminal) const;

  // Merges the shards' results into the main database, and then forgets the job. No task may be
  // running: without locks across nodes, even a reader would roll back a writer's journal.
  void collect(const std::string& main_database) const;

  // Deletes the shards' files, but for their logs.
  void forget_job() const;

  // If no job ever ran here.
  void remove_if_unused() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_{nullptr, std::fclose};
};

}  // namespace tilesmith::slurm
