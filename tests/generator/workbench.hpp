// A small operation on disk, for tests that vary its files or add a family to it.
#pragma once

#include <functional>
#include <string>

#include "generator/manifest/operation.hpp"
#include "tests/common/program.hpp"

namespace tilesmith::test {

// Y = X, with the fields n, dtype, stride and the buffers X and Y.
extern const std::string copy_operation;

// A manifest's `steps`, for tests about something else.
extern const std::string plain_steps;

struct Workbench {
  Workbench();

  // Writes family.yaml, with `body` from its third line on, and loads the operation.
  const Family& load(const std::string& body);

  BuildContext context(const std::string& problem,
                       const std::string& architecture = "sm_90a") const;

  // Of the variant that has the first value of each parameter.
  Instance first_variant(const std::string& problem) const;

  // What `action` throws as an InputError, with paths relative to the folder. Empty if nothing.
  std::string complaint(const std::function<void()>& action) const;

  Sandbox folder;
  Operation operation;
};

// `text` with its first `old` replaced. There must be one.
std::string with_edit(std::string text, const std::string& old, const std::string& replacement);

}  // namespace tilesmith::test
