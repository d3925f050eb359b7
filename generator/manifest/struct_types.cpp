// The C++ side of struct arguments with named members.
#include <fmt/format.h>

#include <map>

#include "generator/manifest/steps.hpp"
#include "runtime/plan.hpp"

namespace tilesmith {
namespace {

// NVRTC has no offsetof. Each name has the prefix, so that no macro of the source can replace it.
constexpr std::string_view assertion_tools = R"(
#line 1 "<struct arguments>"
#if defined(__CUDACC_RTC__) && !defined(__HIP__)
#define TILESMITH_OFFSET(type, member) __INTADDR__(&((type*)0)->member)
#else
#define TILESMITH_OFFSET(type, member) __builtin_offsetof(type, member)
#endif
template <class TilesmithType>
constexpr bool tilesmith_is_real = tilesmith::same_type<const TilesmithType, const float> ||
                                   tilesmith::same_type<const TilesmithType, const double>;
)";

std::string cpp_type_of(const StructType::Member& member, const Scope& values) {
  return fmt::format(fmt::runtime(member.type), member.element.type(values).name);
}

}  // namespace

std::string member_macros(const std::vector<StructType>& structs, const Scope& values) {
  if (structs.empty()) return "";
  std::map<std::string, std::string> bodies;
  for (const StructType& type : structs) {
    std::string body;
    for (const auto& member : type.members) {
      body += fmt::format(" \\\n  {} {};", cpp_type_of(member, values), member.name);
    }
    const std::string name = type.name.substr(type.name.rfind(':') + 1);
    // This is no fault if the source declares the struct by hand.
    if (std::string& first = bodies.emplace(name, body).first->second; first != body) {
      first = fmt::format(
          " static_assert(false, \"the manifest gives {} two different lists of members\");", name);
    }
  }
  std::string text = "#define TILESMITH_MEMBERS(name) TILESMITH_MEMBERS_OF_##name\n";
  for (const auto& [name, body] : bodies) {
    text += fmt::format("#define TILESMITH_MEMBERS_OF_{}{}\n", name, body);
  }
  return text;
}

std::string layout_assertions(const std::vector<StructType>& structs, const Scope& values) {
  if (structs.empty()) return "";
  std::string text(assertion_tools);
  for (const StructType& type : structs) {
    std::vector<std::string> types;
    for (const auto& member : type.members) types.push_back(cpp_type_of(member, values));
    const runtime::Layout layout = runtime::layout_of(type.argument.tree, values);
    for (std::size_t i = 0; i < types.size(); ++i) {
      text += fmt::format(
          "static_assert(TILESMITH_OFFSET({0}, {1}) == {2} && sizeof({0}::{1}) == {3} && "
          "{4}tilesmith_is_real<decltype({0}::{1})>, \"the manifest passes {0}::{1} as {5} at "
          "byte {2}: check the order and the types of the members\");\n",
          type.name, type.members[i].name, layout.offsets[i],
          runtime::layout_of(type.argument.tree[i + 1], values).bytes,
          types[i] == "tilesmith::f32" || types[i] == "tilesmith::f64" ? "" : "!", types[i]);
    }
    text += fmt::format(
        "static_assert(sizeof({0}) == {1}, \"the manifest passes {1} bytes for {0}: a member or "
        "`align` is missing\");\n",
        type.name, layout.bytes);
  }
  return text;
}

}  // namespace tilesmith
