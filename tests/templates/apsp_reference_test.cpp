// Every check of apsp trusts its reference and its graphs, so both meet plain C++ here.
#include <algorithm>
#include <queue>

#include "generator/manifest/operation.hpp"
#include "runtime/plan.hpp"
#include "tests/common/program.hpp"
#include "tuner/backend/host/host.hpp"

namespace tilesmith::test {
namespace {

constexpr int unreachable = 1073741823;
constexpr int vertices = 301;
constexpr int pitch = 305;

void run_program(const Operation& apsp, const Program& program, const Scope& buffers) {
  static const std::unique_ptr<Device> device = open_host_device(0);
  static std::map<std::string, std::string> images;
  const Scope problem = problem_from_key(apsp.signature, "V=301 pitch=305");
  const Instance instance =
      instantiate(program, {}, {&apsp.signature, problem, {"host", host_architecture(), 1}});
  std::string& image = images[instance.source.kernels.at(0)];
  if (image.empty()) image = make_host_compiler()->compile(instance.source, "").image;
  REQUIRE(!image.empty());
  const Scope call = merged(merged(problem, buffers), {{"sm_count", 1}, {"seed", 5}});
  std::vector<int> workspace(1 << 20);
  const auto schedule =
      runtime::schedule(instance.plan, call, reinterpret_cast<Integer>(workspace.data()));
  const Code code = device->load(image);
  device->run(code(schedule.value().commands));
}

std::vector<double> by_dijkstra(const std::vector<int>& weights) {
  std::vector<std::vector<std::pair<int, int>>> edges(vertices);
  for (int from = 0; from < vertices; ++from) {
    for (int to = 0; to < vertices; ++to) {
      const int weight = weights[from * pitch + to];
      if (weight < unreachable) edges[from].emplace_back(to, weight);
    }
  }
  std::vector<double> distances;
  for (int source = 0; source < vertices; ++source) {
    std::vector<double> row(vertices, unreachable);
    std::priority_queue<std::pair<int, int>> nearest;  // Negated distances, and vertices.
    for (nearest.emplace(0, source); !nearest.empty();) {
      const auto [negated, vertex] = nearest.top();
      nearest.pop();
      if (-negated >= row[vertex]) continue;
      row[vertex] = -negated;
      for (const auto& [to, weight] : edges[vertex]) nearest.emplace(negated - weight, to);
    }
    distances.insert(distances.end(), row.begin(), row.end());
  }
  return distances;
}

template <class Number>
Number largest_finite(const std::vector<Number>& values) {
  Number largest = 0;
  for (const Number value : values) largest = std::max(largest, value < unreachable ? value : 0);
  return largest;
}

TEST_CASE("apsp's reference agrees with Dijkstra on each check's graph, and the graphs bite") {
  const Operation apsp = load_operation("apsp");
  REQUIRE(apsp.checks.size() == 4);
  for (const Check& check : apsp.checks) {
    CAPTURE(check.name);
    std::vector<int> weights(std::size_t{vertices} * pitch, unreachable);
    std::vector<double> distances(std::size_t{vertices} * vertices, -1);
    const Scope buffers{{"D", reinterpret_cast<Integer>(weights.data())},
                        {"expected_D", reinterpret_cast<Integer>(distances.data())}};
    run_program(apsp, check.prepare.value(), buffers);
    run_program(apsp, apsp.reference, buffers);
    CHECK((distances == by_dijkstra(weights)));

    const auto unreachable_pairs = std::ranges::count(distances, unreachable);
    CHECK(unreachable_pairs > vertices);
    CHECK(unreachable_pairs < std::ssize(distances) * 3 / 4);
    const int heaviest = largest_finite(weights);
    const double longest = largest_finite(distances);
    CHECK((heaviest > 65535) == (check.name == "huge edge"));
    const bool light = check.name == "random graph" || check.name == "maze";
    CHECK((light ? longest + heaviest < 32767 : longest > 65535));
    if (check.name == "maze") {
      CHECK(longest > 20 * heaviest);
      CHECK(std::ranges::count(weights, 0) > vertices + vertices / 3);
    }
  }
}

}  // namespace
}  // namespace tilesmith::test
