// Finds the parameters whose search would only time one kernel over and over.
#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/macros.hpp"
#include "support/files.hpp"

namespace tilesmith {
namespace {

using Names = std::set<std::string>;

// Those in the parts of a template that code_in() leaves out as tilesmith's own.
Names builtin_names(const std::string& text) {
  Names names;
  for (const Directive& each : directives_in(text)) {
    const std::string file = header_name(each.body());
    if (each.keyword == "line" && each.name == "1" && is_builtin(file)) {
      names.merge(identifiers_in(code_in(read_file(file))));
    }
  }
  return names;
}

// The entries of compiled_in() that no kernel reads.
Names unread_names(const Program& program, const SymbolTable& symbols) {
  const LibraryHeaders headers = headers_of(program);
  Names elsewhere = identifiers_in(code_in(headers.text));
  elsewhere.merge(builtin_names(program.text));
  GivenMacros given;
  for (const std::string& name : headers.macros) given[name];
  Names replaced;
  for (const auto& [name, macro] : program.macros) {
    given[name] = symbols.choices_of(macro.tree.op == Op::name ? as_word(macro.tree.value) : "");
    if (name.starts_with(value_prefix)) replaced.insert(name.substr(value_prefix.size()));
  }
  const std::string code = replace_identifiers(code_in(program.text), [](const std::string& name) {
    return name.starts_with(value_prefix) ? "0" : name;
  });
  const std::string live =
      kernel_code(without_dead_branches(code, given), program, symbols, elsewhere);
  if (live.find("##") != std::string::npos) return {};
  Names unread;
  for (const auto& [written, value] : compiled_in(program)) {
    const bool is_option = written.starts_with("-D");
    const std::string name =
        written.substr(is_option                           ? 2
                       : written.starts_with(value_prefix) ? value_prefix.size()
                                                           : 0);
    const bool is_systems =
        (headers.macros.contains(name) && !is_option) || name.starts_with("CU") || name[0] == '_';
    if (!is_name(name) || elsewhere.contains(name) || is_systems) continue;
    const Use use = use_of(live, name);
    const bool is_hidden =
        (is_option && use.is_macro) || (!use.constants.empty() && !replaced.contains(name));
    if (is_hidden || !use.is_read) unread.insert(written);
  }
  return unread;
}

Names names_in_plan(const Program& program) {
  Names names;
  for (const auto* list : {&program.guards, &program.traits, &program.steps.forms,
                           &program.steps.template_arguments}) {
    for (const Expression& each : *list) names.merge(names_in(each.tree));
  }
  for (const auto& each : program.scratch_bytes) names.merge(names_in(each.second.tree));
  return names;
}

}  // namespace

void require_effective_parameters(const Yaml& manifest, const Family& family, SymbolTable symbols) {
  const Program& program = family.program;
  for (const auto& [name, values] : family.parameters)
    symbols.declare(name, manifest.where()).choices = values;
  const Names unread = unread_names(program, symbols);
  Names effective = names_in_plan(program);
  Names named;
  for (const auto& [name, value] : compiled_in(program)) {
    (unread.contains(name) ? named : effective).merge(names_in(value.tree));
  }
  for (const Expression& each : family.constraints) named.merge(names_in(each.tree));
  for (const auto& [name, values] : manifest.entries("parameters")) {
    // With one value it is a constant of the manifest's, and no search is spent on it.
    if (effective.contains(name) || (named.contains(name) && values.items().size() == 1)) continue;
    const std::string file = manifest.at("template").text();
    const Use use = use_of(code_in(program.text), name);
    if (use.is_declared) {
      throw values.error(
          "the steps do not use the parameter {0}, and {1} declares it, so it cannot arrive; if it "
          "is a template's, launch KERNEL<{0}>",
          name, file);
    }
    throw values.error(
        "neither {} nor the steps use the parameter {}{}", file, name,
        use.is_tested && !use.is_read ? "; #ifdef holds for all its values, so write #if"
        : use.is_read ? ": no kernel that is launched reads its value, or `macros` leaves it out"
                      : ": spell it as the source does, or remove it");
  }
}

}  // namespace tilesmith
