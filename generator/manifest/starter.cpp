#include "generator/manifest/starter.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/operation.hpp"
#include "support/files.hpp"

namespace tilesmith {
namespace {

std::string starter(const std::string& extension, const std::string& name) {
  const std::string placeholder = "starter";
  std::string text = read_file(builtin("templates/starter/starter" + extension));
  for (std::size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos;
       at += name.size()) {
    text.replace(at, placeholder.size(), name);
  }
  return text;
}

}  // namespace

void write_starter(const std::string& name) {
  if (!is_name(name) || cpp_name(name) != name) {
    throw InputError({},
                     fmt::format("'{}' cannot name a function: use letters, digits and _", name));
  }
  if (std::ranges::count(builtin_operations(), name) > 0) {
    throw InputError({}, name + " is a built-in operation: choose another name");
  }
  const std::vector<std::string> extensions{".cu", ".yaml"};
  for (const std::string& extension : extensions) {
    if (std::error_code absent; exists(std::filesystem::symlink_status(name + extension, absent))) {
      throw InputError({}, name + extension + " exists already");
    }
  }
  for (const std::string& extension : extensions)
    replace_file(name + extension, starter(extension, name));
}

}  // namespace tilesmith
