// What the commands that imitate another tool's program share.
#pragma once

#include <string>
#include <vector>

#include "support/text.hpp"
#include "tuner/cli/options.hpp"
#include "tuner/cli/progress.hpp"

namespace tilesmith {

// Tilesmith's own options come first, and from the routine's name on the words are the tool's.
struct AdapterOptions : CampaignOptions {
  std::string routine;
  std::vector<std::string> arguments;  // Those after the routine's name.

  AdapterOptions(Command& command, const std::vector<std::string>& routines, const char* usage) {
    add_key(command, "--budget", "budget", "TIME", "Search time for each problem (10s)");
    add_key(command, "--trials", "trials", "N", "Variants to try for each problem");
    add_families(command);
    add_measuring(command);
    arguments = command.parse_up_to_foreign_words(usage);
    if (arguments.empty())
      throw InputError({}, "expected {} and its arguments", fmt::join(routines, " or "));
    routine = arguments[0];
    require_known({}, "routine", routine, routines);
    arguments.erase(arguments.begin());
    target = "gemm";
  }

  // Returns the device. Throws JobError unless every problem gets a winner.
  db::DeviceModel tune_all(const Campaign& gemm) const {
    const TuneResult result = tune_in_terminal(gemm, {gemm.measure.device}, database);
    if (result.won.size() < result.wanted) throw JobError("a problem got no winner");
    return result.won[0].model;
  }
};

// The other tools take plain numbers, not expressions.
template <class Number>
Number plain_number(const std::string& name, const std::string& text) {
  if (const std::optional<Number> value = number_in<Number>(text)) return *value;
  throw InputError({name}, "expected a number, found '{}'", text);
}

}  // namespace tilesmith
