#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "db/schema.hpp"
#include "generator/space/space.hpp"
#include "tuner/cli/results.hpp"
#include "tuner/profile/counters.hpp"
#include "tuner/profile/profiled_run.hpp"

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

// The one variant that the pins and families leave.
Variant named_variant(const Campaign& campaign, const BuildContext& context) {
  std::vector<Variant> variants;
  std::string reasons;
  for (const Family* family : campaign.families) {
    const Space space = list_space(*family, context, campaign.pinned);
    for (const Configuration& config : space.configs) variants.push_back({family, config});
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

// Each of these returns the kernel's name too.
std::pair<std::string, Executable> stored_kernel(const db::Connection& database,
                                                 const Catalog& catalog, const std::string& key,
                                                 const Campaign& campaign,
                                                 const ProfiledRun& profiled) {
  const Scope problem = problem_from_key(catalog.signature, key);
  const Catalog::Entry* entry =
      catalog.choose(problem, profiled.device().identity, campaign.measure.timing());
  if (entry == nullptr) throw JobError("no current winner serves it on this device; tune it first");
  return {fmt::format("{} ({})", entry->trial.variant(), match_name(*entry, problem)),
          {entry->kernel.plan, db::binary(database, entry->kernel.binary_hash)}};
}

std::pair<std::string, Executable> named_kernel(const Scope& problem, const Campaign& campaign,
                                                ProfiledRun& profiled) {
  const BuildContext context{&campaign.operation->signature, problem, profiled.device().target(),
                             campaign.measure.max_workspace, campaign.measure.deterministic};
  const Variant variant = named_variant(campaign, context);
  return {variant.name(), profiled.build(variant, context)};
}

int run_profile(const Options& options) {
  const Campaign campaign = options.campaign.read();
  const Operation& operation = *campaign.operation;
  std::optional<db::Connection> database;
  std::optional<Catalog> catalog;
  if (!names_variant(options, campaign)) {
    database = db::open_existing(options.database);
    catalog.emplace(*database, stored_operation(*database, operation.name()), &operation);
  }
  if (options.counters) {
    if (campaign.problems.size() > 1) throw InputError({"--counters"}, "it takes one problem");
    print(read_counters(without_counters(options), call_range, campaign.measure.cold),
          options.format);
    return 0;
  }

  ProfiledRun profiled(campaign.measure);
  if (!profiled.marks_ranges()) {
    warn("calls are not marked: there is no NVTX or ROCTX library; set CUDA_HOME or ROCM_PATH");
  }
  int status = 0;
  for (std::size_t index = 0; index < campaign.problems.size(); ++index) {
    const Scope& problem = campaign.problems[index];
    const std::string key = campaign.key(index);
    try {
      const auto [name, executable] =
          catalog ? stored_kernel(*database, *catalog, key, campaign, profiled)
                  : named_kernel(problem, campaign, profiled);
      warn(fmt::format("{}: running {}", key, name));
      profiled.run(executable, operation, problem, options.calls < 0 ? 10 : options.calls);
    } catch (const JobError& error) {
      warn(fmt::format("{}: {}", key, error.what()));
      status = 1;
    }
  }
  return status;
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
  campaign.add_key(command, "--timing", "timing", "cold|warm",
                   "Whether inputs are in the cache at each call (cold)");
  add_device(command, campaign.device,
             "cuda:N, hip:N or host ($TILESMITH_DEVICE, or the first GPU)");
  add_database(command, options.database);
  add_format(command, options.format);
}

}  // namespace tilesmith
