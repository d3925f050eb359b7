// The options that several commands share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tuner/campaign/campaign.hpp"
#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"

namespace tilesmith {

// Adds --format as the last option, and parses.
Format parse_with_format(Command& command);

void add_database(Command& command, std::string& path);
void add_device(Command& command, std::string& device, const char* help);

// A campaign as the command line states it. A command adds the groups that it has a use for.
struct CampaignOptions {
  std::string target;               // A campaign file or an operation.
  std::vector<std::string> fields;  // NAME=VALUE
  std::vector<Setting> overrides;   // Options that a campaign file has a key for.
  std::string device;
  std::string database;
  int jobs = 0;  // For every core.
  std::uint32_t seed = 0;

  void add_problems(Command& command);
  void add_families(Command& command);
  void add_compiling(Command& command);
  void add_measuring(Command& command);  // The device, compiling and the database too.
  void add_device_and_database(Command& command);

  // An option that a campaign file has the key `name` for.
  void add_key(Command& command, const char* flag, const char* name, const std::string& type,
               const std::string& help);

  DeviceName chosen_device() const;
  Campaign read() const;
  void set_jobs_and_seed(Campaign& campaign) const;

  // The target, fields, overrides and device, for the command line of another process.
  std::vector<std::string> words() const;
};

}  // namespace tilesmith
