// Launching on NVIDIA's GPUs, with their clusters, overlapping launches and tensor maps.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>

#include "runtime/cuda_driver.hpp"
#include "runtime/gpu_module.hpp"

namespace tilesmith::runtime::cuda {

// The copy engine only moves bits, so the unsigned type of the same size serves every type.
inline int tensor_map_type(const ElementType& type) {
  return type.bytes == 8 ? 4 : static_cast<int>(type.bytes / 2);
}

// The driver numbers 0, then the powers of two from `smallest` upwards.
inline int size_code(int bytes, int smallest) {
  for (int code = 1; code <= 3; ++code) {
    if (bytes == smallest << (code - 1)) return code;
  }
  if (bytes != 0) throw DeviceError("a tensor map cannot use " + std::to_string(bytes) + " bytes");
  return 0;
}

inline int current_device() {
  int device = 0;
  check(driver().context_device(&device), "finding the device");
  return device;
}

class Launcher {
 public:
  using Driver = cuda::Driver;

  // Throws DeviceError unless the device has room for one block, or cluster, of the launch, or
  // for all of a cooperative one.
  void vet(Handle function, const Launch& launch) {
    raise_limits(function, launch);
    const auto& [x, y, z] = launch.cluster;
    const bool clustered = x * y * z > 1;
    const LaunchAttribute cluster{cluster_dimension, {x, y, z}};
    const LaunchConfig one{launch.cluster, launch.block, launch.shared_bytes, nullptr, &cluster, 1};
    const auto threads = static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2]);
    int count = 0;
    check(clustered ? driver().resident_clusters(&count, function, &one)
                    : driver().resident_blocks(&count, function, threads, launch.shared_bytes),
          ("fitting " + launch.kernel + " on the device").c_str());
    if (count <= 0) {
      throw DeviceError(std::string("the device has no room for a ") +
                        (clustered ? "cluster" : "block") + " of " + launch.kernel);
    }
    if (!launch.cooperative) return;
    const std::uint64_t each =
        clustered ? x * y * z : attribute(current_device(), multiprocessor_count);
    require_resident(launch, each * static_cast<std::uint64_t>(count));
  }

  // Returns a function of a stream and the arguments that makes the launch.
  auto bind(Handle function, const Launch& launch) {
    launch.cooperative ? vet(function, launch) : raise_limits(function, launch);
    return [function, grid = launch.grid, block = launch.block, cluster = launch.cluster,
            shared_bytes = launch.shared_bytes, overlap = launch.overlap,
            cooperative = launch.cooperative](Handle stream, void** arguments) {
      std::array<LaunchAttribute, 3> attributes;  // The driver reads only those that are counted.
      unsigned count = 0;
      if (cluster[0] * cluster[1] * cluster[2] > 1) {
        attributes[count++] = {cluster_dimension, {cluster[0], cluster[1], cluster[2]}};
      }
      if (overlap) attributes[count++] = {programmatic_stream_serialization, {1}};
      if (cooperative) attributes[count++] = {cooperative_launch, {1}};
      const LaunchConfig config{grid, block, shared_bytes, stream, attributes.data(), count};
      return driver().launch(&config, function, arguments, nullptr);
    };
  }

  static void encode(const TensorMap& map, Address address, void* target) {
    const std::array<std::uint32_t, 5> every_element{1, 1, 1, 1, 1};
    const std::uint64_t unused = 0;  // The driver wants an array even for one dimension.
    const std::uint64_t* strides = map.stride_bytes.empty() ? &unused : map.stride_bytes.data();
    check(driver().encode_tensor_map(
              target, tensor_map_type(map.type), static_cast<std::uint32_t>(map.shape.size()),
              address, map.shape.data(), strides, map.box.data(), every_element.data(), 0,
              size_code(map.swizzle_bytes, 32), size_code(map.l2_promotion_bytes, 64), 0),
          "encoding a tensor map");
  }

  static void move_map(Address address, void* target) {
    check(driver().replace_map_address(target, address), "moving a tensor map");
  }

 private:
  void raise_limits(Handle function, const Launch& launch) {
    // The limit only grows, since earlier jobs may still need theirs.
    if (unsigned& limit = shared_limits_[function]; launch.shared_bytes > limit) {
      check(driver().set_function_attribute(function, max_dynamic_shared_bytes,
                                            static_cast<int>(launch.shared_bytes)),
            "reserving shared memory");
      limit = launch.shared_bytes;
    }
    if (launch.cluster[0] * launch.cluster[1] * launch.cluster[2] > 8 &&
        large_clusters_.count(function) == 0) {
      check(driver().set_function_attribute(function, non_portable_cluster_size, 1),
            "allowing large clusters");
      large_clusters_.insert(function);
    }
  }

  std::map<Handle, unsigned> shared_limits_;
  std::set<Handle> large_clusters_;
};

struct Platform {
  using Module = gpu::Module<Launcher>;

  // A number for the calling thread's context that no other context ever gets. A thread without
  // one gets the first device's, as it would from the CUDA runtime.
  static std::uint64_t context() {
    Handle handle = nullptr;
    check(driver().get_context(&handle), "finding the context");
    if (handle == nullptr) handle = enter_primary_context(0);
    unsigned long long id = 0;
    check(driver().context_id(handle, &id), "finding the context");
    return id;
  }

  static DeviceIdentity device() { return identify(current_device()); }
};

}  // namespace tilesmith::runtime::cuda
