#include "runtime/shared_library.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {
namespace {

Row device_row(const Backend& backend, const DeviceName& name) {
  const DeviceInfo info = Worker(name, [] {}).info();
  std::string compiler;
  try {
    compiler = backend.make_compiler("")->version();
  } catch (const runtime::Unavailable& error) {
    warn(error.what());
  }
  return Row()
      .show("device", name.text())
      .show("name", info.identity.name)
      .show("architecture", info.identity.architecture)
      .show("sm_count", info.identity.sm_count)
      .show("memory_mib", info.memory_bytes >> 20)
      .show("cache_mib", info.cache_bytes >> 20)
      .show("driver", info.driver)
      .show("compiler", compiler);
}

}  // namespace

int devices_command(Command& command) {
  command.examples({"tilesmith devices"});
  const Format format = parse_with_format(command);

  std::vector<Row> rows;
  // Why a vendor has no GPU here is worth saying only if no vendor has one.
  const int least = all_gpus().empty() ? 1 : 0;
  for (const Backend& backend : backends()) {
    for (int index = 0; index < std::max(backend.count_devices(), least); ++index) {
      try {
        rows.push_back(device_row(backend, {std::string(backend.name), index}));
      } catch (const runtime::Unavailable& error) {
        warn(error.what());
      }
    }
  }
  print(rows, format);
  return 0;
}

}  // namespace tilesmith
