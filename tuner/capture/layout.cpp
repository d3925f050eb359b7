#include "tuner/capture/layout.hpp"

#include <fmt/format.h>

#include "generator/manifest/vector_types.hpp"
#include "runtime/plan.hpp"
#include "support/lists.hpp"

namespace tilesmith::capture {
namespace {

constexpr int deepest_type = 16;
constexpr Integer most_members = 32768;  // A kernel's parameters have no more bytes.

Layout single(const std::string& type, const Tokens& pointee = {}) {
  const Member member{"", 0, type, pointee};
  return {{member}, member.bytes(), std::min<Integer>(member.bytes(), 64)};
}

Layout vector_of(const std::string& type, Integer count) {
  const Integer each = single(type).bytes;
  Layout layout{{}, each * count, vector_alignment(each, count)};
  for (Integer i = 0; i < count; ++i) layout.members.push_back({{'.', "xyzw"[i]}, i * each, type});
  return layout;
}

// The types that C++ spells with keywords, in any order.
std::optional<Layout> keyword_type(const Tokens& words) {
  const Tokens keywords{"signed", "unsigned", "char", "short", "int", "long"};
  if (!std::ranges::all_of(words, [&](auto& word) { return has(keywords, word); })) return {};
  const int bits = has(words, "char") ? 8 : has(words, "short") ? 16 : has(words, "long") ? 64 : 32;
  return single(fmt::format("{}{}", has(words, "unsigned") ? 'u' : 'i', bits));
}

// Those of C++ and of CUDA's headers.
std::optional<Layout> library_type(const std::string& name) {
  static const std::map<std::string, std::string> scalars{
      {"bool", "u8"},          {"half", "f16"},      {"nv_half", "f16"}, {"nv_bfloat16", "bf16"},
      {"nv_fp8_e4m3", "e4m3"}, {"size_t", "u64"},    {"ssize_t", "i64"}, {"ptrdiff_t", "i64"},
      {"intptr_t", "i64"},     {"uintptr_t", "u64"}, {"int8_t", "i8"},   {"int16_t", "i16"},
      {"int32_t", "i32"},      {"int64_t", "i64"},   {"uint8_t", "u8"},  {"uint16_t", "u16"},
      {"uint32_t", "u32"},     {"uint64_t", "u64"}};
  const std::string plain = name.starts_with("__") ? name.substr(2) : name;
  if (scalars.contains(plain)) return single(scalars.at(plain));
  if (const auto of_one = find_vector_type(plain + "1")) return single(of_one->element);
  if (has({"cudaTextureObject_t", "cudaSurfaceObject_t", "CUtexObject", "CUsurfObject",
           "CUtensorMap", "CUtensorMap_st"},
          name)) {
    return single(name);
  }
  const auto vector = find_vector_type(name.starts_with("cufft") ? "cu" + name.substr(5) : name);
  if (vector) return vector_of(vector->element, vector->count);
  if (has({"half2", "nv_half2"}, plain)) return vector_of("f16", 2);
  return plain == "nv_bfloat162" ? std::optional(vector_of("bf16", 2)) : std::nullopt;
}

class LayoutReader {
 public:
  LayoutReader(const SourceCode& source, int depth) : source_(source), depth_(depth) {}

  std::optional<Layout> read(const Tokens& written) const {
    static const Tokens ignored{"const",      "volatile",     "struct",           "class",
                                "enum",       "typename",     "static",           "mutable",
                                "__restrict", "__restrict__", "__device__",       "__constant__",
                                "restrict",   "__managed__",  "__grid_constant__"};
    const Tokens type = filtered(written, [](auto& word) { return !has(ignored, word); });
    if (type.empty() || depth_ > deepest_type) return std::nullopt;
    if (type.back() == "*") return single("pointer", slice(type, 0, type.size() - 1));
    if (const auto layout = keyword_type(type)) return layout;
    const std::size_t open = std::ranges::find(type, "<") - type.begin();
    if (open == 0 || (open < type.size() && closing(type, open) + 1 != type.size())) return {};
    const std::string& name = type[open - 1];
    const auto arguments = open < type.size() ? items_at(type, open) : std::vector<Tokens>();
    if (name == "complex" && arguments.size() == 1) {
      const std::optional<Layout> part = deeper().read(arguments[0]);
      if (part && part->members.size() == 1) return vector_of(part->members[0].type, 2);
    }
    if (const auto layout = library_type(name)) return layout;
    // A macro may stand for a qualifier as well as for a type.
    if (const Tokens expanded = substituted(type, source_.macros); expanded != type) {
      return deeper().read(expanded);
    }
    return defined(name, arguments);
  }

