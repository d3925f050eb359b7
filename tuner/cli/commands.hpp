// The commands. Each prints its results to standard output and returns the exit status.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tuner/campaign/campaign.hpp"
#include "tuner/cli/table.hpp"

namespace tilesmith {

// The command line. A command reads the members that it has options for.
struct Options {
  std::string target;               // A campaign file or an operation.
  std::vector<std::string> fields;  // NAME=VALUE
  std::vector<Setting> overrides;   // Options that a campaign file has a key for.
  std::string database = "tilesmith.db";
  std::string device;
  std::string timing;
  Format format = Format::table;
  int jobs = 1;
  std::uint32_t seed = 0;
  std::string architecture;
  std::string output;
  std::string form = "launcher";
  std::string cpp_namespace;
  int sample = 8;
  bool skip_stale = false;
  bool count = false;
  bool source = false;
  std::string strategy;
  std::string history;  // A recorded space.
  int trials = 100;
  double noise_percent = 0;
};

Campaign read_campaign(const Options& options);

// Refuses to write over a database or a manifest: -o is an easy slip for --db.
void check_output(const std::string& path);

void print(const std::vector<Row>& rows, const Options& options);
void warn(const std::string& message);

int devices_command(const Options& options);
int tune_command(const Options& options);
int best_command(const Options& options);
int trials_command(const Options& options);
int export_command(const Options& options);
int bench_command(const Options& options);
int space_command(const Options& options);
int compile_command(const Options& options);
int replay_command(const Options& options);

}  // namespace tilesmith
