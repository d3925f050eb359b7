#include "tuner/capture/proposal.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "support/lists.hpp"
#include "tuner/backend/symbols.hpp"
#include "tuner/capture/protocol.hpp"

namespace tilesmith::capture {
namespace {

constexpr std::array<const char*, 3> axis_names{"x", "y", "z"};
constexpr Integer most_per_thread = 16;  // A larger factor is more likely the length of a row.

// With `blockIdx.x` and its kin as one token, also where a variable only renames one.
std::vector<Tokens> statements_in(const Tokens& tokens) {
  static const Tokens builtins{"blockIdx", "blockDim", "threadIdx", "gridDim"};
  std::vector<Tokens> statements(1);
  Substitutions aliases;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    Tokens& current = statements.back();
    if (has(builtins, tokens[at]) && at + 2 < tokens.size()) {
      current.push_back(tokens[at] + "." + tokens[at + 2]);
      at += 2;
      if (current.size() > 3 && current.end()[-2] == "=" && at + 1 < tokens.size() &&
          (tokens[at + 1] == ";" || tokens[at + 1] == ",")) {
        aliases[current.end()[-3]] = {current.back()};
      }
    } else if (slice(tokens, at + 1, at + 3) == Tokens{".", "meta_group_size"}) {
      current.emplace_back("blockDim.x");  // The warps of a block are in proportion to it.
      at += 4;
    } else if (tokens[at] == ";" || tokens[at] == "{" || tokens[at] == "}") {
      statements.emplace_back();
    } else {
      append(current, substituted({tokens[at]}, aliases));
    }
  }
  return statements;
}

// What the token at `at` is multiplied by: in `(a * b + c) * d`, a is by b and d.
Tokens factors_at(const Tokens& tokens, std::size_t at) {
  Tokens factors;
  const auto add = [&](std::size_t first, std::size_t last) {
    const Tokens term = slice(tokens, first, last + 1);
    if (has(term, "+") || has(term, "-") || has(term, "/")) return;
    append(factors, filtered(term, [](auto& each) { return is_name_character(each[0]); }));
  };
  const auto opening = [&](std::size_t close) {
    std::size_t open = close;
    while (open > 0 && (tokens[open] != "(" || closing(tokens, open) < close)) --open;
    return open;
  };
  for (std::size_t first = at, last = at;;) {
    while (last + 2 < tokens.size() && tokens[last + 1] == "*") {
      const std::size_t start = last + 2;
      add(start, last = tokens[start] == "(" ? closing(tokens, start) : start);
    }
    while (first >= 2 && tokens[first - 1] == "*") {
      const std::size_t end = first - 2;
      add(first = tokens[end] == ")" ? opening(end) : end, end);
    }
    if (first == 0 || last + 1 >= tokens.size()) return factors;
    first = opening(last + 1);
    if (tokens[first] != "(" || first > at) return factors;
    last = closing(tokens, first);
  }
}

std::vector<Integer> powers_of_two(Integer least, Integer most, Integer own) {
  std::vector<Integer> values{own};
  for (Integer value = least; value <= most; value *= 2) values.push_back(value);
  return distinct(values);
}

// An expression, and its value in the program's own launch.
struct Term {
  std::string text;
  Integer value = 1;
  bool varies = false;

  Term operator*(const Term& other) const {
    if (text.empty() || text == "1") return other;
    if (other.text.empty() || other.text == "1") return *this;
    return {text + " * " + other.text, value * other.value, varies || other.varies};
  }
};

// An integer that the kernel is compiled with.
struct Setting {
  std::string name;    // As the program sets it.
  std::string inside;  // As the kernel reads it.
  Integer value = 0;
  std::size_t position = std::string::npos;  // Among the template's arguments.
};

class Proposer {
 public:
  Proposer(const Launch& launch, const LaunchedKernel& kernel, const SourceCode& source,
           const std::vector<IntegerArgument>& integers, Names names)
      : launch_(launch),
        kernel_(kernel),
        source_(source),
        integers_(integers),
        names_(std::move(names)),
        statements_(statements_in(source.of_kernel)) {}

