// From an instance of a program to something that can be launched: compile, then link its plan.
#pragma once

#include "generator/manifest/test_case.hpp"
#include "tuner/compile/pool.hpp"

namespace tilesmith {

struct Build {
  Node plan;
  PendingCompilation compilation;
};

Build start_build(CompilePool& compilers, Instance instance);

// These two wait for the compilation. They throw InputError if the plan's arguments do not fit the
// kernels' parameters.

// Throws JobError, which starts with `what`, if it does not compile.
Executable executable_of(const Build& build, const std::string& what);

struct Built {
  Executable executable;
  db::Resources resources;
  db::Outcome outcome = db::Outcome::ok;  // Or why it cannot run on the context's problem.
  std::string reason;
};

// For a variant, whose failure is a value.
Built inspect(const Build& build, const BuildContext& context);

}  // namespace tilesmith
