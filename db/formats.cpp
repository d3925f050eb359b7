// The schema, as the steps that build it.
#include <array>

#include "db/schema.hpp"

namespace tilesmith::db {
namespace {

constexpr const char* first_format = R"(
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  backend TEXT NOT NULL,
  name TEXT NOT NULL,
  architecture TEXT NOT NULL,
  sm_count INTEGER NOT NULL,
  UNIQUE (backend, name, architecture, sm_count)
);
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  uuid TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(16)))),
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  version TEXT NOT NULL,
  device_id INTEGER NOT NULL REFERENCES devices,
  driver TEXT NOT NULL,
  compiler TEXT NOT NULL,
  timing TEXT NOT NULL,
  seed INTEGER NOT NULL
);
CREATE TABLE problems (
  id INTEGER PRIMARY KEY,
  operation TEXT NOT NULL,
  key TEXT NOT NULL,
  attributes TEXT NOT NULL,
  UNIQUE (operation, key)
);
CREATE TABLE sources (
  id INTEGER PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  operation TEXT NOT NULL,
  family TEXT NOT NULL,
  signature TEXT NOT NULL,
  contract TEXT NOT NULL
);
CREATE TABLE source_files (
  source_id INTEGER NOT NULL REFERENCES sources,
  path TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  PRIMARY KEY (source_id, path)
);
CREATE TABLE trials (
  id INTEGER PRIMARY KEY,
  recorded_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  run_id INTEGER NOT NULL REFERENCES runs,
  problem_id INTEGER NOT NULL REFERENCES problems,
  source_id INTEGER NOT NULL REFERENCES sources,
  parameters TEXT NOT NULL,
  stage TEXT NOT NULL,
  outcome TEXT NOT NULL,
  reason TEXT NOT NULL,
  ms REAL,
  samples TEXT NOT NULL,
  seconds REAL NOT NULL,
  registers INTEGER,
  spill_bytes INTEGER,
  shared_bytes INTEGER,
  occupancy REAL
);
CREATE INDEX trials_by_problem ON trials (problem_id);
CREATE INDEX wrong_trials ON trials (source_id, parameters)
  WHERE outcome IN ('wrong_result', 'crash') OR (outcome = 'timeout' AND stage = 'stand_in');
CREATE TABLE binaries (
  hash TEXT PRIMARY KEY,
  image BLOB NOT NULL
);
CREATE TABLE kernels (
  trial_id INTEGER PRIMARY KEY REFERENCES trials,
  binary_hash TEXT NOT NULL REFERENCES binaries,
  plan TEXT NOT NULL,
  atomics INTEGER NOT NULL,
  low_ms REAL NOT NULL,
  high_ms REAL NOT NULL,
  floor_ms REAL NOT NULL,
  flops REAL NOT NULL,
  bytes REAL NOT NULL
);
-- It has no ids, so that a merge is a union.
CREATE TABLE comparisons (
  recorded_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
  operation TEXT NOT NULL,
  problem TEXT NOT NULL,
  device TEXT NOT NULL,
  sm_count INTEGER NOT NULL,
  timing TEXT NOT NULL,
  variant TEXT NOT NULL,
  ms REAL NOT NULL,
  default_ms REAL,
  best_ms REAL,
  best_name TEXT NOT NULL,
  PRIMARY KEY (operation, problem, device, sm_count, timing, recorded_at)
) WITHOUT ROWID;

CREATE VIEW trial_log AS
SELECT trials.id, recorded_at, problems.operation, problems.key AS problem, attributes,
       backend, devices.name AS device, architecture, sm_count, driver, compiler, timing,
       family, sources.hash AS source_hash, parameters, stage, outcome, reason, ms, samples,
       seconds, registers, spill_bytes, shared_bytes, occupancy, problem_id, device_id, source_id
FROM trials
JOIN runs ON runs.id = run_id
JOIN devices ON devices.id = device_id
JOIN problems ON problems.id = problem_id
JOIN sources ON sources.id = source_id;

-- These two must not read the trials that merely passed or lost. CROSS JOIN fixes the loops' order.
CREATE VIEW refuted AS
SELECT source_id, sources.hash AS source_hash, parameters, attributes, architecture, compiler,
       problems.key AS problem, reason
FROM trials INDEXED BY wrong_trials
CROSS JOIN runs ON runs.id = run_id
CROSS JOIN devices ON devices.id = device_id
CROSS JOIN problems ON problems.id = problem_id
CROSS JOIN sources ON sources.id = source_id
WHERE (outcome IN ('wrong_result', 'crash') OR (outcome = 'timeout' AND stage = 'stand_in'))
  AND stage != 'ptx';

