// Vendor libraries load at run time, so that a program starts on machines that lack them.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "runtime/command.hpp"

namespace tilesmith::runtime {

// A library, or the device that it drives, is not on this machine.
struct Unavailable : DeviceError {
  using DeviceError::DeviceError;
};

// Opens the first of `names` that exists, for the life of the process.
inline void* open_library(std::initializer_list<const char*> names) {
  std::string first_error;
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
    if (first_error.empty()) first_error = dlerror();
  }
  throw Unavailable(first_error);
}

template <class Function>
Function* find_function(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) throw Unavailable(std::string(name) + " is missing from its library");
  return reinterpret_cast<Function*>(symbol);
}

// Declares and loads one entry point, as a member of a struct whose `library` comes before it.
#ifndef TILESMITH_IMPORT
#define TILESMITH_IMPORT(member, symbol, ...) \
  int (*const member)(__VA_ARGS__) = find_function<int(__VA_ARGS__)>(library, #symbol)
#endif

}  // namespace tilesmith::runtime
