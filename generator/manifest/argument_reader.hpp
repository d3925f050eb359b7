// Reads what a launch passes: numbers, pointers, structs, textures and tensor maps.
#pragma once

#include <algorithm>
#include <bit>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/steps.hpp"
#include "generator/manifest/vector_types.hpp"
#include "support/array.hpp"
#include "support/lists.hpp"

namespace tilesmith {

// Adds the structs that it meets to `steps`.
class ArgumentReader {
 public:
  ArgumentReader(const SymbolTable& symbols, Steps& steps) : symbols_(symbols), steps_(steps) {}

  void define_struct(const std::string& name, const Yaml& members) const {
    const auto is_namesake = [&](const StructType& each) {
      return each.is_shared && each.name == name;
    };
    if (std::ranges::any_of(steps_.structs, is_namesake)) {
      throw members.error("the struct '{}' is defined twice: remove or rename one", name);
    }
    named_struct(name, members, 1).is_shared = true;
  }

 protected:
  struct Pointer {
    Node address;
    Node type;
    Integer components = 1;

    Node bytes(const Node& count) const {
      return bytes_of(components == 1 ? count : count * literal(components), type);
    }
  };

  // An argument, and how C++ would declare it: see StructType::Member. A list has no `type`.
  struct Typed {
    Node form;
    std::string type;
    Node element = literal("u8");
  };

  Node tree(const Yaml& yaml) const { return symbols_.read(yaml).tree; }

  // The form (head expression ...).
  Node read_list(const std::string& head, const std::vector<Yaml>& items) const {
    return form(head, transformed(symbols_.read_all(items), &Expression::tree));
  }

  // The buffer that `map[key]` names, moved on by `map.offset` elements.
  Pointer read_pointer(const Yaml& map, const std::string& key) const {
    const Node base = tree(map.at(key));
    const SymbolTable::Entry* buffer = symbols_.buffer_in(base);
    if (buffer == nullptr) {
      throw map.error("'{}' is no buffer: name one of `buffers` or `scratch`", map.at(key).text());
    }
    const Node type = map.find("type") ? tree(map.at("type")) : *buffer->type;
    Pointer pointer{base, type, map.find("type") ? 1 : buffer->components};
    if (map.find("offset")) pointer.address = base + pointer.bytes(tree(map.at("offset")));
    return pointer;
  }

  Typed argument(const Yaml& yaml) const {
    if (yaml.is_null()) return {form("address", {literal(0)}), "void*"};
    if (yaml.is_list()) return {unnamed_struct(yaml, 1), ""};
    if (!yaml.is_map()) return bare(yaml);
    if (yaml.find("struct") || yaml.find("members")) return any_struct(yaml);
    if (yaml.find("tensor_map")) return {tensor_map(yaml), "tilesmith::TensorMap"};
    if (yaml.find("texture")) return {texture(yaml), "cudaTextureObject_t"};
    if (yaml.find("bytes")) {
      return {raw_bytes(yaml.allow({"bytes", "align"}).at("bytes"), read_alignment(yaml)), ""};
    }
    if (yaml.find("buffer")) {
      yaml.allow({"buffer", "offset", "type", "const"});
      return address(read_pointer(yaml, "buffer"),
                     symbols_.read_or(yaml, "const", "false").holds({}));
    }
    const auto entries = yaml.entries();
    if (entries.size() != 1) {
      throw yaml.error(
          "expected {TYPE: VALUE}, or a buffer, struct, bytes, texture or tensor_map (quote an "
          "expression that has a comma)");
    }
    const auto& [type, value] = entries[0];
    if (const auto vector = find_vector_type(type); vector && symbols_.find(type) == nullptr) {
      return {components(value, type, *vector), type};
    }
    if (type == "f16" || type == "bf16") return narrow_real(value, type);
    if (type != "bool" || symbols_.find(type) != nullptr) {
      return scalar(tree(value), symbols_.read(type, yaml.where()).tree);
    }
    const Node bit = operation(Op::choose, {tree(value), literal(1), literal(0)});
    return {form("scalar", {bit, literal("u8")}), "bool"};
  }

