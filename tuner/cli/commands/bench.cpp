#include "tuner/bench/bench.hpp"

#include <fmt/format.h>

#include "tuner/cli/options.hpp"
#include "tuner/cli/progress.hpp"

namespace tilesmith {
namespace {

Row vendor_row(const BenchedProblem& benched) {
  const auto& [entry, key, match] = benched.kernels[0];
  const VendorComparison& times = benched.vendor;
  const auto ratio = [&ratios = benched.ratios[0]](const char* column) {
    return ratios.contains(column) ? std::optional(ratios.at(column)) : std::nullopt;
  };
  Row row;
  row.show("problem", key)
      .show("match", match)
      .show("ms", times.ms)
      .show("tflops", benched.rates.tflops)
      .show("gb_per_s", benched.rates.gb_per_s)
      .show_if(times.has_choice, "vendor_default_ms", times.default_ms)
      .show("vendor_best_ms", times.best_ms)
      .show("ratio", ratio("ratio"))
      .detail("ratio_to_default", ratio("ratio_to_default"));
  if (const std::optional<VendorComparison>& other = benched.back_to_back) {
    row.show("back_to_back_ms", other->ms)
        .show_if(other->best_ms.has_value(), "back_to_back_ratio", ratio("back_to_back_ratio"));
  }
  if (times.copy_ms) row.show("copy_ms", times.copy_ms).show("of_copy", ratio("of_copy"));
  // With no rival, the floor is all that there is to compare with.
  return row.show_if(!times.best_ms, "floor_ms", benched.floor_ms)
      .show("of_floor", ratio("of_floor"))
      .detail("vendor_best", times.best_name)
      .show("family", entry.trial.family)
      .detail("parameters", entry.trial.parameters)
      .details(key);
}

Row energy_row(const BenchedProblem& benched) {
  const Answer& ours = benched.kernels[0];
  const EnergyUse& use = benched.energy[0];
  Row row;
  row.show("problem", ours.problem)
      .show("match", ours.match)
      .show("joules", use.joules)
      .show("spread", use.spread)
      .show("ms", use.ms)
      .show("watts", 1000 * use.joules / use.ms);
  for (const auto& [rival, theirs] : benched.energy_rivals) {
    row.show(rival + "_joules", theirs.joules)
        .show(rival + "_ms", theirs.ms)
        .detail(rival + "_spread", theirs.spread);
  }
  for (const auto& [column, ratio] : benched.ratios[0]) row.show(column, ratio);
  return row.show("family", ours.entry.trial.family)
      .detail("parameters", ours.entry.trial.parameters)
      .details(ours.problem);
}

// Ours against the database with the index `other`.
Row duel_row(const BenchedProblem& benched, const std::vector<std::string>& databases,
             std::size_t other) {
  const Answer& ours = benched.kernels[0];
  const Answer& theirs = benched.kernels[other];
  Row row;
  row.show("problem", ours.problem)
      .show("match", ours.match)
      .show("ms", benched.ms[0])
      .show_if(databases.size() > 2, "other", databases[other])
      .show("other_match", theirs.match)
      .show("other_ms", benched.ms[other]);
  if (!benched.energy.empty()) {
    row.show("joules", benched.energy[0].joules).show("other_joules", benched.energy[other].joules);
  }
  return row.show("ratio", benched.ratios[other - 1].at("ratio"))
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
  given.add_objective(command);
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
  const Ratios means = geometric_means(results);
  for (const BenchedProblem& each : results) {
    if (databases.size() == 1)
      rows.push_back(each.energy.empty() ? vendor_row(each) : energy_row(each));
    for (std::size_t other = 1; other < databases.size(); ++other) {
      rows.push_back(duel_row(each, databases, other));
    }
  }
  if (!rows.empty() && !means.contains("ratio")) {
    terminal.note(fmt::format("There is no vendor library to time beside {} on this device",
                              campaign.operation->name()));
  }
  if (!rows.empty()) {
    Row& mean = rows.emplace_back().show("problem", "geometric mean");
    for (const auto& [column, value] : means)
      mean.show_if(column != "ratio_to_default", column, value);
  }
  print(rows, format);
  const std::size_t missing = campaign.problems.size() - results.size();
  if (missing > 0) throw JobError("{} problem(s) could not be timed", missing);
  return 0;
}

}  // namespace tilesmith
