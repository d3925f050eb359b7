#include "runtime/shared_library.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {
namespace {

struct Options {
  Format format = Format::table;
};

std::string compiler_version(const Backend& backend) {
  try {
    return backend.make_compiler()->version();
  } catch (const runtime::Unavailable& error) {
    warn(error.what());
    return "";
  }
}

int run_devices(const Options& options) {
  std::vector<Row> rows;
  for (const Backend& backend : backends()) {
    DeviceName name{std::string(backend.name), 0};
    try {
      for (;; ++name.index) {
        const DeviceInfo info = Worker(name, [] {}).info();
        rows.push_back(Row()
                           .show("device", name.text())
                           .show("name", info.identity.name)
                           .show("architecture", info.identity.architecture)
                           .show("sm_count", info.identity.sm_count)
                           .show("memory_mib", info.memory_bytes >> 20)
                           .show("cache_mib", info.cache_bytes >> 20)
                           .show("driver", info.driver)
                           .show("compiler", compiler_version(backend)));
      }
    } catch (const runtime::Unavailable& error) {
      if (name.index == 0) warn(error.what());
    }
  }
  print(rows, options.format);
  return 0;
}

}  // namespace

void devices_command(Command& command) {
  Options& options = command.runs(run_devices);
  command.about("List the devices that can be tuned on", {"tilesmith devices"});
  add_format(command, options.format);
}

}  // namespace tilesmith
