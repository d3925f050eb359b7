// When a search asks for more variants to compile, and for how many. It keeps the compilers and the
// device busy, yet proposes as late as that allows, since every result makes for better proposals.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace tilesmith {

struct BuildPipeline {
  std::int64_t compilers = 1;
  std::int64_t backlog = 0;  // Compilations that are waiting or running.
  std::int64_t pending = 0;  // Variants that are proposed, and not yet tried.
  std::int64_t ready = 0;    // Those of them that are compiled.
  std::int64_t trials = 0;   // So far.
  std::optional<std::int64_t> trial_budget;
  bool has_time_budget = false;
  bool is_guided = false;  // Results bear on the proposals.
};

// How many to propose at once. 0 if no more may be pending.
inline std::int64_t batch_size(const BuildPipeline& pipeline) {
  constexpr std::int64_t full_batch = 8;
  constexpr std::int64_t early_trials = 16;  // Each of these teaches much, so batches are halved.
  // However many compilers there are, most trials of a guided search must be chosen with results in
  // hand: the budget is proposed in about this many parts, or more.
  constexpr std::int64_t least_parts = 8;

  const std::int64_t batch = pipeline.trials < early_trials ? full_batch / 2 : full_batch;
  if (!pipeline.trial_budget) return batch;
  const std::int64_t budget = *pipeline.trial_budget;
  std::int64_t most_pending = budget - pipeline.trials;
  if (pipeline.is_guided)
    most_pending = std::min(most_pending, std::max(full_batch, budget / least_parts));
  return std::clamp<std::int64_t>(most_pending - pipeline.pending, 0, batch);
}

// Whether the compilers have room for a batch, and the device will soon want one.
inline bool is_batch_due(const BuildPipeline& pipeline) {
  // Many variants may share a binary, so a full pool can take far more of them than it has
  // compilers.
  constexpr std::int64_t unguided_per_compiler = 32;
  const std::int64_t per_compiler = !pipeline.is_guided        ? unguided_per_compiler
                                    : pipeline.has_time_budget ? 2
                                                               : 1;
  return pipeline.backlog <= pipeline.compilers &&
         pipeline.ready <= std::min(pipeline.trials / 2, pipeline.compilers) &&
         pipeline.pending <= per_compiler * pipeline.compilers;
}

}  // namespace tilesmith
