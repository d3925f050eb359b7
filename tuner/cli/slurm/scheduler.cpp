// Slurm's own commands, for job arrays.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "support/files.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"
#include "tuner/cli/slurm/folder.hpp"

namespace tilesmith::slurm {
namespace {

ToolOutput run(const std::string& command) {
  ToolOutput output = run_tool("exec </dev/null; " + command);
  if (output.text.ends_with('\n')) output.text.pop_back();
  return output;
}

}  // namespace

void Folder::submit() const {
  const ToolOutput output = run(
      fmt::format("trap '' INT HUP; unset SBATCH_ARRAY_INX SBATCH_WAIT; sbatch --parsable {} >{}",
                  shell_word(script()), shell_word(job_file())));
  if (!job().id.empty()) return;
  const std::string message = "no job was submitted:\n" + output.text;
  // sbatch itself exits with 255 for a line that it cannot read.
  const bool did_not_run = output.status == 126 || output.status == 127;
  if (did_not_run || output.mentions("slurm controller")) throw JobError(message);
  throw InputError({"--slurm"}, message);
}

// "ID" or "ID;CLUSTER", after whatever a site's wrapper prints.
ArrayJob Folder::job() const {
  ArrayJob job;
  for (const std::string& line : split_at(try_read_file(job_file()).value_or(""), '\n')) {
    const std::string id = line.substr(0, line.find(';'));
    if (id.empty() || id.find_first_not_of("0123456789") != std::string::npos) continue;
    job = {id, line.substr(std::min(id.size() + 1, line.size()))};
  }
  return job;
}

bool TaskState::ended() const {
  static const std::set<std::string> ends{"BOOT_FAIL",     "CANCELLED", "COMPLETED",
                                          "DEADLINE",      "FAILED",    "NODE_FAIL",
                                          "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return ends.contains(name);
}

TaskStates task_states(const ArrayJob& job) {
  if (job.id.empty()) return {};
  // A user's default filters would make a running task look as if it had ended.
  const ToolOutput output = run(fmt::format(
      "unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_USERS; "
      "squeue --noheader --array --all --states=all --format='task %K %T %r' --jobs={} {}",
      job.id, job.cluster.empty() ? "" : shell_word("--clusters=" + job.cluster)));
  if (output.status != 0 && !output.mentions("Invalid job id")) {
    throw JobError("cannot ask Slurm about job {}: {}", job.id, output.text);
  }
  TaskStates states;
  for (const std::string& line : split_at(output.text, '\n')) {
    std::istringstream words(line);
    std::string mark, index;
    TaskState state;
    if (!(words >> mark >> index >> state.name) || mark != "task") continue;
    std::getline(words >> std::ws, state.reason);
    states[index] = state;
  }
  return states;
}

bool all_ended(const TaskStates& states) {
  return std::ranges::all_of(states, [](const auto& task) { return task.second.ended(); });
}

}  // namespace tilesmith::slurm
