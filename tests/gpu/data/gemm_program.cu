// Calls an exported f16 gemm in every way that its header promises. The inputs are small integers,
// so the results are exact.
#include <cmath>
#include <cstdint>
#include <random>
#include <thread>

#include "device_array.cuh"
#include "gemm.hpp"

namespace gemm = tilesmith::gemm;

gemm::Status run_in_second_unit(const gemm::Problem& problem, const void* a, const void* b, void* c,
                                void* workspace, std::size_t bytes, void* stream);

using Half = std::uint16_t;

// Each is 0, 1 or -1.
std::vector<Half> random_halves(int count, unsigned seed) {
  const Half choices[] = {0x0000, 0x3C00, 0xBC00};
  std::minstd_rand random(seed);
  std::vector<Half> values(count);
  for (Half& value : values) value = choices[random() % 3];
  return values;
}

std::vector<double> to_doubles(const std::vector<Half>& halves) {
  std::vector<double> values;
  for (const Half half : halves) {
    const int exponent = half >> 10 & 31;
    const double size = exponent == 0 ? std::ldexp(half & 1023, -24)
                                      : std::ldexp(1024 + (half & 1023), exponent - 25);
    values.push_back(half >> 15 ? -size : size);
  }
  return values;
}

class Call {
 public:
  Call(int m, int n, int k, int offset = 0, double beta = 0)
      : a_(random_halves(m * k, 1), offset),
        b_(random_halves(n * k, 2), offset),
        c_(random_halves(m * n, 3), offset),
        workspace_(garbage(4 << 20)),
        before_(c_.read()) {
    problem.m = m;
    problem.n = n;
    problem.k = k;
    problem.beta = beta;
  }

  void run(void* stream = nullptr, decltype(&gemm::run) entry = gemm::run) const {
    const gemm::Status status = entry(problem, a_.data(), b_.data(), c_.data(), workspace_.data(),
                                      workspace_.size(), stream);
    expect(status == gemm::Status::ok, gemm::last_error());
  }

  bool untouched() const { return c_.read() == before_; }

  void verify(const std::string& what) const {
    const std::vector<double> a = to_doubles(a_.read());
    const std::vector<double> b = to_doubles(b_.read());
    std::vector<double> expected = to_doubles(before_);
    for (std::int64_t i = 0; i < problem.m * problem.n; ++i) {
      expected[i] *= problem.beta;
      for (std::int64_t z = 0; z < problem.k; ++z) {
        expected[i] += a[i / problem.n * problem.k + z] * b[i % problem.n * problem.k + z];
      }
    }
    expect(to_doubles(c_.read()) == expected, what);
  }

  gemm::Problem problem;

 private:
  DeviceArray<Half> a_, b_, c_;
  DeviceArray<unsigned char> workspace_;
  std::vector<Half> before_;
};

#ifdef GPU
void* new_stream() {
  GPU(Stream_t) stream = nullptr;
  check(GPU(StreamCreate)(&stream));
  return stream;
}

// The header has loaded nothing yet, and must do so without spoiling the capture.
void check_first_call() {
  const Call call(16, 64, 2048);
  const auto stream = static_cast<GPU(Stream_t)>(new_stream());
  GPU(Graph_t) graph = nullptr;
  check(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal)));
  call.run(stream);
  check(GPU(StreamEndCapture)(stream, &graph));
  expect(call.untouched(), "a captured call runs nothing");
  GPU(GraphExec_t) executable = nullptr;
  check(GPU(GraphInstantiateWithFlags)(&executable, graph, 0));
  for (int replay = 0; replay < 2; ++replay) check(GPU(GraphLaunch)(executable, stream));
  call.verify("a captured call");
}
#else
void* new_stream() { return nullptr; }
void check_first_call() {}
#endif

void check_call(const Call& call, bool tuned, const std::string& what) {
  gemm::Choice choice;
  expect(gemm::choose(call.problem, choice) == gemm::Status::ok, "a choice for " + what);
  expect((choice.match == gemm::Match::exact) == tuned, "the match for " + what);
  call.run();
  call.verify(what);
}

void check_threads() {
  std::vector<std::thread> threads;
  for (int index = 0; index < 4; ++index) {
    threads.emplace_back([index] {
      const Call call(16 + index / 2, 64, 2048 >> index % 2);
      void* stream = new_stream();
      for (int round = 0; round < 10; ++round) call.run(stream);
      call.verify("a call from one of several threads");
    });
  }
  for (std::thread& thread : threads) thread.join();
}

int main() {
  check_first_call();
  check_threads();
  check_call({64, 64, 128}, true, "the square problem");
  check_call({16, 64, 2048}, true, "the split problem");
  check_call({16, 64, 2048, 1}, true, "unaligned pointers");
  check_call({72, 56, 144}, false, "a problem near a tuned one");
  check_call({67, 45, 131, 0, 2}, false, "odd sizes");
  check_call({1, 3, 1999, 3, -1}, false, "odd sizes and unaligned pointers");

  const Call bare(64, 64, 128);
  std::thread([&] { bare.run(); }).join();
  bare.verify("a call from a thread with no context");

  const Call elsewhere(64, 64, 128);
  elsewhere.run(nullptr, run_in_second_unit);
  elsewhere.verify("a call from a second translation unit");
  std::puts("all right");
}
