// Graphs that were captured on one stream run on two, beside a plain call on the first.
#include <filesystem>

#include "device_array.cuh"
#include "scale.hpp"

namespace scale = tilesmith::scale;

constexpr int n = 4096;
constexpr int repeats = 8;

struct Call {
  explicit Call(float factor) : gain(std::vector<float>{factor}) {}

  void run(GPU(Stream_t) stream) const {
    for (int i = 0; i < repeats; ++i) {
      const scale::Status status =
          scale::run({n}, x.data(), gain.data(), y.data(), nullptr, 0, stream);
      expect(status == scale::Status::ok, scale::last_error());
    }
  }

  GPU(GraphExec_t) capture(GPU(Stream_t) stream) const {
    GPU(Graph_t) graph = nullptr;
    GPU(GraphExec_t) executable = nullptr;
    check(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal)));
    run(stream);
    check(GPU(StreamEndCapture)(stream, &graph));
    check(GPU(GraphInstantiateWithFlags)(&executable, graph, 0));
    check(GPU(GraphDestroy)(graph));
    return executable;
  }

  bool is_right() const { return y.read() == std::vector<float>(n, gain.read()[0]); }

  DeviceArray<float> x{std::vector<float>(n, 1)};
  DeviceArray<float> gain;
  DeviceArray<float> y{std::vector<float>(n, 0)};
};

// The fake ROCm keeps a file open for each binary that it has loaded, and a real driver
// takes device memory.
std::size_t footprint() {
#ifdef __CUDACC__
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total));
  return (total - available) >> 20;
#else
  const std::filesystem::directory_iterator files("/proc/self/fd");
  return std::distance(begin(files), end(files));
#endif
}

int main() {
  GPU(Stream_t) streams[3];
  for (auto& stream : streams) check(GPU(StreamCreate)(&stream));
  const Call calls[] = {Call(2), Call(3), Call(5)};
  calls[0].run(streams[0]);
  const GPU(GraphExec_t) graphs[] = {calls[1].capture(streams[0]), calls[2].capture(streams[0])};
  for (int round = 0; round < 20; ++round) {
    check(GPU(GraphLaunch)(graphs[0], streams[1]));
    check(GPU(GraphLaunch)(graphs[1], streams[2]));
    calls[0].run(streams[0]);
    for (const Call& call : calls) expect(call.is_right(), "calls at once");
  }

  const std::size_t before = footprint();
  for (int graph = 0; graph < 500; ++graph) {
    check(GPU(GraphExecDestroy)(calls[1].capture(streams[0])));
  }
  expect(footprint() < before + 16, "destroyed graphs give their binaries back");
  std::puts("all right");
}