  const SymbolTable& symbols_;
  Steps& steps_;

 private:
  static constexpr std::size_t most_raw_bytes = 32'764;  // CUDA's limit on a kernel's arguments.

  // A struct of single bytes.
  static Node raw_bytes(const Yaml& yaml, Integer alignment) {
    std::string digits = yaml.text();
    std::erase(digits, ' ');
    if (digits.empty() || digits.size() % 2 != 0 || digits.size() > 2 * most_raw_bytes ||
        digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
      throw yaml.error(
          "write `bytes` as two hexadecimal digits for each of 1 to {} bytes, in the order of "
          "memory: \"0000803f\" is the float 1",
          most_raw_bytes);
    }
    Node result = form("struct", {literal(alignment)});
    for (std::size_t at = 0; at < digits.size(); at += 2) {
      const Integer byte = std::stoi(digits.substr(at, 2), nullptr, 16);
      result.children.push_back(form("scalar", {literal(byte), literal("u8")}));
    }
    return result;
  }

  // A plan cannot round to these types, so the number is rounded here and passed as its bits.
  Typed narrow_real(const Yaml& yaml, const std::string& type) const {
    const Expression number = symbols_.read(yaml);
    if (!names_in(number.tree).empty()) {
      throw yaml.error("an {} argument must be a constant; pass any other as f32", type);
    }
    const double real = number.real({});
    std::uint16_t bits = 0;
    convert(element_type("f64"), &real, element_type(type), &bits, 1,
            fmt::format("{}:{}", yaml.where().file, yaml.where().line));
    return {form("scalar", {literal(Integer{bits}), literal("u16")}), "tilesmith::{}",
            literal(type)};
  }

  Node components(const Yaml& values, const std::string& name, const VectorType& type) const {
    if (std::cmp_not_equal(values.items().size(), type.count)) {
      throw values.error("give {} a list of {} value(s)", name, type.count);
    }
    Node result = form("struct", {literal(type.alignment)});
    for (const Yaml& each : values.items()) {
      result.children.push_back(scalar(tree(each), literal(type.element)).form);
    }
    return result;
  }

  Integer read_alignment(const Yaml& yaml) const {
    const Integer alignment = symbols_.read_or(yaml, "align", "1").integer({});
    if (alignment > 128 || alignment < 1 || !std::has_single_bit(unsigned(alignment))) {
      throw yaml.at("align").error("align is a power of two, up to 128");
    }
    return alignment;
  }

  StructType& named_struct(const std::string& name, const Yaml& members, Integer alignment) const {
    if (!is_qualified_name(name)) {
      throw members.error(
          "'{}' cannot name a struct: give the type an alias in the source, or list its members "
          "without names",
          name);
    }
    StructType type{name, {form("struct", {literal(alignment)}), name, members.where()}};
    for (const auto& [member, yaml] : members.entries()) {
      if (!is_name(member) || cpp_name(member) != member) {
        throw yaml.error("'{}' cannot name a member: use the name that C++ has for it", member);
      }
      const Typed typed = argument(yaml);
      if (typed.type.empty()) {
        throw yaml.error(
            "inside named members, write {struct: TYPE, members: {NAME: ...}}; a list or `bytes` "
            "can only be in a list");
      }
      type.argument.tree.children.push_back(typed.form);
      type.members.push_back({member, typed.type, {typed.element, member, yaml.where()}});
    }
    if (type.members.empty()) throw no_members(members);
    return steps_.structs.emplace_back(std::move(type));
  }

  static InputError no_members(const Yaml& members) {
    return members.error("the struct has no members; pass an empty one as {bytes: \"00\"}");
  }

