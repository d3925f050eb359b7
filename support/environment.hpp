#pragma once

#include <sched.h>

#include <cstdlib>
#include <string>

namespace tilesmith {

// A variable that is empty counts as not set.
inline std::string environment(const char* name, const char* otherwise = "") {
  const char* text = std::getenv(name);
  return text != nullptr && *text != 0 ? text : otherwise;
}

// $TILESMITH_CACHE, or tilesmith/ in the user's cache folder.
inline std::string cache_folder() {
  const std::string of_user =
      environment("XDG_CACHE_HOME", (environment("HOME", ".") + "/.cache").c_str());
  return environment("TILESMITH_CACHE", (of_user + "/tilesmith").c_str());
}

// Those that this process may run on.
inline int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace tilesmith
