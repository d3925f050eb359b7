#include "db/merge.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "db/paths.hpp"
#include "db/queries.hpp"
#include "db/schema.hpp"
#include "support/files.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

// Ids mean nothing outside their file, so rows are gathered under the keys that do.
constexpr const char* gathering_tables = R"(
CREATE TEMP TABLE all_runs (
  uuid PRIMARY KEY, started_at, version, driver, compiler, timing, seed, objective, audit_version,
  backend_compiler, backend, name, architecture, sm_count);
CREATE TEMP TABLE all_sources (
  hash, operation, family, signature, contract, basis, files, missing, steps_up,
  depth, last_used);
CREATE TEMP TABLE all_binaries (hash PRIMARY KEY, image, intact);
CREATE TEMP TABLE all_comparisons AS SELECT * FROM comparisons LIMIT 0;
CREATE TEMP TABLE all_trials (
  recorded_at, uuid, operation, key, source_hash, parameters, stage,
  place, attributes, outcome, reason, ms, samples, seconds, registers, spill_bytes, shared_bytes,
  occupancy, binary_hash, plan, atomics, low_ms, high_ms, floor_ms, flops, bytes, replaced, outraced,
  peak_bytes_per_ms, peak_flops_per_ms, joules, disallowed,
  UNIQUE (recorded_at, uuid, operation, key, source_hash, parameters, stage));
)";

// A kernel travels in its trial's row, so it cannot end up with another. `place` keeps the order
// of a run's trials of one millisecond. A source's files may lie beside the output as they did
// beside the input, or else where the input sees them, so both layouts are gathered.
constexpr const char* gather = R"(
INSERT OR IGNORE INTO all_runs
SELECT uuid, started_at, version, driver, compiler, timing, seed, objective, audit_version,
       backend_compiler, backend, name, architecture, sm_count
FROM {0}.runs JOIN {0}.devices ON devices.id = device_id;

INSERT INTO all_sources
WITH layouts AS (
  SELECT source_id, 0 AS layout, path, fingerprint FROM {0}.source_files
  UNION ALL SELECT source_id, 1, path_in_output(path), fingerprint FROM {0}.source_files
  ORDER BY 1, 2, 3)
SELECT hash, operation, family, signature, contract, basis, files, missing, steps_up, depth,
       last_used
FROM {0}.sources
LEFT JOIN (
  SELECT source_id, json_group_object(path, fingerprint) AS files,
         sum(presence(path) = 'missing') AS missing,
         sum(length(path) - length(replace(path, '../', ''))) AS steps_up,
         sum(length(path) - length(replace(path, '/', ''))) AS depth
  FROM layouts GROUP BY source_id, layout) AS located ON located.source_id = sources.id
LEFT JOIN (
  SELECT source_id, max(recorded_at) AS last_used FROM {0}.trials GROUP BY source_id) AS used
ON used.source_id = sources.id;

INSERT INTO all_binaries SELECT hash, image, hash = content_hash(image) FROM {0}.binaries WHERE true
ON CONFLICT DO UPDATE SET image = excluded.image, intact = excluded.intact
WHERE (excluded.intact, excluded.image) > (intact, image);

INSERT INTO all_comparisons SELECT * FROM {0}.comparisons;

INSERT INTO all_trials
SELECT recorded_at, uuid, problems.operation, key, sources.hash, parameters, stage,
       row_number() OVER (PARTITION BY run_id, recorded_at ORDER BY trials.id),
       attributes, outcome, reason, ms, samples, seconds, registers, spill_bytes, shared_bytes,
       occupancy, binary_hash, plan, atomics, low_ms, high_ms, floor_ms, kernels.flops,
       kernels.bytes, replaced, outraced, peak_bytes_per_ms, peak_flops_per_ms, joules, disallowed
FROM {0}.trials
JOIN {0}.runs ON runs.id = run_id
JOIN {0}.problems ON problems.id = problem_id
JOIN {0}.sources ON sources.id = source_id
LEFT JOIN {0}.kernels ON trial_id = trials.id
WHERE true ON CONFLICT DO UPDATE
SET replaced = max(replaced, excluded.replaced), outraced = max(outraced, excluded.outraced),
    disallowed = max(disallowed, excluded.disallowed);
)";

// The views take the trial with the highest id for the latest, so all are numbered afresh by time.
// A source's files are those that exist, nearest to the output, and then those used last.
constexpr const char* rewrite = R"(
CREATE TEMP TABLE history AS
SELECT row_number() OVER (
  ORDER BY recorded_at, uuid, place, operation, key, source_hash, parameters, stage) AS number, *
FROM all_trials;

CREATE TEMP TABLE latest_sources AS
SELECT * FROM (
  SELECT *, row_number() OVER (
    PARTITION BY hash ORDER BY missing, steps_up, depth, last_used DESC, files, contract,
                               basis DESC) AS age
  FROM all_sources)
WHERE age = 1;

