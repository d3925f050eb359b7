// Tells apart work that may run at the same time.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <tuple>

#include "runtime/gpu_driver.hpp"

namespace tilesmith::runtime::gpu {

// Work that runs in order: a stream's plain calls, or what one capture records on one stream. The
// stream alone will not do, since a graph may be replayed on any other.
template <class Driver>
class Queue {
 public:
  using Identity = std::tuple<void*, std::uint64_t, bool, unsigned long long>;

  explicit Queue(void* stream) : stream_(stream) {
    check<Driver>(
        loaded<Driver>().capture_info(stream, &status_, &capture_, &graph_, nullptr, nullptr),
        "querying the stream");
  }

  Identity identity() const {
    // One handle names another stream in each thread, and its work can outlast that thread.
    static std::atomic<std::uint64_t> threads{0};
    static thread_local const std::uint64_t thread = ++threads;
    const bool per_thread = reinterpret_cast<std::uintptr_t>(stream_) == per_thread_stream;
    return {stream_, per_thread ? thread : 0, is_captured(), is_captured() ? capture_ : 0};
  }

  // Expires when none of the queue's work can run any more. That is never, for a stream. A graph
  // hands its user objects on to its clones and executables, and they to their launches.
  std::weak_ptr<void> lifetime() const {
    static const auto* const forever = new Token(std::make_shared<char>());
    if (!is_captured()) return *forever;
    const Driver& driver = loaded<Driver>();
    const Token token = std::make_shared<char>();
    const auto release = [](void* held) { delete static_cast<Token*>(held); };
    Handle object = nullptr;
    check<Driver>(
        driver.create_user_object(&object, new Token(token), release, 1, destructor_without_sync),
        "creating a user object");
    check<Driver>(driver.retain_user_object(graph_, object, 1, move_references),
                  "giving the graph a user object");
    return token;
  }

 private:
  using Token = std::shared_ptr<void>;

  bool is_captured() const { return status_ == capturing; }

  void* stream_;
  CaptureStatus status_ = not_capturing;
  unsigned long long capture_ = 0;
  Handle graph_ = nullptr;
};

}  // namespace tilesmith::runtime::gpu
