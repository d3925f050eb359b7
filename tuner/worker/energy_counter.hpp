// A card's total energy, from NVML. Nothing here changes a setting of the card.
#pragma once

#include <functional>
#include <string>

#include "db/records.hpp"

namespace tilesmith {

// The joules since the driver was loaded. They move in steps, 20 to 100 ms apart. Throws JobError.
using EnergyCounter = std::function<double()>;

// NVML numbers cards otherwise than CUDA does, so the card goes by its Device::uuid(). Throws
// JobError, which names the device, if it has no counter.
EnergyCounter open_energy_counter(const std::string& device_name, const std::string& uuid);

// Repeats `replay`, which returns the time of one call, for a PowerWindow of `least_ms`. Returns
// the mean time and energy of a call.
db::Sample meter_calls(const EnergyCounter& counter, double least_ms,
                       const std::function<double()>& replay);

}  // namespace tilesmith
