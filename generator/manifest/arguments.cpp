#include "generator/manifest/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_text.hpp"

namespace tilesmith {
namespace {

// An argument, and how C++ would declare it: see StructType::Member. A list has no `type`.
struct Typed {
  Node form;
  std::string type;
  Node element = literal("u8");
};

class ArgumentReader {
 public:
  ArgumentReader(const SymbolTable& symbols, std::vector<StructType>& structs)
      : symbols_(symbols), structs_(structs) {}

  Typed read(const Yaml& yaml) const {
    if (yaml.is_list()) return {unnamed_struct(yaml, 1), ""};
    if (!yaml.is_map()) return bare(yaml);
    if (yaml.find("struct") || yaml.find("members")) return any_struct(yaml);
    if (yaml.find("tensor_map")) return {tensor_map(yaml), "tilesmith::TensorMap"};
    if (yaml.find("texture")) return {texture(yaml), "cudaTextureObject_t"};
    if (yaml.find("buffer")) {
      yaml.allow({"buffer", "offset", "type", "const"});
      return address(read_pointer(yaml, "buffer", symbols_),
                     symbols_.read_or(yaml, "const", "false").holds({}));
    }
    const auto entries = yaml.entries();
    if (entries.size() != 1) {
      throw yaml.error(
          "expected {TYPE: VALUE}, or a buffer, struct, texture or tensor_map (quote an expression "
          "that has a comma)");
    }
    const auto& [type, value] = entries[0];
    if (type != "bool" || symbols_.find(type) != nullptr) {
      return scalar(tree(value), symbols_.read(type, yaml.where()).tree);
    }
    const Node bit = operation(Op::choose, {tree(value), literal(Integer{1}), literal(Integer{0})});
    return {form("scalar", {bit, literal("u8")}), "bool"};
  }

  StructType& named_struct(const std::string& name, const Yaml& members, Integer alignment) const {
    std::string plain = name;
    std::erase(plain, ':');
    if (!is_name(plain)) throw members.error(fmt::format("'{}' cannot name a struct", name));
    StructType type{name, {form("struct", {literal(alignment)}), name, members.where()}};
    for (const auto& [member, yaml] : members.entries()) {
      if (!is_name(member) || cpp_name(member) != member) {
        throw yaml.error(fmt::format("'{}' cannot name a member", member));
      }
      const Typed typed = read(yaml);
      if (typed.type.empty()) {
        throw yaml.error("inside named members, write {struct: TYPE, members: {NAME: ...}}");
      }
      type.argument.tree.children.push_back(typed.form);
      type.members.push_back({member, typed.type, {typed.element, member, yaml.where()}});
    }
    if (type.members.empty()) throw members.error("the struct has no members");
    return structs_.emplace_back(std::move(type));
  }

 private:
  Node tree(const Yaml& yaml) const { return symbols_.read(yaml).tree; }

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
    throw yaml.error(fmt::format("give the argument a type, as in {{i32: {}}}", yaml.text()));
  }

  Node unnamed_struct(const Yaml& members, Integer alignment) const {
    Node result = form("struct", {literal(alignment)});
    for (const Yaml& member : members.items()) result.children.push_back(read(member).form);
    if (result.children.size() == 1) throw members.error("the struct has no members");
    return result;
  }

  Typed any_struct(const Yaml& yaml) const {
    if (!yaml.find("members")) return shared_struct(yaml.allow({"struct"}).at("struct"));
    const Yaml members = yaml.allow({"struct", "members", "align"}).at("members");
    const Integer alignment = symbols_.read_or(yaml, "align", "1").integer({});
    if (alignment > 128 || alignment < 1 || !std::has_single_bit(unsigned(alignment))) {
      throw yaml.at("align").error("align is a power of two, up to 128");
    }
    if (yaml.find("struct").has_value() != members.is_map()) {
      throw yaml.error("write {struct: TYPE, members: {NAME: ...}}, or a list of members alone");
    }
    if (!members.is_map()) return {unnamed_struct(members, alignment), ""};
    const StructType& type = named_struct(yaml.at("struct").text(), members, alignment);
    return {type.argument.tree, type.name};
  }

  Typed shared_struct(const Yaml& name) const {
    std::vector<std::string> known;
    for (const StructType& each : structs_) {
      if (!each.is_shared) continue;
      if (each.name == name.text()) return {each.argument.tree, each.name};
      known.push_back(each.name);
    }
    throw name.error(unknown("struct", name.text(), known) +
                     " (give its `members`, or define it under `structs`)");
  }

  Node texture(const Yaml& yaml) const {
    yaml.allow({"texture", "offset", "type", "width", "height", "pitch"});
    const Pointer image = read_pointer(yaml, "texture", symbols_);
    return form("texture", {image.address, image.type, tree(yaml.at("width")),
                            tree(yaml.at("height")), tree(yaml.at("pitch"))});
  }

  Node tensor_map(const Yaml& yaml) const {
    yaml.allow(
        {"tensor_map", "offset", "type", "shape", "strides", "box", "swizzle", "l2_promotion"});
    const Pointer tensor = read_pointer(yaml, "tensor_map", symbols_);
    const Node shape = read_list("shape", yaml.at("shape").items(), symbols_);
    const Node strides = read_list("strides", yaml.items("strides"), symbols_);
    const Node box = read_list("box", yaml.at("box").items(), symbols_);
    const std::size_t rank = shape.children.size();
    if (rank > 5 || box.children.size() != rank || strides.children.size() + 1 != rank) {
      throw yaml.error(
          "a tensor map has 1 to 5 sizes in shape, as many in box, and one stride fewer");
    }
    return form("tensor_map", {tensor.address, tensor.type, shape, strides, box,
                               symbols_.read_or(yaml, "swizzle", "0").tree,
                               symbols_.read_or(yaml, "l2_promotion", "0").tree});
  }

  const SymbolTable& symbols_;
  std::vector<StructType>& structs_;
};

}  // namespace

Node read_argument(const Yaml& yaml, const SymbolTable& symbols, std::vector<StructType>& structs) {
  return ArgumentReader(symbols, structs).read(yaml).form;
}

void read_shared_structs(const Yaml& manifest, const SymbolTable& symbols,
                         std::vector<StructType>& structs) {
  for (const auto& [name, members] : manifest.entries("structs")) {
    if (std::ranges::any_of(structs, [&name = name](const StructType& each) {
          return each.is_shared && each.name == name;
        })) {
      throw members.error(fmt::format("the struct '{}' is defined twice", name));
    }
    ArgumentReader(symbols, structs).named_struct(name, members, 1).is_shared = true;
  }
}

Pointer read_pointer(const Yaml& map, const std::string& key, const SymbolTable& symbols) {
  const Node base = symbols.read(map.at(key)).tree;
  const SymbolTable::Entry* buffer = symbols.buffer_in(base);
  if (buffer == nullptr) throw map.error(fmt::format("'{}' is no buffer", map.at(key).text()));
  const Node type = map.find("type") ? symbols.read(map.at("type")).tree : *buffer->type;
  const std::optional<Yaml> offset = map.find("offset");
  if (!offset) return {base, type};
  return {operation(Op::add, {base, bytes_of(symbols.read(*offset).tree, type)}), type};
}

Node read_list(const std::string& head, const std::vector<Yaml>& items,
               const SymbolTable& symbols) {
  Node result = form(head, {});
  for (const Yaml& item : items) result.children.push_back(symbols.read(item).tree);
  return result;
}

Node bytes_of(Node count, Node type) {
  return operation(Op::multiply, {std::move(count), operation(Op::size_of, {std::move(type)})});
}

}  // namespace tilesmith
