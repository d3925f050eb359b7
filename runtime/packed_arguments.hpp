// A launch's arguments as the bytes that its kernel receives.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "runtime/command.hpp"

namespace tilesmith::runtime {

// Room for a tensor map, aligned for any argument.
struct alignas(128) ArgumentSlot {
  std::array<std::uint64_t, 16> words{};
};

class PackedArguments {
 public:
  // `encode_map(map, address, target)` writes a TensorMap of the tensor at `address`.
  // `encode_texture(texture, target)` gives the handle that is to be put at `target`.
  template <class EncodeMap, class EncodeTexture>
  PackedArguments(const std::vector<Argument>& arguments, const Shifts& shifts,
                  const EncodeMap& encode_map, const EncodeTexture& encode_texture)
      : shifts_(shifts) {
    pointers.reserve(arguments.size());
    sizes.reserve(arguments.size());
    sites_.reserve(usual_sites);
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

  // Rewrites the addresses whose shifts have changed, and nothing else. `move_map(address, target)`
  // gives a TensorMap another address.
  template <class MoveMap, class EncodeTexture>
  void follow_shifts(const MoveMap& move_map, const EncodeTexture& encode_texture) {
    for (Site& site : sites_) {
      const Address address = shifts_.moved(site.planned, site.base);
      if (address == site.written) continue;
      if (site.is_map) {
        move_map(address, site.target);
      } else {
        write_address(site, address, encode_texture);
      }
      site.written = address;
    }
  }

  PackedArguments(const PackedArguments&) = delete;
  PackedArguments& operator=(const PackedArguments&) = delete;

  std::vector<void*> pointers;
  std::vector<long> sizes;

 private:
  static constexpr std::size_t usual_sites = 8;

  // A place among the bytes that holds an address: as a pointer, a tensor map or a texture.
  struct Site {
    char* target;
    Address planned;
    Address written;
    Base base;
    bool is_map = false;
    std::unique_ptr<Texture> texture = {};
  };

  static std::size_t slots_for(Integer bytes) { return (bytes - 1) / sizeof(ArgumentSlot) + 1; }

  static Integer size_of(const Argument& argument) {
    if (const auto* scalar = std::get_if<Scalar>(&argument)) return scalar->bytes;
    if (const auto* whole = std::get_if<Struct>(&argument)) return whole->bytes;
    return std::holds_alternative<TensorMap>(argument) ? TensorMap::bytes : Integer{8};
  }

  Site& add_site(char* target, Address planned, Base base) {
    return sites_.emplace_back(Site{target, planned, shifts_.moved(planned, base), base});
  }

  template <class EncodeTexture>
  static void write_address(Site& site, Address address, const EncodeTexture& encode_texture) {
    if (site.texture) site.texture->address = address;
    const std::uint64_t bits = site.texture ? encode_texture(*site.texture, site.target) : address;
    std::memcpy(site.target, &bits, sizeof bits);
  }

  template <class EncodeMap, class EncodeTexture>
  void write(const Argument& argument, char* target, const EncodeMap& encode_map,
             const EncodeTexture& encode_texture) {
    if (const auto* scalar = std::get_if<Scalar>(&argument)) {
      const std::uint64_t bits = scalar->base == no_base
                                     ? scalar->bits
                                     : add_site(target, scalar->bits, scalar->base).written;
      std::memcpy(target, &bits, static_cast<std::size_t>(scalar->bytes));
    } else if (const auto* whole = std::get_if<Struct>(&argument)) {
      for (const Member& member : whole->members) {
        write(member.value, target + member.offset, encode_map, encode_texture);
      }
    } else if (const auto* map = std::get_if<TensorMap>(&argument)) {
      Site& site = add_site(target, map->address, map->base);
      site.is_map = true;
      encode_map(*map, site.written, target);
    } else {
      const auto& texture = std::get<Texture>(argument);
      Site& site = add_site(target, texture.address, texture.base);
      site.texture = std::make_unique<Texture>(texture);
      write_address(site, site.written, encode_texture);
    }
  }

  const Shifts& shifts_;
  std::vector<Site> sites_;
  std::vector<ArgumentSlot> storage_;
};

}  // namespace tilesmith::runtime