CREATE VIEW shipped AS
SELECT * FROM kernels CROSS JOIN trial_log AS latest ON id = trial_id
WHERE trial_id IN (
  SELECT max(id) FROM kernels CROSS JOIN trial_log ON id = trial_id
  GROUP BY operation, device_id, attributes,
           iif(stage IN ('general', 'ptx'), stage, problem || timing))
AND NOT EXISTS (
  SELECT 1 FROM refuted
  WHERE (refuted.source_id, refuted.parameters, refuted.attributes, refuted.architecture,
         refuted.compiler) =
        (latest.source_id, latest.parameters, latest.attributes, latest.architecture,
         latest.compiler));

CREATE VIEW winners AS SELECT * FROM shipped WHERE stage = 'final';
)";

constexpr const char* second_format = R"(
ALTER TABLE runs ADD COLUMN objective TEXT NOT NULL DEFAULT 'time';
ALTER TABLE runs ADD COLUMN audit_version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN backend_compiler TEXT NOT NULL DEFAULT '';

-- Both only ever rise, so a merge takes their maximum.
ALTER TABLE kernels ADD COLUMN replaced INTEGER NOT NULL DEFAULT 0;
ALTER TABLE kernels ADD COLUMN outraced INTEGER NOT NULL DEFAULT 0;
UPDATE kernels SET replaced = 1, outraced = 1 WHERE trial_id NOT IN (
  SELECT max(id) FROM kernels CROSS JOIN trial_log ON id = trial_id
  GROUP BY operation, device_id, attributes,
           iif(stage IN ('general', 'ptx'), stage, problem || timing));

ALTER TABLE trials ADD COLUMN joules REAL;
ALTER TABLE sources ADD COLUMN basis TEXT NOT NULL DEFAULT '';
ALTER TABLE kernels ADD COLUMN peak_bytes_per_ms REAL;
ALTER TABLE kernels ADD COLUMN peak_flops_per_ms REAL;
ALTER TABLE kernels ADD COLUMN disallowed INTEGER NOT NULL DEFAULT 0;

-- These have a race that the checks do not show, so they must not ship again.
UPDATE trials SET outcome = 'wrong_result',
                  reason = 'in 0.1.0 it lacked a fence; tune its problem again'
WHERE id IN (SELECT trial_id FROM kernels)
  AND source_id IN (SELECT id FROM sources WHERE operation = 'gemm' AND family = 'persistent_f64');

-- Earlier paths must not linger in free pages.
PRAGMA secure_delete = ON;
WITH lists AS MATERIALIZED (
  SELECT source_id AS id, group_concat(path, char(10)) AS paths FROM source_files
  WHERE path LIKE '/%' GROUP BY source_id)
UPDATE OR REPLACE source_files SET path = adopted_path(path || char(10) || paths)
FROM lists WHERE id = source_id;
UPDATE trials SET reason = without_folders(reason) WHERE instr(reason, '/');
UPDATE runs SET compiler = without_folders(compiler);
UPDATE runs SET backend_compiler = substr(compiler, 1, instr(compiler || ' and nvcc ', ' and nvcc ') - 1);

DROP VIEW winners;
DROP VIEW shipped;
DROP VIEW refuted;
DROP VIEW trial_log;
DROP INDEX wrong_trials;

-- PTX may take other branches of the source than the binary does, and so says nothing of that.
ALTER TABLE trials ADD COLUMN is_fault INTEGER GENERATED ALWAYS AS (
  stage != 'ptx' AND
  (outcome IN ('wrong_result', 'crash') OR (outcome = 'timeout' AND stage = 'stand_in')));
CREATE INDEX faults ON trials (source_id, parameters, problem_id) WHERE is_fault;
CREATE INDEX retries ON trials (source_id, parameters, problem_id) WHERE stage = 'retry';
CREATE INDEX passes ON trials (problem_id) WHERE outcome = 'ok' AND stage != 'search';

CREATE VIEW trial_log AS
SELECT trials.id, recorded_at, problems.operation, problems.key AS problem, attributes,
       backend, devices.name AS device, architecture, sm_count, driver, compiler, timing,
       family, sources.hash AS source_hash, parameters, stage, outcome, reason, ms, samples,
       seconds, registers, spill_bytes, shared_bytes, occupancy, problem_id, device_id, source_id,
       objective, audit_version, backend_compiler, joules
FROM trials
JOIN runs ON runs.id = run_id
JOIN devices ON devices.id = device_id
JOIN problems ON problems.id = problem_id
JOIN sources ON sources.id = source_id;

