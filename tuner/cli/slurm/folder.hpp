// The files of one command's job array. docs/clusters.md lists them.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

#include "tuner/cli/slurm/scheduler.hpp"

namespace tilesmith::slurm {

class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  std::string script() const { return path_ / "job.sh"; }
  std::string job_file() const { return path_ / "job"; }
  std::string plan() const { return path_ / "plan"; }
  std::string wins() const { return path_ / "won"; }
  std::string database(const std::string& shard) const { return path_ / (shard + ".db"); }
  std::string log(const ArrayJob& job, const std::string& shard) const {
    return path_ / (job.id + "_" + shard + ".log");
  }

  // Creates it, and keeps other submitters out for as long as this object lives. False if one is
  // in.
  bool claim();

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
