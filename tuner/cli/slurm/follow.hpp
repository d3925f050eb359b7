// Shows how a job array is going.
#pragma once

#include "tuner/cli/progress.hpp"
#include "tuner/cli/slurm/folder.hpp"

namespace tilesmith::slurm {

// Repeats the shards' logs until every task has ended. Ctrl-C ends only the wait.
void follow(const Folder& folder, const ArrayJob& job, Terminal& terminal);

}  // namespace tilesmith::slurm
