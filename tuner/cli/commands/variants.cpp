// `space` and `compile`: the commands that look at variants without running them.
#include <fmt/format.h>

#include "generator/space/space.hpp"
#include "generator/t1/t1.hpp"
#include "runtime/shared_library.hpp"
#include "support/files.hpp"
#include "tuner/backend/host/host.hpp"
#include "tuner/backend/symbols.hpp"
#include "tuner/cli/options.hpp"
#include "tuner/run/task.hpp"
#include "tuner/search/fixed_order.hpp"

namespace tilesmith {
namespace {

struct Options {
  CampaignOptions campaign;
  std::string architecture;
  Format format = Format::table;
};

struct SpaceOptions : Options {
  bool count = false;
};

struct CompileOptions : Options {
  int sample = 8;
  bool source = false;
  std::string output;
};

constexpr const char* default_architecture = "sm_90a";
constexpr std::size_t most_rows = 1'000'000;

void add_target(Command& command, Options& options) {
  command.text("--arch", options.architecture, "ARCH",
               "sm_80, sm_90a, gfx942, ... or host (the device's, else sm_90a)");
  add_device(command, options.campaign.device, "The device to take the architecture from");
  options.campaign.add_families(command);
}

Target chosen_target(const Options& options, const Campaign& campaign) {
  if (!options.architecture.empty())
    return typical_target(options.architecture, host_architecture());
  try {
    return Worker(campaign.measure.device, [] {}).info().target();
  } catch (const runtime::Unavailable&) {
    if (!options.campaign.device.empty()) throw;
    warn(fmt::format("there is no GPU, so this is for {}; --arch picks another",
                     default_architecture));
    return typical_target(default_architecture, {});
  }
}

BuildContext context_of(const Campaign& campaign, const Scope& problem, const Target& target) {
  return {&campaign.operation->signature, problem, target, campaign.measure.max_workspace,
          campaign.measure.deterministic};
}

// Up to `count` of the valid variants, spread evenly over the families.
std::vector<Variant> sample_variants(const Campaign& campaign, const BuildContext& context,
                                     std::size_t count) {
  const SearchSpace space =
      search_space(campaign.families, context, campaign.pinned, campaign.measure.seed);
  std::vector<std::size_t> points = random_order(space, campaign.measure.seed);
  points.resize(std::min(count, points.size()));
  std::ranges::sort(points);
  std::vector<Variant> variants;
  variants.reserve(points.size());
  for (const std::size_t point : points) variants.push_back(space.variant(point));
  return variants;
}

Row variant_row(const Variant& variant, const Campaign& campaign, const Scope& problem) {
  const std::string key = problem_key(campaign.operation->signature, problem);
  return Row()
      .show_if(campaign.problems.size() > 1, "problem", key)
      .show("family", variant.family->name);
}

int run_space(const SpaceOptions& options) {
  // A T1 file's space is its own conditions, on any device.
  const CampaignOptions& given = options.campaign;
  const bool is_t1 = t1::is_specification(given.target);
  const Campaign campaign = is_t1 ? t1::read_space(given.target, given.fields) : given.read();
  const Target target = is_t1 ? Target{"host"} : chosen_target(options, campaign);
  std::vector<std::pair<const Scope*, Variant>> listed;
  double total = 0;
  for (const Scope& problem : campaign.problems) {
    const BuildContext context = context_of(campaign, problem, target);
    for (const Family* family : campaign.families) {
      const Space space = list_space(*family, context, campaign.pinned);
      total += space.estimated_size.value_or(space.configs.size());
      if (space.estimated_size) {
        warn(fmt::format("{} has about {:.2g} variants, too many to list; {}", family->name,
                         *space.estimated_size,
                         options.count ? "the count is an estimate" : "this is a sample"));
      }
      if (space.configs.empty() && campaign.problems.size() == 1) {
        warn(fmt::format("{} is left out: {}", family->name, space.why_empty));
      }
      if (options.count) continue;
      if (listed.size() + space.configs.size() > most_rows) {
        throw InputError({}, fmt::format("there are more than {} variants to list: pin parameters, "
                                         "name a --family, or --count them",
                                         most_rows));
      }
      for (const Configuration& config : space.configs)
        listed.push_back({&problem, {family, config}});
    }
  }
  std::vector<Row> rows;
  for (const auto& [problem, variant] : listed) {
    Row& row = rows.emplace_back(variant_row(variant, campaign, *problem));
    row.show("parameters", variant.parameters());
    if (options.format != Format::table) row.details(variant.parameters());
  }
  options.count ? fmt::print("{:.0f}\n", total) : print(rows, options.format);
  return 0;
}

int run_compile(const CompileOptions& options) {
  const Campaign campaign = options.campaign.read();
  const Target target = chosen_target(options, campaign);
  std::vector<std::string> files = files_of(*campaign.operation);
  files.push_back(options.campaign.target);
  check_output(options.output, files);
  const bool just_one = options.source || !options.output.empty();
  std::optional<CompilePool> compilers;
  std::vector<std::tuple<Row, Variant, Node, PendingCompilation>> builds;
  for (const Scope& problem : campaign.problems) {
    const BuildContext context = context_of(campaign, problem, target);
    for (const Variant& variant :
         sample_variants(campaign, context, just_one ? 1 : options.sample)) {
      const Instance instance = instantiate(variant.family->program, variant.values(), context);
      if (options.source) {
        const std::string text = fmt::format("// {}, written by `tilesmith compile`.\n{}",
                                             variant.name(), instance.source.text);
        options.output.empty() ? fmt::print("{}", text) : replace_file(options.output, text);
        return 0;
      }
      try {
        if (!compilers) compilers.emplace(target, options.campaign.jobs);
      } catch (const runtime::Unavailable& error) {
        throw JobError(error.what());  // No device would help.
      }
      builds.emplace_back(variant_row(variant, campaign, problem), variant, instance.plan,
                          compilers->submit(instance.source));
    }
    if (just_one) break;
  }

  std::vector<Row> rows;
  std::string first_failure;
  for (auto& [row, variant, plan, pending] : builds) {
    const Compilation& compilation = pending.get();
    linked(plan, compilation);  // It checks the arguments.
    rows.push_back(row.show("outcome", compilation.ok() ? "ok" : "compile_error")
                       .show("registers", compilation.resources.registers)
                       .show("spill_bytes", compilation.resources.spill_bytes)
                       .show("shared_bytes", compilation.resources.shared_bytes)
                       .show("parameters", variant.parameters())
                       .detail("log", compilation.log)
                       .details(variant.parameters()));
    if (compilation.ok() && !options.output.empty())
      replace_file(options.output, compilation.image);
    if (!compilation.ok() && first_failure.empty()) {
      first_failure =
          fmt::format("{} does not compile:\n{}", variant.name(), failure_reason(compilation));
    }
  }
  if (!is_standard_output(options.output)) print(rows, options.format);
  if (!first_failure.empty()) throw JobError(first_failure);
  return 0;
}

}  // namespace

void space_command(Command& command) {
  SpaceOptions& options = command.runs(run_space);
  command.about(
      "List the valid variants; needs no GPU",
      {"tilesmith space gemm m=16 n=2048 k=8192 --count",
       "tilesmith space gemm m=2048 n=2048 k=1024 split_k=1 --arch sm_80 --family tensor_core"});
  options.campaign.add_problems(command);
  command.flag("--count", options.count, "Print only how many there are");
  add_target(command, options);
  add_format(command, options.format);
}

void compile_command(Command& command) {
  CompileOptions& options = command.runs(run_compile);
  command.about(
      "Compile variants and show registers and spills; needs no GPU",
      {"tilesmith compile gemm m=2048 n=2048 k=1024 --arch sm_90a",
       "tilesmith compile gemm m=2048 n=2048 k=1024 tile_m=128 --family tensor_core --source"});
  options.campaign.add_problems(command);
  command
      .number("--trials", options.sample, 1, 1'000'000,
              "How many variants to draw for each problem (8)")
      .flag("--source", options.source, "Print one variant's expanded source instead")
      .text("--output,-o", options.output, "FILE", "Write one variant's binary, or its source");
  add_target(command, options);
  options.campaign.add_compiling(command);
  add_format(command, options.format);
}

}  // namespace tilesmith
