// Shows how a job array is going.
#pragma once

#include "tuner/campaign/progress.hpp"
#include "tuner/slurm/folder.hpp"

namespace tilesmith::slurm {

// Repeats the shards' logs until every task has ended. Ctrl-C ends only the wait.
void follow(const Folder& folder, const ArrayJob& job, Progress& progress);

}  // namespace tilesmith::slurm
