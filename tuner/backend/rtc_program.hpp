// One compilation by NVRTC or hiprtc. `Api` has their entry points, under the same members' names.
#pragma once

#include "support/lists.hpp"
#include "tuner/backend/symbols.hpp"

namespace tilesmith {

template <class Api>
class RtcProgram {
 public:
  RtcProgram(const Api& api, const Source& source, const std::vector<std::string>& options) {
    void* handle = nullptr;
    if (api.create(&handle, source.text.c_str(), "variant.cu", 0, nullptr, nullptr) != 0) {
      throw DeviceError(std::string(Api::name) + " cannot create a program");
    }
    handle_.reset(handle, [&api](void* each) { api.destroy(&each); });
    const std::vector<std::string> asked = name_expressions(source);
    for (const std::string& name : asked) api.add_name(handle, name.c_str());
    const std::vector<const char*> pointers = transformed(options, &std::string::c_str);
    compiled = api.compile(handle, static_cast<int>(pointers.size()), pointers.data()) == 0;
    log = fetch(api.log_size, api.log);
    std::erase(log, '\0');
    for (const std::string& name : asked) {
      const char* symbol = nullptr;
      if (compiled && api.lowered_name(handle, name.c_str(), &symbol) == 0) symbols[name] = symbol;
    }
  }

  std::string fetch(int (*size_of)(void*, std::size_t*), int (*get)(void*, char*)) const {
    std::size_t size = 0;
    size_of(handle_.get(), &size);
    std::string bytes(size, '\0');
    if (size > 0) get(handle_.get(), bytes.data());
    return bytes;
  }

  bool compiled = false;
  std::string log;
  std::map<std::string, std::string> symbols;  // Of the name expressions.

 private:
  std::shared_ptr<void> handle_;
};

}  // namespace tilesmith
