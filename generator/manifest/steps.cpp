#include "generator/manifest/steps.hpp"

#include <algorithm>
#include <bit>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

struct Pointer {
  Node address;
  Node type;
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
      throw members.error("the struct '{}' is defined twice", name);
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
    if (buffer == nullptr) throw map.error("'{}' is no buffer", map.at(key).text());
    const Node type = map.find("type") ? tree(map.at("type")) : *buffer->type;
    return {map.find("offset") ? base + bytes_of(tree(map.at("offset")), type) : base, type};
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
    return form("zero", {target.address, bytes_of(tree(yaml.at("count")), target.type)});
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

  std::string kernel_name(const Yaml& yaml) const {
    const std::string& name = yaml.text();
    const std::size_t bracket = std::min(name.find('<'), name.size());
    if (bracket < name.size() && !name.ends_with('>')) {
      throw yaml.error("'{}' is cut short: inside {{...}}, quote a kernel's name that has a comma",
                       name);
    }
    if (!is_qualified_name(name.substr(0, bracket)) ||
        name.find_first_of("\n;") != std::string::npos) {
      throw yaml.error(
          "'{}' is no kernel's name: expected one such as blur, "
          "filters::blur<tile, float> or _Z4blurPf",
          name);
    }
    for (const std::string& each : identifiers_in(name.substr(bracket))) {
      if (symbols_.find(each) == nullptr) continue;
      steps_.template_arguments.push_back(symbols_.read(each, yaml.where()));
    }
    steps_.kernels.insert(name);
    return name;
  }

  Node launch(const Yaml& yaml) const {
    const std::string kernel = kernel_name(yaml.at("launch"));
    yaml.allow({"launch", "grid", "block", "cluster", "shared_bytes", "overlap", "arguments",
                "constant_memory", "when"});
    Node arguments = form("arguments", {});
    for (const Yaml& each : yaml.items("arguments")) {
      arguments.children.push_back(argument(each).form);
    }
    Node result = form(
        "launch", {literal(kernel), extent(yaml, "grid", true), extent(yaml, "block", true),
                   extent(yaml, "cluster", false),
                   form("shared", {symbols_.read_or(yaml, "shared_bytes", "0").tree}),
                   form("overlap", {symbols_.read_or(yaml, "overlap", "false").tree}), arguments});
    for (const auto& [symbol, source] : yaml.entries("constant_memory")) {
      const Pointer from = read_pointer(source.allow({"buffer", "count", "offset"}), "buffer");
      result.children.push_back(form("constant", {literal(symbol), from.address,
                                                  bytes_of(tree(source.at("count")), from.type)}));
    }
    add_limits(result, yaml.where());
    return result;
  }

  void add_limits(const Node& launch, const Location& where) const {
    const auto limit = [&](const Node& amount, const Node& most, const char* text) {
      const Node holds = operation(Op::either, {operation(Op::negation, {reached_}),
                                                operation(Op::less_equal, {amount, most})});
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
    if (yaml.is_list()) return {unnamed_struct(yaml, 1), ""};
    if (!yaml.is_map()) return bare(yaml);
    if (yaml.find("struct") || yaml.find("members")) return any_struct(yaml);
    if (yaml.find("tensor_map")) return {tensor_map(yaml), "tilesmith::TensorMap"};
    if (yaml.find("texture")) return {texture(yaml), "cudaTextureObject_t"};
    if (yaml.find("buffer")) {
      yaml.allow({"buffer", "offset", "type", "const"});
      return address(read_pointer(yaml, "buffer"),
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
    const Node bit = operation(Op::choose, {tree(value), literal(1), literal(0)});
    return {form("scalar", {bit, literal("u8")}), "bool"};
  }

  StructType& named_struct(const std::string& name, const Yaml& members, Integer alignment) const {
    if (!is_qualified_name(name)) throw members.error("'{}' cannot name a struct", name);
    StructType type{name, {form("struct", {literal(alignment)}), name, members.where()}};
    for (const auto& [member, yaml] : members.entries()) {
      if (!is_name(member) || cpp_name(member) != member) {
        throw yaml.error("'{}' cannot name a member", member);
      }
      const Typed typed = argument(yaml);
      if (typed.type.empty()) {
        throw yaml.error("inside named members, write {struct: TYPE, members: {NAME: ...}}");
      }
      type.argument.tree.children.push_back(typed.form);
      type.members.push_back({member, typed.type, {typed.element, member, yaml.where()}});
    }
    if (type.members.empty()) throw members.error("the struct has no members");
    return steps_.structs.emplace_back(std::move(type));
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
    throw yaml.error("give the argument a type, as in {{i32: {}}}", yaml.text());
  }

  Node unnamed_struct(const Yaml& members, Integer alignment) const {
    Node result = form("struct", {literal(alignment)});
    for (const Yaml& member : members.items()) result.children.push_back(argument(member).form);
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
  if (steps.kernels.empty()) throw manifest.at("steps").error("the steps launch no kernel");
  return steps;
}

}  // namespace tilesmith
