// Asks both forms of one bundle about many calls. They must choose alike, and each kernel must be
// chosen at least once, or its guard would go untested.
#include <iterator>
#include <set>
#include <string>

#include "constants.hpp"
#include "expect.hpp"
#include "launcher.hpp"

constexpr constants::Target target{constants::configs[0].architecture,
                                   constants::configs[0].device};

// Each of these passes through every guard at compile time, a zero divisor among them.
static_assert(constants::select({16, 16}, target)->id == 0);
static_assert(constants::select({0, 0}, target) != nullptr);

template <class Problem>
Problem make(int m, int n, int form) {
  Problem problem{m, n};
  if (form % 2 == 1) problem.layout = Problem::Layout::col;
  if (form / 2 % 3 == 1) problem.pitch = form % 2 == 1 ? m : n;
  if (form / 2 % 3 == 2) problem.pitch = 40;
  if (form / 6 == 1) problem.gain = 0.5;
  return problem;
}

int main() {
  std::set<const constants::Config*> chosen;
  for (const int m : {0, 1, 3, 8, 16, 24, 25, 36, 48, 64, 100, 512, 5000}) {
    for (const int n : {0, 2, 7, 12, 16, 24, 32, 64, 96, 700}) {
      for (int form = 0; form < 12; ++form) {
        launcher::Choice choice;
        const auto status = launcher::choose(make<launcher::Problem>(m, n, form), choice);
        const auto* config = constants::select(make<constants::Problem>(m, n, form), target);
        if (config == nullptr) {
          EXPECT(status == launcher::Status::no_kernel);
          continue;
        }
        EXPECT(status == launcher::Status::ok);
        EXPECT(choice.variant == "plain general=1 id=" + std::to_string(config->id));
        chosen.insert(config);
      }
    }
  }
  for (const constants::Config& config : constants::configs) {
    if (chosen.count(&config) == 0) std::fprintf(stderr, "%ld is never chosen\n", config.id);
  }
  EXPECT(chosen.size() == std::size(constants::configs));
}
