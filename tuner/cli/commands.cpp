#include "tuner/cli/commands.hpp"

#include <fmt/format.h>

#include "tuner/campaign/progress.hpp"

namespace tilesmith {

Campaign read_campaign(const Options& options) {
  Campaign campaign = read_campaign(options.target, options.fields, options.overrides);
  campaign.measure.device = read_device_name(options.device.empty() ? "cuda:0" : options.device);
  campaign.measure.jobs = options.jobs;
  campaign.measure.seed = options.seed;
  return campaign;
}

void print(const std::vector<Row>& rows, const Options& options) {
  fmt::print("{}", render(rows, options.format));
}

void warn(const std::string& message) { fmt::print(stderr, "tilesmith: {}\n", printable(message)); }

}  // namespace tilesmith
