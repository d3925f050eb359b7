#include "tests/tuner/search/generated_space.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace tilesmith::test {
namespace {

Parameter numbers(const char* name, std::initializer_list<Integer> values) {
  return {name, {values.begin(), values.end()}};
}

std::vector<Parameter> first_parameters(std::size_t count) {
  std::vector<Parameter> all{numbers("split_k", {1, 2, 4, 8, 16, 32, 64}),
                             numbers("tile_m", {16, 32, 48, 64, 96, 128, 192, 256}),
                             {"scheme", {"global", "shared", "staged"}},
                             numbers("tile_n", {16, 32, 64, 128, 256}),
                             numbers("unroll", {1, 2, 3, 4, 6, 8}),
                             numbers("padding", {0, 1}),
                             numbers("load_amount", {1, 2, 4, 8}),
                             {"order", {"row", "column"}},
                             numbers("warps", {1, 2, 4})};
  all.resize(count);
  return all;
}

// From -1 to 1. Unlike the standard distributions, it is the same with every library.
double uniform(std::mt19937_64& random) {
  return static_cast<double>(random() >> 11U) * 0x1p-52 - 1;
}

// The coefficients of a family's log time: partly the problem's, partly its own, partly the card's.
class Terrain {
 public:
  Terrain(std::vector<Parameter> parameters, std::uint64_t seed, std::size_t family,
          std::uint64_t card)
      : parameters_(std::move(parameters)) {
    std::mt19937_64 of_problem(seed);
    std::mt19937_64 of_family(seed * 101 + family + 1000);
    std::mt19937_64 of_card(seed * 103 + family + 2000 + card * 5000);
    const auto own = [&] { return 0.85 * uniform(of_family) + 0.3 * uniform(of_card); };
    for (const Parameter& parameter : parameters_) {
      Axis& axis = axes_.emplace_back();
      axis.preferred = 0.7 * uniform(of_problem) + 0.5 * own();
      axis.steepness = 0.25 * std::exp(1.5 * own());
      for (double& load : axis.loads) load = own();
      for (const Value& value : parameter.values) {
        const bool is_word = runtime::is_word(value);
        const bool is_awkward = !is_word && runtime::as_integer(value) % 3 == 0;
        axis.quirks.push_back((is_word ? 0.25 : 0.06) * own() + (is_awkward ? 0.1 : 0));
      }
    }
  }

  std::optional<double> ms(const Configuration& config) const {
    double log_ms = 0;
    std::array<double, 4> loads{};
    for (std::size_t i = 0; i < config.size(); ++i) {
      const Axis& axis = axes_[i];
      const double place = 2.0 * config[i] / static_cast<double>(axis.quirks.size() - 1) - 1;
      const double offset = place - axis.preferred;
      const std::size_t next = config[(i + 1) % config.size()];
      log_ms += axis.steepness * offset * offset + axis.quirks[config[i]] +
                axis.quirks[(config[i] + 2 * next) % axis.quirks.size()] / 2;
      for (std::size_t j = 0; j < loads.size(); ++j) loads[j] += axis.loads[j] * place;
    }
    if (loads[0] > 1.4) return std::nullopt;     // Too much shared memory.
    if (loads[1] > 0.6) log_ms += 0.8;           // Registers spill.
    log_ms += 0.3 * std::abs(loads[2]);          // Two resources are out of balance.
    log_ms += 0.15 * std::sin(4 * loads[3]);     // Waves of blocks.
    log_ms += 0.03 * std::sin(1000 * loads[3]);  // The compiler's whims.
    return std::exp(log_ms);
  }

 private:
  struct Axis {
    double preferred = 0;
    double steepness = 0;
    std::array<double, 4> loads{};
    std::vector<double> quirks;
  };

  std::vector<Parameter> parameters_;
  std::vector<Axis> axes_;
};

// A random selection stands in for constraints.
std::vector<Configuration> some_configurations(const std::vector<Parameter>& parameters,
                                               std::size_t count, std::uint64_t seed) {
  std::size_t total = 1;
  for (const Parameter& parameter : parameters) total *= parameter.values.size();
  std::mt19937_64 random(seed);
  std::vector<Configuration> configs;
  for (std::size_t number = 0; number < total; ++number) {
    if (random() % (total - number) >= count - configs.size()) continue;
    Configuration& config = configs.emplace_back();
    std::size_t digits = number;
    for (const Parameter& parameter : parameters) {
      config.push_back(static_cast<std::uint16_t>(digits % parameter.values.size()));
      digits /= parameter.values.size();
    }
  }
  return configs;
}

double fastest(const std::vector<std::optional<double>>& times) {
  double best = HUGE_VAL;
  for (const auto& ms : times) best = std::min(best, ms.value_or(HUGE_VAL));
  return best;
}

}  // namespace

RecordedSpace generated_space(const std::vector<FamilyShape>& shapes, std::uint64_t seed,
                              std::uint64_t card) {
  RecordedSpace recorded;
  for (std::size_t family = 0; family < shapes.size(); ++family) {
    const FamilyShape& shape = shapes[family];
    const auto& parameters =
        recorded.space.families.emplace_back(first_parameters(shape.parameters));
    const Terrain terrain(parameters, seed, family, card);
    std::vector<std::optional<double>> times;
    for (Configuration& config : some_configurations(parameters, shape.points, seed)) {
      times.push_back(terrain.ms(config));
      recorded.space.points.push_back({family, std::move(config)});
    }
    const double scale = shape.optimum_ms / fastest(times);
    for (const auto& ms : times) recorded.ms.push_back(ms ? std::optional(*ms * scale) : ms);
  }
  return recorded;
}

std::vector<std::size_t> drive(Strategy& strategy, const RecordedSpace& recorded,
                               std::size_t trials) {
  std::mt19937_64 random(trials);
  std::vector<std::size_t> pending;
  std::vector<std::size_t> done;
  while (done.size() < trials) {
    if (pending.size() <= 16) {
      const std::size_t room = std::min<std::size_t>(20, trials - done.size()) - pending.size();
      for (const std::size_t point : strategy.propose(room)) pending.push_back(point);
    }
    if (pending.empty()) break;
    std::swap(pending[random() % pending.size()], pending.back());
    done.push_back(pending.back());
    pending.pop_back();
    strategy.observe(done.back(), recorded.ms[done.back()]);
  }
  return done;
}

double score(const RecordedSpace& recorded, const std::vector<std::size_t>& points) {
  std::vector<std::optional<double>> times;
  times.reserve(points.size());
  for (const std::size_t point : points) times.push_back(recorded.ms[point]);
  return fastest(recorded.ms) / fastest(times);
}

}  // namespace tilesmith::test
