#include "tuner/campaign/space_edits.hpp"

#include <fmt/format.h>

#include "db/queries.hpp"
#include "db/store.hpp"
#include "runtime/notation.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

// A file that has changed since the family was read keeps its whole fingerprint.
std::string fingerprint_without_space(const std::string& path, const std::string& fingerprint) try {
  SourceFiles now;
  const Yaml manifest = load_manifest(path, {}, now);
  if (now[path] != fingerprint) return fingerprint;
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

void retire_excluded_kernels(const Operation& operation, const Family& family,
                             const db::Connection& database, Reporter& reporter) {
  std::vector<db::Shipped> excluded;
  db::Transaction transaction(database);
  for (const db::Shipped& kernel : db::contenders(database, operation.name())) {
    if (kernel.trial.source_hash != family.hash || is_in_space(operation, family, kernel)) continue;
    db::retire_kernel(database, kernel.id);
    if (!kernel.replaced && !kernel.general()) excluded.push_back(kernel);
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
    if (combined_hash(stored->files) == combined_hash(family.files)) continue;
    retire_excluded_kernels(operation, family, database, reporter);
  }
}

bool meets_constraints(const Variant& variant, const BuildContext& context) {
  const Scope known = merged(variant.values(), context.known());
  return std::ranges::all_of(variant.family->constraints, [&](const Expression& each) {
    return always_holds(fold(each.tree, known));
  });
}

}  // namespace tilesmith
