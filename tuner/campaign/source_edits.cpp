// What an author must change in a program to get one of its variants without an exported header.
#include <fmt/format.h>

#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/macros.hpp"
#include "runtime/image_parts.hpp"
#include "support/lists.hpp"
#include "support/subprocess.hpp"
#include "tuner/campaign/stages.hpp"

namespace tilesmith {
namespace {

// The definitions that would override a flag: those in no branch for when the name is undefined.
std::vector<Directive> unguarded_definitions(const std::string& code, const std::string& name) {
  enum class Branch { other, if_defined, if_undefined };
  const auto branch_of = [&](const Directive& each) {
    if (!use_of(code.substr(each.line.start, each.line.size), name).is_tested) return Branch::other;
    const bool is_negated = each.keyword.ends_with("ndef") ||
                            each.operand.find('!') < mentions(each.operand, name).at(0);
    return is_negated ? Branch::if_undefined : Branch::if_defined;
  };
  std::vector<Branch> open;
  std::vector<Directive> definitions;
  for (const Directive& each : directives_in(code)) {
    if (each.keyword.starts_with("if")) {
      open.push_back(branch_of(each));
    } else if (each.keyword.starts_with("el") && !open.empty()) {
      open.back() = open.back() == Branch::if_defined ? Branch::if_undefined : branch_of(each);
    } else if (each.keyword == "endif" && !open.empty()) {
      open.pop_back();
    } else if (each.keyword == "define" && each.name == name &&
               std::ranges::count(open, Branch::if_undefined) == 0) {
      definitions.push_back(each);
    }
  }
  return definitions;
}

// The first launch of each part that has macros of its own, as in ", for launch 2 (blur)".
std::map<std::size_t, std::string> launches_of_parts(const Node& plan,
                                                     const BuildContext& context) {
  std::map<std::size_t, std::string> launches{{0, ""}};
  int number = 0;
  for (const runtime::Launch& launch : context.launches(plan)) {
    const auto [kernel, part] = runtime::part_name(launch.kernel);
    launches.emplace(part, fmt::format(", for launch {} ({})", ++number, kernel));
  }
  return launches;
}

// The source's own value counts, and not the default variant's, which the manifest may override.
void add_macro_edits(const Program& program, const Scope& values, const std::string& source,
                     const std::map<std::size_t, std::string>& launches,
                     std::vector<std::string>& edits, std::vector<std::string>& flags) {
  const std::string code = code_in(source);
  std::set<std::string> edited;  // For every launch. Those macros come first.
  for (const auto& [written, formula] : program.macros) {
    const auto [macro, part] = runtime::part_name(written);
    if (!launches.contains(part)) continue;
    const std::string& scope = launches.at(part);
    const bool is_constant = macro.starts_with(value_prefix);
    const std::string name = macro.substr(is_constant ? value_prefix.size() : 0);
    const std::string token = cpp_token(formula.value(values));
    const Use use = use_of(code, name);
    if (!use.value.empty() && spells(use.value, token) && !edited.contains(name)) continue;
    if (part == 0) edited.insert(name);
    const std::vector<Directive> definitions = unguarded_definitions(code, name);
    if (is_constant) {
      for (const Span each : use.constants.empty() ? use.computed : use.constants) {
        edits.push_back(
            fmt::format("{}: set {} to {}{}", line_at(source, each.start), name, token, scope));
      }
    } else if (use.is_macro && !definitions.empty()) {
      for (const Directive& each : definitions) {
        edits.push_back(fmt::format("{}: #define {} {}{}", line_at(source, each.line.start), name,
                                    token, scope));
      }
    } else if (const std::string flag = fmt::format("-D{}={}", name, token); part == 0) {
      flags.push_back(flag);
    } else {
      edits.push_back("compile with " + shell_words({flag}) + scope);
    }
  }
}

std::vector<std::string> described_launches(const Node& plan, const BuildContext& context) {
  std::vector<std::string> lines;
  const auto extent = [](const runtime::Extent& all) {
    if (all[1] == 1 && all[2] == 1) return fmt::to_string(all[0]);
    return fmt::format("dim3({})", fmt::join(all.begin(), all.end() - (all[2] == 1 ? 1 : 0), ", "));
  };
  for (const runtime::Launch& launch : context.launches(plan)) {
    const std::string line =
        fmt::format("launch {}<<<{}, {}{}>>>", runtime::part_name(launch.kernel).name,
                    extent(launch.grid), extent(launch.block),
                    launch.shared_bytes > 0 ? fmt::format(", {}", launch.shared_bytes) : "");
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  return lines;
}

// The names that decide a step's scalar arguments.
void add_argument_names(const Node& node, std::set<std::string>& names) {
  if (node.is("scalar")) return names.merge(names_in(node));
  for (const Node& child : node.children) add_argument_names(child, names);
}

}  // namespace

std::vector<std::string> source_edits(const Variant& usual, const Variant& wanted,
                                      const std::string& source, const BuildContext& context) {
  constexpr std::size_t most_launches = 8;
  const Program& program = wanted.family->program;
  const Scope before = merged(usual.values(), context.known());
  const Scope after = merged(wanted.values(), context.known());
  std::vector<std::string> edits;
  std::vector<std::string> flags;
  const Instance old = usual.instance(context);
  const Instance fresh = wanted.instance(context);
  add_macro_edits(program, after, source, launches_of_parts(fresh.plan, context), edits, flags);
  for (const auto* named : {&program.constants, &program.types}) {
    for (const auto& [name, formula] : *named) {
      if (formula.value(after) == formula.value(before)) continue;
      edits.push_back(fmt::format("set {} to {}", name, cpp_token(formula.value(after))));
    }
  }
  const auto only_in = [](const std::vector<std::string>& some, const auto& others) {
    return filtered(some, [&](const auto& each) { return std::ranges::count(others, each) == 0; });
  };
  append(flags, only_in(fresh.source.options, old.source.options));
  if (!flags.empty()) edits.push_back("compile with " + shell_words(flags));
  const auto dropped = only_in(old.source.options, fresh.source.options);
  if (!dropped.empty()) edits.push_back("compile without " + shell_words(dropped));
  auto launches =
      only_in(described_launches(fresh.plan, context), described_launches(old.plan, context));
  if (launches.size() > most_launches) {
    launches.resize(most_launches);
    launches.emplace_back("and so on, as the manifest's steps say");
  }
  append(edits, launches);
  std::set<std::string> passed;
  for (const Expression& step : program.steps.forms) add_argument_names(step.tree, passed);
  for (const auto& [name, value] : wanted.values()) {
    if (!passed.contains(name) || value == before.at(name)) continue;
    edits.push_back(fmt::format("pass the arguments for {}={}", name, key_text(value)));
  }
  return edits;
}

}  // namespace tilesmith
