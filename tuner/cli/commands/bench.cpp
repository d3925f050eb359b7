#include "tuner/bench/bench.hpp"

#include <fmt/format.h>

#include "tuner/cli/options.hpp"
#include "tuner/cli/progress.hpp"
#include "tuner/measure/statistics.hpp"

namespace tilesmith {
namespace {

// Each column that has a geometric mean, with its values so far.
using Ratios = std::map<std::string, std::vector<double>>;

Row vendor_row(const BenchedProblem& benched, Ratios& ratios) {
  const auto& [entry, key, match] = benched.kernels[0];
  const VendorComparison& times = benched.vendor;
  const auto over_ours = [&](const char* column, std::optional<double> ms) -> std::optional<Value> {
    if (!ms) return std::nullopt;
    return ratios[column].emplace_back(*ms / times.ms);
  };
  Row row;
  row.show("problem", key)
      .show("match", match)
      .show("ms", times.ms)
      .show("tflops", tflops(benched.flops, times.ms))
      .show("gb_per_s", benched.bytes / times.ms / 1e6)
      .show_if(times.has_choice, "vendor_default_ms", times.default_ms)
      .show("vendor_best_ms", times.best_ms)
      .show("ratio", over_ours("ratio", times.best_ms))
      .detail("ratio_to_default", over_ours("ratio_to_default", times.default_ms));
  if (const std::optional<VendorComparison>& other = benched.back_to_back) {
    std::optional<Value> ratio;
    if (other->best_ms)
      ratio = ratios["back_to_back_ratio"].emplace_back(*other->best_ms / other->ms);
    row.show("back_to_back_ms", other->ms).show_if(ratio.has_value(), "back_to_back_ratio", ratio);
  }
  if (times.copy_ms) {
    row.show("copy_ms", times.copy_ms).show("of_copy", over_ours("of_copy", times.copy_ms));
  }
  // With no rival, the floor is all that there is to compare with.
  return row.show_if(!times.best_ms, "floor_ms", benched.floor_ms)
      .show("of_floor", over_ours("of_floor", benched.floor_ms))
      .detail("vendor_best", times.best_name)
      .show("family", entry.trial.family)
      .detail("parameters", entry.trial.parameters)
      .details(key);
}

// Ours against the database with the index `other`.
Row duel_row(const BenchedProblem& benched, const std::vector<std::string>& databases,
             std::size_t other, Ratios& ratios) {
  const Answer& ours = benched.kernels[0];
  const Answer& theirs = benched.kernels[other];
  return Row()
      .show("problem", ours.problem)
      .show("match", ours.match)
      .show("ms", benched.ms[0])
      .show_if(databases.size() > 2, "other", databases[other])
      .show("other_match", theirs.match)
      .show("other_ms", benched.ms[other])
      .show("ratio", ratios["ratio"].emplace_back(benched.ms[other] / benched.ms[0]))
      .detail("variant", ours.entry.trial.variant())
      .detail("other_variant", theirs.entry.trial.variant())
      .details(ours.problem);
}

}  // namespace

int bench_command(Command& command) {
  command.examples({"tilesmith bench configs/gemm-splitk.yaml",
                    "tilesmith bench gemm m=16 n=2048 k=8192 --format csv"});
  CampaignOptions given;
  std::vector<std::string> databases;
  given.add_problems(command);
  given.add_measuring(command);
  command.repeated(
      "--against", "FILE",
      "Another database, whose winners take the vendor library's place. May be repeated",
      [&](const std::string& path) { databases.push_back(path); });
  const Format format = parse_with_format(command);

  const Campaign campaign = given.read();
  databases.insert(databases.begin(), given.database);
  Terminal terminal;
  const std::vector<BenchedProblem> results = bench(campaign, databases, terminal);
  std::vector<Row> rows;
  Ratios ratios;
  for (const BenchedProblem& each : results) {
    if (databases.size() == 1) rows.push_back(vendor_row(each, ratios));
    for (std::size_t other = 1; other < databases.size(); ++other) {
      rows.push_back(duel_row(each, databases, other, ratios));
    }
  }
  if (!rows.empty() && !ratios.contains("ratio")) {
    terminal.note(fmt::format("There is no vendor library to time beside {} on this device",
                              campaign.operation->name()));
  }
  if (!rows.empty()) {
    Row& mean = rows.emplace_back().show("problem", "geometric mean");
    for (const auto& [column, values] : ratios) {
      mean.show_if(column != "ratio_to_default", column, geometric_mean(values));
    }
  }
  print(rows, format);
  const std::size_t missing = campaign.problems.size() - results.size();
  if (missing > 0) throw JobError(fmt::format("{} problem(s) could not be timed", missing));
  return 0;
}

}  // namespace tilesmith
