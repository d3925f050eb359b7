#include "tuner/profile/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "db/schema.hpp"
#include "tuner/cli/options.hpp"
#include "tuner/profile/counters.hpp"

namespace tilesmith {
namespace {

struct Options {
  CampaignOptions campaign;
  std::string database;
  int calls = -1;  // Not given.
  bool counters = false;
  Format format = Format::table;
};

bool names_variant(const Options& options, const Campaign& campaign) {
  return !campaign.pinned.empty() ||
         std::ranges::count(options.campaign.overrides, "families", &Setting::name) > 0;
}

// This very command, for ncu to run.
std::vector<std::string> without_counters(const Options& options) {
  std::vector<std::string> words = options.campaign.words();
  words.insert(words.begin(), {std::filesystem::read_symlink("/proc/self/exe"), "profile"});
  words.push_back("--db=" + options.database);
  words.push_back(fmt::format("--calls={}", std::max(options.calls, 1)));
  return words;
}

int run_profile(const Options& options) {
  const Campaign campaign = options.campaign.read();
  std::optional<db::Connection> database;
  if (!names_variant(options, campaign)) database = db::open_existing(options.database);
  if (!options.counters) {
    const int calls = options.calls < 0 ? 10 : options.calls;
    return profile(campaign, database ? &*database : nullptr, calls, warnings()) ? 0 : 1;
  }
  if (campaign.problems.size() > 1) throw InputError({"--counters"}, "it takes one problem");
  std::vector<Row> rows;
  for (const LaunchCounters& launch :
       read_counters(without_counters(options), call_range, campaign.measure.timing != Timing::warm,
                     warnings())) {
    Row& row = rows.emplace_back().show("kernel", launch.kernel);
    for (const auto& [name, value] : launch.values) row.show(name, value);
    row.detail("grid", launch.grid).detail("block", launch.block);
  }
  print(rows, options.format);
  return 0;
}

}  // namespace

void profile_command(Command& command) {
  Options& options = command.runs(run_profile);
  command.about("Run only the winner or a named variant, for a profiler",
                {"tilesmith profile gemm m=16 n=2048 k=8192 --counters",
                 "nsys profile --stats=true tilesmith profile gemm m=16 n=2048 k=8192",
                 "compute-sanitizer tilesmith profile configs/gemm-llm.yaml --calls 0"});
  CampaignOptions& campaign = options.campaign;
  campaign.add_problems(command);
  command.flag("--counters", options.counters, "Call ncu, and show occupancy and throughputs")
      .number("--calls", options.calls, 0, 1'000'000,
              "After one to warm up (10; with --counters, 1)");
  campaign.add_families(command);
  campaign.add_key(command, "--timing", "timing", timing_choices(),
                   "Whether inputs are in the cache at each call: only if warm");
  add_device(command, campaign.device,
             "cuda:N, hip:N or host ($TILESMITH_DEVICE, or the first GPU)");
  add_database(command, options.database);
  add_format(command, options.format);
}

}  // namespace tilesmith
