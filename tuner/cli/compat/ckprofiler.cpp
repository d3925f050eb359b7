// The command line and the result lines of Composable Kernel's ckProfiler, for its GEMMs.
#include <algorithm>
#include <map>

#include "support/lists.hpp"
#include "tuner/cli/compat/adapter.hpp"

namespace tilesmith {
namespace {

struct Routine {
  std::string name;
  std::vector<std::string> required;  // After those that all have.
  std::vector<std::string> optional;  // All or none.
  std::vector<std::string> dtypes;    // By their codes. Those in brackets are not supported.
};

const std::vector<Routine> routines{
    {"gemm_splitk",
     {"KBatch"},
     {"warmup", "iters"},
     {"f32", "f16", "bf16", "(int8)", "e4m3_f16", "f16_e4m3", "(f16, computed in f8)"}},
    {"gemm_universal",
     {"KBatch"},
     {"warmup", "iters", "rotating"},
     {"f32", "f16", "bf16", "(int8)", "e4m3_f16", "f16_e4m3", "(f16, computed in f8)",
      "(f8 to bf16)", "(f16 x int4)", "(bf16 x int4)"}},
    {"gemm", {}, {"warmup", "iters"}, {"f32", "f16", "bf16", "(int8)", "(f8 to f8)"}}};

constexpr const char* usage =
    "gemm_splitk|gemm_universal|gemm dtype layout verify init log time M N K StrideA StrideB "
    "StrideC [KBatch] [warmup iters [rotating]]";

using Arguments = std::map<std::string, Integer>;

Arguments read_arguments(const Routine& routine, const std::vector<std::string>& words) {
  std::vector<std::string> names{"dtype", "layout", "verify", "init",    "log",     "time",
                                 "M",     "N",      "K",      "StrideA", "StrideB", "StrideC"};
  append(names, routine.required);
  if (words.size() != names.size() && words.size() != names.size() + routine.optional.size()) {
    throw InputError({}, "expected {} {} [{}]; found {} number(s)", routine.name,
                     fmt::join(names, " "), fmt::join(routine.optional, " "), words.size());
  }
  append(names, routine.optional);
  Arguments arguments;
  for (std::size_t i = 0; i < words.size(); ++i)
    arguments[names[i]] = plain_number<Integer>(names[i], words[i]);
  return arguments;
}

std::string dtype_of(const Routine& routine, Integer code) {
  std::vector<std::string> supported;
  std::string refused = std::to_string(code);
  for (Integer each = 0; each < std::ssize(routine.dtypes); ++each) {
    const std::string& name = routine.dtypes[each];
    if (name.starts_with('(')) {
      if (each == code) refused += " " + name;
      continue;
    }
    if (each == code) return name;
    supported.push_back(fmt::format("{} ({})", each, name));
  }
  throw InputError({"dtype"}, "{} is not supported, only {}", refused, fmt::join(supported, ", "));
}

std::vector<std::string> fields_of(const Routine& routine, const Arguments& arguments) {
  const Integer layout = arguments.at("layout");
  if (layout < 0 || layout > 3) throw InputError({"layout"}, "expected 0, 1, 2 or 3");
  std::vector<std::string> fields{"dtype=" + dtype_of(routine, arguments.at("dtype")),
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

void print_best(const Scope& problem, const db::Trial& best, const db::Kernel& work,
                bool with_split) {
  const auto field = [&](const char* name) { return to_text(problem.at(name)); };
  const auto layout = [&](const char* name) {
    return field(name) == "row" ? "RowMajor" : "ColumnMajor";
  };
  fmt::print(
      "Best Perf for datatype = {} ALayout =  {} BLayout =  {} M = {} N = {} K = {} StrideA = {} "
      "StrideB = {} StrideC = {}{} : {}\n",
      field("dtype").find('_') == std::string::npos ? field("dtype") : "f16", layout("a"),
      layout("b"), field("m"), field("n"), field("k"), field("lda"), field("ldb"), field("ldc"),
      with_split ? fmt::format(" KBatch = {}", split_of(best)) : "", figures(best, work, 1));
}

}  // namespace

int ckprofiler_command(Command& command) {
  command.examples({"tilesmith ckprofiler gemm_splitk 1 1 1 2 0 1 16 2048 8192 -1 -1 -1 4",
                    "tilesmith ckprofiler --budget 30s gemm 1 0 1 2 0 1 2048 2048 1024 -1 -1 -1"});
  AdapterOptions options(command, transformed(routines, &Routine::name), usage);
  const Routine& routine = *std::ranges::find(routines, options.routine, &Routine::name);
  const Arguments arguments = read_arguments(routine, options.arguments);
  const bool has_split = arguments.contains("KBatch");
  const Integer split = has_split ? arguments.at("KBatch") : 0;
  options.fields = fields_of(routine, arguments);
  Campaign campaign = options.read();
  if (split > 0) pin_split(campaign, split);
  if (arguments.at("log") != 0) warn("log is ignored: the matrices are not printed");
  const db::DeviceModel device = options.tune_all(campaign);

  const KernelStore stored(options.database, *campaign.operation);
  const Catalog::Entry winner =
      stored.require({campaign.key(0), device, name(campaign.measure.timing)}).entry;
  const auto [trials, best] = standings(stored.database, winner, [&](const db::Trial& trial) {
    return std::ranges::count(campaign.families, trial.source_hash, &Family::hash) > 0 &&
           (split <= 0 || split_of(trial) == split);
  });
  for (const db::Trial& trial : trials) {
    fmt::print("Perf: {}{}\n", figures(trial, winner.kernel, 10),
               has_split ? fmt::format(", KBatch {}", split_of(trial)) : "");
  }
  print_best(campaign.problems[0], best, winner.kernel, has_split);
  return 0;
}

}  // namespace tilesmith
