#include "tuner/search/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "tuner/cli/commands.hpp"

namespace tilesmith {
namespace {

std::vector<Observation> history(const Options& options, ReplaySettings settings,
                                 const RecordedSpace& recorded) {
  if (options.history.empty()) return {};
  const RecordedSpace other = read_recorded_space(options.history);
  settings.trials = 200;
  std::vector<Observation> results =
      carry_over(replay(other, settings, {options.seed}).trials, other, recorded);
  if (results.empty()) {
    warn(fmt::format("no variant tried in {} is in {}", other.path, recorded.path));
  }
  return results;
}

}  // namespace

int replay_command(const Options& options) {
  const RecordedSpace recorded = read_recorded_space(options.target);
  const ReplaySettings settings{options.strategy, static_cast<std::size_t>(options.trials),
                                options.noise_percent / 100};
  const ReplayResult result = replay(
      recorded, settings, {.seed = options.seed, .history = history(options, settings, recorded)});

  double optimum_ms = HUGE_VAL;
  for (const auto& ms : recorded.ms) optimum_ms = std::min(optimum_ms, ms.value_or(HUGE_VAL));
  const Integer trials = std::ssize(result.trials);
  Row row;
  row.show("strategy", options.strategy)
      .show("seed", Integer{options.seed})
      .show("variants", Integer{std::ssize(recorded.ms)})
      .show("trials", trials)
      .show("best_ms", result.best_ms)
      .show("optimum_ms", optimum_ms)
      .show("score", result.best_ms ? optimum_ms / *result.best_ms : 0.0)
      .detail("set_up_ms", result.set_up.count())
      .detail("ms_per_trial", result.searching.count() / static_cast<double>(trials));
  if (options.format == Format::json) {
    // There is only ever one row, so it stands alone instead of in a list.
    fmt::print("{}\n", nlohmann::ordered_json::parse(render({row}, Format::json))[0].dump(2));
  } else {
    print({row}, options);
  }
  return 0;
}

}  // namespace tilesmith
