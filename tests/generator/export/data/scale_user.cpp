// Uses both exported forms of scale, which was tuned at 2x16 (width 4) and 40x96 (width 2).
#include <cstring>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "expect.hpp"
#include "scale.hpp"
#include "scale_constants.hpp"

namespace scale = tilesmith::scale;
namespace table = tilesmith::scale_constants;
using scale::Match;
using scale::Problem;
using scale::Status;

Status run_elsewhere(const Problem& problem);

static_assert(TILESMITH_SCALE_ON_HOST == 1);
constexpr table::Target target{table::configs[0].architecture};
static_assert(table::select({2, 16}, target)->width == 4);
static_assert(table::select({50, 100}, target)->width == 2);
static_assert(table::select({2, 16}, {target.architecture, "", 8})->width == 2);
static_assert(table::select({2, 15}, target)->general);
static_assert(table::select({2, 16}, {"another"}) == nullptr);

namespace {

void check_result(const Problem& problem, int offset = 0) {
  const auto pitch = problem.pitch.value_or(problem.columns);
  std::vector<float> x(problem.rows * pitch + offset);
  std::vector<float> y(problem.rows * problem.columns + 1, -1);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 97);
  std::size_t bytes = 0;
  EXPECT(scale::workspace_size(problem, bytes) == Status::ok);
  std::vector<char> workspace(bytes + offset + 1, 0x55);
  EXPECT(scale::run(problem, x.data() + offset, y.data(), &workspace[offset], bytes) == Status::ok);
  for (std::int64_t i = 0; i < problem.rows * problem.columns; ++i) {
    EXPECT(y[i] == problem.factor * x[offset + i / problem.columns * pitch + i % problem.columns]);
  }
  EXPECT(y.back() == -1 && workspace.back() == 0x55);
}

// Each call has its buffers and its workspace 256 bytes further on, and other data.
void check_moved_pointers() {
  std::vector<float> x(256);
  std::vector<float> y(256, -1);
  std::vector<char> workspace(2048);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i);
  const Problem problem{2, 16};
  for (const int start : {0, 64, 128, 0}) {
    std::memset(workspace.data(), 0x55, workspace.size());
    EXPECT(scale::run(problem, &x[start], &y[start], &workspace[4 * start], 1024) == Status::ok);
    for (int i = start; i < start + 32; ++i) {
      EXPECT(std::exchange(y[i], -1.0F) == problem.factor * x[i]);
    }
  }
}

void check_choice(const Problem& problem, Match match, const std::string& variant) {
  scale::Choice choice;
  EXPECT(scale::choose(problem, choice) == Status::ok);
  EXPECT(choice.match == match && choice.same_device && choice.variant == variant);
  check_result(problem);
}

void check_failure(Status status, Status expected, const char* cause) {
  EXPECT(status == expected && std::strstr(scale::last_error(), cause) != nullptr);
}

void check_failures() {
  std::vector<float> data(1024);
  float* const x = data.data();
  const auto run = [&](const Problem& problem, const void* input) {
    return scale::run(problem, input, x + 64, x + 128, 2048);
  };
  check_failure(run({-1, 16}, x), Status::invalid_argument, "'rows' is negative");
  check_failure(run({2, 16, Problem::Dtype::f32, 15}, x), Status::invalid_argument, "pitch >=");
  check_failure(run({2, 16, Problem::Dtype{7}}, x), Status::invalid_argument, "dtype");
  check_failure(run({2, 16}, nullptr), Status::invalid_argument, "X is null");
  check_failure(run({2, 16}, reinterpret_cast<char*>(x) + 1), Status::invalid_argument, "aligned");
  check_failure(run({2, 16, Problem::Dtype::f64}, x), Status::no_kernel, "no scale kernel");
  check_failure(run({2, 16, Problem::Dtype::f64}, x), Status::no_kernel, "with dtype=f64");
  check_failure(scale::run({2, 16}, x, x + 64, x + 128, 8), Status::workspace_too_small, "640");
  check_failure(run_elsewhere({2, 16}), Status::workspace_too_small, "640");
  std::size_t bytes = 0;
  check_failure(scale::workspace_size({2, 16}, bytes, 3), Status::invalid_argument, "power of two");
}

}  // namespace

// With an argument, makes one tuned call and no other.
int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    check_result({2, 16});
    return 0;
  }
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([i] {
      for (int call = 0; call < 20; ++call) check_result({1 + i, 8 + call}, call % 3);
      EXPECT(*scale::last_error() == 0);
    });
  }
  check_failures();
  EXPECT(scale::preload() == Status::ok);
  for (std::thread& thread : threads) thread.join();

  check_choice({2, 16}, Match::exact, "staged width=4 threads=2");
  check_choice({40, 96}, Match::exact, "staged width=2 threads=8");
  check_choice({3, 20}, Match::nearest, "staged width=4 threads=2");
  check_choice({3, 18}, Match::nearest, "staged width=2 threads=8");
  check_choice({3, 17}, Match::general, "staged width=1 threads=2");
  for (const int offset : {1, 2, 3}) check_result({2, 16}, offset);
  check_result({2, 16, Problem::Dtype::f32, 19, -0.5F});
  check_result({0, 16});
  check_moved_pointers();

  std::size_t bound = 0;
  std::size_t largest = 0;
  EXPECT(scale::workspace_bound({1, 1}, {40, 96}, bound) == Status::ok);
  EXPECT(scale::workspace_size({40, 96}, largest, 1) == Status::ok);
  EXPECT(largest > 0 && bound == largest);
}
