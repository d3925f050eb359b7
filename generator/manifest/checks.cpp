// Reads how an operation's results are checked: inputs, tolerances, awkward calls and reference.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "generator/manifest/contract.hpp"
#include "generator/manifest/python_imports.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "support/npy.hpp"

namespace tilesmith {
namespace {

// A file holds one size of its buffer, so no other size can be checked, or may be called.
std::string read_array_path(const Yaml& name, const BufferLayout& buffer, Operation& operation) {
  const std::string path = beside(name.where().file, name.text());
  load_data(path, name.where(), operation.files);
  const Shape shape = read_npy_components(path).shape;
  const auto need = [&](const std::string& text, const Node& size, Integer value) {
    require(fmt::format("{} for {}, since {} has the shape {}", text, buffer.name,
                        std::filesystem::path(name.text()).filename().string(), shape_text(shape)),
            equal_node(size, literal(value)), operation);
  };
  if (shape.size() == 2 && buffer.has_rows()) {
    need(fmt::format("{} == {}", buffer.rows.text, shape[0]), buffer.rows.tree, shape[0]);
    need(fmt::format("{} == {}", buffer.columns.text, shape[1]), buffer.columns.tree, shape[1]);
  } else {
    const Integer count = element_count(shape);
    need(fmt::format("{} elements", count), buffer.rows.tree * buffer.columns.tree, count);
  }
  return std::filesystem::absolute(path);
}

// Reals from -1 to 1, or integers from 0 to 99.
Distribution usual_distribution(const Expression& type) {
  const auto by_kind = [&](Integer for_reals, Integer for_integers) {
    Node bound = literal(for_integers);
    for (const runtime::ElementType& each : runtime::element_types) {
      if (each.kind != runtime::Kind::floating) continue;
      const Node is_this = equal_node(type.tree, literal(std::string(each.name)));
      bound = operation(Op::choose, {is_this, literal(for_reals), bound});
    }
    return Expression{fold(bound, {}), "random", type.where};
  };
  return {false, by_kind(-1, 0), by_kind(1, 100)};
}

Distribution normal_distribution(const Expression& mean, const Expression& deviation) {
  const auto bound = [&](double reach) {
    return Expression{fold(mean.tree + literal(reach) * deviation.tree, {}), deviation.text,
                      deviation.where};
  };
  return {.low = bound(-normal_reach), .high = bound(normal_reach), .normal = true};
}

// The top of u64's range is beyond an expression's integers, and is read as a real.
Expression read_bound(const Yaml& yaml, const SymbolTable& symbols) {
  static const std::set<std::string> spellings{
      "18446744073709551615", "0xffffffffffffffff", "0xFFFFFFFFFFFFFFFF",
      "2 ** 64 - 1",          "2**64 - 1",          "2**64-1"};
  return spellings.contains(yaml.text()) ? symbols.read("2.0 ** 64", yaml.where())
                                         : symbols.read(yaml);
}

Distribution read_distribution(const Yaml& yaml, const BufferLayout& buffer,
                               const SymbolTable& symbols, Operation& operation) {
  const char* const forms =
      "expected {uniform: [LOW, HIGH]}, {integers: [LOW, HIGH]}, {normal: [MEAN, DEVIATION]}, "
      "{formula: EXPRESSION}, {file: NAME.npy}, random or a value";
  if (yaml.is_list() || (!yaml.is_map() && yaml.text().ends_with(".npy"))) throw yaml.error(forms);
  if (!yaml.is_map()) {
    if (yaml.text() == "random") return usual_distribution(buffer.type);
    return {false, read_bound(yaml, symbols), read_bound(yaml, symbols)};
  }
  const auto entries = yaml.allow({"uniform", "integers", "normal", "formula", "file"}).entries();
  if (entries.size() != 1) throw yaml.error(forms);
  const auto& [kind, details] = entries[0];
  if (kind == "file") {
    // Were this to throw inside the braces, GCC 12 would destroy the members before it twice.
    const std::string path = read_array_path(details, buffer, operation);
    return {.file = path};
  }
  if (kind == "formula") {
    const Expression formula = read_formula(details, symbols);
    return {.formula = formula};
  }
  const std::vector<Yaml> bounds = details.items();
  if (bounds.size() != 2) throw yaml.error(forms);
  const Expression low = read_bound(bounds[0], symbols);
  const Expression high = read_bound(bounds[1], symbols);
  if (kind == "normal") return normal_distribution(low, high);
  return {kind == "integers", low, high};
}

bool program_mentions(const Program& program, const std::string& name) {
  return std::ranges::any_of(program.steps.forms, [&](const Expression& step) {
    return names_in(step.tree).contains(name);
  });
}

Program read_preparation(const Yaml& yaml, Operation& operation) {
  SymbolTable symbols = operation.symbols;
  symbols.declare("seed", yaml.where()).type = literal("u64");
  symbols.derive_all(yaml.allow(program_keys({"derived"})));
  return read_program(yaml, symbols, operation.files);
}

Tolerance read_tolerance(const Yaml& yaml, const SymbolTable& symbols) {
  if (!yaml.is_map() && yaml.text() != "exact") {
    throw yaml.error("expected 'exact' or {relative: ..., absolute: ..., peak: ...}");
  }
  const Yaml terms = yaml.is_map() ? yaml : Yaml::map({}, yaml.where());
  terms.allow({"relative", "absolute", "peak"});
  return {symbols.read_or(terms, "relative", "0"), symbols.read_or(terms, "absolute", "0"),
          symbols.read_or(terms, "peak", "0")};
}

// An output's own goes before the check's.
std::map<std::string, Tolerance> read_tolerances(const Yaml& check, const SymbolTable& symbols,
                                                 const std::vector<BufferLayout>& buffers) {
  std::map<std::string, Tolerance> tolerances;
  for (const auto& [name, own] : check.entries("tolerances")) {
    require_known(own.where(), "output", name,
                  transformed(filtered(buffers, &BufferLayout::output), &BufferLayout::name));
    tolerances[name] = read_tolerance(own, symbols);
  }
  if (const auto common = check.find("tolerance")) {
    const Tolerance tolerance = read_tolerance(*common, symbols);
    for (const BufferLayout& buffer : buffers) tolerances.try_emplace(buffer.name, tolerance);
  }
  return tolerances;
}

// `symbols` lacks what only programs see.
Check read_check(const Yaml& yaml, const SymbolTable& symbols, Operation& operation) {
  yaml.allow({"name", "with", "fill", "prepare", "tolerance", "tolerances"});
  Check check{yaml.at("name").text()};
  const Yaml with = yaml.map_at("with").allow(field_names(operation.signature, {Role::argument}));
  check.overrides = symbols.read_definitions(with.entries(), "argument");
  if (const auto prepare = yaml.find("prepare"))
    check.prepare = read_preparation(*prepare, operation);
  const Yaml fill = yaml.map_at("fill").allow(transformed(operation.buffers, &BufferLayout::name));
  for (const BufferLayout& buffer : operation.buffers) {
    if (never_holds(buffer.input.tree)) continue;
    if (const auto distribution = fill.find(buffer.name)) {
      check.fills[buffer.name] = read_distribution(*distribution, buffer, symbols, operation);
    } else if (!check.prepare || !program_mentions(*check.prepare, buffer.name)) {
      throw fill.error("the input {0} has no fill: add one, such as {0}: random", buffer.name);
    }
  }
  check.tolerances = read_tolerances(yaml, symbols, operation.buffers);
  return check;
}

AwkwardCall read_awkward_call(const Yaml& yaml, const SymbolTable& symbols,
                              const Operation& operation) {
  std::vector<std::string> keys = field_names(operation.signature, {Role::size, Role::argument});
  keys.emplace_back("offsets");
  const Named<Yaml> fields = yaml.allow(keys).without({"offsets"}).entries();
  AwkwardCall call{symbols.read_definitions(fields, "field"), {}, yaml.where()};
  yaml.map_at("offsets").allow(transformed(operation.buffers, &BufferLayout::name));
  for (const auto& [buffer, offset] : yaml.entries("offsets")) {
    call.offsets[buffer] = symbols.read(offset).integer({});
    if (call.offsets[buffer] < 0) {
      throw offset.error("an offset cannot be negative: count it from the aligned address before");
    }
  }
  return call;
}

void read_answer_files(const Yaml& yaml, Operation& operation) {
  std::vector<std::string> outputs;
  for (const BufferLayout& buffer : operation.buffers) {
    if (!buffer.output) continue;
    outputs.push_back(buffer.name);
    if (!yaml.find(buffer.name)) {
      if (!buffer.is_checked()) continue;
      throw yaml.error("the output {} has no file: name one, or give it `unchecked: true`",
                       buffer.name);
    }
    operation.answer_files[buffer.name] = read_array_path(yaml.at(buffer.name), buffer, operation);
  }
  yaml.allow(outputs);
  if (operation.checks.size() > 1) {
    throw yaml.error("files hold the answers of one check only: leave out the others");
  }
  for (const auto& [name, fill] : operation.checks[0].fills) {
    if (!fill.file.empty() || fill.formula) continue;
    if (to_notation(fill.low.tree) == to_notation(fill.high.tree)) continue;
    throw yaml.error(
        "no file can hold the answer to a random {}: fill it from a file, by a formula or with one "
        "value",
        name);
  }
}

void read_python_reference(const Yaml& yaml, Operation& operation) {
  const std::string& text = yaml.text();
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) throw yaml.error("expected FILE.py:FUNCTION");
  const std::string path = recorded_path(beside(yaml.where().file, text.substr(0, colon)));
  operation.files.merge(python_files(path, yaml.where()));
  operation.python_reference = path + text.substr(colon);
}

}  // namespace

