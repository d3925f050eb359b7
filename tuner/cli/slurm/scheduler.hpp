// Slurm's own commands, for job arrays.
#pragma once

#include <map>
#include <string>

namespace tilesmith::slurm {

// sbatch itself writes the job's name to `job_file`, so no job goes unrecorded if this process is
// killed. Options that Slurm refuses are an InputError.
void submit(const std::string& script_file, const std::string& job_file);

struct ArrayJob {
  std::string id;       // Empty if there is none.
  std::string cluster;  // Empty unless it went to another.
};

ArrayJob read_job(const std::string& job_file);

struct TaskState {
  std::string name;    // Such as PENDING, RUNNING or TIMEOUT.
  std::string reason;  // Why it is pending.

  // Whether it is past writing to its files. An unknown state is taken for a live one.
  bool ended() const;
};

// By index in the array. Slurm forgets a task some minutes after its end.
std::map<std::string, TaskState> task_states(const ArrayJob& job);

bool all_ended(const std::map<std::string, TaskState>& states);

}  // namespace tilesmith::slurm
