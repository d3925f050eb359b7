#include "generator/manifest/steps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_names.hpp"

namespace tilesmith {
namespace {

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

 private:
  Node tree(const Yaml& yaml) const { return symbols_.read(yaml).tree; }

  Node tree_or(const Yaml& map, const std::string& key, const std::string& fallback) const {
    return symbols_.read_or(map, key, fallback).tree;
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
    const Pointer target =
        read_pointer(yaml.allow({"zero", "count", "offset", "when"}), "zero", symbols_);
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
    return read_list(key, items, symbols_);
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
    for (const Yaml& each : yaml.items("arguments")) {
      arguments.children.push_back(read_argument(each, symbols_, steps_.structs));
    }
    Node result = form("launch", {literal(kernel), extent(yaml, "grid", true),
                                  extent(yaml, "block", true), extent(yaml, "cluster", false),
                                  form("shared", {tree_or(yaml, "shared_bytes", "0")}),
                                  form("overlap", {tree_or(yaml, "overlap", "false")}), arguments});
    for (const auto& [symbol, source] : yaml.entries("constant_memory")) {
      const Pointer from =
          read_pointer(source.allow({"buffer", "count", "offset"}), "buffer", symbols_);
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
    if (has_texture(launch)) {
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

Steps read_steps(const std::vector<Yaml>& list, const SymbolTable& symbols,
                 std::vector<StructType> structs) {
  Steps steps{.structs = std::move(structs)};
  const StepReader reader(symbols, steps);
  for (const Yaml& step : list) {
    steps.forms.push_back({reader.step(step), "this step", step.where()});
  }
  return steps;
}

}  // namespace tilesmith