  void find_settings() {
    const std::vector<Tokens> passed = passed_template_arguments();
    for (std::size_t i = 0; i < kernel_.template_parameters.size(); ++i) {
      if (i == kernel_.template_arguments.size()) break;
      const std::string& inside = kernel_.template_parameters[i];
      const std::optional<Integer> value = source_.value_of(kernel_.template_arguments[i]);
      if (value.value_or(0) < 1 || inside.empty()) continue;
      const bool is_named =
          i < passed.size() && passed[i].size() == 1 && source_.setting(passed[i][0]) == value;
      settings_.push_back({is_named ? passed[i][0] : inside, inside, *value, i});
    }
    Tokens candidates = source_.of_kernel;
    for (const Tokens& shape : shapes_) append(candidates, shape);
    for (const std::string& name : distinct(candidates)) {
      if (find(name) != nullptr) continue;
      const std::optional<Integer> value = source_.setting(name);
      if (value.value_or(0) > 0) settings_.push_back({name, name, *value});
    }
  }

  Proposal propose() {
    const auto is_used = [](Integer size) { return size > 1; };
    const bool is_flat = std::ranges::count_if(launch_.block, is_used) <= 1;
    for (std::size_t axis = 0; axis < 3; ++axis) block_[axis] = block_size(axis, is_flat);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      result_.grid.push_back(grid_size(axis));
      result_.block.push_back(block_[axis].text);
    }
    for (auto* sizes : {&result_.grid, &result_.block}) {
      while (sizes->size() > 1 && sizes->back() == "1") sizes->pop_back();
    }
    for (const Setting& each : settings_) {
      if (each.name == each.inside) continue;
      vary(each, powers_of_two(std::max<Integer>(each.value / 2, 1), 2 * each.value, each.value));
    }
    const Term threads = block_[0] * block_[1] * block_[2];
    if (threads.varies && !is_flat && threads.value >= 32) {
      result_.constraint = threads.text + " >= 32";
    }
    // It may be for each thread or for the block, so it only ever grows.
    result_.shared_bytes = threads.varies && launch_.shared_bytes > 0
                               ? fmt::format("max({0}, ceil_div({0} * {1}, {2}))",
                                             launch_.shared_bytes, threads.text, threads.value)
                               : std::to_string(launch_.shared_bytes);
    result_.kernel = kernel_text();
    return result_;
  }

 private:
  const Setting* find(const std::string& name) const {
    const auto found = std::ranges::find_if(
        settings_, [&](const Setting& each) { return each.inside == name || each.name == name; });
    return found == settings_.end() ? nullptr : &*found;
  }

