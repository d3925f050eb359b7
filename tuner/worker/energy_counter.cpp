#include "tuner/worker/energy_counter.hpp"

#include <memory>
#include <mutex>
#include <thread>

#include "runtime/shared_library.hpp"
#include "tuner/worker/power_window.hpp"

namespace tilesmith {
namespace {

using runtime::find_function;

struct Nvml {
  void* const library = runtime::open_library({"libnvidia-ml.so.1"});
  TILESMITH_IMPORT(initialize, nvmlInit_v2, void);
  TILESMITH_IMPORT(shut_down, nvmlShutdown, void);
  TILESMITH_IMPORT(find_card, nvmlDeviceGetHandleByUUID, const char*, void**);
  TILESMITH_IMPORT(millijoules, nvmlDeviceGetTotalEnergyConsumption, void*, unsigned long long*);
  const char* (*const describe)(int) = find_function<const char*(int)>(library, "nvmlErrorString");

  void check(int result, const char* doing) const {
    if (result != 0) throw JobError("NVML cannot {}: {}", doing, describe(result));
  }
};

// From 32 hexadecimal digits. A MIG instance has no such name, and shares its card's counter.
std::string nvml_name(std::string uuid) {
  for (const std::size_t at : {20, 16, 12, 8}) uuid.insert(at, "-");
  return "GPU-" + uuid;
}

}  // namespace

EnergyCounter open_energy_counter(const std::string& device_name, const std::string& uuid) try {
  if (uuid.size() != 32) throw JobError("it is no GPU");
  const Nvml nvml;
  nvml.check(nvml.initialize(), "start");
  const std::shared_ptr<void> started(nullptr, [nvml](void*) { nvml.shut_down(); });
  void* card = nullptr;
  nvml.check(nvml.find_card(nvml_name(uuid).c_str(), &card), "find it as a whole card");
  EnergyCounter counter = [nvml, started, card] {
    unsigned long long total = 0;
    nvml.check(nvml.millijoules(card, &total), "read the card's energy");
    return static_cast<double>(total) / 1000;
  };
  counter();
  return counter;
} catch (const std::runtime_error& error) {
  throw JobError(
      "{} has no energy counter: {}. The objective `energy` needs an NVIDIA card from Volta on, "
      "without MIG",
      device_name, error.what());
}

// A reading may take milliseconds, in which the card must not fall idle. So another thread reads.
db::Sample meter_calls(const EnergyCounter& counter, double least_ms,
                       const std::function<double()>& replay) {
  using Clock = std::chrono::steady_clock;
  const auto now_ms = [start = Clock::now()] {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  std::mutex mutex;
  PowerWindow window(least_ms);
  std::exception_ptr failure;
  const std::jthread reader([&](const std::stop_token& stop) {
    try {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        std::unique_lock lock(mutex);
        if (!window.wants_reading()) continue;
        lock.unlock();
        const CounterReading reading{now_ms(), counter(), now_ms()};
        lock.lock();
        window.add_reading(reading);
      }
    } catch (const JobError&) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
    }
  });
  for (;;) {
    const double ms = replay();
    const std::lock_guard lock(mutex);
    if (failure) std::rethrow_exception(failure);
    if (const std::optional<db::Sample> sample = window.add_batch(ms, now_ms())) return *sample;
  }
}

}  // namespace tilesmith
