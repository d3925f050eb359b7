#pragma once

#include <cstdlib>
#include <string>

namespace tilesmith {

// A variable that is empty counts as not set.
inline std::string environment(const char* name, const char* otherwise = "") {
  const char* text = std::getenv(name);
  return text != nullptr && *text != 0 ? text : otherwise;
}

}  // namespace tilesmith
