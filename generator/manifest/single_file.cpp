// One file for an operation and its only family. Its keys are dealt out to the two usual formats,
// with defaults for what is left out, and one of the variants may serve as the reference.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/contract.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

using Keys = std::vector<std::string>;

const Keys contract_keys{"name",          "sizes",     "attributes",    "arguments",
                         "flops",         "bytes",     "checks",        "ceiling",
                         "awkward_calls", "screening", "written_before"};
const Keys family_keys =
    program_keys({"parameters", "constraints", "atomics", "general", "cost_terms"});
const Keys other_keys{"derived", "requires",  "buffers",          "tolerance",
                      "default", "reference", "answer_depends_on"};

// A `derived` name or a `requires` is the family's if it needs a name that the operation lacks. A
// constraint that needs none, and is on a parameter in `promoted`, says which values are legal.
void deal_definitions(const Yaml& yaml, const Keys& promoted, Named<Yaml>& contract,
                      Named<Yaml>& family) {
  std::set<std::string> late;
  for (const auto& fact : facts(typical_target("sm_80", {}))) late.insert(fact.first);
  for (const char* key : {"parameters", "buffers"}) {
    for (const auto& entry : yaml.entries(key)) late.insert(entry.first);
  }
  const auto is_late = [&](const Yaml& expression) {
    return std::ranges::any_of(identifiers_in(expression.text()),
                               [&](const std::string& name) { return late.contains(name); });
  };
  std::map<bool, Named<Yaml>> derived;
  for (const auto& [name, definition] : yaml.entries("derived")) {
    derived[is_late(definition)].emplace_back(name, definition);
    if (is_late(definition)) late.insert(name);
  }
  std::map<bool, std::vector<Yaml>> requirements;
  for (const Yaml& each : yaml.items("requires")) requirements[is_late(each)].push_back(each);
  for (const Yaml& each : yaml.items("constraints")) {
    const std::set<std::string> names = identifiers_in(each.text());
    const auto is_named = [&](const std::string& name) { return names.contains(name); };
    if (!is_late(each) && std::ranges::any_of(promoted, is_named)) {
      requirements[false].push_back(each);
    }
  }
  for (const bool of_family : {false, true}) {
    Named<Yaml>& part = of_family ? family : contract;
    part.emplace_back("derived", Yaml::map(derived[of_family], yaml.where()));
    part.emplace_back("requires", Yaml::list(requirements[of_family], yaml.where()));
  }
}

// Moves each buffer's `fill` and `tolerance` into a check.
void add_buffers_and_check(const Yaml& yaml, Named<Yaml>& contract) {
  const bool has_checks = yaml.find("checks").has_value();
  Named<Yaml> buffers;
  Named<Yaml> fills;
  Named<Yaml> tolerances;
  Keys keys = buffer_keys();
  append(keys, {"fill", "tolerance"});
  for (const auto& [name, buffer] : yaml.at("buffers").entries()) {
    const std::optional<Yaml> fill = buffer.allow(keys).find("fill");
    if (fill && has_checks) throw fill->error("with `checks`, each check has its own `fill`");
    if (const auto own = buffer.find("tolerance")) {
      if (has_checks) throw own->error("with `checks`, put this in each check's `tolerances`");
      tolerances.emplace_back(name, *own);
    }
    Named<Yaml> layout = buffer.only(buffer_keys()).entries();
    if (fill && !buffer.find("input"))
      layout.emplace_back("input", Yaml::scalar("true", fill->where()));
    buffers.emplace_back(name, Yaml::map(layout, buffer.where()));
    fills.emplace_back(name, fill.value_or(Yaml::scalar("random", buffer.where())));
  }
  const Location where = yaml.at("buffers").where();
  contract.emplace_back("buffers", Yaml::map(buffers, where));
  if (has_checks) {
    if (!yaml.find("tolerance")) return;
    throw yaml.at("tolerance").error("with `checks`, each check has its own `tolerance`");
  }
  Named<Yaml> check = yaml.only({"tolerance"}).entries();
  check.emplace_back("name", Yaml::scalar("the", where));
  check.emplace_back("fill", Yaml::map(fills, where));
  check.emplace_back("tolerances", Yaml::map(tolerances, where));
  contract.emplace_back("checks", Yaml::map(check, where));
}

Yaml name_from_path(const Yaml& yaml) {
  std::string stem = std::filesystem::path(yaml.where().file).stem();
  std::ranges::replace_if(
      stem, [](char each) { return each == '-' || each == '.' || each == ' '; }, '_');
  if (!is_name(stem)) throw yaml.error("the file's name cannot name a function: add a `name`");
  return Yaml::scalar(stem, yaml.where());
}

// Each input read once, and each output written once.
Expression bytes_of_buffers(const Operation& contract, const Location& where) {
  Node sum = literal(0);
  for (const BufferLayout& buffer : contract.buffers) {
    const int writes = buffer.output ? 1 : 0;
    const Node passes =
        operation(Op::choose, {buffer.input.tree, literal(writes + 1), literal(writes)});
    sum = sum + passes * bytes_of(buffer.rows.tree * buffer.columns.tree, buffer.type.tree);
  }
  return {sum, "the buffers' bytes", where};
}