 private:
  LayoutReader deeper() const { return {source_, depth_ + 1}; }

  // Finds the statement that defines `name`, in any scope.
  std::optional<Layout> defined(const std::string& name,
                                const std::vector<Tokens>& arguments) const {
    const Tokens& tokens = source_.tokens;
    for (std::size_t start = 0, at = 0; at + 1 < tokens.size(); ++at) {
      if (tokens[at] != ";" && tokens[at] != "{" && tokens[at] != "}") continue;
      const Tokens head = slice(tokens, std::exchange(start, at + 1), at);
      if (head.size() > 3 && head[0] == "using" && head[1] == name && head[2] == "=") {
        return deeper().read(slice(head, 3));
      }
      if (tokens[at] == ";" && head.size() > 2 && head[0] == "typedef" && head.back() == name &&
          head[head.size() - 2] != name) {
        return deeper().read(slice(head, 1, head.size() - 1));
      }
      if (tokens[at] != "{") continue;
      const std::size_t end = closing(tokens, at);
      const std::size_t colon = std::ranges::find(head, ":") - head.begin();
      const bool is_named =
          (colon > 0 && head[colon - 1] == name) ||
          (has(head, "typedef") && slice(tokens, end + 1, end + 2) == Tokens{name});
      if (!is_named) continue;
      if (has(head, "enum")) {
        return colon < head.size() ? deeper().read(slice(head, colon + 1)) : single("i32");
      }
      if (colon < head.size() || (!has(head, "struct") && !has(head, "class"))) continue;
      Substitutions bound;
      const std::vector<std::string> names = template_parameters(head);
      if (names.size() != arguments.size()) return std::nullopt;
      for (std::size_t i = 0; i < names.size(); ++i) bound[names[i]] = arguments[i];
      return read_struct(head, substituted(slice(tokens, at + 1, end), bound));
    }
    return std::nullopt;
  }

  std::optional<Layout> read_struct(const Tokens& head, const Tokens& body) const {
    Layout layout;
    for (std::size_t at = 0; at + 1 < head.size(); ++at) {
      if (head[at] != "alignas" && head[at] != "__align__") continue;
      const auto alignment = source_.value_of(slice(head, at + 2, closing(head, at + 1)));
      if (alignment.value_or(0) < 1) return std::nullopt;
      layout.alignment = *alignment;
    }
    for (std::size_t start = 0, at = 0; at < body.size(); ++at) {
      const Tokens statement = slice(body, start, at);
      const auto before_value = std::ranges::find(statement, "=");
      const bool is_function = has(statement, "operator") ||
                               std::find(statement.begin(), before_value, "(") != before_value;
      if (body[at] == ":" && !is_function) {
        if (statement.size() != 1) return std::nullopt;  // A bit-field, and not `public:`.
        start = at + 1;
      } else if (body[at] == "{") {
        at = closing(body, at);
        if (is_function) start = at + 1;
      } else if (body[at] == ";") {
        start = at + 1;
        const bool is_data =
            !is_function && !statement.empty() &&
            !has({"static", "typedef", "using", "friend", "template", ","}, statement[0]);
        if (is_data && !add_members(statement, layout)) return std::nullopt;
      }
    }
    layout.bytes = runtime::round_up(layout.bytes, layout.alignment);
    return layout.members.empty() ? std::nullopt : std::optional(layout);
  }

  bool add_members(const Tokens& statement, Layout& layout) const {
    for (const auto& [type, name, extents] : declarators_in(statement)) {
      const std::optional<Layout> part = deeper().read(type);
      if (!part) return false;
      Integer count = 1;
      for (const Tokens& extent : extents) {
        count *= std::clamp<Integer>(source_.value_of(extent).value_or(0), 0, most_members + 1);
        if (count == 0 || count * std::ssize(part->members) > most_members) return false;
      }
      layout.alignment = std::max(layout.alignment, part->alignment);
      layout.bytes = runtime::round_up(layout.bytes, part->alignment);
      for (Integer i = 0; i < count; ++i, layout.bytes += part->bytes) {
        for (Member member : part->members) {
          member.path = "." + name + (extents.empty() ? "" : fmt::format("[{}]", i)) + member.path;
          member.offset += layout.bytes;
          layout.members.push_back(member);
        }
      }
    }
    return true;
  }

  const SourceCode& source_;
  int depth_;
};

}  // namespace

Integer Member::bytes() const {
  if (const auto* element = runtime::find_element_type(type)) return element->bytes;
  return type.starts_with("CUtensorMap") ? 128 : 8;
}

std::optional<Layout> layout_of(const Tokens& type, const SourceCode& source) {
  return LayoutReader(source, 0).read(type);
}

}  // namespace tilesmith::capture
