// The options that several commands share.
#pragma once

#include <string>

#include <fmt/format.h>

#include "tuner/campaign/campaign.hpp"
#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"

namespace tilesmith {

inline const std::string timing_choices = fmt::to_string(fmt::join(timing_names, "|"));

// Adds --format as the last option, and parses.
Format parse_with_format(Command& command);

void add_database(Command& command, std::string& path);
void add_device(Command& command, std::string& device, const char* help);

// A command adds the groups that it has a use for.
struct CampaignOptions : CampaignRequest {
  void add_problems(Command& command);
  void add_families(Command& command);
  void add_compiling(Command& command);
  void add_measuring(Command& command);  // The device, compiling and the database too.
  void add_objective(Command& command);
  void add_device_and_database(Command& command);

  // An option that a campaign file has the key `name` for.
  void add_key(Command& command, const char* flag, const char* name, const std::string& type,
               const std::string& help);
};

}  // namespace tilesmith
