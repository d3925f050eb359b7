#include "tuner/campaign/fallback.hpp"

#include <set>

#include "tuner/campaign/catalog.hpp"

namespace tilesmith {

void check_stand_in(Attempt& attempt) {
  const Run& run = attempt.run;
  std::set<std::int64_t> checked;
  for (;;) {
    run.store.flush();
    if (db::shipped(run.database, attempt.key.operation).empty()) return;
    const Catalog catalog(run.database, attempt.key.operation, run.campaign.operation.get());
    const std::optional<Scope> problem = try_problem_from_key(catalog.signature, attempt.key.key);
    const Catalog::Entry* entry = problem
                                      ? catalog.choose(*problem, run.laboratory.device().identity,
                                                       run.campaign.measure.timing())
                                      : nullptr;
    if (entry == nullptr || !checked.insert(entry->id).second) return;
    Candidate candidate{
        {attempt.key, entry->trial.source_hash, entry->trial.family, entry->trial.parameters,
         db::Stage::stand_in},
        {.executable = {entry->kernel.plan, db::binary(run.database, entry->kernel.binary_hash)}}};
    attempt.record(candidate,
                   {attempt.examiner.audit_stand_in(candidate.contender, !entry->kernel.atomics)});
  }
}

void provide_general_variant(Attempt& attempt) {
  if (attempt.stored(true)) return;
  const Scope known = merged(attempt.situation.problem, facts(attempt.situation.target));
  for (const Family& family : attempt.run.campaign.operation->families) {
    if (!family.general || unmet_requirement(family, known) != nullptr) continue;
    const Variant variant{&family, *family.general};
    if (attempt.refutation(family.hash, variant.parameters()) != nullptr) continue;
    Candidate candidate = attempt.receive(attempt.order(variant, false), db::Stage::general);
    if (candidate.atomics && attempt.situation.deterministic) continue;
    Measurement result;
    if (candidate.trial.outcome == Outcome::ok) {
      result.verdict = attempt.examiner.audit_general(candidate.contender, !candidate.atomics);
      if (result.verdict.ok()) return attempt.ship(candidate, result);
    }
    attempt.record(candidate, result);
    attempt.run.progress.say("warning: the general variant of " + family.name +
                             " failed: " + candidate.trial.reason);
  }
}

}  // namespace tilesmith
