#include "generator/manifest/steps.hpp"

#include <algorithm>
#include <bit>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/vector_types.hpp"
#include "runtime/image_parts.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t most_raw_bytes = 32'764;  // CUDA's limit on a kernel's arguments.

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

bool has_texture(const Node& node) {
  return node.is("texture") || std::ranges::any_of(node.children, has_texture);
}

// A struct of single bytes.
Node raw_bytes(const Yaml& yaml, Integer alignment) {
  std::string digits = yaml.text();
  std::erase(digits, ' ');
  if (digits.empty() || digits.size() % 2 != 0 || digits.size() > 2 * most_raw_bytes ||
      digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
    throw yaml.error(
        "write `bytes` as two hexadecimal digits for each of 1 to {} bytes, in the order of "
        "memory: "
        "\"0000803f\" is the float 1",
        most_raw_bytes);
  }
  Node result = form("struct", {literal(alignment)});
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    const Integer byte = std::stoi(digits.substr(at, 2), nullptr, 16);
    result.children.push_back(form("scalar", {literal(byte), literal("u8")}));
  }
  return result;
}

class StepReader {
 public:
  StepReader(const SymbolTable& symbols, Steps& steps) : symbols_(symbols), steps_(steps) {}

  Node step(const Yaml& yaml) const {
    const std::optional<Yaml> when = yaml.find("when");
    if (!when) return unconditional(yaml);
    const Node condition = tree(*when);
    StepReader inner = *this;
    inner.reached_ = operation(Op::both, {reached_, condition});
    return form("when", {condition, inner.unconditional(yaml)});
  }

  void define_struct(const std::string& name, const Yaml& members) const {
    const auto is_namesake = [&](const StructType& each) {
      return each.is_shared && each.name == name;
    };
    if (std::ranges::any_of(steps_.structs, is_namesake)) {
      throw members.error("the struct '{}' is defined twice: remove or rename one", name);
    }
    named_struct(name, members, 1).is_shared = true;
  }

 private:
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

  Node unconditional(const Yaml& yaml) const {
    if (yaml.find("launch")) return launch(yaml);
    if (yaml.find("repeat")) return repeat(yaml);
    if (!yaml.find("zero")) {
      const auto entries = yaml.entries();
      const auto key =
          std::ranges::find_if(entries, [](const auto& each) { return each.first != "when"; });
      throw yaml.error(
          unknown("step", key == entries.end() ? "" : key->first, {"launch", "zero", "repeat"}));
    }
    const Pointer target = read_pointer(yaml.allow({"zero", "count", "offset", "when"}), "zero");
    return form("zero", {target.address, target.bytes(tree(yaml.at("count")))});
  }

  Node repeat(const Yaml& yaml) const {
    yaml.allow({"repeat", "index", "steps", "when"});
    const std::string index = read_name(yaml.at("index"));
    Node result = form("repeat", {literal(index), tree(yaml.at("repeat"))});
    SymbolTable with_index = symbols_;
    with_index.declare(index, yaml.at("index").where()).type = literal("i32");
    StepReader inner(with_index, steps_);
    inner.reached_ = reached_;
    inner.indices_ = indices_;
    inner.indices_.push_back(index);
    for (const Yaml& each : yaml.at("steps").items()) result.children.push_back(inner.step(each));
    return result;
  }

  Node extent(const Yaml& launch, const std::string& key, bool required) const {
    const std::vector<Yaml> items = required ? launch.at(key).items() : launch.items(key);
    if (items.size() > 3 || (required && items.empty())) {
      throw launch.at(key).error(key + " takes one to three sizes");
    }
    return read_list(key, items);
  }

  // A parameter or an attribute whose values are words stands for the kernel that each names.
  std::string kernel_name(const Yaml& yaml) const {
    const std::string& name = yaml.text();
    read_kernel(name, yaml);
    const std::string head = kernel_head(name);
    const std::vector<Value> choices = symbols_.choices_of(head);
    if (choices.empty() || !runtime::is_word(choices[0])) return name;
    steps_.template_arguments.push_back(symbols_.read(head, yaml.where()));
    for (const Value& choice : choices)
      read_kernel(as_word(choice) + name.substr(head.size()), yaml);
    return name;
  }

  void read_kernel(const std::string& name, const Yaml& yaml) const {
    const std::size_t bracket = std::min(name.find('<'), name.size());
    if (bracket < name.size() && !name.ends_with('>')) {
      throw yaml.error("'{}' is cut short: inside {{...}}, quote a kernel's name that has a comma",
                       name);
    }
    if (!is_qualified_name(name.substr(0, bracket)) ||
        name.find_first_of("\n;@") != std::string::npos) {
      throw yaml.error(
          "'{}' is no kernel's name: expected one such as blur, "
          "filters::blur<tile, float> or _Z4blurPf",
          name);
    }
    for (const std::string& each : identifiers_in(name.substr(bracket))) {
      if (symbols_.find(each) == nullptr) continue;
      steps_.template_arguments.push_back(symbols_.read(each, yaml.where()));
    }
  }

