// `devices`, `space` and `compile`: what can be learnt without running a kernel.
#include "tuner/variants/variants.hpp"

#include <fmt/format.h>

#include "generator/t1/t1.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "tuner/catalog/overwrite.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {
namespace {

// A campaign, and what to build it for.
struct TargetOptions : CampaignOptions {
  std::string architecture;

  void add_target(Command& command) {
    command.text("--arch", architecture, "ARCH",
                 "sm_80, sm_90a, gfx942, ... or host (the device's, else sm_90a)");
    add_device(command, device, "The device to take the architecture from");
    add_families(command);
  }
};

Row variant_row(const ListedVariant& listed, const Campaign& campaign) {
  return Row()
      .show_if(campaign.problems.size() > 1, "problem", campaign.key(listed.problem))
      .show("family", listed.variant.family->name);
}

Row device_row(const ListedDevice& device) {
  const auto& [name, info, compiler] = device;
  return Row()
      .show("device", name.text())
      .show("name", info.identity.name)
      .show("architecture", info.identity.architecture)
      .show("sm_count", info.identity.sm_count)
      .show("memory_mib", info.memory_bytes >> 20)
      .show("cache_mib", info.cache_bytes >> 20)
      .show("driver", info.driver)
      .show("compiler", compiler);
}

}  // namespace

int devices_command(Command& command) {
  command.examples({"tilesmith devices"});
  const Format format = parse_with_format(command);

  print(transformed(list_devices(warnings()), device_row), format);
  return 0;
}

int space_command(Command& command) {
  command.examples(
      {"tilesmith space gemm m=16 n=2048 k=8192 --count",
       "tilesmith space gemm m=2048 n=2048 k=1024 split_k=1 --arch sm_80 --family tensor_core"});
  TargetOptions given;
  bool count = false;
  given.add_problems(command);
  command.flag("--count", count, "Print only how many there are");
  given.add_target(command);
  const Format format = parse_with_format(command);

  // A T1 file's space is its own conditions, on any device.
  const bool is_t1 = t1::is_specification(given.target);
  const Campaign campaign = is_t1 ? read_t1_space(given.target, given.fields) : given.read();
  const Target target =
      is_t1 ? Target{"host"} : chosen_target(given.architecture, given.device, warnings());
  const VariantList list = list_variants(campaign, target, count, warnings());
  std::vector<Row> rows;
  for (const ListedVariant& listed : list.variants) {
    const std::string parameters = listed.variant.parameters();
    Row& row = rows.emplace_back(variant_row(listed, campaign)).show("parameters", parameters);
    if (format != Format::table) row.details(parameters);
  }
  count ? fmt::print("{:.0f}\n", list.count) : print(rows, format);
  return 0;
}

int compile_command(Command& command) {
  command.examples(
      {"tilesmith compile gemm m=2048 n=2048 k=1024 --arch sm_90a",
       "tilesmith compile gemm m=2048 n=2048 k=1024 tile_m=128 --family tensor_core --source"});
  TargetOptions given;
  int sample = 8;
  bool source = false;
  std::string output;
  given.add_problems(command);
  command.number("--trials", sample, 1, 1'000'000, "How many variants to draw for each problem (8)")
      .flag("--source", source, "Print one variant's expanded source instead")
      .text("--output,-o", output, "FILE", "Write one variant's binary, or its source");
  given.add_target(command);
  given.add_compiling(command);
  const Format format = parse_with_format(command);

  Campaign campaign = given.read();
  const Target target = chosen_target(given.architecture, given.device, warnings());
  std::vector<std::string> files = files_of(*campaign.operation);
  files.push_back(given.target);
  check_output(output, files);
  if (source) {
    const std::string text = sample_source(campaign, target);
    output.empty() ? print_text(text) : replace_file(output, text);
    return 0;
  }
  const bool just_one = !output.empty();
  if (just_one) campaign.problems.resize(1);
  std::vector<Row> rows;
  std::string first_failure;
  for (const CompiledVariant& each : compile_sample(campaign, target, just_one ? 1 : sample)) {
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
    if (compiles && just_one) replace_file(output, built.executable.image);
    if (!compiles && first_failure.empty()) {
      first_failure = fmt::format("{} does not compile:\n{}", each.variant.name(), built.reason);
    }
  }
  if (!is_standard_output(output)) print(rows, format);
  if (!first_failure.empty()) throw JobError(first_failure);
  return 0;
}

}  // namespace tilesmith
