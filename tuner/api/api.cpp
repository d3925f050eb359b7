// Converts between the public header's plain structs and the tuner's own.
#include "include/tilesmith/tilesmith.hpp"
#include "support/lists.hpp"
#include "tuner/campaign/tune.hpp"
#include "tuner/catalog/export.hpp"

namespace tilesmith {
namespace {

std::vector<std::string> words_of(const NamedValues& values) {
  return transformed(values, [](const auto& each) { return each.first + "=" + each.second; });
}

template <class Options>
Selection selection_of(const Options& options, const NamedValues& fields) {
  if (!options.timing.empty()) read_timing({}, options.timing);
  return {options.database, words_of(fields), options.backend, options.timing};
}

VariantResult result_of(const db::LoggedTrial& logged) {
  const auto& [conditions, trial] = logged;
  VariantResult result{trial.problem.key, conditions.device.name, conditions.timing, trial.family};
  for (const Setting& each : split_key(trial.parameters)) result.parameters[each.name] = each.text;
  result.ms = trial.ms;
  return result;
}

Winner winner_of(const Answer& answer) {
  Winner winner{result_of(answer.entry), answer.match, answer.entry.staleness()};
  if (winner.problem != answer.problem) winner.ms.reset();
  winner.problem = answer.problem;
  return winner;
}

}  // namespace

Tuned tune(const TuneOptions& options, Reporter& reporter, const std::stop_token& stop) {
  std::vector<Setting> settings;
  for (const auto& [name, text] : options.settings) settings.push_back({name, text, {name}});
  for (const std::string& family : options.families) settings.push_back({"families", family});
  const unsigned jobs = options.jobs > 0 ? options.jobs : std::thread::hardware_concurrency();
  Tuned tuned;
  for (Campaign& campaign : read_campaigns(options.target, words_of(options.fields), settings)) {
    campaign.measure.jobs = static_cast<int>(std::clamp(jobs, 1U, 1024U));
    campaign.measure.seed = options.seed;
    campaign.measure.worker_program = options.program;
    const auto for_every_card = [&](const std::string&) -> Reporter& { return reporter; };
    const CampaignWinners result = collect_winners(campaign, options.database, reporter, [&] {
      return CampaignRunner(campaign, chosen_devices(options.device), options.database,
                            for_every_card, stop)
          .run();
    });
    append(tuned.winners, transformed(result.winners, winner_of));
    tuned.missing += result.missing;
  }
  return tuned;
}

std::vector<Winner> best(const Query& query) {
  return transformed(best(selection_of(query, query.fields), query.operation), winner_of);
}

std::vector<TrialResult> trials(const Query& query) {
  const Selection selection = selection_of(query, query.fields);
  std::vector<TrialResult> results;
  selection.for_each_trial(selection.problems(query.operation), [&](const db::LoggedTrial& logged) {
    results.push_back({result_of(logged), std::string(db::name(logged.trial.stage)),
                       std::string(db::name(logged.trial.outcome)), logged.trial.reason});
  });
  return results;
}

std::string export_header(const ExportOptions& options, Reporter& reporter) {
  const ExportRequest request{options.operation, options.form, options.cpp_namespace,
                              options.skip_stale};
  return export_header(selection_of(options, {}), request, reporter).text;
}

}  // namespace tilesmith
