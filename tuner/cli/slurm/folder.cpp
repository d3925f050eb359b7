#include "tuner/cli/slurm/folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <cstring>

#include "db/merge.hpp"
#include "support/files.hpp"
#include "tuner/cli/slurm/shard.hpp"

namespace tilesmith::slurm {

namespace fs = std::filesystem;

bool Folder::claim() {
  std::error_code reported_below;
  // Not the database's own folder: if that is absent, its name was mistyped.
  for (const fs::path& each : {path_.parent_path(), path_})
    fs::create_directory(each, reported_below);
  lock_.reset(std::fopen((path_ / "lock").c_str(), "a"));
  if (!lock_) {
    throw InputError({},
                     fmt::format("cannot write in {}: {}", path_.string(), std::strerror(errno)));
  }
  // A file system with no locks gives another error.
  return flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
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