DELETE FROM kernels;
DELETE FROM trials;
DELETE FROM source_files;
DELETE FROM sources;
DELETE FROM problems;
DELETE FROM runs;
DELETE FROM devices;

INSERT INTO devices (backend, name, architecture, sm_count)
SELECT DISTINCT backend, name, architecture, sm_count FROM all_runs ORDER BY 1, 2, 3, 4;

INSERT INTO runs (uuid, started_at, version, device_id, driver, compiler, timing, seed, objective,
                  audit_version, backend_compiler)
SELECT uuid, started_at, version, devices.id, driver, compiler, timing, seed, objective,
       audit_version, backend_compiler
FROM all_runs JOIN devices USING (backend, name, architecture, sm_count) ORDER BY started_at, uuid;

INSERT INTO problems (operation, key, attributes)
SELECT operation, key, attributes FROM history WHERE true ORDER BY number
ON CONFLICT DO UPDATE SET attributes = excluded.attributes;

INSERT INTO sources (hash, operation, family, signature, contract, basis)
SELECT hash, operation, family, signature, contract, basis FROM latest_sources ORDER BY hash;

INSERT INTO source_files
SELECT sources.id, file.key, file.value
FROM latest_sources JOIN sources USING (hash), json_each(files) AS file ORDER BY 1, 2;

INSERT INTO trials
SELECT number, recorded_at, runs.id, problems.id, sources.id, parameters, stage, outcome, reason,
       ms, samples, seconds, registers, spill_bytes, shared_bytes, occupancy, joules
FROM history
JOIN runs USING (uuid)
JOIN problems USING (operation, key)
JOIN sources ON hash = source_hash;

INSERT INTO binaries SELECT hash, image FROM all_binaries WHERE true
ON CONFLICT DO UPDATE SET image = excluded.image WHERE image != excluded.image;
INSERT OR IGNORE INTO comparisons SELECT * FROM all_comparisons;

INSERT INTO kernels
SELECT number, binary_hash, plan, atomics, low_ms, high_ms, floor_ms, flops, bytes, replaced,
       outraced, peak_bytes_per_ms, peak_flops_per_ms, disallowed
FROM history WHERE binary_hash IS NOT NULL;
)";

// Gives SQL path_in_output(path), for the paths that the database at `input` stores.
void define_relocation(const Connection& output, const std::string& input) {
  output.define("path_in_output", [to = output.path(), input](const std::string& stored) {
    return stored_path(to, resolved_path(input, stored));
  });
}

// From a copy, since a read-only input of an earlier format is upgraded only in its connection.
void gather_input(const Connection& output, const std::string& path) {
  const Connection input = open_existing(path);
  try {
    output.execute("ATTACH '' AS input");
    input.copy_to(output, "input");
    define_relocation(output, path);
    output.run_script("BEGIN;" + fmt::format(gather, "input") + "COMMIT; DETACH input");
  } catch (const UnusableFile&) {
    throw UnusableFile(path + ": the database is damaged");
  }
}

// Damage must not spread to a kernel that may ship. What the output had is for `tune` to heal.
void refuse_new_damage(const Connection& output, const std::vector<std::string>& inputs) {
  Statement damaged = output.query(
      "SELECT hash FROM all_binaries WHERE NOT intact AND hash NOT IN (SELECT hash FROM binaries)");
  while (damaged.step()) {
    const std::string hash = damaged.text();
    for (const std::string& path : inputs) {
      const Connection input = open_existing(path);
      if (input.number("SELECT count(*) FROM shipped WHERE binary_hash = ?", hash) > 0) {
        binary(input, hash);
      }
    }
  }
}

void merge_into(const Connection& output, const std::vector<std::string>& inputs) {
  output.define("content_hash", content_hash);
  output.define("presence", [database = output.path()](const std::string& stored) {
    return is_builtin(stored) || is_there(expected_path(database, stored)) ? "found" : "missing";
  });
  output.run_script(gathering_tables);
  for (const std::string& path : inputs) gather_input(output, path);
  refuse_new_damage(output, inputs);
  define_relocation(output, output.path());
  // In place, since a process that has the file open would go on writing to a replaced one.
  Transaction transaction(output);
  output.run_script(fmt::format(gather, "main") + rewrite);
  transaction.commit();
}

}  // namespace

void merge(const std::vector<std::string>& inputs, const std::string& output) {
  for (const std::string& path : inputs) open_existing(path);
  const bool fresh = !fs::exists(fs::symlink_status(output));
  try {
    merge_into(open_or_create(output), inputs);
  } catch (const Error&) {
    if (std::error_code ignored; fresh) fs::remove(output, ignored);
    throw;
  }
}

void copy(const std::string& input, const std::string& output) {
  const Connection target = open_or_create(output, /*is_private=*/true);
  open_existing(input).copy_to(target, "main");
  define_relocation(target, input);
  target.execute("UPDATE OR REPLACE source_files SET path = path_in_output(path)");
}

}  // namespace tilesmith::db
