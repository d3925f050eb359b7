#include "tuner/campaign/card.hpp"

#include <fmt/format.h>

#include <utility>

#include "db/schema.hpp"
#include "runtime/shared_library.hpp"
#include "support/units.hpp"

namespace tilesmith {

Card::Card(const MeasureSettings& settings, std::string name, Reporter& reporter,
           std::stop_token stop)
    : name_(std::move(name)), reporter_(reporter), session_(settings, *this, std::move(stop)) {}

void Card::begin(const Campaign& campaign, const std::string& database_path) {
  const Operation& operation = *campaign.operation;
  const db::Conditions conditions = session_.conditions(operation);
  database_ = db::open_or_create(database_path);
  store_.emplace(*database_, conditions, TILESMITH_VERSION, session_.settings.seed);
  for (const Family& family : operation.families) {
    store_->add_source({family.hash, operation.name(), family.name, operation.signature_notation,
                        family.files, user_hash(operation.files)});
  }
  run_.emplace(Run{campaign, session_, *database_, *store_, *this, session_.progress});
  note(fmt::format("Tuning {} on {} ({}) with {}", operation.name(), conditions.device.name,
                   conditions.device.architecture, conditions.compiler));
}

void Card::keep_what_is_done() {
  const char* loss = "";
  try {
    store_->flush();
  } catch (const db::Error&) {
    loss = ". The last second's results could not be stored";
  }
  const std::lock_guard lock(mutex_);
  if (latest_.problem.empty() || std::exchange(has_stopped_, true)) return;
  std::string line = latest_.problem + ": stopped after " + latest_.tally();
  if (latest_.best_ms) {
    line += fmt::format(", best {}: {}", format_time(*latest_.best_ms), latest_.best_variant);
  }
  note(line + loss + ". The same command resumes.");
}

bool Card::still_opens() const {
  try {
    const Worker probe(session_.settings.device, session_.heartbeat,
                       session_.settings.worker_program);
    return true;
  } catch (const runtime::Unavailable&) {
    return false;
  }
}

void Card::progress(const Progress& state) {
  Progress named = state;
  named.card = name_;
  reporter_.progress(named);
  const std::lock_guard lock(mutex_);
  latest_ = std::move(named);
}

}  // namespace tilesmith
