// What a plan comes to for one call: commands with every number known.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "runtime/element_type.hpp"

namespace tilesmith::runtime {

using Address = std::uint64_t;
using Extent = std::array<unsigned, 3>;

// Which of a call's pointers an address moves with: a buffer's, in the signature's order, or after
// those the workspace.
using Base = std::uint16_t;
inline constexpr Base no_base = 0xFFFF;

// A number or a pointer, in the low bytes.
struct Scalar {
  std::uint64_t bits = 0;
  std::int64_t bytes = 8;
  Base base = no_base;
};

// A TMA descriptor. Dimensions run from the contiguous one outwards.
struct TensorMap {
  static constexpr Integer bytes = 128;
  static constexpr Integer alignment = 64;

  Address address = 0;
  ElementType type{};
  std::vector<std::uint64_t> shape;
  std::vector<std::uint64_t> stride_bytes;  // Of every dimension but the first.
  std::vector<std::uint32_t> box;
  int swizzle_bytes = 0;
  int l2_promotion_bytes = 0;
  Base base = no_base;
};

// A two-dimensional texture of one channel: unfiltered, with clamped edges.
struct Texture {
  Address address = 0;
  ElementType type{};
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::uint64_t pitch_bytes = 0;
  Base base = no_base;
};

struct Member;

// Passed by value. Its padding is zero.
struct Struct {
  Integer bytes = 0;
  std::vector<Member> members;
};

using Argument = std::variant<Scalar, TensorMap, Texture, Struct>;

struct Member {
  Integer offset = 0;
  Argument value;
};

struct Launch {
  std::string kernel;
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  Extent cluster{1, 1, 1};
  unsigned shared_bytes = 0;
  bool overlap = false;      // Programmatic dependent launch.
  bool cooperative = false;  // All its blocks run at once, and may wait for each other.
  std::vector<Argument> arguments;

  std::uint64_t blocks() const { return std::uint64_t{grid[0]} * grid[1] * grid[2]; }
};

struct Zero {
  Address address = 0;
  std::uint64_t bytes = 0;
  Base base = no_base;
};

// Copies device memory to a __constant__ or __device__ variable.
struct SetConstant {
  std::string symbol;
  Address address = 0;
  std::uint64_t bytes = 0;
  Base base = no_base;
};

// Gives such a variable the bytes that a kernel would receive for an argument.
struct SetVariable {
  std::string symbol;
  Argument value;
};

using Command = std::variant<Launch, Zero, SetConstant, SetVariable>;

// How far each base lies from where the commands were planned for it. A job keeps a reference to
// its shifts, and each time that it is called it uses the addresses that they then give.
struct Shifts {
  std::vector<Address> distances;

  Address moved(Address planned, Base base) const {
    return base < distances.size() ? planned + distances[base] : planned;
  }

  // Never destroyed, since a job may run at exit.
  static const Shifts& none() {
    static const auto* const instance = new Shifts;
    return *instance;
  }
};

// Commands bound to a loaded binary. Calling it enqueues them on a stream.
using Job = std::function<void(void* stream)>;

// A driver refused a request, or reported the failure of an earlier one.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Memory ran out. Another time, the same request may succeed.
struct OutOfMemory : DeviceError {
  using DeviceError::DeviceError;
};

inline void require_room(const SetConstant& copy, std::uint64_t capacity) {
  if (copy.bytes <= capacity) return;
  throw DeviceError(copy.symbol + " is too small: it has " + std::to_string(capacity) +
                    " bytes and the step copies " + std::to_string(copy.bytes) +
                    ", so lower `count` or enlarge the variable");
}

// A value of another size is surely of another type.
inline void require_size(const SetVariable& set, std::uint64_t bytes, std::uint64_t capacity) {
  if (bytes == capacity) return;
  throw DeviceError(set.symbol + " has " + std::to_string(capacity) + " bytes and its value " +
                    std::to_string(bytes) +
                    ": give it the variable's type, or copy an array with {buffer, count}");
}

inline void require_resident(const Launch& launch, std::uint64_t most_blocks) {
  if (launch.blocks() <= most_blocks) return;
  throw DeviceError("the cooperative launch of " + launch.kernel + " has " +
                    std::to_string(launch.blocks()) + " blocks, and the device runs " +
                    std::to_string(most_blocks) + " at once: make its grid depend on sm_count");
}

// What identifies a device when a kernel is chosen for it.
struct DeviceIdentity {
  std::string name;
  std::string architecture;
  std::int64_t sm_count = 0;
};

}  // namespace tilesmith::runtime
