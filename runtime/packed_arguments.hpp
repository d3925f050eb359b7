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
    for (const Argument& argument : arguments) {
      sizes.push_back(size_of(argument));
      auto& slots = storage_.emplace_back((sizes.back() - 1) / sizeof(ArgumentSlot) + 1);
      pointers.push_back(slots.data());
      write(argument, static_cast<char*>(pointers.back()), encode_map, encode_texture);
    }
  }

  PackedArguments(const PackedArguments&) = delete;
  PackedArguments& operator=(const PackedArguments&) = delete;

  std::vector<void*> pointers;
  std::vector<long> sizes;

 private:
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

  std::vector<std::vector<ArgumentSlot>> storage_;
};

}  // namespace tilesmith::runtime
