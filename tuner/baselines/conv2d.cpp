// conv2d through NPP, and a copy of the image: no filter can move fewer bytes than that.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "runtime/cuda_driver.hpp"
#include "tuner/baselines/baselines.hpp"
#include "tuner/baselines/npp_api.hpp"

namespace tilesmith {
namespace {

namespace cuda = runtime::cuda;

constexpr Integer pixel_bytes = sizeof(float);

Integer field(const Scope& call, const char* name) { return as_integer(call.at(name)); }

npp::StreamContext current_context() {
  int device = 0;
  cuda::check(cuda::driver().context_device(&device), "finding the device");
  const auto attribute = [&](int which) {
    return cuda::attribute(device, static_cast<cuda::DeviceAttribute>(which));
  };
  return {.device = device,
          .multiprocessors = attribute(cuda::multiprocessor_count),
          .threads_per_multiprocessor = attribute(npp::multiprocessor_threads),
          .threads_per_block = attribute(npp::block_threads),
          .shared_bytes_per_block = static_cast<std::size_t>(attribute(npp::block_shared_bytes)),
          .major = attribute(cuda::compute_capability_major),
          .minor = attribute(cuda::compute_capability_minor),
          .stream_flags = cuda::non_blocking_stream};
}

Memory reversed_taps(Device& device, const Scope& call) {
  std::vector<float> taps(field(call, "filter_height") * field(call, "filter_width"));
  Memory memory = device.allocate(std::ssize(taps) * pixel_bytes);
  device.download(taps.data(), field(call, "Filter"), memory.bytes);
  std::ranges::reverse(taps);
  device.upload(memory.address, taps.data(), memory.bytes);
  return memory;
}

// NPP flips the filter, and counts the anchor from its far corner. A user would store the taps
// reversed, so that is done here, outside the time.
Baseline npp_filter(Device& device) {
  const npp::Api& api = runtime::gpu::loaded<npp::Api>();
  const auto kept = std::make_shared<std::vector<Memory>>();  // Recordings outlive their jobs.
  return {
      "NPP", [&device, &api, kept](const Scope& call, Address) -> Job {
        const auto number = [&](const char* name) { return static_cast<int>(field(call, name)); };
        const npp::Pair size{number("width"), number("height")};
        const npp::Pair window{number("filter_width"), number("filter_height")};
        const Address taps = kept->emplace_back(reversed_taps(device, call)).address;
        return [=, &api, context = current_context()](void* stream) mutable {
          context.stream = stream;
          const int status =
              api.filter(field(call, "Image"), field(call, "image_pitch") * pixel_bytes, size,
                         {0, 0}, field(call, "Result"), field(call, "result_pitch") * pixel_bytes,
                         size, taps, window, {window.x / 2, window.y / 2}, npp::replicate, context);
          if (status != 0) throw DeviceError(fmt::format("NPP status {}", status));
        };
      }};
}

Baseline image_copy(Device& device) {
  return {std::string(copy_baseline), [&device](const Scope& call, Address) -> Job {
            return [&device, call](void*) {
              device.copy(field(call, "Result"), field(call, "Image"),
                          field(call, "height") * field(call, "width") * pixel_bytes);
            };
          }};
}

}  // namespace

std::vector<Baseline> conv2d_baselines(Device& device, const Scope& call) {
  const Integer pitch = std::max(field(call, "image_pitch"), field(call, "result_pitch"));
  const bool npp_serves = device.info().identity.backend == "cuda" &&
                          pitch * pixel_bytes <= std::numeric_limits<int>::max();
  if (!npp_serves) return {image_copy(device)};
  return {npp_filter(device), image_copy(device)};
}

}  // namespace tilesmith
