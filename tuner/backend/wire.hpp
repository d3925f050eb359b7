// The plain structs that cross between processes, as MessagePack.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "tuner/backend/backend.hpp"

namespace nlohmann {

template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

template <>
struct adl_serializer<tilesmith::Value> {
  static void to_json(json& out, const tilesmith::Value& value) {
    std::visit([&](const auto& each) { out = each; }, value);
  }
  static void from_json(const json& in, tilesmith::Value& value) {
    if (in.is_string()) {
      value = in.get<std::string>();
    } else if (in.is_number_float()) {
      value = in.get<double>();
    } else {
      value = in.get<tilesmith::Integer>();
    }
  }
};

}  // namespace nlohmann

namespace tilesmith {

namespace db {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, spill_bytes, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceModel, backend, name, architecture, sm_count)
}  // namespace db

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Source, text, kernels, options, compiler, variables, parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Compilation, image, log, resources, symbols)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, identity, driver, memory_bytes, cache_bytes)

using Json = nlohmann::json;

inline std::string pack(const Json& message) {
  std::string bytes;
  Json::to_msgpack(message, bytes);
  return bytes;
}

inline Json unpack(std::string_view bytes) { return Json::from_msgpack(bytes); }

}  // namespace tilesmith
