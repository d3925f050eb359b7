// The constants form: the winners' parameters and guards, usable at compile time.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "generator/cpp_text.hpp"
#include "generator/export/common.hpp"
#include "generator/vocabulary.hpp"
#include "runtime/notation.hpp"

namespace tilesmith {
namespace {

constexpr std::string_view layout = R"({banner}#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

namespace {name} {{

{problem}
// Where the kernel will run. `alignment` is in bytes, and holds for every buffer's address.
struct Target {{
  std::string_view architecture;
  std::string_view device = {{}};
  std::int64_t alignment = 256;
  std::int64_t sm_count = 1;
}};

// A parameter that the family does not have is 0 or empty.
struct Config {{
  std::string_view device;
  std::string_view architecture;
  Problem tuned_for;
  bool general;  // Not tuned: it serves the calls that no winner admits.
  bool (*admits)(const Problem&, const Target&);
  std::string_view family;
{members}}};

namespace detail {{

// Python's meanings, as in the manifest that the guards come from.
template <class A, class B>
constexpr auto floor_divide(A a, B b) {{
  const auto quotient = static_cast<std::int64_t>(a / b);
  return quotient - (quotient * b != a && (a < 0) != (b < 0) ? 1 : 0);
}}
template <class A, class B>
constexpr auto modulo(A a, B b) {{ return a - floor_divide(a, b) * b; }}
template <class A, class B>
constexpr auto power(A a, B b) {{ return std::pow(a, b); }}
template <class A, class B>
constexpr auto ceil_div(A a, B b) {{ return -floor_divide(-a, b); }}
template <class A, class B>
constexpr auto min(A a, B b) {{ return b < a ? b : a; }}
template <class A, class B>
constexpr auto max(A a, B b) {{ return a < b ? b : a; }}

// The square of the natural logarithm of a / b.
constexpr double distance(std::int64_t a, std::int64_t b) {{
  double ratio = static_cast<double>(max(max(a, b), 1)) / static_cast<double>(max(min(a, b), 1));
  double logarithm = 0;
  for (; ratio >= 2; ratio /= 2) logarithm += 0.6931471805599453;
  const double z = (ratio - 1) / (ratio + 1);
  double term = 2 * z;
  for (int i = 1; i < 36; i += 2, term *= z * z) logarithm += term / i;
  return logarithm * logarithm;
}}

{guards}}}  // namespace detail

inline constexpr Config configs[] = {{
{configs}}};

// The same device before others of its architecture, the nearest sizes whose guards hold, and
// general variants last. Null if there is none.
constexpr const Config* select(const Problem& problem, const Target& target) {{
  const auto rank = [&](const Config& config) {{
    const Problem& tuned = config.tuned_for;
    return std::make_tuple(config.general, config.device != target.device,
                           {distance},
                           {other_arguments});
  }};
  const Config* best = nullptr;
  for (const Config& config : configs) {{
    if (config.architecture != target.architecture) continue;
{same_attributes}    if (!config.admits(problem, target)) continue;
    if (best == nullptr || rank(config) < rank(*best)) best = &config;
  }}
  return best;
}}

}}  // namespace {name}
)";

// A formula as C++ over `problem` and `target`. `fixed` has the attributes.
class Translator {
 public:
  Translator(const Signature& signature, Scope fixed)
      : signature_(signature), fixed_(std::move(fixed)) {}

  std::string operator()(const Node& node) const {
    if (node.op == Op::name) return name(as_word(node.value));
    if (node.op == Op::literal) {
      const std::string text = cpp_literal(node.value);
      return runtime::is_integer(node.value) ? "std::int64_t{" + text + "}" : text;
    }
    // clang-format off
    static const std::map<Op, std::string_view> patterns{
        {Op::divide, "(1.0 * {0} / {1})"},      {Op::floor_divide, "floor_divide({0}, {1})"},
        {Op::modulo, "modulo({0}, {1})"},       {Op::power, "power({0}, {1})"},
        {Op::both, "({0} != 0 ? {1} : {0})"},   {Op::either, "({0} != 0 ? {0} : {1})"},
        {Op::negation, "({0} == 0)"},           {Op::choose, "({0} != 0 ? {1} : {2})"},
        {Op::min, "min({0}, {1})"},             {Op::max, "max({0}, {1})"},
        {Op::ceil_div, "ceil_div({0}, {1})"},   {Op::abs, "max({0}, -{0})"},
        {Op::sqrt, "std::sqrt({0})"},           {Op::log2, "std::log2({0})"},
        {Op::floor, "floor_divide({0}, 1)"},    {Op::ceil, "ceil_div({0}, 1)"},
        {Op::truncate, "static_cast<std::int64_t>({0})"}};
    // clang-format on
    std::array<std::string, 3> operands;
    std::ranges::transform(node.children, operands.begin(), *this);
    if (patterns.contains(node.op)) {
      return fmt::format(fmt::runtime(patterns.at(node.op)), operands[0], operands[1], operands[2]);
    }
    const auto spelling = runtime::operator_spellings.at(static_cast<std::size_t>(node.op)).second;
    return fmt::format("({} {} {})", operands[0], spelling, operands[1]);
  }

