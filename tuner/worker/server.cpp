// The worker's side of the protocol.
#include "tuner/worker/rig.hpp"
#include "tuner/worker/sentinel.hpp"
#include "tuner/worker/wire.hpp"
#include "tuner/worker/worker.hpp"

namespace tilesmith {

void serve_measurements() {
  std::unique_ptr<Device> device;
  std::optional<Rig> rig;
  std::optional<Sentinel> sentinel;
  const auto watched = [&](Verdict verdict) {
    verdict.held_up = sentinel && verdict.ok() && sentinel->is_held_up();
    return verdict;
  };
  const auto answer = [&](const Json& request) -> Json {
    switch (request[0].get<Request>()) {
      case Request::open:
        device = find_backend(request[1]).open_device(request[2]);
        return Json::array({device->info(), device->uuid()});
      case Request::equip:
        rig.emplace(*device, request[1].get<std::string>());
        if (request[2].get<bool>()) sentinel.emplace(rig->harness());
        break;
      case Request::prepare: return rig->prepare(request[1]);
      case Request::enter: return rig->enter(request[1]);
      case Request::withdraw: rig->withdraw(request[1]); break;
      case Request::clear: rig->clear(request[1]); break;
      case Request::check: return watched(rig->check(request[1], request[2], request[3]));
      case Request::check_at_once:
        return watched(rig->check_at_once(request[1], request[2], request[3]));
      case Request::sample: return watched(rig->sample(request[1], request[2], request[3]));
      case Request::baselines: return rig->baseline_names(request[1], request[2], request[3]);
      case Request::slowdown: return sentinel->slowdown();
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
