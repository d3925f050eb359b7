#include "tuner/cli/commands.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "tuner/campaign/progress.hpp"

namespace tilesmith {

Campaign read_campaign(const Options& options) {
  Campaign campaign = read_campaign(options.target, options.fields, options.overrides);
  campaign.measure.device = read_device_name(options.device.empty() ? "cuda:0" : options.device);
  campaign.measure.jobs = options.jobs;
  campaign.measure.seed = options.seed;
  return campaign;
}

void check_output(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return;
  std::string start(13, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start == "SQLite format") throw InputError({}, "-o would overwrite the database " + path);
  if (path.ends_with(".yaml") || path.ends_with(".yml"))
    throw InputError({}, "-o would overwrite " + path);
}

void print(const std::vector<Row>& rows, const Options& options) {
  fmt::print("{}", render(rows, options.format));
}

void warn(const std::string& message) { fmt::print(stderr, "tilesmith: {}\n", printable(message)); }

}  // namespace tilesmith
