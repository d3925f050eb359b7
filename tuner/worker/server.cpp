// The worker's side of the protocol.
#include "tuner/worker/contention_probe.hpp"
#include "tuner/worker/executor.hpp"
#include "tuner/worker/wire.hpp"
#include "tuner/worker/worker.hpp"

namespace tilesmith {

void serve_measurements() {
  std::unique_ptr<Device> device;
  std::optional<Executor> executor;
  std::optional<ContentionProbe> probe;
  const auto watched = [&](Verdict verdict) {
    verdict.held_up = probe && verdict.ok() && probe->is_held_up();
    return verdict;
  };
  const auto answer = [&](const Json& request) -> Json {
    switch (request[0].get<WorkerRequest>()) {
      case WorkerRequest::open:
        device = find_backend(request[1]).open_device(request[2]);
        return Json::array({device->info(), device->uuid()});
      case WorkerRequest::load_harness:
        executor.emplace(*device, request[1].get<std::string>());
        if (request[2].get<bool>()) probe.emplace(executor->harness());
        break;
      case WorkerRequest::prepare: return executor->prepare(request[1]);
      case WorkerRequest::weakness: return executor->weakness(request[1]);
      case WorkerRequest::bandwidth: return executor->harness().bytes_per_ms();
      case WorkerRequest::load: return executor->load(request[1]);
      case WorkerRequest::unload: executor->unload(request[1]); break;
      case WorkerRequest::clear: executor->clear(request[1]); break;
      case WorkerRequest::check:
        return watched(executor->check(request[1], request[2], request[3]));
      case WorkerRequest::sample:
        return watched(executor->sample(request[1], request[2], request[3]));
      case WorkerRequest::baselines:
        return executor->baseline_names(request[1], request[2], request[3]);
      case WorkerRequest::slowdown: return probe->slowdown();
    }
    return nullptr;
  };
  serve([&](const std::string& request) {
    try {
      return pack({{"value", answer(unpack(request))}});
    } catch (const std::exception& error) {
      return pack({{"error", error.what()}});
    }
  });
}

}  // namespace tilesmith
