// `space` and `compile`: the commands that look at variants without running them.
#include "tuner/variants/variants.hpp"

#include <fmt/format.h>

#include "generator/t1/t1.hpp"
#include "runtime/shared_library.hpp"
#include "support/files.hpp"
#include "tuner/backend/host/host.hpp"
#include "tuner/catalog/overwrite.hpp"
#include "tuner/cli/options.hpp"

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

Row variant_row(const ListedVariant& listed, const Campaign& campaign) {
  return Row()
      .show_if(campaign.problems.size() > 1, "problem", campaign.key(listed.problem))
      .show("family", listed.variant.family->name);
}

int run_space(const SpaceOptions& options) {
  // A T1 file's space is its own conditions, on any device.
  const CampaignOptions& given = options.campaign;
  const bool is_t1 = t1::is_specification(given.target);
  const Campaign campaign = is_t1 ? t1::read_space(given.target, given.fields) : given.read();
  const Target target = is_t1 ? Target{"host"} : chosen_target(options, campaign);
  const VariantList list = list_variants(campaign, target, options.count, warnings());
  std::vector<Row> rows;
  for (const ListedVariant& listed : list.variants) {
    const std::string parameters = listed.variant.parameters();
    Row& row = rows.emplace_back(variant_row(listed, campaign)).show("parameters", parameters);
    if (options.format != Format::table) row.details(parameters);
  }
  options.count ? fmt::print("{:.0f}\n", list.count) : print(rows, options.format);
  return 0;
}

int run_compile(const CompileOptions& options) {
  Campaign campaign = options.campaign.read();
  const Target target = chosen_target(options, campaign);
  std::vector<std::string> files = files_of(*campaign.operation);
  files.push_back(options.campaign.target);
  check_output(options.output, files);
  if (options.source) {
    const std::string text = sample_source(campaign, target);
    options.output.empty() ? fmt::print("{}", text) : replace_file(options.output, text);
    return 0;
  }
  const bool just_one = !options.output.empty();
  if (just_one) campaign.problems.resize(1);
  std::vector<Row> rows;
  std::string first_failure;
  for (const CompiledVariant& each :
       compile_sample(campaign, target, just_one ? 1 : options.sample)) {
    const Built& built = each.built;
    const bool compiles = built.outcome != db::Outcome::compile_error;
    rows.push_back(variant_row(each, campaign)
                       .show("outcome", compiles ? "ok" : "compile_error")
                       .show("registers", built.resources.registers)
                       .show("spill_bytes", built.resources.spill_bytes)
                       .show("shared_bytes", built.resources.shared_bytes)
                       .show("parameters", each.variant.parameters())
                       .detail("log", each.log)
                       .details(each.variant.parameters()));
    if (compiles && just_one) replace_file(options.output, built.executable.image);
    if (!compiles && first_failure.empty()) {
      first_failure = fmt::format("{} does not compile:\n{}", each.variant.name(), built.reason);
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
