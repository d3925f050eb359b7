#include "tuner/backend/symbols.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/core/demangle.hpp>

#include "generator/expression/tree.hpp"
#include "runtime/plan.hpp"
#include "support/lists.hpp"
#include "tuner/backend/cuda/cuda.hpp"

namespace tilesmith {
namespace {

std::string listing(const std::vector<std::string>& symbols) {
  std::string text;
  for (const std::string& symbol : symbols) {
    const auto [name, parameters] = demangle(symbol);
    text += parameters.empty() ? "\n  " + name
                               : fmt::format("\n  {}{} is {}", name, parameters, symbol);
  }
  return text;
}

using Kind = KernelParameter::Kind;

struct Passed {
  std::string name;
  KernelParameter as;
  bool is_raw = false;  // Bytes can stand for a number as well.
};

// Nothing where a type depends on the call.
std::optional<Passed> passed_by(const Node& argument) {
  if (argument.is("address")) return Passed{"a pointer", {Kind::integer, 8}};
  if (argument.is("texture")) return Passed{"a texture", {Kind::integer, 8}};
  if (argument.is("tensor_map")) return Passed{"a tensor map", {Kind::bytes, 128}};
  if (argument.is("struct")) {
    try {
      const Integer bytes = runtime::layout_of(argument, {}).bytes;
      return Passed{fmt::format("a struct of {} bytes", bytes),
                    {Kind::bytes, bytes},
                    std::cmp_equal(bytes, argument.children.size() - 1)};
    } catch (const FormulaError&) {
      return std::nullopt;
    }
  }
  if (argument[1].op != Op::literal) return std::nullopt;
  const auto& type = Expression{argument[1], "an argument's type"}.type({});
  const bool is_real = type.kind == runtime::Kind::floating;
  return Passed{std::string(type.name), {is_real ? Kind::real : Kind::integer, type.bytes}};
}

std::string described(const KernelParameter& parameter) {
  const Integer bits = 8 * parameter.bytes;
  if (parameter.kind == Kind::bytes) return fmt::format("{} bytes", parameter.bytes);
  if (parameter.kind == Kind::real) return fmt::format("f{}", bits);
  return fmt::format("{0}i{1} or u{1}", bits == 64 ? "a pointer, " : "", bits);
}

void check_arguments(const Node& launch, const std::vector<KernelParameter>& parameters) {
  const std::string& kernel = as_word(launch[0].value);
  const std::vector<Node>& arguments = launch.find("arguments")->children;
  if (arguments.size() != parameters.size()) {
    throw InputError({},
                     "{} takes {} argument(s), and its launch passes {}: list one for each, with "
                     "`null` for a pointer that is not used",
                     kernel, parameters.size(), arguments.size());
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const KernelParameter& wanted = parameters[i];
    const std::optional<Passed> passed = passed_by(arguments[i]);
    if (!passed ||
        (passed->as.bytes == wanted.bytes &&
         (wanted.kind == Kind::bytes || passed->is_raw || passed->as.kind == wanted.kind))) {
      continue;
    }
    throw InputError({},
                     "argument {} of {} is {}, and its launch passes {}: check the "
                     "order, or state the type as in {{i32: n}}",
                     i + 1, kernel, described(wanted), passed->name);
  }
}

}  // namespace

std::vector<std::string> name_expressions(const Source& source) {
  std::vector<std::string> names = filtered(source.kernels, is_instantiation);
  for (const std::string& variable : source.variables) {
    if (!variable.starts_with("_Z")) names.push_back("&" + variable);
  }
  return names;
}

Declaration demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return {symbol, ""};
  std::string text = boost::core::demangle(symbol.c_str());
  if (!text.ends_with(')')) return {symbol, ""};
  if (text.starts_with("void ")) text.erase(0, 5);  // Only a template's symbol has its result.
  boost::erase_all(text, "(anonymous namespace)::");
  std::size_t open = text.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += text[open] == ')' ? 1 : text[open] == '(' ? -1 : 0;
  }
  return {text.substr(0, open), text.substr(open)};
}

Compilation with_symbols(Compilation compilation, const Source& source,
                         const std::vector<std::string>& entries) {
  if (!compilation.ok()) return compilation;
  for (const std::string& kernel : source.kernels) {
    if (compilation.symbols.contains(kernel) || std::ranges::count(entries, kernel) > 0) continue;
    const std::vector<std::string> named =
        filtered(entries, [&](const std::string& each) { return demangle(each).name == kernel; });
    if (named.size() > 1) {
      return {.log = fmt::format("error: {} is overloaded; launch one of its symbols:{}", kernel,
                                 listing(named))};
    }
    if (named.empty()) {
      return {.log =
                  fmt::format("error: the template has no kernel named {0} (a C++ template needs "
                              "its arguments, as in {0}<16>). It has:{1}",
                              kernel, entries.empty() ? " none" : listing(entries))};
    }
    compilation.symbols[kernel] = named[0];
  }
  return compilation;
}

std::string symbol_of(const std::string& kernel, const Compilation& compilation) {
  const auto found = compilation.symbols.find(kernel);
  return found == compilation.symbols.end() ? kernel : found->second;
}

Node linked(Node plan, const Compilation& compilation) {
  if (plan.is("when") && never_holds(plan[0])) return plan;
  if (!plan.is("launch")) {
    for (Node& child : plan.children) child = linked(std::move(child), compilation);
    return plan;
  }
  const std::string symbol = symbol_of(as_word(plan[0].value), compilation);
  if (const auto parameters = read_parameters(compilation.log, symbol)) {
    check_arguments(plan, *parameters);
  }
  plan.children[0].value = symbol;
  for (Node& part : plan.children) {
    if (!part.is("constant") && !part.is("variable")) continue;
    const auto found = compilation.symbols.find("&" + as_word(part[0].value));
    if (found != compilation.symbols.end()) part.children[0].value = found->second;
  }
  return plan;
}

}  // namespace tilesmith
