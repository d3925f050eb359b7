// Which variants can run without compiling, and what to compile before it is asked for.
#pragma once

#include <map>
#include <vector>

#include "tuner/campaign/stages.hpp"

namespace tilesmith {

// For each parameter, whether the binary depends on it.
std::vector<bool> parameters_in_source(const Family& family);

// Answers for one problem, quickly enough to be asked about a strategy's every candidate.
class Binaries {
 public:
  Binaries(const CompilePool& compilers, BuildContext context)
      : compilers_(compilers), context_(std::move(context)) {}

  // `variant` with 0 for each parameter that only its launches use.
  Configuration compiled_part(const Variant& variant);

  bool is_compiled(const Variant& variant);

 private:
  struct Entry {
    std::string key;
    bool compiled = false;
    int checked_after = -1;  // This many compilations.
  };

  const CompilePool& compilers_;
  BuildContext context_;
  std::map<const Family*, std::vector<bool>> is_in_source_;  // For each parameter.
  std::map<std::pair<const Family*, Configuration>, Entry> entries_;
};

// A search that will try every variant need not wait for the tuner's own kernels, the references
// and the floor before its compilers begin.
void compile_at_start(const Campaign& campaign, CompilePool& compilers, const BuildContext& first);

// Gives idle compilers what the problems after this one are likely to want: variants near the best
// of each family that did well here, and any of a family that had no chance to.
void compile_ahead(const ProblemRun& problem_run, const std::vector<Screened>& fastest_first);

}  // namespace tilesmith
