// Guesses what is worth varying in a launch, and how its grid follows. Whatever it guesses, the
// program's own values give the launch that was saved.
#pragma once

#include "tuner/capture/arguments.hpp"

namespace tilesmith::capture {

struct ProposedParameter {
  std::string name;
  Integer own = 0;
  std::vector<Integer> values;
};

// Its texts are a manifest's expressions.
struct Proposal {
  std::vector<ProposedParameter> parameters;
  std::map<std::size_t, std::string> sizes;  // Names, by their index among the integer arguments.
  std::string constraint;
  std::string kernel;
  std::vector<std::string> grid;
  std::vector<std::string> block;
  std::string shared_bytes;
};

// With `uses_constants` false, it proposes no name that the source has as a constant.
Proposal propose(const Launch& launch, const LaunchedKernel& kernel, const SourceCode& source,
                 const std::vector<IntegerArgument>& integers, Names names, bool uses_constants);

}  // namespace tilesmith::capture
