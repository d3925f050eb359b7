// Saves one launch: its shape, its arguments' bytes, and the memory that they point to. It only
// reads the device.
#pragma once

#include <algorithm>

#include "tuner/capture/injected/api.hpp"
#include "tuner/capture/injected/folder.hpp"

namespace tilesmith::capture {

// What the driver's several launch functions have in common.
struct LaunchCall : LaunchParameters {
  std::array<unsigned, 3> cluster{1, 1, 1};
  bool cooperative = false;
};

class Snapshot {
 public:
  Snapshot(const Folder& folder, const Driver& driver)
      : folder_(folder), driver_(driver), file_(folder.file(launch_file), O_EXCL) {}

  // False if another thread or process came first.
  bool is_first() const { return file_.is_open(); }

  // Returns whether there is anything to do after the launch.
  bool before(const char* symbol, const LaunchCall& call) {
    stream_ = call.stream;
    note(std::string("symbol ") + symbol);
    note("grid" + spaced(call.grid));
    note("block" + spaced(call.block));
    note("cluster" + spaced(call.cluster));
    note("shared " + std::to_string(call.shared_bytes));
    if (call.cooperative) note("cooperative 1");
    note_regions(note_parameters(call));
    note_variables(call.kernel);
    std::size_t bytes = 0;
    for (const Memory& each : memories_) bytes += each.bytes;
    if (bytes > folder_.number("limit")) {
      note("oversize " + std::to_string(bytes));
      return false;
    }
    save(false);
    return true;
  }

  void after(int launch_result) const {
    require(launch_result, "the launch failed");
    save(true);
    note("saved 1");
  }

 private:
  struct Memory {
    std::string name;
    DevicePointer start;
    std::size_t bytes;
  };

  static std::string spaced(const std::array<unsigned, 3>& sizes) {
    std::string text;
    for (const unsigned size : sizes) text += " " + std::to_string(size);
    return text;
  }

  void note(const std::string& line) const { file_.write(line + '\n'); }

  void require(int result, const std::string& failure) const {
    if (result == 0) return;
    const char* text = nullptr;
    driver_.error_string(result, &text);
    throw std::runtime_error(failure + ": " + (text != nullptr ? text : std::to_string(result)));
  }

  static std::string_view packed_arguments(void** extra) {
    const char* start = nullptr;
    std::size_t bytes = 0;
    for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
      const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
      if (key == extra_buffer) start = static_cast<const char*>(extra[1]);
      if (key == extra_size) bytes = *static_cast<const std::size_t*>(extra[1]);
    }
    return {start, start == nullptr ? 0 : bytes};
  }

  // Returns each word that could be an address.
  std::vector<DevicePointer> note_parameters(const LaunchCall& call) {
    std::size_t offset = 0;
    std::size_t size = 0;
    // The runtime launches a CUkernel, and most other callers a CUfunction.
    is_function_ = driver_.function_parameter(call.kernel, 0, &offset, &size) == 0;
    const auto describe = is_function_ ? driver_.function_parameter : driver_.kernel_parameter;
    const std::string_view packed = packed_arguments(call.extra);
    std::vector<DevicePointer> words;
    for (std::size_t i = 0; describe(call.kernel, i, &offset, &size) == 0; ++i) {
      const std::string_view bytes =
          call.arguments != nullptr
              ? std::string_view(static_cast<const char*>(call.arguments[i]), size)
              : packed.substr(std::min(offset, packed.size()), size);
      if (bytes.size() < size) throw std::runtime_error("the launch lacks some of its arguments");
      std::string line = "parameter";
      for (const unsigned char byte : bytes) line += " " + std::to_string(byte);
      note(line);
      for (std::size_t at = 0; at + sizeof(DevicePointer) <= size; at += sizeof(DevicePointer)) {
        std::memcpy(&words.emplace_back(), bytes.data() + at, sizeof(DevicePointer));
      }
    }
    return words;
  }

  // Whole allocations, since a kernel may index either way from a pointer, unless the request has a
  // window.
  void note_regions(std::vector<DevicePointer> words) {
    const std::size_t window = folder_.number("window");
    std::ranges::sort(words);
    std::vector<DevicePointer> allocation_ends;
    for (const DevicePointer word : words) {
      DevicePointer base = 0;
      std::size_t bytes = 0;
      if (word == 0 || driver_.address_range(&base, &bytes, word) != 0) continue;
      const DevicePointer start = window == 0 ? base : std::max(base, word - word % 256);
      const DevicePointer end = window == 0 ? base + bytes : std::min(base + bytes, word + window);
      const bool continues = !memories_.empty() && allocation_ends.back() == base + bytes &&
                             start <= memories_.back().start + memories_.back().bytes;
      if (!continues) {
        memories_.push_back({std::to_string(start), start, 0});
        allocation_ends.push_back(base + bytes);
      }
      memories_.back().bytes = end - memories_.back().start;
    }
    for (std::size_t i = 0; i < memories_.size(); ++i) {
      const auto& [name, start, bytes] = memories_[i];
      const bool is_cut = start + bytes < allocation_ends[i];
      note("region " + name + " " + std::to_string(bytes) + (is_cut ? " 1" : " 0"));
    }
  }

  void note_variables(Handle kernel) {
    const std::vector<std::string> symbols = folder_.requested("variable");
    if (symbols.empty()) return;
    Handle function = nullptr;
    if (is_function_ || driver_.kernel_function(&function, kernel) != 0) function = kernel;
    Handle module = nullptr;
    require(driver_.function_module(&module, function), "cannot find the kernel's variables");
    for (const std::string& symbol : symbols) {
      Memory found{symbol, 0, 0};
      if (driver_.module_variable(&found.start, &found.bytes, module, symbol.c_str()) != 0)
        continue;
      memories_.push_back(found);
      note("variable " + symbol);
    }
  }

  // Only the launch's stream is used, and in relaxed mode. Anything else could end a graph that
  // another stream is recording.
  void save(bool is_after) const {
    CaptureMode mode = runtime::cuda::capture_relaxed;
    require(driver_.exchange_capture_mode(&mode), "cannot change the stream capture mode");
    const std::shared_ptr<void> restore(nullptr,
                                        [&](void*) { driver_.exchange_capture_mode(&mode); });
    require(driver_.synchronize(stream_), is_after ? "the kernel failed" : "earlier work failed");
    constexpr std::size_t most_at_once = 16 << 20;
    std::string piece;
    for (const auto& [name, start, bytes] : memories_) {
      const PrivateFile file(folder_.file(data_file(name, is_after)));
      for (std::size_t at = 0; at < bytes; at += piece.size()) {
        piece.resize(std::min(most_at_once, bytes - at));
        require(driver_.download(piece.data(), start + at, piece.size(), stream_), "cannot copy");
        require(driver_.synchronize(stream_), "cannot copy");
        file.write(piece);
      }
    }
  }

  const Folder& folder_;
  const Driver& driver_;
  PrivateFile file_;
  Handle stream_ = nullptr;
  bool is_function_ = false;
  std::vector<Memory> memories_;
};

}  // namespace tilesmith::capture
