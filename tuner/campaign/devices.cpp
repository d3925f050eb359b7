#include "tuner/campaign/devices.hpp"

#include <set>
#include <sstream>

#include "support/error.hpp"

namespace tilesmith {

std::vector<DeviceName> read_device_list(const std::string& text) {
  std::vector<DeviceName> names;
  std::set<std::string> seen;
  std::istringstream list(text + ",");
  for (std::string word; std::getline(list, word, ',');) {
    const bool bare_number = !names.empty() && word.find_first_of("0123456789") == 0;
    names.push_back(read_device_name(bare_number ? names.back().backend + ":" + word : word));
    const DeviceName& name = names.back();
    if (name.backend != "host" && !seen.insert(name.text()).second) {
      throw InputError({"--device"},
                       name.text() + " is named twice; its workers would spoil each other's times");
    }
  }
  return names;
}

std::vector<DeviceName> chosen_devices(const std::string& text) {
  if (names_devices(text)) return read_device_list(text);
  std::vector<DeviceName> gpus = text == "all" ? all_gpus() : std::vector<DeviceName>();
  if (gpus.empty()) gpus.push_back(default_device());
  return gpus;
}

}  // namespace tilesmith
