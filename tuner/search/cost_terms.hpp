// The terms whose weighted sum predicts the times of a family's variants.
#pragma once

#include <vector>

#include "generator/manifest/family.hpp"
#include "generator/manifest/operation.hpp"
#include "runtime/tape.hpp"

namespace tilesmith {

class CostTerms {
 public:
  using Guard = runtime::Tape::Slot;

  CostTerms(const Operation& operation, const Family& family);

  Guard add_guard(const Node& formula) { return tape_.add(formula); }

  // Puts a variant's `values` into `call`. The first term is infinite if a guard declines the call,
  // or if a term has no value there.
  std::vector<float> at(Scope& call, const Scope& values, const std::vector<Guard>& guards = {});

  const std::vector<Node> formulas;

 private:
  runtime::Tape tape_;
  std::vector<runtime::Tape::Slot> slots_;
};

}  // namespace tilesmith
