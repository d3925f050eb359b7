#include "generator/manifest/cpp_text.hpp"

#include <fmt/format.h>

#include <limits>
#include <map>

#include "generator/expression/tokens.hpp"

namespace tilesmith {

std::string cpp_string(std::string_view bytes, std::size_t line_width) {
  std::string text = "\"";
  std::size_t line_start = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (text.size() - line_start >= line_width) {
      text += "\"\n    \"";
      line_start = text.size();
    }
    const auto byte = static_cast<unsigned char>(bytes[i]);
    const bool digit_follows = i + 1 < bytes.size() && bytes[i + 1] >= '0' && bytes[i + 1] <= '9';
    if (byte == '"' || byte == '\\' || byte == '?') {  // Two question marks start a trigraph.
      (text += '\\') += bytes[i];
    } else if (byte >= ' ' && byte <= '~') {
      text += bytes[i];
    } else {
      text += fmt::format("\\{:0{}o}", byte, digit_follows ? 3 : 1);
    }
  }
  return text += '"';
}

std::string cpp_literal(const Value& value) {
  if (runtime::is_word(value)) return cpp_string(as_word(value));
  if (value == Value(std::numeric_limits<Integer>::min())) return "(-9223372036854775807 - 1)";
  return to_notation(literal(value));
}

std::string cpp_token(const Value& value) {
  static const std::map<std::string, std::string> types{{"e4m3", "__nv_fp8_e4m3"},
                                                        {"f16", "__half"},
                                                        {"bf16", "__nv_bfloat16"},
                                                        {"f32", "float"},
                                                        {"f64", "double"},
                                                        {"i8", "signed char"},
                                                        {"i16", "short"},
                                                        {"i32", "int"},
                                                        {"i64", "long long"},
                                                        {"u8", "unsigned char"},
                                                        {"u16", "unsigned short"},
                                                        {"u32", "unsigned"},
                                                        {"u64", "unsigned long long"}};
  if (!runtime::is_word(value)) return cpp_literal(value);
  const auto type = types.find(as_word(value));
  return type != types.end() ? type->second : as_word(value);
}

bool spells(const std::string& text, const std::string& token) {
  return text == token || text == "(" + token + ")" || (text == "true" && token == "1") ||
         (text == "false" && token == "0");
}

bool is_qualified_name(std::string text) {
  if (text.ends_with(':')) return false;
  std::erase(text, ':');
  return is_name(text);
}

std::string cpp_name(const std::string& name) {
  static constexpr std::string_view keywords =
      " alignas alignof asm auto bitand bitor bool break case catch char class compl concept const"
      " consteval constexpr constinit continue decltype default delete do double enum explicit"
      " export extern float for friend goto inline int long mutable namespace new noexcept nullptr"
      " operator private protected public register requires return short signed sizeof static"
      " struct switch template this throw try typedef typeid typename union unsigned using virtual"
      " void volatile while xor and_eq char8_t char16_t char32_t co_await co_return co_yield"
      " const_cast dynamic_cast not_eq or_eq reinterpret_cast static_assert static_cast"
      " thread_local wchar_t xor_eq ";
  return keywords.find(" " + name + " ") == std::string_view::npos ? name : name + "_";
}

std::string cpp_type(const runtime::ElementType& type) {
  if (type.kind == runtime::Kind::floating) {
    return type.name == "f32" ? "float" : type.name == "f64" ? "double" : "void";
  }
  return fmt::format("std::{}int{}_t", type.kind == runtime::Kind::unsigned_integer ? "u" : "",
                     8 * type.bytes);
}

}  // namespace tilesmith
