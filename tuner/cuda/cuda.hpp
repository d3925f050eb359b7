// The cuda back end: NVRTC straight to cubins, and the driver API.
#pragma once

#include "tuner/backend.hpp"

namespace tilesmith {

std::unique_ptr<Compiler> make_nvrtc_compiler();
int count_cuda_devices();
std::unique_ptr<Device> open_cuda_device(int index);

// Reads what `ptxas -v` logs.
db::Resources read_ptxas_report(const std::string& log);

// Opens a library of the CUDA toolkit by its versioned name, such as "libnvrtc.so.13": where the
// loader finds it, or else under $CUDA_HOME or /usr/local/cuda.
void* open_toolkit_library(const std::string& stem);

}  // namespace tilesmith
