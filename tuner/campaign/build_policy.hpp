// When a search asks for more variants to compile, and for how many. It keeps the compilers and the
// device busy, yet proposes as late as that allows, since every result makes for better proposals.
#pragma once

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
std::int64_t batch_size(const BuildPipeline& pipeline);

// Whether the compilers have room for a batch, and the device will soon want one.
bool is_batch_due(const BuildPipeline& pipeline);

}  // namespace tilesmith
