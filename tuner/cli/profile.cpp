#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "db/schema.hpp"
#include "generator/space.hpp"
#include "tuner/cli/results.hpp"
#include "tuner/profile/counters.hpp"
#include "tuner/profile/showing.hpp"

namespace tilesmith {
namespace {

struct Options {
  CampaignOptions campaign;
  std::string database;
  int calls = 0;  // Not given.
  bool counters = false;
  Format format = Format::table;
};

bool names_variant(const Options& options, const Campaign& campaign) {
  return !campaign.pinned.empty() ||
         std::ranges::count(options.campaign.overrides, "families", &Setting::name) > 0;
}

// The one variant that the pins and families leave.
Variant named_variant(const Campaign& campaign, const Situation& situation) {
  std::vector<Variant> variants;
  std::string reasons;
  for (const Family* family : campaign.families) {
    const Space space = list_space(*family, situation, campaign.pinned);
    for (const Choice& choice : space.choices) variants.push_back({family, choice});
    reasons += fmt::format("\n  {}: {}", family->name, space.why_empty);
  }
  if (variants.empty()) throw InputError({}, "no such variant is valid for the problem" + reasons);
  if (variants.size() == 1) return variants[0];
  throw InputError({}, fmt::format("{} variants match; name one in full, as in --family {}",
                                   variants.size(), variants[0].name()));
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
  if (campaign.problems.size() > 1) {
    throw InputError({}, fmt::format("profile takes one problem, and {} has {}",
                                     options.campaign.target, campaign.problems.size()));
  }
  const Operation& operation = *campaign.operation;
  const MeasureSettings& settings = campaign.measure;
  std::optional<db::Connection> database;
  if (!names_variant(options, campaign)) database = db::open_existing(options.database);
  if (options.counters) {
    print(read_counters(without_counters(options), call_range, settings.cold), options.format);
    return 0;
  }

  Showing showing(settings);
  const Scope& problem = campaign.problems[0];
  Executable executable;
  std::string name;
  if (database) {
    const Catalog catalog(*database, stored_operation(*database, operation.name()), &operation);
    const Catalog::Entry* entry = catalog.choose(
        problem_from_key(catalog.signature, problem_key(operation.signature, problem)),
        showing.device().identity, settings.timing());
    if (entry == nullptr)
      throw JobError("no current winner serves it on this device; tune it first");
    executable = {entry->kernel.plan, db::binary(*database, entry->kernel.binary_hash)};
    name = fmt::format("{} ({})", entry->trial.variant(), match_name(*entry, problem));
  } else {
    const Situation situation{&operation.signature, problem, showing.device().target(),
                              settings.max_workspace, settings.deterministic};
    const Variant variant = named_variant(campaign, situation);
    executable = showing.build(variant, situation);
    name = variant.name();
  }
  warn(fmt::format("running {} on {}", name, showing.device().identity.name));
  if (!showing.run(executable, problem_cases(operation, problem, 0)[0],
                   options.calls > 0 ? options.calls : 10)) {
    warn(
        "the calls were not marked: there is no NVTX or ROCTX library; set CUDA_HOME or ROCM_PATH");
  }
  return 0;
}

}  // namespace

void profile_command(Command& command) {
  Options& options = command.runs(run_profile);
  command.about("Run only the winner or a named variant, for a profiler",
                {"tilesmith profile gemm m=16 n=2048 k=8192 --counters",
                 "nsys profile --stats=true tilesmith profile gemm m=16 n=2048 k=8192"});
  CampaignOptions& campaign = options.campaign;
  campaign.add_problems(command);
  command.flag("--counters", options.counters, "Call ncu, and show occupancy and throughputs")
      .number("--calls", options.calls, 1, 1'000'000,
              "After one to warm up (10; with --counters, 1)");
  campaign.add_families(command);
  campaign.add_key(command, "--timing", "timing", "cold|warm",
                   "Whether inputs are in the cache at each call (cold)");
  add_device(command, campaign.device,
             "cuda:N, hip:N or host ($TILESMITH_DEVICE, or the first GPU)");
  add_database(command, options.database);
  add_format(command, options.format);
}

}  // namespace tilesmith
