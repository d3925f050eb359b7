// What a check's keys do on a device.
#include "runtime/notation.hpp"
#include "tests/common/twice.hpp"
#include "tuner/backend/host/host.hpp"
#include "tuner/compile/pool.hpp"
#include "tuner/worker/executor.hpp"

namespace tilesmith::test {
namespace {

TEST_SUITE_BEGIN("checks");

void prepared_inputs_and_peaks(const std::string& device) {
  const Twice folder;
  folder.write("ramp.cu", R"(
extern "C" __global__ void ramp(float* X, float* spare, unsigned long long seed) {
  spare[blockIdx.x] = seed % 2;
  X[blockIdx.x] = blockIdx.x == 0 ? -500 : spare[blockIdx.x];
})");
  folder.edit("twice.yaml", "fill: {X: {uniform: [1, 2]}}, tolerance: exact", R"(
     tolerance: {peak: 0.001},
     prepare: {template: ramp.cu, scratch: {spare: {type: f32, count: n}},
               steps: {launch: ramp, grid: n, block: 1, arguments: [X, spare, seed]}})");
  // The peak is 1000, so an element may be off by 1. Two threads make it 0.75, and four 1.5.
  folder.edit("plain.cu", "X[i] + X[i]", "X[i] + X[i] + STEP * blockDim.x");
  folder.edit("plain.yaml", "[1, 2, 4, 8]", "[1, 2, 4]\noptions: {flag: -DSTEP, value: 3 / 8}");
  succeed(folder, "tilesmith tune twice.yaml n=64 --strategy exhaustive --device " + device);
  const Records trials = folder.trials("search");
  CHECK(trials.where("outcome", "ok").values("parameters") ==
        std::set<std::string>{"threads=1", "threads=2"});
  CHECK_CONTAINS(trials.where("outcome", "wrong_result").only().at("reason"), "64 of 64 elements");
}

TEST_ON_EACH_DEVICE("a check prepares its inputs, and allows a share of the peak",
                    prepared_inputs_and_peaks)

TEST_CASE("checks that do not fit in memory together take turns") {
  const Twice folder;
  const Operation operation = load_operation(folder.path("twice.yaml"));
  const std::unique_ptr<Device> device = open_host_device(0);
  const Target target = device->info().target();
  CompilePool compilers(target, 1);
  Executor executor(*device, compilers.submit(harness_source()).get().image);
  const auto scenario = [&](Integer size) {
    const TestCase test = problem_cases(operation, {{"n", size}, {"dtype", "f32"}}, 0)[0];
    const Instance reference =
        instantiate(operation.reference, {}, {&operation.signature, test.call, target});
    return Scenario{test,
                    {to_notation(reference.plan), compilers.submit(reference.source).get().image}};
  };
  // Its pages are never touched. A check takes 24 bytes for each element, and 1 MiB of gaps.
  const Memory ballast = device->allocate(device->free_bytes() - (40 << 20));
  const Scenario first = scenario(1 << 20);
  const Scenario second = scenario(1 << 18);
  CHECK(executor.prepare(first).empty());
  CHECK(executor.prepare(second).empty());
  CHECK(executor.prepare(scenario(1 << 19)) == std::vector{second.id});
  CHECK_THROWS_AS(executor.prepare(scenario(1 << 21)), NoRoom);
}

TEST_CASE("a problem too large for the device is refused, and the others go on") {
  const Twice twice;
  twice.write("all.yaml", "{operation: twice.yaml, problems: {n: [8, 1099511627776, 16]}}");
  const Result result = twice.run("tilesmith tune all.yaml --trials 1 --device host");
  CHECK(result.status == 1);
  // A refusal in these words comes before any allocation.
  CHECK_CONTAINS(result.err, "n=1099511627776 dtype=f32: a check takes ");
  CHECK(query(twice, "tilesmith best").values("n") == std::set<std::string>{"8", "16"});
  require_no_failed_trial(twice, "twice");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
