#include <fmt/format.h>

#include <algorithm>

#include "tuner/campaign/tune.hpp"
#include "tuner/cli/options.hpp"
#include "tuner/cli/progress.hpp"
#include "tuner/cli/slurm/array.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {
namespace {

struct Options : CampaignOptions {
  std::optional<std::string> slurm;
  int shards = 0;
  bool dry_run = false;
  std::vector<std::string> assigned;
};

// A shard is told only what the user gave, since its node has its own defaults.
slurm::Submission submission(const Options& options) {
  if (options.slurm->find_first_of("\r\n") != std::string::npos) {
    throw InputError({"--slurm"}, "the options must be on one line");
  }
  if (names_devices(options.device)) read_device_list(options.device);
  std::vector<std::string> words = options.words();
  if (options.jobs > 0) words.push_back(fmt::format("--jobs={}", options.jobs));
  if (options.seed > 0) words.push_back(fmt::format("--seed={}", options.seed));
  if (options.retry) words.emplace_back("--retry");
  return {*options.slurm, std::max(options.shards, 1), words, options.database};
}

int run_tune(const Options& options, Format format) {
  std::vector<Campaign> campaigns = options.read_all();
  if (options.slurm) slurm::check_submittable(campaigns);
  if (!options.slurm && (options.dry_run || options.shards > 0)) {
    throw InputError({options.dry_run ? "--dry-run" : "--shards"}, "it goes with --slurm");
  }
  if (options.dry_run) {
    print_text(slurm::dry_run(campaigns[0], submission(options)));
    return 0;
  }
  const auto devices = options.slurm ? std::vector<DeviceName>() : chosen_devices(options.device);
  if (!options.slurm && !options.assigned.empty()) {
    const auto [won, wanted] =
        slurm::run_shard(campaigns[0], options.assigned, devices, options.database);
    return won.size() < wanted ? 1 : 0;
  }
  const auto [winners, missing] =
      tune_campaigns(campaigns, options.database, warnings(), [&](const Campaign& campaign) {
        return options.slurm ? slurm::tune_on_slurm(campaign, submission(options))
                             : tune_in_terminal(campaign, devices, options.database);
      });
  print(winner_rows(winners), format);
  if (missing == 0) return 0;
  throw JobError("{} of {} problem(s) got no winner", missing, winners.size() + missing);
}

}  // namespace

int tune_command(Command& command) {
  command.examples(
      {"tilesmith tune configs/gemm-splitk.yaml",
       "tilesmith tune gemm m=16 n=2048 k=8192 dtype=f16 --budget 30s",
       "tilesmith tune gemm 'm=range(8, 65, 8)' 'n=[4096, 6144]' k=4096",
       "tilesmith tune gemm m=64 n=64 k=64 dtype=f32 split_k=4 --device host --trials 20",
       "tilesmith tune configs/gemm-llm.yaml --device all",
       "tilesmith tune configs/gemm-llm.yaml --slurm \"-p nvidia --gres=gpu:1 -c 16\" --shards 8"});
  Options options;
  options.add_problems(command);
  options.add_key(command, "--budget", "budget", "TIME",
                  "Search time for each problem, earlier runs included (10s)");
  options.add_key(command, "--trials", "trials", "N",
                  "Variants to try for each problem, earlier runs included");
  options.add_key(command, "--strategy", "strategy", "NAME",
                  fmt::format("{} ({})", fmt::join(strategy_names(), ", "), strategy_names()[0]));
  options.add_key(command, "--history", "history", "FILE",
                  "Trials to guide the search: T4, a Kernel Tuner cache, or CSV");
  options.add_key(command, "--portfolio", "portfolio", "N",
                  "In place of winners, at most N variants that serve the problems in between");
  options.add_key(command, "--portfolio-budget", "portfolio_budget", "TIME",
                  "Time to try those on each other's problems, earlier runs included (60s)");
  options.add_objective(command);
  options.add_families(command);
  options.add_measuring(command);
  command.flag("--retry", options.retry, "First try again the variants that failed in earlier runs")
      .flag("--refit", options.refit, "Make the portfolio with no search, even from stale trials")
      .option("--slurm", "OPTIONS", "Run as a Slurm job array, with these options for sbatch",
              [&options](const std::string& text) { options.slurm = text; })
      .number("--shards", options.shards, 1, 1000, "Tasks in the job array (1)")
      .flag("--dry-run", options.dry_run, "Print the job's script, and submit nothing")
      .repeated("--assigned", "PROBLEM", "For the job's script: one of a shard's problems",
                [&options](const std::string& key) { options.assigned.push_back(key); });
  return run_tune(options, parse_with_format(command));
}

}  // namespace tilesmith
