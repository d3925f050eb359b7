// The hip back end: hiprtc straight to code objects, and HIP's module API.
#pragma once

#include "tuner/backend/backend.hpp"

namespace tilesmith {

std::unique_ptr<Compiler> make_hiprtc_compiler();
int count_hip_devices();
std::unique_ptr<Device> open_hip_device(int index);

// Reads what -Rpass-analysis=kernel-resource-usage logs.
db::Resources read_resource_remarks(const std::string& log);

}  // namespace tilesmith
