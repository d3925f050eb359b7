#include "support/lists.hpp"
#include "tuner/cli/options.hpp"
#include "tuner/variants/variants.hpp"

namespace tilesmith {
namespace {

Row device_row(const ListedDevice& device) {
  const auto& [name, info, compiler] = device;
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

  print(transformed(list_devices(warnings()), device_row), format);
  return 0;
}

}  // namespace tilesmith
