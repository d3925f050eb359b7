#include "db/store.hpp"

#include <fmt/format.h>

#include "db/paths.hpp"
#include "db/schema.hpp"
#include "support/lists.hpp"

namespace tilesmith::db {
namespace {

constexpr std::chrono::milliseconds longest_wait{500};

// The earlier kernels that kernel ?1 takes over from.
constexpr const char* predecessors = R"(
SELECT earlier.id FROM trial_log AS latest
CROSS JOIN kernels ON NOT outraced
CROSS JOIN trial_log AS earlier ON earlier.id = trial_id
WHERE latest.id = ?1 AND earlier.id < ?1
  AND (earlier.device_id, earlier.operation, earlier.attributes, earlier.stage) =
      (latest.device_id, latest.operation, latest.attributes, latest.stage)
  AND (latest.stage != 'final' OR earlier.problem_id = latest.problem_id)
  AND (latest.stage IN ('general', 'ptx') OR
       (earlier.timing, earlier.objective) = (latest.timing, latest.objective)))";

constexpr const char* is_disallowed =
    "disallowed AND (SELECT source_hash FROM trial_log WHERE id = trial_id) = ?";

}  // namespace

Store::Store(const Connection& database, const Conditions& conditions, const std::string& version,
             std::int64_t seed)
    : connection_(open_existing(database.path())) {
  write([&] {
    const DeviceModel& device = conditions.device;
    const std::int64_t device_id = connection_.number(
        "INSERT INTO devices (backend, name, architecture, sm_count) VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET name = name RETURNING id",
        device.backend, device.name, device.architecture, device.sm_count);
    Statement run = connection_.query(
        "INSERT INTO runs (version, device_id, driver, compiler, timing, seed, objective, "
        "audit_version, backend_compiler) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING uuid",
        version, device_id, conditions.driver, conditions.compiler, conditions.timing, seed,
        conditions.objective, conditions.audit_version, conditions.backend_compiler);
    run.step();
    run_uuid_ = run.text();
  });
  writer_ = std::jthread([this](const std::stop_token& stop) { write_in_time(stop); });
}

void Store::add_source(const SourceRecord& source) {
  const std::lock_guard lock(mutex_);
  write([&] {
    const std::int64_t id = connection_.number(
        "INSERT INTO sources (hash, operation, family, signature, contract, basis) "
        "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET contract = excluded.contract, basis = excluded.basis RETURNING id",
        source.hash, source.operation, source.family, source.signature, source.contract,
        source.basis);
    // The same contents may have moved since they were last seen, or have other variants.
    connection_.execute("DELETE FROM source_files WHERE source_id = ?", id);
    for (const auto& [path, fingerprint] : source.files) {
      connection_.execute("INSERT OR REPLACE INTO source_files VALUES (?, ?, ?)", id,
                          stored_path(connection_.path(), path), fingerprint);
    }
  });
}

// It waits for a write in progress, so that trials do not pile up behind a locked database.
void Store::add_trial(Trial trial) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  waiting_.push_back(std::move(trial));
  if (waiting_.size() == 1) wake_.notify_one();
}

void Store::add_kernel(const NewKernel& kernel, const std::vector<Trial>& beaten) {
  const std::lock_guard lock(mutex_);
  write([&] {
    const std::int64_t id = insert(kernel);
    const auto replace = [&](const Trial& loser) {
      connection_.execute(fmt::format("UPDATE kernels SET replaced = 1, outraced = ("
                                      "SELECT (source_hash, parameters) = (?2, ?3) FROM trial_log "
                                      "WHERE id = trial_id) WHERE trial_id IN ({})",
                                      predecessors),
                          id, loser.source_hash, loser.parameters);
    };
    replace(kernel.trial);
    for (const Trial& loser : beaten) replace(loser);
  });
}

void Store::add_portfolio(const std::vector<NewKernel>& members) {
  const std::lock_guard lock(mutex_);
  write([&] {
    const auto ids = transformed(members, [&](const NewKernel& each) { return insert(each); });
    connection_.execute(
        fmt::format("UPDATE kernels SET replaced = 1, outraced = 1 WHERE trial_id IN ({})",
                    predecessors),
        ids.at(0));
  });
}