 private:
  std::string name(const std::string& text) const {
    if (text == "sm_count") return "target.sm_count";
    const auto field = std::ranges::find(signature_.fields, text, &runtime::Field::name);
    if (field == signature_.fields.end()) return "target.alignment";
    const std::string member = "problem." + cpp_name(text);
    if (!is_optional(*field)) return member;
    return fmt::format("{}.value_or({})", member, (*this)(fold(*field->fallback, fixed_)));
  }

  const Signature& signature_;
  Scope fixed_;
};

std::string guard_body(const ExportedKernel& kernel, const Signature& signature) {
  const Scope attributes = read_fields(
      signature, split_key(attribute_key(signature, problem_from_key(signature, kernel.problem))));
  const Translator translate(signature, attributes);
  std::string body;
  for (const Node& guard : runtime::read_tree(kernel.plan).children) {
    if (!guard.is("guard")) continue;
    body += fmt::format("  // {}\n  if ({} == 0) return false;\n", cpp_literal(guard[0].value),
                        translate(guard[1]));
  }
  return body;
}

std::string problem_initializer(const Signature& signature, const std::string& key) {
  const Scope problem = problem_from_key(signature, key);
  const Scope stated = read_fields(signature, split_key(key));
  std::vector<std::string> members;
  for (const runtime::Field& field : signature.fields) {
    const bool unset = is_optional(field) && !stated.contains(field.name);
    members.push_back(unset ? "std::nullopt" : member_value(field, problem.at(field.name)));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

Scope parameter_values(const ExportedKernel& kernel) {
  Scope values;
  for (const Setting& each : split_key(kernel.parameters))
    values[each.name] = read_value(each.text, {});
  return values;
}

}  // namespace

std::string constants_header(const Shipment& shipment) {
  const Signature signature = runtime::read_signature(runtime::read_tree(shipment.signature));

  // Each parameter's column has the widest kind of value that any family gives it.
  std::map<std::string, std::size_t> kinds;
  for (const ExportedKernel& kernel : shipment.kernels) {
    for (const auto& [name, value] : parameter_values(kernel)) {
      kinds[name] = std::max(kinds[name], value.index());
    }
  }
  constexpr std::array kind_types{"std::int64_t", "double", "std::string_view"};
  std::string members;
  for (const auto& [name, kind] : kinds) {
    members += fmt::format("  {} {};\n", kind_types.at(kind), cpp_name(name));
  }

  std::map<std::string, std::string> guard_names;
  std::string guards;
  std::string configs;
  for (const ExportedKernel& kernel : shipment.kernels) {
    const auto [guard, fresh] = guard_names.emplace(guard_body(kernel, signature),
                                                    fmt::format("admits_{}", guard_names.size()));
    if (fresh) {
      guards += fmt::format(
          "constexpr bool {}([[maybe_unused]] const Problem& problem,\n"
          "                        [[maybe_unused]] const Target& target) {{\n{}  return "
          "true;\n}}\n\n",
          guard->second, guard->first);
    }
    const Scope values = parameter_values(kernel);
    std::vector<std::string> cells;
    for (const auto& [name, kind] : kinds) {
      const auto found = values.find(name);
      cells.push_back(found == values.end() ? "{}"
                      : kind == 2           ? cpp_string(to_text(found->second))
                                            : cpp_literal(found->second));
    }
    configs += fmt::format("    {{{}, {},\n     {},\n     {}, detail::{}, {}, {}}},\n",
                           cpp_string(kernel.device), cpp_string(kernel.architecture),
                           problem_initializer(signature, kernel.problem), kernel.general,
                           guard->second, cpp_string(kernel.family), fmt::join(cells, ", "));
  }

  std::string distance = "0.0";
  std::string other_arguments = "false";
  std::string same_attributes;
  for (const runtime::Field& field : signature.fields) {
    const std::string name = cpp_name(field.name);
    if (field.role == Role::size) {
      distance += fmt::format(" + detail::distance(tuned.{0}, problem.{0})", name);
    } else if (field.role == Role::argument) {
      other_arguments += fmt::format(" || tuned.{0} != problem.{0}", name);
    } else {
      same_attributes +=
          fmt::format("    if (config.tuned_for.{0} != problem.{0}) continue;\n", name);
    }
  }

  using fmt::arg;
  return fmt::format(fmt::runtime(layout), arg("banner", banner(shipment, signature)),
                     arg("name", shipment.cpp_namespace), arg("problem", problem_struct(signature)),
                     arg("members", members), arg("guards", guards), arg("configs", configs),
                     arg("distance", distance), arg("other_arguments", other_arguments),
                     arg("same_attributes", same_attributes));
}

}  // namespace tilesmith
