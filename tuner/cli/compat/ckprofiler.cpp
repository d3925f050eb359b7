// The command line and the result lines of Composable Kernel's `ckProfiler gemm_splitk`.
#include <algorithm>
#include <array>
#include <map>

#include "tuner/cli/compat/adapter.hpp"

namespace tilesmith {
namespace {

constexpr std::array argument_names{"dtype",   "layout",  "verify", "init",   "log",
                                    "time",    "M",       "N",      "K",      "StrideA",
                                    "StrideB", "StrideC", "KBatch", "warmup", "iters"};
constexpr const char* usage =
    "gemm_splitk dtype layout verify init log time M N K StrideA StrideB StrideC KBatch "
    "[warmup iters]";

using Arguments = std::map<std::string, Integer>;

Arguments read_arguments(const std::vector<std::string>& words) {
  const std::size_t count = words.size();
  if (count != argument_names.size() && count != argument_names.size() - 2) {
    throw InputError({}, "expected {}; found {} number(s)", usage, count);
  }
  Arguments arguments;
  for (std::size_t i = 0; i < count; ++i) {
    arguments[argument_names.at(i)] = plain_number<Integer>(argument_names.at(i), words[i]);
  }
  return arguments;
}

std::string dtype_of(Integer code) {
  static const std::map<Integer, std::string> types{
      {0, "f32"}, {1, "f16"}, {2, "bf16"}, {4, "e4m3_f16"}, {5, "f16_e4m3"}};
  if (types.contains(code)) return types.at(code);
  const char* name = code == 3 ? " (int8)" : code == 6 ? " (f16, computed in f8)" : "";
  throw InputError({"dtype"},
                   "{}{} is not supported; 0 is f32, 1 f16, 2 bf16, "
                   "4 f8 x f16 and 5 f16 x f8",
                   code, name);
}

std::vector<std::string> fields_of(const Arguments& arguments) {
  const Integer layout = arguments.at("layout");
  if (layout < 0 || layout > 3) throw InputError({"layout"}, "expected 0, 1, 2 or 3");
  std::vector<std::string> fields{"dtype=" + dtype_of(arguments.at("dtype")),
                                  layout < 2 ? "a=row" : "a=col",
                                  layout % 2 == 0 ? "b=row" : "b=col"};
  const auto add = [&](const char* field, const char* argument) {
    fields.push_back(fmt::format("{}={}", field, arguments.at(argument)));
  };
  add("m", "M");
  add("n", "N");
  add("k", "K");
  if (arguments.at("StrideA") >= 0) add("lda", "StrideA");
  if (arguments.at("StrideB") >= 0) add("ldb", "StrideB");
  if (arguments.at("StrideC") >= 0) add("ldc", "StrideC");
  return fields;
}

// A sweep gives every shape the same split, so it must run even where the families would not try
// it: a value that they do not list, more blocks than the card can use, or much scratch.
void pin_split(Campaign& campaign, Integer split) {
  if (split > 1024) throw InputError({"KBatch"}, "expected at most 1024");
  campaign.pinned["split_k"] = split;
  if (split == 1) return;
  const Expression partial_sums{
      parse_expression(fmt::format("{} * round_up(m, 256) * round_up(n, 256) * 4", split)),
      "the bytes of the partial sums"};
  campaign.measure.max_workspace = std::max(campaign.measure.max_workspace,
                                            partial_sums.integer(campaign.problems[0]) + (1 << 20));
  campaign.force_pin("split_k", split);
}

Integer split_of(const db::Trial& trial) {
  for (const Setting& setting : split_key(trial.parameters)) {
    if (setting.name == "split_k") return std::stoll(setting.text);
  }
  return 1;
}

std::string figures(const db::Trial& trial, const db::Kernel& work, int width) {
  std::string parameters = trial.parameters;
  std::ranges::replace(parameters, ' ', ';');  // Scripts split a line at spaces and at commas.
  const db::Rates rates = db::rates_of(work, *trial.ms);
  return fmt::format("{:{}g} ms, {:g} TFlops, {:g} GB/s, {}<{}>", *trial.ms, width,
                     rates.tflops.value_or(0), *rates.gb_per_s, trial.family, parameters);
}

void print_best(const Scope& problem, const db::Trial& best, const db::Kernel& work) {
  const auto field = [&](const char* name) { return to_text(problem.at(name)); };
  const auto layout = [&](const char* name) {
    return field(name) == "row" ? "RowMajor" : "ColumnMajor";
  };
  fmt::print(
      "Best Perf for datatype = {} ALayout =  {} BLayout =  {} M = {} N = {} K = {} StrideA = {} "
      "StrideB = {} StrideC = {} KBatch = {} : {}\n",
      field("dtype").find('_') == std::string::npos ? field("dtype") : "f16", layout("a"),
      layout("b"), field("m"), field("n"), field("k"), field("lda"), field("ldb"), field("ldc"),
      split_of(best), figures(best, work, 1));
}

}  // namespace

int ckprofiler_command(Command& command) {
  command.examples(
      {"tilesmith ckprofiler gemm_splitk 1 1 1 2 0 1 16 2048 8192 -1 -1 -1 4",
       "tilesmith ckprofiler --budget 30s gemm_splitk 1 0 1 2 0 1 2048 2048 1024 -1 -1 -1 -1"});
  AdapterOptions options(command, "gemm_splitk", usage);
  const Arguments arguments = read_arguments(options.arguments);
  options.fields = fields_of(arguments);
  Campaign campaign = options.read();
  if (arguments.at("KBatch") > 0) pin_split(campaign, arguments.at("KBatch"));
  if (arguments.at("log") != 0) warn("log is ignored: the matrices are not printed");
  const db::DeviceModel device = options.tune_all(campaign);

  const KernelStore stored(options.database, *campaign.operation);
  const Catalog::Entry winner =
      stored.require({campaign.key(0), device, name(campaign.measure.timing)}).entry;
  const Integer split = arguments.at("KBatch");
  const auto [trials, best] = standings(stored.database, winner, [&](const db::Trial& trial) {
    return std::ranges::count(campaign.families, trial.source_hash, &Family::hash) > 0 &&
           (split <= 0 || split_of(trial) == split);
  });
  for (const db::Trial& trial : trials) {
    fmt::print("Perf: {}, KBatch {}\n", figures(trial, winner.kernel, 10), split_of(trial));
  }
  print_best(campaign.problems[0], best, winner.kernel);
  return 0;
}

}  // namespace tilesmith