  // Launches with the same macros share a binary.
  std::size_t part_for(const Yaml& launch) const {
    const Named<Expression> macros = symbols_.read_definitions(launch.entries("macros"), "macro");
    if (macros.empty()) return 0;
    const auto spelled = [](const auto& macro) {
      return macro.first + " " + to_notation(macro.second.tree);
    };
    for (std::size_t i = 0; i < steps_.macros.size(); ++i) {
      if (std::ranges::equal(steps_.macros[i], macros, {}, spelled, spelled)) return i + 1;
    }
    steps_.macros.push_back(macros);
    return steps_.macros.size();
  }

  Node variable(const runtime::PartName& symbol, const Yaml& value) const {
    if (!is_qualified_name(symbol.name)) {
      throw value.error(
          "'{}' is no variable's name: expected one such as taps or \"filters::taps\"",
          symbol.name);
    }
    steps_.variables.insert(symbol.name.substr(symbol.name.rfind(':') + 1));
    if (!value.is_map() || !value.find("buffer")) {
      return form("variable", {literal(symbol.text()), argument(value).form});
    }
    const Pointer from = read_pointer(value.allow({"buffer", "count", "offset"}), "buffer");
    if (!value.find("count")) {
      throw value.error(
          "the key 'count' is missing; to set a pointer, write the buffer's name alone");
    }
    return form("constant",
                {literal(symbol.text()), from.address, from.bytes(tree(value.at("count")))});
  }

  Node launch(const Yaml& yaml) const {
    const std::size_t part = part_for(yaml);
    const std::string kernel = runtime::PartName{kernel_name(yaml.at("launch")), part}.text();
    steps_.kernels.insert(kernel);
    yaml.allow({"launch", "grid", "block", "cluster", "shared_bytes", "overlap", "cooperative",
                "arguments", "variables", "constant_memory", "macros", "when"});
    Node arguments = form("arguments", {});
    for (const Yaml& each : yaml.items("arguments")) {
      arguments.children.push_back(argument(each).form);
    }
    Node result = form(
        "launch", {literal(kernel), extent(yaml, "grid", true), extent(yaml, "block", true),
                   extent(yaml, "cluster", false),
                   form("shared", {symbols_.read_or(yaml, "shared_bytes", "0").tree}),
                   form("overlap", {symbols_.read_or(yaml, "overlap", "false").tree}), arguments});
    for (const char* key : {"constant_memory", "variables"}) {
      for (const auto& [name, value] : yaml.entries(key)) {
        result.children.push_back(variable({name, part}, value));
      }
    }
    if (const auto cooperative = yaml.find("cooperative")) {
      result.children.push_back(form("cooperative", {tree(*cooperative)}));
    }
    add_limits(result, yaml.where());
    return result;
  }

  void add_limits(const Node& launch, const Location& where) const {
    const auto limit = [&](const Node& amount, const Node& most, const char* text) {
      const Node holds =
          operation(Op::either, {operation(Op::negation, {reached_}), amount <= most});
      const std::set<std::string> names = names_in(holds);
      const auto varies = [&](const std::string& index) { return names.contains(index); };
      if (std::ranges::none_of(indices_, varies)) steps_.limits.push_back({holds, text, where});
    };
    const auto volume = [&](const char* head) {
      Node product = literal(1);
      for (const Node& size : launch.find(head)->children) product = product * size;
      return product;
    };
    limit(volume("block"), literal(1024), "threads in a block <= 1024");
    limit((*launch.find("shared"))[0], name_node("max_shared_bytes"),
          "shared_bytes <= max_shared_bytes");
    limit(volume("cluster"), parse_expression("16 if arch >= 90 else 1"),
          "blocks in a cluster <= (16 if arch >= 90 else 1)");
    if (has_texture(launch)) {
      limit(literal(1), name_node("has_textures"), "has_textures (this chip has no texture units)");
    }
    const std::vector<Node>& grid = launch.find("grid")->children;
    for (std::size_t axis = 1; axis < grid.size(); ++axis) {
      limit(grid[axis], literal(65535), "the grid's y and z <= 65535");
    }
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
          "expression "
          "that has a comma)");
    }
    const auto& [type, value] = entries[0];
    if (const auto vector = find_vector_type(type); vector && symbols_.find(type) == nullptr) {
      return {components(value, type, *vector), type};
    }
    if (type != "bool" || symbols_.find(type) != nullptr) {
      return scalar(tree(value), symbols_.read(type, yaml.where()).tree);
    }
    const Node bit = operation(Op::choose, {tree(value), literal(1), literal(0)});
    return {form("scalar", {bit, literal("u8")}), "bool"};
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

  const SymbolTable& symbols_;
  Steps& steps_;
  Node reached_ = literal(1);         // The conditions of the enclosing steps.
  std::vector<std::string> indices_;  // Of the enclosing repeats.
};

}  // namespace

Steps read_steps(const Yaml& manifest, const std::vector<Yaml>& includes,
                 const SymbolTable& symbols) {
  Steps steps;
  const StepReader reader(symbols, steps);
  std::vector<Yaml> list = manifest.at("steps").items();
  Named<Yaml> structs;
  for (const Yaml& included : includes) {
    append(list, included.items("steps"));
    append(structs, included.entries("structs"));
  }
  append(structs, manifest.entries("structs"));
  for (const auto& [name, members] : structs) reader.define_struct(name, members);
  for (const Yaml& step : list)
    steps.forms.push_back({reader.step(step), "this step", step.where()});
  if (steps.kernels.empty())
    throw manifest.at("steps").error("the steps launch no kernel: add a `launch` step");
  return steps;
}

}  // namespace tilesmith
