#include "generator/manifest/steps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_names.hpp"

namespace tilesmith {
namespace {

struct Pointer {
  Node address;
  Node type;
};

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

 private:
  Node tree(const Yaml& yaml) const { return symbols_.read(yaml).tree; }

  Node tree_or(const Yaml& map, const std::string& key, const std::string& fallback) const {
    return symbols_.read_or(map, key, fallback).tree;
  }

  Node list(const std::string& head, const std::vector<Yaml>& items) const {
    Node result = form(head, {});
    for (const Yaml& item : items) result.children.push_back(tree(item));
    return result;
  }

  // The buffer that `map[key]` names, moved on by `map.offset` elements.
  Pointer pointer(const Yaml& map, const std::string& key) const {
    const Node base = tree(map.at(key));
    const SymbolTable::Entry* buffer = symbols_.buffer_in(base);
    if (buffer == nullptr) throw map.error(fmt::format("'{}' is no buffer", map.at(key).text()));
    const Node type = map.find("type") ? tree(map.at("type")) : *buffer->type;
    const std::optional<Yaml> offset = map.find("offset");
    return {offset ? operation(Op::add, {base, bytes_of(tree(*offset), type)}) : base, type};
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
    const Pointer target = pointer(yaml.allow({"zero", "count", "offset", "when"}), "zero");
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
    return list(key, items);
  }

  std::string kernel_name(const Yaml& yaml) const {
    const std::string& name = yaml.text();
    const std::size_t bracket = std::min(name.find('<'), name.size());
    if (bracket < name.size() && !name.ends_with('>')) {
      throw yaml.error(fmt::format(
          "'{}' is cut short: inside {{...}}, quote a kernel's name that has a comma", name));
    }
    std::string plain = name.substr(0, bracket);
    std::erase(plain, ':');
    if (!is_name(plain) || name.find_first_of("\n;") != std::string::npos) {
      throw yaml.error(
          fmt::format("'{}' is no kernel's name: expected one such as blur, "
                      "filters::blur<tile, float> or _Z4blurPf",
                      name));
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
    for (const Yaml& each : yaml.items("arguments")) arguments.children.push_back(argument(each));
    Node result = form("launch", {literal(kernel), extent(yaml, "grid", true),
                                  extent(yaml, "block", true), extent(yaml, "cluster", false),
                                  form("shared", {tree_or(yaml, "shared_bytes", "0")}),
                                  form("overlap", {tree_or(yaml, "overlap", "false")}), arguments});
    for (const auto& [symbol, source] : yaml.entries("constant_memory")) {
      const Pointer from = pointer(source.allow({"buffer", "count", "offset"}), "buffer");
      result.children.push_back(form("constant", {literal(symbol), from.address,
                                                  bytes_of(tree(source.at("count")), from.type)}));
    }
    add_limits(result, yaml.where());
    return result;
  }

  Node argument(const Yaml& yaml) const {
    if (!yaml.is_map()) {
      const Node value = tree(yaml);
      if (symbols_.buffer_in(value) != nullptr) return form("address", {value});
      const SymbolTable::Entry* entry = symbols_.find(yaml.text());
      if (entry != nullptr && entry->type) return form("scalar", {value, *entry->type});
      throw yaml.error(fmt::format("give the argument a type, as in {{i32: {}}}", yaml.text()));
    }
    if (yaml.find("buffer")) {
      return form("address", {pointer(yaml.allow({"buffer", "offset"}), "buffer").address});
    }
    if (yaml.find("tensor_map")) return tensor_map(yaml);
    if (yaml.find("texture")) {
      const Pointer image =
          pointer(yaml.allow({"texture", "offset", "type", "width", "height", "pitch"}), "texture");
      return form("texture", {image.address, image.type, tree(yaml.at("width")),
                              tree(yaml.at("height")), tree(yaml.at("pitch"))});
    }
    const auto entries = yaml.entries();
    if (entries.size() != 1) {
      throw yaml.error(
          "expected {TYPE: VALUE}, or a buffer, texture or tensor_map (quote an expression that "
          "has a comma)");
    }
    return form("scalar",
                {tree(entries[0].second), symbols_.read(entries[0].first, yaml.where()).tree});
  }

  Node tensor_map(const Yaml& yaml) const {
    yaml.allow(
        {"tensor_map", "offset", "type", "shape", "strides", "box", "swizzle", "l2_promotion"});
    const Pointer tensor = pointer(yaml, "tensor_map");
    const Node shape = list("shape", yaml.at("shape").items());
    const Node strides = list("strides", yaml.items("strides"));
    const Node box = list("box", yaml.at("box").items());
    const std::size_t rank = shape.children.size();
    if (rank > 5 || box.children.size() != rank || strides.children.size() + 1 != rank) {
      throw yaml.error(
          "a tensor map has 1 to 5 sizes in shape, as many in box, and one stride fewer");
    }
    return form("tensor_map", {tensor.address, tensor.type, shape, strides, box,
                               tree_or(yaml, "swizzle", "0"), tree_or(yaml, "l2_promotion", "0")});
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
      Node product = literal(Integer{1});
      for (const Node& size : launch.find(head)->children) {
        product = operation(Op::multiply, {product, size});
      }
      return product;
    };
    limit(volume("block"), literal(Integer{1024}), "threads in a block <= 1024");
    limit((*launch.find("shared"))[0], name_node("max_shared_bytes"),
          "shared_bytes <= max_shared_bytes");
    limit(volume("cluster"), parse_expression("16 if arch >= 90 else 1"),
          "blocks in a cluster <= (16 if arch >= 90 else 1)");
    if (launch.find("arguments")->find("texture") != nullptr) {
      limit(literal(Integer{1}), name_node("has_textures"),
            "has_textures (this chip has no texture units)");
    }
    const std::vector<Node>& grid = launch.find("grid")->children;
    for (std::size_t axis = 1; axis < grid.size(); ++axis) {
      limit(grid[axis], literal(Integer{65535}), "the grid's y and z <= 65535");
    }
  }

  const SymbolTable& symbols_;
  Steps& steps_;
  Node reached_ = literal(Integer{1});  // The conditions of the enclosing steps.
  std::vector<std::string> indices_;    // Of the enclosing repeats.
};

}  // namespace

Node bytes_of(Node count, Node type) {
  return operation(Op::multiply, {std::move(count), operation(Op::size_of, {std::move(type)})});
}

Steps read_steps(const std::vector<Yaml>& list, const SymbolTable& symbols) {
  Steps steps;
  const StepReader reader(symbols, steps);
  for (const Yaml& step : list) {
    steps.forms.push_back({reader.step(step), "this step", step.where()});
  }
  return steps;
}

}  // namespace tilesmith
