// Turns commands into a GPU driver's calls. Everything slow happens in prepare(), so that running a
// job costs no more than its bare launches.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/gpu_driver.hpp"

namespace tilesmith::runtime::gpu {

// Room for any one kernel argument; a tensor map is the largest.
struct alignas(128) ArgumentSlot {
  std::array<std::uint64_t, 16> words{};
};

// A binary on the current device. It must outlive its jobs. Jobs may run on any thread, while calls
// to prepare() must not overlap. `Launcher` has what the vendors do differently.
template <class Launcher>
class Module {
 public:
  explicit Module(std::string_view image) {
    const RelaxedCapture<Driver> relaxed;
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
    const RelaxedCapture<Driver> relaxed;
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
  using Driver = typename Launcher::Driver;

  struct Arguments {
    std::vector<ArgumentSlot> slots;
    std::vector<void*> pointers;
  };

  static const Driver& driver() { return loaded<Driver>(); }
  static void check(int result, const char* doing) { gpu::check<Driver>(result, doing); }

  Job step(const Launch& launch) {
    Handle function = nullptr;
    check(driver().module_function(&function, module_, launch.kernel.c_str()),
          ("finding the extern \"C\" kernel " + launch.kernel).c_str());
    const auto enqueue = launcher_.bind(function, launch);
    const auto arguments = std::make_shared<Arguments>();
    for (const Argument& argument : launch.arguments) {
      arguments->slots.push_back(
          std::visit([this](const auto& each) { return this->encode(each); }, argument));
    }
    for (ArgumentSlot& slot : arguments->slots) arguments->pointers.push_back(&slot);
    return [enqueue, arguments](void* stream) {
      check(enqueue(stream, arguments->pointers.data()), "launching");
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

  static ArgumentSlot encode(const Scalar& scalar) { return {{scalar.bits}}; }

  static ArgumentSlot encode(const TensorMap& map) { return Launcher::encode(map); }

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
  Launcher launcher_;
  std::map<TextureKey, std::uint64_t> textures_;
};

}  // namespace tilesmith::runtime::gpu
