// Reads a manifest's `steps` into the forms that runtime/plan.hpp runs.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "generator/manifest/arguments.hpp"

namespace tilesmith {

struct Steps {
  std::vector<Expression> forms;               // One for each top-level step.
  std::vector<Expression> limits;              // What the launches ask of a device, as constraints.
  std::set<std::string> kernels;               // As the manifest writes them.
  std::vector<Expression> template_arguments;  // The names in those that stand for values.
  std::vector<StructType> structs;  // The manifest's `structs`, then those named in its launches.
};

Steps read_steps(const std::vector<Yaml>& list, const SymbolTable& symbols,
                 std::vector<StructType> structs);

}  // namespace tilesmith
