// Launching on AMD's GPUs.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/gpu_module.hpp"
#include "runtime/hip_driver.hpp"

namespace tilesmith::runtime::hip {

inline int current_device() {
  int device = 0;
  check(driver().current_device(&device), "finding the device");
  return device;
}

// What the stream's next captured step would wait for. Nothing if it is not being captured.
inline std::optional<std::vector<Handle>> last_captured(Handle stream) {
  CaptureStatus status = not_capturing;
  unsigned long long id = 0;
  Handle graph = nullptr;
  const Handle* nodes = nullptr;
  std::size_t count = 0;
  check(driver().capture_info(stream, &status, &id, &graph, &nodes, &count), "querying the stream");
  if (status != capturing) return std::nullopt;
  return std::vector<Handle>(nodes, nodes + count);
}

struct Launcher {
  using Driver = hip::Driver;

  // A binary serves one architecture, all of whose cards have the same room for a block.
  static void vet(Handle function, const Launch& launch) {
    if (launch.cluster != Extent{1, 1, 1}) throw DeviceError("HIP has no clusters");
    if (!launch.cooperative) return;
    const auto threads = static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2]);
    int count = 0;
    check(driver().resident_blocks(&count, function, threads, launch.shared_bytes),
          ("fitting " + launch.kernel + " on the device").c_str());
    require_resident(
        launch, static_cast<std::uint64_t>(count) *
                    static_cast<std::uint64_t>(properties(current_device()).multiprocessor_count));
  }

  // Returns a function of a stream and the arguments that makes the launch. It never overlaps the
  // one before, which is always right.
  static auto bind(Handle function, const Launch& launch) {
    vet(function, launch);
    return [function, grid = launch.grid, block = launch.block, shared_bytes = launch.shared_bytes,
            cooperative = launch.cooperative](Handle stream, void** arguments) {
      if (!cooperative) {
        return driver().launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                               shared_bytes, stream, arguments, nullptr);
      }
      const auto before = last_captured(stream);
      const int result =
          driver().launch_cooperative(function, grid[0], grid[1], grid[2], block[0], block[1],
                                      block[2], shared_bytes, stream, arguments);
      // A graph without the kernel would give wrong results in no time.
      if (result == 0 && before && before == last_captured(stream)) {
        throw DeviceError("this ROCm leaves cooperative launches out of graphs: use a later one");
      }
      return result;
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
  static std::uint64_t context() { return static_cast<std::uint64_t>(current_device()); }

  static DeviceIdentity device() { return identify(properties(current_device())); }
};

}  // namespace tilesmith::runtime::hip
