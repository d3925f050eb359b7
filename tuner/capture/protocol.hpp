// What tilesmith and the library that it injects agree on. They speak through the files of a
// private folder, whose lines are each a key, a space and a value.
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace tilesmith::capture {

inline constexpr const char* folder_variable = "TILESMITH_CAPTURE";

// For the library: cupti, kernel, launch, limit, window and variable.
inline constexpr const char* request_file = "request";

// Every process appends: started, error, time, dropped, seen (another kernel), passed (a launch's
// number) and recorded (a launch into a graph).
inline constexpr const char* log_file = "log";

// The process that makes this file saves its launch: symbol, grid, block, cluster, shared,
// cooperative, parameter, region and variable, then oversize or saved.
inline constexpr const char* launch_file = "launch";

// A region's name is its address, and a variable's its symbol.
inline std::string data_file(const std::string& name, bool after) {
  return name + (after ? ".after" : ".before");
}

// "blur" for filters::blur<16>.
inline std::string_view unqualified(std::string_view name) {
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

// Whether `wanted` is the symbol, or its name, with or without namespaces and template arguments.
inline bool names_kernel(std::string wanted, const char* symbol) {
  if (wanted == symbol) return true;
  if (std::string_view(symbol).find(unqualified(wanted)) == std::string_view::npos) return false;
  char* const demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  if (demangled == nullptr) return false;
  std::string name = demangled;
  std::free(demangled);
  if (name.starts_with("void ")) name.erase(0, 5);
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  while (name.find(unnamed) != std::string::npos) name.erase(name.find(unnamed), unnamed.size());
  std::erase(name, ' ');
  std::erase(wanted, ' ');
  const std::size_t end = name.find_first_of("<(");
  for (std::size_t at = 0; at < end; ++at) {
    if ((at > 0 && name[at - 1] != ':') || name.compare(at, wanted.size(), wanted) != 0) continue;
    if (const char next = name[at + wanted.size()]; next == '<' || next == '(') return true;
  }
  return false;
}

}  // namespace tilesmith::capture
