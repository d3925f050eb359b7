#include "tuner/search/replay.hpp"

#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "tuner/cli/options.hpp"

namespace tilesmith {

int replay_command(Command& command) {
  std::string space;
  int most_trials = 100;
  std::uint32_t seed = 0;
  std::string strategy = strategy_names()[0];
  std::string history;  // Another recorded space.
  double noise_percent = 0;
  command
      .examples({"tilesmith replay space.csv --trials 100 --seed 1 --format json",
                 "tilesmith replay results.json --trials 10 --from other_card.json"})
      .argument("FILE", space,
                "T4, a Kernel Tuner cache, or CSV with a column for each parameter and time_ms")
      .number("--trials", most_trials, 1, std::numeric_limits<int>::max(), "Variants to try (100)")
      .number("--seed", seed, 0U, ~0U, "For the search and the noise (0)")
      .choice("--strategy", strategy, strategy_names(), "How to search (guided)")
      .text("--from", history, "OTHER", "Start from 200 trials on this space")
      .number("--noise", noise_percent, 0.0, 100.0,
              "Standard deviation of the noise to add to times, in percent (0)");
  const Format format = parse_with_format(command);

  const RecordedSpace recorded = read_recorded_space(space);
  const ReplaySettings settings{strategy, static_cast<std::size_t>(most_trials),
                                noise_percent / 100};
  const ReplayResult result =
      replay(recorded, settings, prior_from_file(history, recorded, settings, seed, warnings()));
  const Integer trials = std::ssize(result.trials);
  Row row;
  row.show("strategy", strategy)
      .show("seed", Integer{seed})
      .show("variants", Integer{std::ssize(recorded.ms)})
      .show("trials", trials)
      .show("best_ms", result.best_ms)
      .show("optimum_ms", result.optimum_ms)
      .show("score", result.score())
      .detail("set_up_ms", result.set_up.count())
      .detail("ms_per_trial", result.searching.count() / static_cast<double>(trials));
  if (format == Format::json) {
    // There is only ever one row, so it stands alone instead of in a list.
    fmt::print("{}\n", nlohmann::ordered_json::parse(render({row}, Format::json))[0].dump(2));
  } else {
    print({row}, format);
  }
  return 0;
}

}  // namespace tilesmith
