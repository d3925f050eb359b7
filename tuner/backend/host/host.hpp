// The host back end: the same templates, compiled by the system's C++ compiler and run on the CPU.
#pragma once

#include "tuner/backend/backend.hpp"

namespace tilesmith {

std::unique_ptr<Compiler> make_host_compiler();
std::unique_ptr<Device> open_host_device(int index);

std::string host_architecture();

}  // namespace tilesmith
