#include "generator/manifest/conditionals.hpp"

#include <algorithm>
#include <optional>

#include "generator/expression/expression.hpp"
#include "generator/manifest/cpp_code.hpp"
#include "generator/manifest/cpp_names.hpp"

namespace tilesmith {
namespace {

using Truth = std::optional<bool>;  // Nothing if it may be either.

// Compilers, their own headers and tilesmith's define such names.
bool may_be_predefined(const std::string& name) {
  return std::ranges::any_of(std::array{"_", "CU", "NV", "HIP", "TILESMITH", "M_", "NDEBUG"},
                             [&](const char* start) { return name.starts_with(start); });
}

class Conditions {
 public:
  explicit Conditions(const GivenMacros& given) : given_(given) {}

  // `is_certain` if every compilation comes by this line.
  void note(const Directive& directive, bool is_certain) {
    if (given_.contains(directive.name)) return;
    own_[directive.name] = is_certain && directive.keyword == "define"
                               ? std::optional(directive.body())
                               : std::nullopt;
  }

  Truth holds(const Directive& directive) const {
    if (directive.keyword == "else") return true;
    if (directive.keyword.ends_with("def")) {
      const Truth defined = is_defined(directive.name);
      return defined ? Truth(*defined != directive.keyword.ends_with("ndef")) : defined;
    }
    // These mean something else in an expression.
    if (directive.operand.find_first_of("/%") != std::string::npos) return std::nullopt;
    try {
      return over_all_values(fold(parse_expression(as_expression(directive.operand)), {}));
    } catch (const FormulaError&) {
      return std::nullopt;
    }
  }

 private:
  Truth is_defined(const std::string& name) const {
    if (const auto found = given_.find(name); found != given_.end()) {
      return found->second.empty() ? Truth() : true;
    }
    if (const auto found = own_.find(name); found != own_.end()) {
      return found->second ? true : Truth();
    }
    return may_be_predefined(name) ? Truth() : false;
  }

  std::string as_expression(const std::string& condition) const {
    bool after_defined = false;
    std::string text = replace_identifiers(condition, [&](const std::string& name) -> std::string {
      if (name == "true" || name == "false") return name;
      const bool is_tested = std::exchange(after_defined, name == "defined");
      if (after_defined) return "";
      const Truth defined = is_defined(name);
      if (defined == false) return "0";
      if (is_tested) return defined ? "1" : "__unknown";
      const auto own = own_.find(name);
      const bool is_number =
          own != own_.end() && own->second && identifiers_in(*own->second).empty();
      return is_number ? *own->second : name;
    });
    for (std::size_t at = 0; (at = text.find_first_of("&|!", at)) != std::string::npos; ++at) {
      if (text.compare(at, 2, "&&") == 0) text.replace(at, 2, " and ");
      if (text.compare(at, 2, "||") == 0) text.replace(at, 2, " or ");
      if (text[at] == '!' && text[at + 1] != '=') text.replace(at, 1, " not ");
    }
    return text;
  }

  Truth over_all_values(const Node& condition) const {
    if (condition.op == Op::literal) return is_true(condition.value);
    if (condition.op == Op::both || condition.op == Op::either) {
      const bool decisive = condition.op == Op::either;
      const auto decides = [&](const Node& part) { return over_all_values(part) == decisive; };
      if (std::ranges::any_of(condition.children, decides)) return decisive;
    }
    const std::set<std::string> names = names_in(condition);
    const auto given = names.size() == 1 ? given_.find(*names.begin()) : given_.end();
    if (given == given_.end()) return std::nullopt;
    std::set<Truth> results;
    for (const Value& value : given->second) {
      const Node result = fold(condition, {{given->first, value}});
      const bool is_known = result.op == Op::literal && runtime::is_integer(value);
      results.insert(is_known ? is_true(result.value) : Truth());
    }
    return results.size() == 1 ? *results.begin() : Truth();
  }

  const GivenMacros& given_;
  std::map<std::string, std::optional<std::string>> own_;
};

// An #if with its #elif and #else.
struct Group {
  Truth is_taken;           // Its current branch.
  Truth was_taken = false;  // An earlier one.
  std::size_t branch_start = 0;
};

}  // namespace

std::string without_dead_branches(std::string code, const GivenMacros& given) {
  Conditions conditions(given);
  std::vector<Group> open;
  for (const Directive& each : directives_in(code)) {
    const std::string& keyword = each.keyword;
    const auto is_dead = [](const Group& group) { return group.is_taken == false; };
    const auto is_certain = [](const Group& group) { return group.is_taken == true; };
    if ((keyword == "define" || keyword == "undef") && std::ranges::none_of(open, is_dead)) {
      conditions.note(each, std::ranges::all_of(open, is_certain));
    }
    if (keyword.starts_with("if")) {
      open.push_back({.is_taken = false, .branch_start = each.line.start});
    } else if (open.empty() || !(keyword.starts_with("el") || keyword == "endif")) {
      continue;
    }
    Group& group = open.back();
    if (is_dead(group)) blank(code, {group.branch_start, each.line.start - group.branch_start});
    if (keyword == "endif") {
      open.pop_back();
      continue;
    }
    if (!is_dead(group) && group.was_taken != true) group.was_taken = group.is_taken;
    const Truth holds = group.was_taken == true ? false : conditions.holds(each);
    if (holds) blank(code, each.line);
    group.is_taken = holds == true && !group.was_taken ? Truth() : holds;
    group.branch_start = each.line.end();
  }
  return code;
}

}  // namespace tilesmith
