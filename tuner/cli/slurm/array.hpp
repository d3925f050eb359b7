// Runs a campaign as a Slurm job array, from a machine that needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "tuner/campaign/tune.hpp"

namespace tilesmith::slurm {

struct Submission {
  std::string options;  // For sbatch, as on an #SBATCH line.
  int shards = 1;
  std::vector<std::string> arguments;  // Those of `tune` that state the campaign.
  std::string database;
};

// The script for the problems that are still missing. It changes nothing.
std::string dry_run(const Campaign& campaign, const Submission& submission);

// Follows the job that the same command left in the queue, if any, submits what is missing, and
// merges the results. On Ctrl-C it throws Stopped, and the job goes on.
TuneResult tune_on_slurm(const Campaign& campaign, const Submission& submission);

}  // namespace tilesmith::slurm
