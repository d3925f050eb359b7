// Reads a manifest's `steps` into the forms that runtime/plan.hpp runs.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "generator/manifest/symbol_table.hpp"

namespace tilesmith {

struct Steps {
  std::vector<Expression> forms;               // One for each top-level step.
  std::vector<Expression> limits;              // What the launches ask of a device, as constraints.
  std::set<std::string> kernels;               // As the manifest writes them.
  std::vector<Expression> template_arguments;  // The names in those that stand for values.
};

Steps read_steps(const std::vector<Yaml>& list, const SymbolTable& symbols);

// The bytes that `count` elements of `type` take.
Node bytes_of(Node count, Node type);

}  // namespace tilesmith
