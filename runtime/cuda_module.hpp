// Turns commands into CUDA driver calls. Everything slow happens in prepare(), so that running a
// job costs no more than its bare launches.
#pragma once

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/cuda_driver.hpp"

namespace tilesmith::runtime::cuda {

// Room for any one kernel argument; a tensor map is the largest.
struct alignas(128) ArgumentSlot {
  std::array<std::uint64_t, 16> words{};
};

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

inline int texture_format(const ElementType& type) {
  if (type.name == "f32") return 0x20;
  if (type.name == "f16") return 0x10;
  if (type.kind == Kind::floating || type.bytes == 8) {
    throw DeviceError("there are no textures of " + std::string(type.name));
  }
  return (type.kind == Kind::signed_integer ? 8 : 1) + static_cast<int>(type.bytes / 2);
}

// A cubin in the current context. It must outlive its jobs. Jobs may run on any thread, while calls
// to prepare() must not overlap.
class Module {
 public:
  explicit Module(std::string_view image) {
    const RelaxedCapture relaxed;
    const std::string aligned_copy(image);
    check(driver().load_module(&module_, aligned_copy.data()), "loading the binary");
  }

  ~Module() {
    for (const auto& entry : textures_) driver().destroy_texture(entry.second);
    driver().unload_module(module_);
  }

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Job prepare(const std::vector<Command>& commands) {
    const RelaxedCapture relaxed;
    std::vector<Job> steps;
    steps.reserve(commands.size());
    for (const Command& command : commands) {
      steps.push_back(std::visit([this](const auto& each) { return this->step(each); }, command));
    }
    return [steps = std::move(steps)](void* stream) {
      for (const Job& step : steps) step(stream);
    };
  }

 private:
  struct PreparedLaunch {
    Handle function = nullptr;
    LaunchConfig config{};
    std::vector<LaunchAttribute> attributes;
    std::vector<ArgumentSlot> slots;
    std::vector<void*> pointers;
  };

  Job step(const Launch& launch) {
    auto prepared = std::make_shared<PreparedLaunch>();
    prepared->function = function(launch);
    auto& attributes = prepared->attributes;
    if (const Extent& cluster = launch.cluster; cluster != Extent{1, 1, 1}) {
      attributes.push_back({cluster_dimension, {cluster[0], cluster[1], cluster[2]}});
    }
    if (launch.overlap) attributes.push_back({programmatic_stream_serialization, {1}});
    prepared->config = {launch.grid, launch.block,      launch.shared_bytes,
                        nullptr,     attributes.data(), static_cast<unsigned>(attributes.size())};
    for (const Argument& argument : launch.arguments) {
      prepared->slots.push_back(
          std::visit([this](const auto& each) { return this->encode(each); }, argument));
    }
    for (ArgumentSlot& slot : prepared->slots) prepared->pointers.push_back(&slot);
    return [prepared](void* stream) {
      LaunchConfig config = prepared->config;
      config.stream = stream;
      check(driver().launch(&config, prepared->function, prepared->pointers.data(), nullptr),
            "launching");
    };
  }

  static Job step(const Zero& zero) {
    return [zero](void* stream) {
      check(driver().fill(zero.address, 0, zero.bytes, stream), "zeroing");
    };
  }

  Job step(const SetConstant& constant) {
    Address target = 0;
    std::size_t capacity = 0;
    check(driver().module_global(&target, &capacity, module_, constant.symbol.c_str()),
          ("finding the variable " + constant.symbol).c_str());
    if (constant.bytes > capacity) throw DeviceError(constant.symbol + " is too small");
    return [target, constant](void* stream) {
      check(driver().copy(target, constant.address, constant.bytes, stream), "setting a constant");
    };
  }

  Handle function(const Launch& launch) {
    Handle handle = nullptr;
    check(driver().module_function(&handle, module_, launch.kernel.c_str()),
          ("finding the extern \"C\" kernel " + launch.kernel).c_str());
    // The limit only grows, since earlier jobs may still need theirs.
    if (unsigned& limit = shared_limits_[handle]; launch.shared_bytes > limit) {
      check(driver().set_function_attribute(handle, max_dynamic_shared_bytes,
                                            static_cast<int>(launch.shared_bytes)),
            "reserving shared memory");
      limit = launch.shared_bytes;
    }
    if (launch.cluster[0] * launch.cluster[1] * launch.cluster[2] > 8) {
      check(driver().set_function_attribute(handle, non_portable_cluster_size, 1),
            "allowing large clusters");
    }
    return handle;
  }

  static ArgumentSlot encode(const Scalar& scalar) { return {{scalar.bits}}; }

  static ArgumentSlot encode(const TensorMap& map) {
    ArgumentSlot slot;
    const std::array<std::uint32_t, 5> every_element{1, 1, 1, 1, 1};
    std::vector<std::uint64_t> strides = map.stride_bytes;
    strides.push_back(0);  // The driver wants an array even for one dimension.
    check(driver().encode_tensor_map(
              &slot, tensor_map_type(map.type), static_cast<std::uint32_t>(map.shape.size()),
              map.address, map.shape.data(), strides.data(), map.box.data(), every_element.data(),
              0, size_code(map.swizzle_bytes, 32), size_code(map.l2_promotion_bytes, 64), 0),
          "encoding a tensor map");
    return slot;
  }

  // A texture object lives as long as the module, because a captured graph may use it at any time.
  ArgumentSlot encode(const Texture& texture) {
    PitchedResource resource;
    resource.address = texture.address;
    resource.format = texture_format(texture.type);
    resource.width = texture.width;
    resource.height = texture.height;
    resource.pitch_bytes = texture.pitch_bytes;
    const TextureKey key{texture.address, resource.format, texture.width, texture.height,
                         texture.pitch_bytes};
    if (textures_.count(key) == 0) {
      const TextureDescription description;
      std::uint64_t object = 0;
      check(driver().create_texture(&object, &resource, &description, nullptr),
            "creating a texture");
      textures_[key] = object;
    }
    return {{textures_[key]}};
  }

  using TextureKey = std::tuple<Address, int, std::uint64_t, std::uint64_t, std::uint64_t>;

  Handle module_ = nullptr;
  std::map<Handle, unsigned> shared_limits_;
  std::map<TextureKey, std::uint64_t> textures_;
};

struct Platform {
  using Module = cuda::Module;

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

  static DeviceIdentity device() {
    int device = 0;
    check(driver().context_device(&device), "finding the device");
    return identify(device);
  }
};

}  // namespace tilesmith::runtime::cuda