-- The views below must not read the trials that merely passed a search. CROSS JOIN fixes the
-- loops' order.
--
-- A fault stands until its variant passes a retry on the same problem. It bars the variant once
-- another has shown that the problem can be passed: until then, the problem may be to blame.
CREATE VIEW failures AS
SELECT fault.id, problems.operation, problems.key AS problem, problem_id, attributes, architecture,
       compiler, audit_version, source_id, sources.hash AS source_hash, parameters, reason,
       EXISTS (
         SELECT 1 FROM trials AS pass INDEXED BY passes
         CROSS JOIN sources AS its_source ON its_source.id = pass.source_id
         CROSS JOIN runs AS its_run ON its_run.id = pass.run_id
         CROSS JOIN devices AS its_device ON its_device.id = its_run.device_id
         WHERE pass.problem_id = fault.problem_id AND pass.outcome = 'ok' AND pass.stage != 'search'
           AND its_source.contract = sources.contract
           AND its_device.architecture = devices.architecture
           AND its_run.audit_version >= runs.audit_version
           AND NOT EXISTS (
             SELECT 1 FROM trials INDEXED BY faults
             WHERE is_fault AND id > pass.id AND source_id = pass.source_id
               AND parameters = pass.parameters AND problem_id = pass.problem_id)
       ) AS bars
FROM trials AS fault INDEXED BY faults
CROSS JOIN runs ON runs.id = run_id
CROSS JOIN devices ON devices.id = device_id
CROSS JOIN problems ON problems.id = problem_id
CROSS JOIN sources ON sources.id = source_id
WHERE is_fault AND NOT EXISTS (
  SELECT 1 FROM trials AS retry INDEXED BY retries
  CROSS JOIN runs AS its_run ON its_run.id = retry.run_id
  CROSS JOIN devices AS its_device ON its_device.id = its_run.device_id
  WHERE retry.stage = 'retry' AND retry.outcome = 'ok' AND retry.id > fault.id
    AND retry.source_id = fault.source_id AND retry.parameters = fault.parameters
    AND retry.problem_id = fault.problem_id AND its_run.compiler = runs.compiler
    AND its_device.architecture = devices.architecture);

CREATE VIEW refuted AS
SELECT source_id, source_hash, parameters, attributes, architecture, compiler, problem, reason
FROM failures WHERE bars;

CREATE VIEW kernel_failures AS
SELECT trial_id, failures.id AS failure_id, failures.problem AS failed_problem,
       failures.reason AS failure_reason, failures.problem_id = own.problem_id OR bars AS withdraws
FROM kernels
CROSS JOIN trial_log AS own ON own.id = trial_id
CROSS JOIN failures USING (source_id, parameters, attributes, architecture, compiler)
WHERE NOT outraced AND NOT disallowed;

-- After a merge, a problem may have several winners that never met. The best comes first, unless
-- it passed weaker checks or its family has a later version.
CREATE VIEW contenders AS
WITH standing AS (
  SELECT id, replaced, audit_version, source_id, family, ifnull(joules, ms) AS cost,
         json_array(device_id, operation, attributes, CASE stage
           WHEN 'final' THEN json_array(problem_id, timing, objective)
           WHEN 'portfolio' THEN json_array(family, parameters, timing, objective)
           ELSE stage END) AS contest
  FROM kernels CROSS JOIN trial_log ON id = trial_id
  WHERE NOT outraced AND NOT disallowed AND NOT EXISTS (
    SELECT 1 FROM kernel_failures WHERE trial_id = kernels.trial_id AND withdraws)),
versioned AS (
  SELECT *, source_id != first_value(source_id) OVER (
    PARTITION BY contest, family ORDER BY replaced, id DESC) AS outdated
  FROM standing),
ranked AS (
  SELECT id AS ranked_id, row_number() OVER (
    PARTITION BY contest ORDER BY replaced, audit_version DESC, outdated, cost, id DESC) AS place
  FROM versioned)
SELECT kernels.*, trial_log.*, place
FROM ranked
CROSS JOIN kernels ON trial_id = ranked_id
CROSS JOIN trial_log ON id = trial_id;

CREATE VIEW shipped AS SELECT * FROM contenders WHERE place = 1 AND NOT replaced;
CREATE VIEW winners AS SELECT * FROM shipped WHERE stage = 'final';
)";

// A change of format is one more step here. Those that were released never change.
constexpr std::array steps{first_format, second_format};

}  // namespace

Migrations migrations() { return steps; }

}  // namespace tilesmith::db
