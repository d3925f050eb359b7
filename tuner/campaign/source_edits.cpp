#include "tuner/campaign/source_edits.hpp"

#include <fmt/format.h>

#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/macros.hpp"
#include "runtime/plan.hpp"
#include "support/lists.hpp"
#include "support/subprocess.hpp"

namespace tilesmith {
namespace {

bool spells(const std::string& text, const std::string& token) {
  return text == token || text == "(" + token + ")" || (text == "true" && token == "1") ||
         (text == "false" && token == "0");
}

// The source's own value counts, and not the default variant's, which the manifest may override.
void add_macro_edits(const Program& program, const Scope& values, const std::string& source,
                     std::vector<std::string>& edits, std::vector<std::string>& flags) {
  const std::string code = code_in(source);
  const std::vector<Directive> directives = directives_in(code);
  for (const auto& [macro, formula] : program.macros) {
    const bool is_constant = macro.starts_with(value_prefix);
    const std::string name = macro.substr(is_constant ? value_prefix.size() : 0);
    const std::string token = cpp_token(formula.value(values));
    const Use use = use_of(code, name);
    if (!use.value.empty() && spells(use.value, token)) continue;
    if (is_constant) {
      for (const Span each : use.constants.empty() ? use.computed : use.constants) {
        edits.push_back(fmt::format("{}: set {} to {}", line_at(source, each.start), name, token));
      }
    } else if (use.is_macro && !use.is_tested) {
      // Such a definition would override a flag.
      for (const Directive& each : directives) {
        if (each.keyword != "define" || each.name != name) continue;
        edits.push_back(
            fmt::format("{}: #define {} {}", line_at(source, each.line.start), name, token));
      }
    } else {
      flags.push_back(fmt::format("-D{}={}", name, token));
    }
  }
}

std::vector<std::string> described_launches(const Node& plan, const BuildContext& context) {
  const auto schedule = runtime::schedule(plan, context.known(), runtime::aligned_address);
  std::vector<std::string> lines;
  if (!schedule) return lines;
  const auto extent = [](const runtime::Extent& all) {
    if (all[1] == 1 && all[2] == 1) return fmt::to_string(all[0]);
    return fmt::format("dim3({})", fmt::join(all.begin(), all.end() - (all[2] == 1 ? 1 : 0), ", "));
  };
  for (const runtime::Command& command : schedule->commands) {
    const auto* launch = std::get_if<runtime::Launch>(&command);
    if (launch == nullptr) continue;
    const std::string line = fmt::format(
        "launch {}<<<{}, {}{}>>>", launch->kernel, extent(launch->grid), extent(launch->block),
        launch->shared_bytes > 0 ? fmt::format(", {}", launch->shared_bytes) : "");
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
  add_macro_edits(program, after, source, edits, flags);
  for (const auto* named : {&program.constants, &program.types}) {
    for (const auto& [name, formula] : *named) {
      if (formula.value(after) == formula.value(before)) continue;
      edits.push_back(fmt::format("set {} to {}", name, cpp_token(formula.value(after))));
    }
  }
  const Instance old = usual.instance(context);
  const Instance fresh = wanted.instance(context);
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
