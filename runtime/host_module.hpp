// Runs commands on the CPU, from a self-contained shared object. Jobs finish before they return.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/host_abi.hpp"
#include "runtime/image_parts.hpp"
#include "runtime/packed_arguments.hpp"

namespace tilesmith::runtime::host {

inline void* pointer(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

class Library {
 public:
  // The file stays open while the library is loaded, because dlopen knows libraries by their path.
  explicit Library(std::string_view image) : file_(memfd_create("tilesmith", MFD_CLOEXEC)) {
    if (write(file_, image.data(), image.size()) == static_cast<ssize_t>(image.size())) {
      library_ = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    if (library_ != nullptr) return;
    close(file_);
    const char* reason = dlerror();
    const std::string message =
        std::string("loading the binary: ") + (reason != nullptr ? reason : "out of memory");
    // dlopen gives no code, only these words.
    for (const char* sign : {"out of memory", "failed to map", "cannot map", "annot allocate"}) {
      if (message.find(sign) != std::string::npos) throw OutOfMemory(message);
    }
    throw DeviceError(message);
  }

  ~Library() {
    dlclose(library_);
    if (dlopen(path().c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr) close(file_);
  }

  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  void* symbol(const std::string& name) const {
    void* address = dlsym(library_, name.c_str());
    if (address == nullptr) throw DeviceError("the binary has no " + name);
    return address;
  }

  Variable variable(const std::string& name) const {
    if (const void* found = dlsym(library_, ("tilesmith_variable_" + name).c_str())) {
      return *static_cast<const Variable*>(found);
    }
    // Databases also hold binaries that export the variable itself.
    void* address = symbol(name);
    Dl_info info{};
    void* entry = nullptr;
    dladdr1(address, &info, &entry, RTLD_DL_SYMENT);
    return {address, entry == nullptr ? 0 : static_cast<const ElfW(Sym)*>(entry)->st_size};
  }

 private:
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_); }

  int file_;
  void* library_ = nullptr;
};

// It must outlive its jobs. They take turns, since a kernel's shared memory is a static variable,
// like its constant memory and its globals.
class Module {
 public:
  explicit Module(std::string_view image) {
    for (const std::string_view part : parts_of(image)) {
      libraries_.push_back(part.empty() ? nullptr : std::make_unique<Library>(part));
    }
  }

  // Throws DeviceError if one of the launches cannot be made.
  void vet(const std::vector<Command>& commands) const {
    for (const Command& command : commands) {
      if (const auto* launch = std::get_if<Launch>(&command)) entry_for(*launch);
    }
  }

  Job prepare(const std::vector<Command>& commands, const Shifts& shifts = Shifts::none()) {
    std::vector<Job> steps;
    steps.reserve(commands.size());
    for (const Command& command : commands) {
      steps.push_back(
          std::visit([&](const auto& each) { return this->step(each, shifts); }, command));
    }
    return [this, steps = std::move(steps)](void* stream) {
      const std::lock_guard<std::mutex> lock(running_);
      for (const Job& step : steps) step(stream);
    };
  }

 private:
  Entry* entry_for(const Launch& launch) const {
    if (launch.cluster != Extent{1, 1, 1}) throw DeviceError("the host has no clusters");
    if (launch.cooperative && launch.blocks() > 1) {
      throw DeviceError("the host runs blocks one after another, so the cooperative launch of " +
                        launch.kernel + " needs a GPU, or a grid of one block");
    }
    const PartName wanted = part_name(launch.kernel);
    return reinterpret_cast<Entry*>(
        libraries_.at(wanted.part)->symbol("tilesmith_launch_" + wanted.name));
  }

  Variable variable(const std::string& symbol) const {
    const PartName wanted = part_name(symbol);
    return libraries_.at(wanted.part)->variable(wanted.name);
  }

  struct NoMaps {
    template <class... Ignored>
    void operator()(const Ignored&... /*ignored*/) const {
      throw DeviceError("the host has no tensor maps");
    }
  };

  struct TextureViews {
    std::shared_ptr<std::map<void*, TextureView>> views =
        std::make_shared<std::map<void*, TextureView>>();

    Address operator()(const Texture& texture, void* target) const {
      TextureView& view = (*views)[target];
      view = {static_cast<const char*>(pointer(texture.address)), static_cast<long>(texture.width),
              static_cast<long>(texture.height), static_cast<long>(texture.pitch_bytes)};
      return reinterpret_cast<Address>(&view);
    }
  };

  Job step(const Launch& launch, const Shifts& shifts) const {
    Entry* entry = entry_for(launch);
    const TextureViews view_of;
    const auto arguments =
        std::make_shared<PackedArguments>(launch.arguments, shifts, NoMaps(), view_of);
    return [=](void* /*stream*/) {
      arguments->follow_shifts(NoMaps(), view_of);
      const LaunchRequest request{{launch.grid[0], launch.grid[1], launch.grid[2]},
                                  {launch.block[0], launch.block[1], launch.block[2]},
                                  launch.shared_bytes,
                                  static_cast<unsigned>(arguments->pointers.size()),
                                  arguments->pointers.data(),
                                  arguments->sizes.data()};
      if (const char* refusal = entry(&request)) throw DeviceError(launch.kernel + ": " + refusal);
    };
  }

  static Job step(const Zero& zero, const Shifts& shifts) {
    return [zero, &shifts](void* /*stream*/) {
      std::memset(pointer(shifts.moved(zero.address, zero.base)), 0, zero.bytes);
    };
  }

  Job step(const SetConstant& constant, const Shifts& shifts) const {
    const Variable found = variable(constant.symbol);
    require_room(constant, found.bytes);
    return [target = const_cast<void*>(found.address), constant, &shifts](void* /*stream*/) {
      std::memcpy(target, pointer(shifts.moved(constant.address, constant.base)), constant.bytes);
    };
  }

  Job step(const SetVariable& set, const Shifts& shifts) const {
    const Variable found = variable(set.symbol);
    const TextureViews view_of;
    const auto value = std::make_shared<PackedArguments>(std::vector<Argument>{set.value}, shifts,
                                                         NoMaps(), view_of);
    require_size(set, static_cast<std::uint64_t>(value->sizes[0]), found.bytes);
    return [found, value, view_of](void* /*stream*/) {
      value->follow_shifts(NoMaps(), view_of);
      std::memcpy(const_cast<void*>(found.address), value->pointers[0], found.bytes);
    };
  }

  std::vector<std::unique_ptr<Library>> libraries_;
  std::mutex running_;
};

struct Platform {
  using Module = host::Module;

  static std::uint64_t context() { return 0; }

  static DeviceIdentity device() {
    utsname system{};
    uname(&system);
    std::string name = "CPU";
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; name == "CPU" && std::getline(processors, line);) {
      if (line.rfind("model name\t: ", 0) == 0) name = line.substr(line.find(':') + 2);
    }
    return {name, system.machine, 1};
  }
};

}  // namespace tilesmith::runtime::host
