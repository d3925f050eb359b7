// Which devices a campaign runs on.
#pragma once

#include "tuner/backend/backend.hpp"

namespace tilesmith {

// "cuda:0,cuda:2", or "cuda:0,2". Only `host` may come twice, for a second core.
std::vector<DeviceName> read_device_list(const std::string& text);

// Such a list, "all" for every GPU, or nothing for the first.
std::vector<DeviceName> chosen_devices(const std::string& text);

inline bool names_devices(const std::string& text) { return !text.empty() && text != "all"; }

}  // namespace tilesmith
