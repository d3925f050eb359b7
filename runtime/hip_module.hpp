// Launching on AMD's GPUs.
#pragma once

#include <cstdint>

#include "runtime/gpu_module.hpp"
#include "runtime/hip_driver.hpp"

namespace tilesmith::runtime::hip {

struct Launcher {
  using Driver = hip::Driver;

  // A binary serves one architecture, all of whose cards have the same room for a block.
  static void vet(Handle /*function*/, const Launch& launch) {
    if (launch.cluster != Extent{1, 1, 1}) throw DeviceError("HIP has no clusters");
  }

  // Returns a function of a stream and the arguments that makes the launch. It never overlaps the
  // one before, which is always right.
  static auto bind(Handle function, const Launch& launch) {
    vet(function, launch);
    return [function, grid = launch.grid, block = launch.block, shared_bytes = launch.shared_bytes](
               Handle stream, void** arguments) {
      return driver().launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                             shared_bytes, stream, arguments, nullptr);
    };
  }

  static void encode(const TensorMap& /*map*/, Address address, void* target) {
    move_map(address, target);
  }

  static void move_map(Address /*address*/, void* /*target*/) {
    throw DeviceError("HIP has no tensor maps");
  }
};

struct Platform {
  using Module = gpu::Module<Launcher>;

  // HIP has one context for each device.
  static std::uint64_t context() { return static_cast<std::uint64_t>(current()); }

  static DeviceIdentity device() { return identify(properties(current())); }

 private:
  static int current() {
    int device = 0;
    check(driver().current_device(&device), "finding the device");
    return device;
  }
};

}  // namespace tilesmith::runtime::hip