  static Typed scalar(const Node& value, const Node& type) {
    return {form("scalar", {value, type}), "tilesmith::{}", type};
  }

  // Whether any buffer that the address may lie in is.
  bool is_read_only(const Node& address) const {
    if (address.op == Op::choose) return is_read_only(address[1]) || is_read_only(address[2]);
    if (symbols_.buffer_in(address) == nullptr) return false;
    if (address.op == Op::name) return symbols_.buffer_in(address)->is_read_only;
    return std::ranges::any_of(address.children,
                               [&](const Node& each) { return is_read_only(each); });
  }

  Typed address(const Pointer& pointer, bool is_const) const {
    return {form("address", {pointer.address}),
            is_const || is_read_only(pointer.address) ? "const tilesmith::{}*" : "tilesmith::{}*",
            pointer.type};
  }

  Typed bare(const Yaml& yaml) const {
    const Node value = tree(yaml);
    if (const auto* buffer = symbols_.buffer_in(value))
      return address({value, *buffer->type}, false);
    const SymbolTable::Entry* entry = symbols_.find(yaml.text());
    if (entry != nullptr && entry->type) return scalar(value, *entry->type);
    throw yaml.error("give the argument a type, as in {{i32: {}}}; a null pointer is `null`",
                     yaml.text());
  }

  Node unnamed_struct(const Yaml& members, Integer alignment) const {
    Node result = form("struct", {literal(alignment)});
    for (const Yaml& member : members.items()) result.children.push_back(argument(member).form);
    if (result.children.size() == 1) throw no_members(members);
    return result;
  }

  Typed any_struct(const Yaml& yaml) const {
    if (!yaml.find("members")) return shared_struct(yaml.allow({"struct"}).at("struct"));
    const Yaml members = yaml.allow({"struct", "members", "align"}).at("members");
    const Integer alignment = read_alignment(yaml);
    if (yaml.find("struct").has_value() != members.is_map()) {
      throw yaml.error("write {struct: TYPE, members: {NAME: ...}}, or a list of members alone");
    }
    if (!members.is_map()) return {unnamed_struct(members, alignment), ""};
    const StructType& type = named_struct(yaml.at("struct").text(), members, alignment);
    return {type.argument.tree, type.name};
  }

  Typed shared_struct(const Yaml& name) const {
    std::vector<std::string> known;
    for (const StructType& each : steps_.structs) {
      if (!each.is_shared) continue;
      if (each.name == name.text()) return {each.argument.tree, each.name};
      known.push_back(each.name);
    }
    throw name.error(unknown("struct", name.text(), known) +
                     " (give its `members`, or define it under `structs`)");
  }

  Node texture(const Yaml& yaml) const {
    yaml.allow({"texture", "offset", "type", "width", "height", "pitch"});
    const Pointer image = read_pointer(yaml, "texture");
    return form("texture", {image.address, image.type, tree(yaml.at("width")),
                            tree(yaml.at("height")), tree(yaml.at("pitch"))});
  }

  Node tensor_map(const Yaml& yaml) const {
    yaml.allow(
        {"tensor_map", "offset", "type", "shape", "strides", "box", "swizzle", "l2_promotion"});
    const Pointer tensor = read_pointer(yaml, "tensor_map");
    const Node shape = read_list("shape", yaml.at("shape").items());
    const Node strides = read_list("strides", yaml.items("strides"));
    const Node box = read_list("box", yaml.at("box").items());
    const std::size_t rank = shape.children.size();
    if (rank > 5 || box.children.size() != rank || strides.children.size() + 1 != rank) {
      throw yaml.error(
          "a tensor map has 1 to 5 sizes in shape, as many in box, and one stride fewer");
    }
    return form("tensor_map", {tensor.address, tensor.type, shape, strides, box,
                               symbols_.read_or(yaml, "swizzle", "0").tree,
                               symbols_.read_or(yaml, "l2_promotion", "0").tree});
  }
};

}  // namespace tilesmith
