#include "db/merge.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "db/schema.hpp"

namespace tilesmith::db {
namespace {

namespace fs = std::filesystem;

// Ids mean nothing outside their file, so rows are gathered under the keys that do.
constexpr const char* gathering_tables = R"(
CREATE TEMP TABLE all_runs (
  uuid PRIMARY KEY, started_at, version, driver, compiler, timing, seed,
  backend, name, architecture, sm_count);
CREATE TEMP TABLE all_sources (hash, operation, family, signature, contract, files, last_used);
CREATE TEMP TABLE all_binaries (hash PRIMARY KEY, image);
CREATE TEMP TABLE all_comparisons AS SELECT * FROM comparisons LIMIT 0;
CREATE TEMP TABLE all_trials (
  recorded_at, uuid, operation, key, source_hash, parameters, stage,
  place, attributes, outcome, reason, ms, samples, seconds, registers, spill_bytes, shared_bytes,
  occupancy, binary_hash, plan, atomics, low_ms, high_ms, floor_ms, flops, bytes,
  UNIQUE (recorded_at, uuid, operation, key, source_hash, parameters, stage));
)";

// A kernel travels in its trial's row, so it cannot end up with another. `place` keeps the order
// of a run's trials of one millisecond.
constexpr const char* gather = R"(
INSERT OR IGNORE INTO all_runs
SELECT uuid, started_at, version, driver, compiler, timing, seed,
       backend, name, architecture, sm_count
FROM {0}.runs JOIN {0}.devices ON devices.id = device_id;

INSERT INTO all_sources
SELECT hash, operation, family, signature, contract,
       (SELECT json_group_object(path, fingerprint) FROM (
          SELECT * FROM {0}.source_files WHERE source_id = sources.id ORDER BY path)),
       last_used
FROM {0}.sources LEFT JOIN (
  SELECT source_id, max(recorded_at) AS last_used FROM {0}.trials GROUP BY source_id)
ON source_id = sources.id;

INSERT OR IGNORE INTO all_binaries SELECT hash, image FROM {0}.binaries;
INSERT INTO all_comparisons SELECT * FROM {0}.comparisons;

INSERT OR IGNORE INTO all_trials
SELECT recorded_at, uuid, problems.operation, key, sources.hash, parameters, stage,
       row_number() OVER (PARTITION BY run_id, recorded_at ORDER BY trials.id),
       attributes, outcome, reason, ms, samples, seconds, registers, spill_bytes, shared_bytes,
       occupancy, binary_hash, plan, atomics, low_ms, high_ms, floor_ms, kernels.flops,
       kernels.bytes
FROM {0}.trials
JOIN {0}.runs ON runs.id = run_id
JOIN {0}.problems ON problems.id = problem_id
JOIN {0}.sources ON sources.id = source_id
LEFT JOIN {0}.kernels ON trial_id = trials.id;
)";

// The views take the trial with the highest id for the latest, so all are numbered afresh by time.
// A source's files are where the database that used it last saw them.
constexpr const char* rewrite = R"(
CREATE TEMP TABLE history AS
SELECT row_number() OVER (
  ORDER BY recorded_at, uuid, place, operation, key, source_hash, parameters, stage) AS number, *
FROM all_trials;

CREATE TEMP TABLE latest_sources AS
SELECT * FROM (
  SELECT *, row_number() OVER (PARTITION BY hash ORDER BY last_used DESC, files, contract) AS age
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

INSERT INTO runs (uuid, started_at, version, device_id, driver, compiler, timing, seed)
SELECT uuid, started_at, version, devices.id, driver, compiler, timing, seed
FROM all_runs JOIN devices USING (backend, name, architecture, sm_count) ORDER BY started_at, uuid;

INSERT INTO problems (operation, key, attributes)
SELECT operation, key, attributes FROM history WHERE true ORDER BY number
ON CONFLICT DO UPDATE SET attributes = excluded.attributes;

INSERT INTO sources (hash, operation, family, signature, contract)
SELECT hash, operation, family, signature, contract FROM latest_sources ORDER BY hash;

INSERT INTO source_files
SELECT sources.id, file.key, file.value
FROM latest_sources JOIN sources USING (hash), json_each(files) AS file ORDER BY 1, 2;

INSERT INTO trials
SELECT number, recorded_at, runs.id, problems.id, sources.id, parameters, stage, outcome, reason,
       ms, samples, seconds, registers, spill_bytes, shared_bytes, occupancy
FROM history
JOIN runs USING (uuid)
JOIN problems USING (operation, key)
JOIN sources ON hash = source_hash;

INSERT OR IGNORE INTO binaries SELECT * FROM all_binaries;
INSERT OR IGNORE INTO comparisons SELECT * FROM all_comparisons;

INSERT INTO kernels
SELECT number, binary_hash, plan, atomics, low_ms, high_ms, floor_ms, flops, bytes
FROM history WHERE binary_hash IS NOT NULL;
)";

void merge_into(const Connection& output, const std::vector<std::string>& inputs) {
  output.run_script(gathering_tables);
  for (const std::string& path : inputs) {
    try {
      output.execute("ATTACH ? AS input", fs::absolute(path).string());
      output.run_script("BEGIN;" + fmt::format(gather, "input") + "COMMIT; DETACH input");
    } catch (const UnusableFile&) {
      throw UnusableFile(path + ": the database is damaged");
    }
  }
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

}  // namespace tilesmith::db