  // As written in `kernel<TILE><<<`.
  std::vector<Tokens> passed_template_arguments() const {
    const Tokens& tokens = source_.tokens;
    for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
      if (tokens[at] != unqualified(kernel_.name) || tokens[at + 1] != "<") continue;
      if (tokens[at + 2] != "<") return items_at(tokens, at + 1);
    }
    return {};
  }

  // What the host's code has as the sizes of a dim3, or as the block of a `<<<`.
  std::vector<Tokens> launch_shapes() const {
    const Tokens& tokens = source_.tokens;
    std::vector<Tokens> shapes;
    for (std::size_t at = 0; at + 3 < tokens.size(); ++at) {
      const bool is_launch = tokens[at] == "<" && tokens[at + 1] == "<" && tokens[at + 2] == "<";
      if (!is_launch && tokens[at] != "dim3") continue;
      const std::size_t open = !is_launch && tokens[at + 1] == "(" ? at + 1 : at + 2;
      if (!is_launch && tokens[open] != "(" && tokens[open] != "{") continue;
      std::vector<Tokens> items = items_at(tokens, open);
      if (is_launch) items = {items.size() > 1 ? items[1] : Tokens()};
      shapes.push_back(transformed(
          items, [](const Tokens& item) { return item.size() == 1 ? item[0] : std::string("0"); }));
    }
    return shapes;
  }

  bool mentions_together(const std::string& one, const std::string& other) const {
    return std::ranges::any_of(
        statements_, [&](const Tokens& each) { return has(each, one) && has(each, other); });
  }

  static std::string builtin_of(const char* name, std::size_t axis) {
    return fmt::format("{}.{}", name, axis_names[axis]);
  }

  // How much speaks for a setting that has the value of a block's size being that size.
  int evidence(const Setting& setting, std::size_t axis) const {
    const std::string name = boost::to_lower_copy(setting.name);
    const auto says = [&](const char* word) { return name.find(word) != std::string::npos; };
    int score = says("warp") ? -4 : says("block") || says("thread") || says("tile") ? 1 : 0;
    for (const Tokens& shape : shapes_) {
      if (axis < shape.size() && shape[axis] == setting.name) score = std::max(score, 4);
    }
    if (mentions_together(setting.inside, builtin_of("blockIdx", axis))) score += 2;
    return score + (score > 0 && name.ends_with(axis_names[axis]) ? 1 : 0);
  }

  // A setting keeps the values of its first use.
  Term vary(const Setting& setting, const std::vector<Integer>& values) {
    if (!varied_.contains(setting.inside)) {
      const bool is_constant =
          setting.position == std::string::npos || setting.name != setting.inside;
      if (is_constant && !names_.is_free(setting.name)) return fixed(setting.value);
      varied_[setting.inside] = names_.take(setting.name);
      result_.parameters.push_back({varied_[setting.inside], setting.value, values});
    }
    return {varied_[setting.inside], setting.value, true};
  }

  static Term fixed(Integer value) { return {std::to_string(value), value}; }

  Term block_size(std::size_t axis, bool is_flat) {
    const Integer own = launch_.block[axis];
    if (own == 1) return fixed(own);
    const Setting* best = best_setting(axis);
    const bool is_square = best != nullptr && axis == 0 && best == best_setting(1);
    const std::vector<Integer> values = is_flat     ? powers_of_two(32, 1024, own)
                                        : is_square ? powers_of_two(4, 32, own)
                                        : axis == 0 ? powers_of_two(8, 128, own)
                                                    : powers_of_two(1, 16, own);
    if (best != nullptr) return vary(*best, values);
    const std::string size = builtin_of("blockDim", axis);
    const bool has_groups =
        has(source_.of_kernel, "this_thread_block") || has(source_.of_kernel, "this_grid");
    if (!has_groups && !mentions_together(size, size)) return fixed(own);
    std::string name = fmt::format("block_{}", axis_names[axis]);
    while (has(source_.tokens, name) || source_.macros.contains(name)) name += '_';
    result_.parameters.push_back({names_.take(name), own, values});
    return {result_.parameters.back().name, own, true};
  }

  const Setting* best_setting(std::size_t axis) const {
    const Setting* best = nullptr;
    int most = 0;
    for (const Setting& each : settings_) {
      const int score = each.value == launch_.block[axis] ? evidence(each, axis) : 0;
      if (score > most) best = &each;
      most = std::max(most, score);
    }
    return best;
  }

  // The elements that a block covers along an axis: what the kernel multiplies its index by.
  // Returns the variable that gets the result, too.
  std::pair<Term, std::string> block_extent(std::size_t axis) {
    for (const Tokens& statement : statements_) {
      const auto index = std::ranges::find(statement, builtin_of("blockIdx", axis));
      if (index == statement.end()) continue;
      Term extent;
      for (const std::string& factor : factors_at(statement, index - statement.begin())) {
        extent = extent * term_of(factor);
      }
      const auto equals = std::find(std::reverse_iterator(index), statement.rend(), "=");
      const bool is_assigned = equals != statement.rend() && equals + 1 != statement.rend();
      if (!extent.text.empty()) return {extent, is_assigned ? equals[1] : ""};
    }
    return {};
  }

  // Empty for what is not known before the kernel runs.
  Term term_of(const std::string& factor) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (factor == builtin_of("blockDim", axis)) return block_[axis];
    }
    if (const Setting* setting = find(factor)) {
      if (setting->value > most_per_thread && !varied_.contains(setting->inside)) {
        return fixed(setting->value);
      }
      return vary(*setting, powers_of_two(1, 8, setting->value));
    }
    // A macro may be a product of others.
    if (const auto macro = source_.macros.find(factor); macro != source_.macros.end()) {
      const Tokens parts = filtered(macro->second, [](auto& each) {
        return !has({"(", ")", "*"}, each);
      });
      const auto is_plain = [&](const std::string& part) {
        return std::isdigit(part[0]) != 0 || source_.setting(part).has_value();
      };
      if (std::ranges::all_of(parts, is_plain)) {
        Term product;
        for (const std::string& part : parts) {
          if (part != factor) product = product * term_of(part);
        }
        if (!product.text.empty()) return product;
      }
    }
    const std::optional<Integer> value = source_.value_of({factor});
    return value.value_or(0) > 0 ? fixed(*value) : Term();
  }

  // The integer argument that needs this many blocks. Of several, the one that `index` is compared
  // with.
  std::optional<std::string> size_for(Integer blocks, Integer extent, const std::string& index) {
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < integers_.size(); ++i) {
      if ((integers_[i].value - 1) / extent + 1 != blocks) continue;
      if (!best ||
          (!is_bound(integers_[*best].name, index) && is_bound(integers_[i].name, index))) {
        best = i;
      }
    }
    if (!best) return std::nullopt;
    if (!result_.sizes.contains(*best)) {
      // A size would replace a constant of its name.
      std::string name = integers_[*best].name;
      const Use use = use_of(source_.code, name);
      const auto is_global = [&](Span at) { return is_at_namespace_scope(source_.code, at.start); };
      if (use.is_macro || !use.computed.empty() || std::ranges::any_of(use.constants, is_global)) {
        name += '_';
      }
      result_.sizes[*best] = names_.take(name);
    }
    return result_.sizes[*best];
  }

  bool is_bound(const std::string& size, const std::string& index) const {
    return std::ranges::any_of(statements_, [&](const Tokens& statement) {
      const Tokens words = filtered(statement, [](auto& each) { return each != "="; });
      for (std::size_t at = 0; at + 2 < words.size(); ++at) {
        const bool compares = words[at] == index && (words[at + 1] == "<" || words[at + 1] == ">");
        if (compares && has(slice(words, at + 2, at + 5), size)) return true;
      }
      return false;
    });
  }

  std::string grid_size(std::size_t axis) {
    const Integer blocks = launch_.grid[axis];
    auto [extent, index] = block_extent(axis);
    const bool is_known = !extent.text.empty();
    const std::string block_index = builtin_of("blockIdx", axis);
    if (!is_known && mentions_together(block_index, builtin_of("threadIdx", axis))) {
      extent = block_[axis];
    }
    if (!extent.varies) return std::to_string(blocks);
    if (const auto size = size_for(blocks, extent.value, index)) {
      return fmt::format("ceil_div({}, {})", *size, extent.text);
    }
    if (!is_known) return std::to_string(blocks);
    return fmt::format("ceil_div({}, {})", blocks * extent.value, extent.text);
  }

  std::string kernel_text() const {
    const std::string name = demangle(launch_.symbol).name;
    if (kernel_.template_arguments.empty()) {
      return source_.overloads.size() > 1 ? launch_.symbol : name;
    }
    std::vector<std::string> arguments;
    for (const Tokens& argument : kernel_.template_arguments) {
      std::string& text = arguments.emplace_back();
      for (const std::string& token : argument) {
        const bool is_apart = !text.empty() && is_name_character(text.back());
        text += is_apart && is_name_character(token[0]) ? " " + token : token;
      }
    }
    for (const Setting& each : settings_) {
      if (each.position == std::string::npos || !varied_.contains(each.inside)) continue;
      arguments[each.position] = varied_.at(each.inside);
    }
    return fmt::format("{}<{}>", kernel_.name, fmt::join(arguments, ", "));
  }

  const Launch& launch_;
  const LaunchedKernel& kernel_;
  const SourceCode& source_;
  const std::vector<IntegerArgument>& integers_;
  Names names_;
  std::vector<Tokens> statements_;
  std::vector<Tokens> shapes_ = launch_shapes();
  std::vector<Setting> settings_;
  std::map<std::string, std::string> varied_;  // Parameters, by what the kernel calls them.
  std::array<Term, 3> block_;
  Proposal result_;
};

}  // namespace

Proposal propose(const Launch& launch, const LaunchedKernel& kernel, const SourceCode& source,
                 const std::vector<IntegerArgument>& integers, Names names, bool uses_constants) {
  const std::vector<IntegerArgument> none;
  Proposer proposer(launch, kernel, source, uses_constants ? integers : none, std::move(names));
  if (uses_constants) proposer.find_settings();
  return proposer.propose();
}

}  // namespace tilesmith::capture