// A kernel that is compiled as the default variant is, but launched by other steps.
Program sibling_kernel(const Yaml& reference, const Yaml& manifest, const Family& family,
                       const Operation& operation) {
  Named<Yaml> entries =
      manifest.without({"steps", "scratch", "structs", "guards", "traits", "requires"}).entries();
  append(entries, reference.entries());
  Program program = read_family(Yaml::map(entries, reference.where()),
                                reference_symbols(operation, reference.where()), {})
                        .program;
  // The source is the same, and declares the same structs.
  append(program.steps.structs, family.program.steps.structs);
  return program;
}

// Whether `tree` mentions nothing but fields in these roles.
bool is_decided_by(const Node& tree, const Signature& signature, const std::set<Role>& roles) {
  std::set<std::string> others = names_in(tree);
  for (const std::string& name : field_names(signature, roles)) others.erase(name);
  return others.empty();
}

// No other variant can be checked on a call that the trusted one may get wrong, so none may serve
// it.
void trust(const Variant& variant, Family& family, Operation& operation) {
  const Scope values = variant.values();
  Program program = with_values(family.program, values);
  std::vector<Expression> conditions = std::exchange(program.guards, {});
  append(conditions, family.constraints);
  for (Expression& condition : conditions) {
    condition.tree = fold(condition.tree, values);
    if (always_holds(condition.tree)) continue;
    condition.text += fmt::format(" for the reference ({})", variant.parameters());
    if (is_decided_by(condition.tree, operation.signature,
                      {Role::size, Role::attribute, Role::argument})) {
      require(condition.text, condition.tree, operation);
    } else {
      program.guards.push_back(condition);
      family.program.guards.push_back(condition);
    }
  }
  set_reference(std::move(program), operation);
  operation.reference_variant = variant.name();
}

// Whether one binary of it admits every call that can be checked.
bool serves_all(const Variant& variant, bool is_trusted, const Signature& signature) {
  const Program program = with_values(variant.family->program, variant.values());
  const auto is_fixed = [&](const Expression& each) {
    return is_decided_by(fold(each.tree, facts(typical_target("sm_80", {}))), signature,
                         {Role::attribute});
  };
  return (is_trusted || std::ranges::all_of(program.guards, is_fixed)) &&
         std::ranges::all_of(compiled_in(program), is_fixed,
                             [](const auto& each) { return each.second; });
}

}  // namespace

Operation read_single_file(const Yaml& written, SourceFiles files) {
  Keys keys = contract_keys;
  append(keys, family_keys);
  append(keys, other_keys);
  const Keys promoted = contract_parameters(written.allow(keys));
  const Yaml yaml = with_attributes(written, promoted);
  Named<Yaml> contract = yaml.only(contract_keys).entries();
  Named<Yaml> manifest = yaml.only(family_keys).entries();
  deal_definitions(yaml, promoted, contract, manifest);
  add_buffers_and_check(yaml, contract);
  const Yaml name = yaml.find("name") ? yaml.at("name") : name_from_path(yaml);
  // The first of two equal keys counts.
  contract.insert(contract.end(), {{"name", name},
                                   {"flops", Yaml::scalar("0", yaml.where())},
                                   {"bytes", Yaml::scalar("0", yaml.where())}});
  manifest.emplace_back("family", name);
  Operation operation = read_contract(Yaml::map(contract, yaml.where()), std::move(files));
  operation.contract_parameters = promoted;
  if (!yaml.find("bytes")) operation.bytes = bytes_of_buffers(operation, yaml.where());

  const Yaml whole = Yaml::map(manifest, yaml.where());
  Family family = read_family(whole, operation.symbols, operation.files);
  operation.files = family.files;

  // The program's text has lost the definitions of what is compiled in.
  const std::string source = read_template(yaml, operation.files);
  const auto variant_with = [&](const Yaml& values) {
    return Variant{&family, default_configuration(family, source, values, operation)};
  };
  const Variant usual = variant_with(yaml.map_at("default"));
  operation.default_variant = {usual.config, source};
  const std::optional<Yaml> reference = yaml.find("reference");
  std::optional<Variant> trusted;
  if (!reference) {
    trusted = usual;
    operation.caveat = fmt::format(
        "{} has no reference, so variants are checked against the default one ({}). A mistake "
        "that they share will not be found",
        yaml.where().file, usual.name());
  } else if (!reference->is_map()) {
    throw reference->error(
        "expected {steps: {launch: KERNEL, ...}}, {variant: {NAME: VALUE}}, {python: "
        "FILE.py:FUNCTION} or {files: {OUTPUT: FILE.npy}}");
  } else if (const auto variant = reference->find("variant")) {
    reference->allow({"variant"});
    trusted = variant_with(*variant);
  } else if (reference->find("template") || reference->find("files") || reference->find("python")) {
    read_reference(*reference, operation);
  } else {
    reference->allow({"variant", "files", "python", "template", "steps", "scratch", "structs"})
        .at("steps");
    set_reference(with_values(sibling_kernel(*reference, whole, family, operation), usual.values()),
                  operation);
  }
  if (trusted) trust(*trusted, family, operation);
  const Variant general = trusted.value_or(usual);
  if (!family.general && serves_all(general, trusted.has_value(), operation.signature)) {
    family.general = general.config;
  }
  family.files = operation.files;
  family.hash = combined_hash(family.files);
  operation.families.push_back(std::move(family));
  return operation;
}

}  // namespace tilesmith
