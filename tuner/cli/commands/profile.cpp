#include "tuner/profile/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "tuner/cli/options.hpp"

namespace tilesmith {
namespace {

// This very command, for ncu to run.
std::vector<std::string> without_counters(const CampaignOptions& given, int calls) {
  std::vector<std::string> words = given.words();
  words.insert(words.begin(), {std::filesystem::read_symlink("/proc/self/exe"), "profile"});
  words.push_back("--db=" + given.database);
  words.push_back(fmt::format("--calls={}", std::max(calls, 1)));
  return words;
}

}  // namespace

int profile_command(Command& command) {
  command.examples({"tilesmith profile gemm m=16 n=2048 k=8192 --counters",
                    "nsys profile --stats=true tilesmith profile gemm m=16 n=2048 k=8192",
                    "compute-sanitizer tilesmith profile configs/gemm-llm.yaml --calls 0"});
  CampaignOptions given;
  bool counters = false;
  int calls = -1;  // Not given.
  given.add_problems(command);
  command.flag("--counters", counters, "Call ncu, and show occupancy and throughputs")
      .number("--calls", calls, 0, 1'000'000, "After one to warm up (10; with --counters, 1)");
  given.add_families(command);
  given.add_key(command, "--timing", "timing", timing_choices(),
                "Whether inputs are in the cache at each call: only if warm");
  given.add_device_and_database(command);
  const Format format = parse_with_format(command);

  const Campaign campaign = given.read();
  std::optional<KernelStore> stored;
  const bool names_variant = !campaign.pinned.empty() ||
                             std::ranges::count(given.overrides, "families", &Setting::name) > 0;
  if (!names_variant) stored.emplace(given.database, *campaign.operation);
  if (!counters) {
    if (calls < 0) calls = 10;
    return profile(campaign, stored ? &*stored : nullptr, calls, warnings()) ? 0 : 1;
  }
  if (campaign.problems.size() > 1) throw InputError({"--counters"}, "it takes one problem");
  std::vector<Row> rows;
  for (const LaunchCounters& launch : read_counters(
           without_counters(given, calls), campaign.measure.timing != Timing::warm, warnings())) {
    Row& row = rows.emplace_back().show("kernel", launch.kernel);
    for (const auto& [name, value] : launch.values) row.show(name, value);
    row.detail("grid", launch.grid).detail("block", launch.block);
  }
  print(rows, format);
  return 0;
}

}  // namespace tilesmith
