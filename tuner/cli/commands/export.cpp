#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "db/schema.hpp"
#include "generator/export/header.hpp"
#include "generator/export/layouts.hpp"
#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "runtime/shared_library.hpp"
#include "support/files.hpp"
#include "tuner/cli/results.hpp"

namespace tilesmith {
namespace {

struct Options {
  std::string operation;
  std::string output;
  std::string form = "launcher";
  std::string cpp_namespace;
  bool skip_stale = false;
  QueryOptions query;
};

using Entry = Catalog::Entry;

void check_namespace(const std::string& text) {
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 2) {
    end = text.find("::", start);
    const std::string part = text.substr(start, end - start);
    if (!is_name(part) || cpp_name(part) != part) {
      throw InputError({}, fmt::format("'{}' is not a C++ namespace", text));
    }
  }
}

// A header takes one kind of pointer and ranks one timing mode. Unasked, those are the GPU's and
// cold, if there are such winners.
std::vector<const Entry*> to_ship(const Catalog& catalog, const Options& options) {
  const Filter filter(options.query);
  const auto skipped = [&](const Entry& entry) { return options.skip_stale && entry.withdrawn(); };
  std::set<std::tuple<bool, std::string, std::string>> kinds;
  for (const Entry& entry : catalog.entries) {
    const db::Conditions& conditions = entry.conditions;
    if (!entry.general() && filter.admits(conditions) && !skipped(entry)) {
      kinds.emplace(conditions.device.backend == "host", conditions.device.backend,
                    conditions.timing);
    }
  }
  if (kinds.empty()) throw filter.nothing("winner to export");
  const auto& [on_host, chosen_backend, timing] = *kinds.begin();
  std::vector<const Entry*> entries;
  for (const Entry& entry : catalog.entries) {
    if (entry.conditions.device.backend != chosen_backend) continue;
    if (!entry.general() && entry.conditions.timing != timing) continue;
    // PTX is of no use without a launcher, and a stale one is no reason to refuse the rest.
    if (entry.is_ptx() && (options.form != "launcher" || entry.withdrawn())) continue;
    if (skipped(entry)) {
      warn(fmt::format("left out {}: {}", entry.trial.problem.key, staleness(entry)));
    } else {
      entries.push_back(&entry);
    }
  }
  return entries;
}

std::string installed_compiler(const std::string& backend) {
  try {
    return find_backend(backend).make_compiler()->version();
  } catch (const runtime::Unavailable&) {
    return "";
  }
}

void check_currency(const std::vector<const Entry*>& entries) {
  const std::string compiler = installed_compiler(entries[0]->conditions.device.backend);
  std::set<std::string> notes;
  for (const Entry* entry : entries) {
    const DriftReport& drift = entry->drift;
    if (entry->withdrawn()) {
      throw JobError(
          fmt::format("the kernel for {} is stale: {}. Tune it again, or give --skip-stale",
                      entry->trial.problem.key, staleness(*entry)));
    }
    if (entry->kernel.atomics) notes.insert("use atomics, so their bits vary from run to run");
    if (drift.drift == Drift::builtin_changed) notes.insert("were " + staleness(drift));
    if (drift.drift == Drift::user_file_missing)
      notes.insert("come from " + drift.file + ", which is not here");
    const std::string& built_by = entry->conditions.compiler;
    if (!compiler.empty() && compiler != built_by.substr(0, built_by.find(" and nvcc "))) {
      notes.insert(fmt::format("were built by {}, not {}", built_by, compiler));
    }
  }
  for (const std::string& note : notes)
    warn("some kernels " + note + "; they ship as they were measured");
}

void check_audits(const std::vector<const Entry*>& entries, const std::string& operation) {
  const auto unaudited = [](const Entry* entry) { return entry->needs_audit; };
  const auto first = std::ranges::find_if(entries, unaudited);
  if (first == entries.end()) return;
  warn(fmt::format(
      "{} kernel(s) passed only the weaker checks of an earlier tilesmith. To audit "
      "them, repeat the command that tuned each, as in `tilesmith tune {} {}`",
      std::ranges::count_if(entries, unaudited),
      looks_like_path(operation) ? operation : operation + ".yaml", (*first)->trial.problem.key));
}

// Where a general variant is missing, check_coverage() has said enough.
void check_ptx(const Signature& signature, const std::vector<const Entry*>& entries) {
  std::map<std::string, bool> has_ptx;
  for (const Entry* entry : entries) {
    if (entry->general()) has_ptx[attribute_key(signature, entry->problem)] |= entry->is_ptx();
  }
  for (const auto& [attributes, found] : has_ptx) {
    if (found) continue;
    warn(fmt::format("{} has no PTX: a card of another architecture gets no_kernel",
                     attributes.empty() ? signature.name : attributes));
  }
}

void check_coverage(const Signature& signature, const std::vector<const Entry*>& entries) {
  std::map<std::string, bool> covered;
  for (const Entry* entry : entries) {
    if (entry->is_ptx()) continue;
    covered[entry->conditions.device.architecture + " " +
            attribute_key(signature, entry->problem)] |= entry->general();
  }
  for (const auto& [kind, has_general] : covered) {
    if (!has_general)
      warn(kind + " has no general variant: a call that no winner admits gets no_kernel");
  }
}

int run_export(const Options& options) {
  if (!options.cpp_namespace.empty()) check_namespace(options.cpp_namespace);
  const db::Connection database = db::open_existing(options.query.database);
  check_output(options.output, database);
  const Catalog catalog = open_catalog(database, options.operation);
  const std::string& operation = catalog.signature.name;
  for (const std::string& notice : failure_notices(database, operation)) warn(notice);
  const std::vector<const Entry*> entries = to_ship(catalog, options);
  check_currency(entries);
  check_audits(entries, options.operation);
  check_coverage(catalog.signature, entries);

  const bool launcher = options.form == "launcher";
  ExportBundle bundle{
      options.cpp_namespace,
      entries[0]->conditions.device.backend,
      with_layouts(db::latest_signature(database, operation),
                   db::source(database, entries[0]->trial.source_hash).files, options.operation),
      {},
      entries[0]->conditions.device.sm_count};
  if (launcher && bundle.backend == "cuda") check_ptx(catalog.signature, entries);
  if (bundle.cpp_namespace.empty()) {
    bundle.cpp_namespace = "tilesmith::" + cpp_name(operation + (launcher ? "" : "_constants"));
  }
  for (const Entry* entry : entries) {
    bundle.kernels.push_back({entry->conditions.device.name, entry->architecture(),
                              entry->trial.problem.key, entry->general(), entry->trial.family,
                              entry->trial.parameters, entry->kernel.plan,
                              db::binary(database, entry->kernel.binary_hash)});
  }
  const std::string header = launcher ? launcher_header(bundle) : constants_header(bundle);
  if (options.output.empty() || options.output == "-") {
    fmt::print("{}", header);
  } else {
    replace_file(options.output, header);
    warn(fmt::format("wrote {}, with {} winner(s) for {}", options.output,
                     std::ranges::count(entries, false, &Entry::general), bundle.backend));
  }
  return 0;
}

}  // namespace

void export_command(Command& command) {
  Options& options = command.runs(run_export);
  command
      .about("Write the winners as a C++ header",
             {"tilesmith export gemm -o gemm.hpp",
              "tilesmith export gemm -o gemm_constants.hpp --form constants"})
      .argument("OPERATION", options.operation, "The operation")
      .text("--output,-o", options.output, "FILE", "Where to write it (standard output)")
      .choice("--form", options.form, {"launcher", "constants"},
              "Binaries and a call, or parameters alone (launcher)")
      .text("--namespace", options.cpp_namespace, "NAME",
            "The header's namespace (tilesmith::OPERATION)")
      .flag("--skip-stale", options.skip_stale,
            "Leave out kernels that are stale, instead of refusing");
  options.query.add(command);
}

}  // namespace tilesmith