std::vector<std::string> field_names(const Signature& signature, const std::set<Role>& roles) {
  std::vector<std::string> names;
  for (const runtime::Field& field : signature.fields) {
    if (roles.contains(field.role)) names.push_back(field.name);
  }
  return names;
}

void read_checks(const Yaml& yaml, const SymbolTable& of_calls, Operation& operation) {
  if (yaml.find("awkward_calls")) operation.awkward_calls.emplace();
  for (const Yaml& call : yaml.items("awkward_calls")) {
    operation.awkward_calls->push_back(read_awkward_call(call, of_calls, operation));
  }
  for (const Yaml& check : yaml.at("checks").items()) {
    operation.checks.push_back(read_check(check, of_calls, operation));
  }
  if (operation.checks.empty() || !operation.checks[0].overrides.empty()) {
    throw yaml.at("checks").error("the first check must be of the problem itself, with no 'with'");
  }
}

SymbolTable reference_symbols(const Operation& operation, const Location& where) {
  SymbolTable symbols = operation.symbols;
  for (const BufferLayout& buffer : operation.buffers) {
    if (!buffer.output) continue;
    symbols.declare_buffer("expected_" + buffer.name, symbols.read("f64", where),
                           buffer.components);
  }
  return symbols;
}

void set_reference(Program program, Operation& operation) {
  operation.reference_writes_outputs =
      std::ranges::none_of(operation.buffers, [&](const BufferLayout& buffer) {
        return program_mentions(program, "expected_" + buffer.name);
      });
  operation.reference = std::move(program);
}

void read_reference(const Yaml& yaml, Operation& operation) {
  if (yaml.find("python"))
    return read_python_reference(yaml.allow({"python"}).at("python"), operation);
  if (yaml.find("files")) return read_answer_files(yaml.allow({"files"}).at("files"), operation);
  set_reference(
      read_program(yaml.allow(program_keys({"files", "python"})),
                   reference_symbols(operation, yaml.where()), operation.files, operation.common),
      operation);
}

}  // namespace tilesmith
