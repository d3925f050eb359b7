#include "tuner/campaign/space_edits.hpp"

#include <fmt/format.h>

#include <cmath>

#include "db/queries.hpp"
#include "db/store.hpp"
#include "generator/t1/t1.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

// A file that has changed since the family was read keeps its whole fingerprint.
std::string fingerprint_without_space(const std::string& path, const std::string& fingerprint) try {
  SourceFiles now;
  const Yaml manifest = load_manifest(path, {}, now);
  if (now[path] != fingerprint) return fingerprint;
  if (t1::is_specification(path))
    return "manifest-" + content_hash(t1::text_without_space(manifest));
  std::string text;
  for (const auto& [key, value] : manifest.entries()) {
    if (key == "parameters") {
      text += fmt::format("{}={};", key, fmt::join(keys_of(value.entries()), " "));
    } else if (key != "constraints" && key != "families") {
      text += key + "=" + value.canonical();
    }
  }
  return "manifest-" + content_hash(text);
} catch (const InputError&) {
  return fingerprint;
}

std::string formulas_of(const Program& program) {
  std::string text;
  for (const Named<Expression>& named : {compiled_in(program), program.scratch_bytes}) {
    for (const auto& [name, each] : named) text += name + to_notation(each.tree);
  }
  for (const auto* list : {&program.guards, &program.traits, &program.steps.forms}) {
    for (const Expression& each : *list) text += to_notation(each.tree);
  }
  return text;
}

// A variant's key spells 2 and 2.0 alike, but they compile differently. So this says which of a
// list's whole numbers are reals, in a way that more values of the same kind leave as it is.
std::string reals_of(const Parameter& parameter) {
  const auto reals = filtered(parameter.values, [](const Value& each) {
    return !runtime::is_word(each) && !runtime::is_integer(each);
  });
  if (reals.empty()) return "";
  std::set<std::string> whole;
  for (const Value& each : reals) {
    if (as_real(each) == std::floor(as_real(each))) whole.insert(key_text(each));
  }
  const bool has_integers = std::ranges::any_of(
      parameter.values, [](const Value& each) { return runtime::is_integer(each); });
  if (!has_integers) return parameter.name + " is real;";
  return whole.empty() ? ""
                       : fmt::format("{} is real at {};", parameter.name, fmt::join(whole, " "));
}

bool is_in_space(const Operation& operation, const Family& family, const db::Shipped& kernel) {
  const auto config = find_configuration(family, kernel.trial.parameters);
  if (!config || kernel.general()) return config.has_value();
  const db::DeviceModel& device = kernel.conditions.device;
  const auto problem = try_problem_from_key(operation.signature, kernel.trial.problem.key);
  return problem && meets_constraints({&family, *config},
                                      {&operation.signature,
                                       *problem,
                                       {device.backend, device.architecture, device.sm_count}});
}

// A merge may bring in kernels that another edit has disallowed, so those are judged again even if
// the manifest is as it was stored.
void judge_stored_kernels(const Operation& operation, const Family& family, bool is_edited,
                          const db::Connection& database, Reporter& reporter) {
  std::vector<db::Shipped> excluded;
  if (!is_edited && !db::has_disallowed_kernels(database, family.hash)) return;
  db::Transaction transaction(database);
  db::allow_kernels(database, family.hash);
  for (const db::Shipped& kernel : db::contenders(database, operation.name())) {
    if (kernel.trial.source_hash != family.hash || is_in_space(operation, family, kernel)) continue;
    db::disallow_kernel(database, kernel.id);
    if (is_edited && !kernel.replaced && !kernel.general()) excluded.push_back(kernel);
  }
  transaction.commit();
  for (const db::Shipped& kernel : excluded) {
    reporter.note(fmt::format("{}: withdrew {}, which its manifest no longer allows",
                              kernel.trial.problem.key, kernel.trial.variant()));
  }
}

}  // namespace

std::string basis_of(const Operation& operation, const Family& family) {
  SourceFiles files = family.files;
  for (auto& [path, fingerprint] : files) {
    if (is_builtin(path) || !fingerprint.starts_with("manifest-")) continue;
    fingerprint = fingerprint_without_space(path, fingerprint);
  }
  std::string text = combined_hash(files) + operation.signature_notation +
                     formulas_of(operation.reference) + formulas_of(family.program);
  for (const Parameter& parameter : family.parameters) text += reals_of(parameter);
  for (const BufferLayout& buffer : operation.buffers) {
    for (const Expression* each : {&buffer.rows, &buffer.columns, &buffer.pitch}) {
      text += to_notation(each->tree);
    }
  }
  return content_hash(text);
}

void adopt_stored_versions(Operation& operation, const db::Connection& database,
                           Reporter& reporter) {
  for (Family& family : operation.families) {
    const auto stored = db::latest_source_of_basis(database, basis_of(operation, family));
    if (!stored) continue;
    family.hash = stored->hash;
    const bool is_edited = combined_hash(stored->files) != combined_hash(family.files);
    judge_stored_kernels(operation, family, is_edited, database, reporter);
  }
}

bool meets_constraints(const Variant& variant, const BuildContext& context) {
  const Scope known = merged(variant.values(), context.known());
  return std::ranges::all_of(variant.family->constraints, [&](const Expression& each) {
    return always_holds(fold(each.tree, known));
  });
}

}  // namespace tilesmith
