// A launch's arguments as the bytes that its kernel receives.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "runtime/command.hpp"

namespace tilesmith::runtime {

// Room for a tensor map, aligned for any argument.
struct alignas(128) ArgumentSlot {
  std::array<std::uint64_t, 16> words{};
};

class PackedArguments {
 public:
  // `encode_map` writes a TensorMap at an aligned address. `encode_texture` gives a Texture's
  // handle.
  template <class EncodeMap, class EncodeTexture>
  PackedArguments(const std::vector<Argument>& arguments, const EncodeMap& encode_map,
                  const EncodeTexture& encode_texture) {
    pointers.reserve(arguments.size());
    sizes.reserve(arguments.size());
    std::size_t slots = 0;
    for (const Argument& argument : arguments)
      slots += slots_for(sizes.emplace_back(size_of(argument)));
    storage_.resize(slots);
    ArgumentSlot* next = storage_.data();
    for (const Argument& argument : arguments) {
      write(argument, static_cast<char*>(pointers.emplace_back(next)), encode_map, encode_texture);
      next += slots_for(size_of(argument));
    }
  }

  PackedArguments(const PackedArguments&) = delete;
  PackedArguments& operator=(const PackedArguments&) = delete;

  std::vector<void*> pointers;
  std::vector<long> sizes;

 private:
  static std::size_t slots_for(Integer bytes) { return (bytes - 1) / sizeof(ArgumentSlot) + 1; }

  static Integer size_of(const Argument& argument) {
    if (const auto* scalar = std::get_if<Scalar>(&argument)) return scalar->bytes;
    if (const auto* whole = std::get_if<Struct>(&argument)) return whole->bytes;
    return std::holds_alternative<TensorMap>(argument) ? TensorMap::bytes : Integer{8};
  }

  template <class EncodeMap, class EncodeTexture>
  static void write(const Argument& argument, char* target, const EncodeMap& encode_map,
                    const EncodeTexture& encode_texture) {
    if (const auto* whole = std::get_if<Struct>(&argument)) {
      for (const Member& member : whole->members) {
        write(member.value, target + member.offset, encode_map, encode_texture);
      }
    } else if (const auto* map = std::get_if<TensorMap>(&argument)) {
      encode_map(*map, target);
    } else {
      const auto* scalar = std::get_if<Scalar>(&argument);
      const std::uint64_t bits =
          scalar != nullptr ? scalar->bits : encode_texture(std::get<Texture>(argument));
      std::memcpy(target, &bits, static_cast<std::size_t>(size_of(argument)));
    }
  }

  std::vector<ArgumentSlot> storage_;
};

}  // namespace tilesmith::runtime