void Store::flush() {
  const std::lock_guard lock(mutex_);
  if (failure_ || !waiting_.empty()) write([] {});
}

// Under the lock: the waiting trials and `more`, in one transaction.
template <class More>
void Store::write(More more) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    Transaction transaction(connection_);
    for (const Trial& trial : waiting_) insert(trial);
    more();
    transaction.commit();
    waiting_.clear();
  } catch (const Error&) {
    failure_ = std::current_exception();
    throw;
  }
}

void Store::write_in_time(const std::stop_token& stop) try {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    const bool written = wake_.wait_for(lock, stop, longest_wait, [&] { return waiting_.empty(); });
    if (!written) write([] {});
  }
} catch (const Error&) {
  // The next call throws it.
}

std::int64_t Store::insert(const Trial& trial) const {
  const std::int64_t problem_id = connection_.number(
      "INSERT INTO problems (operation, key, attributes) VALUES (?, ?, ?) "
      "ON CONFLICT DO UPDATE SET attributes = excluded.attributes RETURNING id",
      trial.problem.operation, trial.problem.key, trial.problem.attributes);
  const std::vector<double> times = transformed(trial.samples, &Sample::ms);
  // A merge orders trials by time. So a trial is dated after all that its run could see, even on a
  // machine whose clock is behind.
  return connection_.number(
      "INSERT INTO trials (recorded_at, run_id, problem_id, source_id, parameters, stage, outcome, "
      "reason, ms, samples, seconds, registers, spill_bytes, shared_bytes, occupancy, joules) "
      "VALUES (max(strftime('%Y-%m-%dT%H:%M:%fZ'), ifnull(("
      "SELECT strftime('%Y-%m-%dT%H:%M:%fZ', recorded_at, '+0.001 seconds') "
      "FROM trials ORDER BY id DESC LIMIT 1), '')), "
      "(SELECT id FROM runs WHERE uuid = ?), ?, (SELECT id FROM sources WHERE hash = ?), "
      "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
      run_uuid_, problem_id, trial.source_hash, trial.parameters, name(trial.stage),
      name(trial.outcome), without_folders(trial.reason), trial.ms,
      fmt::format("[{:.6g}]", fmt::join(times, ",")), trial.seconds, trial.resources.registers,
      trial.resources.spill_bytes, trial.resources.shared_bytes, trial.resources.occupancy,
      trial.joules);
}

std::int64_t Store::insert(const NewKernel& fresh) const {
  const auto& [trial, kernel, image] = fresh;
  // A stored copy that differs is damaged.
  connection_.execute(
      "INSERT INTO binaries VALUES (?, ?) "
      "ON CONFLICT DO UPDATE SET image = excluded.image WHERE image != excluded.image",
      kernel.binary_hash, Blob{image});
  const std::int64_t id = insert(trial);
  connection_.execute("INSERT INTO kernels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?, 0)", id,
                      kernel.binary_hash, kernel.plan, kernel.atomics, kernel.low_ms,
                      kernel.high_ms, kernel.floor_ms, kernel.flops, kernel.bytes,
                      kernel.peaks.bytes_per_ms, kernel.peaks.flops_per_ms);
  return id;
}

void disallow_kernel(const Connection& connection, std::int64_t id) {
  connection.execute("UPDATE kernels SET disallowed = 1 WHERE trial_id = ?", id);
}

bool has_disallowed_kernels(const Connection& connection, const std::string& source_hash) {
  return connection.number(fmt::format("SELECT count(*) FROM kernels WHERE {}", is_disallowed),
                           source_hash) > 0;
}

void allow_kernels(const Connection& connection, const std::string& source_hash) {
  connection.execute(fmt::format("UPDATE kernels SET disallowed = 0 WHERE {}", is_disallowed),
                     source_hash);
}

void add_comparison(const Connection& connection, const ComparisonRecord& comparison) {
  connection.execute(
      "INSERT OR REPLACE INTO comparisons (operation, problem, device, sm_count, timing, variant, "
      "ms, default_ms, best_ms, best_name) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      comparison.operation, comparison.problem, comparison.device, comparison.sm_count,
      comparison.timing, comparison.variant, comparison.ms, comparison.default_ms,
      comparison.best_ms, comparison.best_name);
}

}  // namespace tilesmith::db
