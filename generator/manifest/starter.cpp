// A kernel and its manifest to start from.
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp_text.hpp"
#include "generator/manifest/operation.hpp"
#include "support/files.hpp"

namespace tilesmith {

void write_starter(const std::string& name) {
  if (!is_name(name) || cpp_name(name) != name) {
    throw InputError({}, "'{}' cannot name a function: use letters, digits and _", name);
  }
  if (std::ranges::count(builtin_operations(), name) > 0) {
    throw InputError({}, name + " is a built-in operation: choose another name");
  }
  const std::vector<std::string> extensions{".cu", ".yaml"};
  for (const std::string& extension : extensions) {
    if (std::error_code absent; exists(std::filesystem::symlink_status(name + extension, absent))) {
      throw InputError({}, name + extension + " exists already: choose another name");
    }
  }
  for (const std::string& extension : extensions) {
    const std::string text = read_file(builtin("templates/starter/starter" + extension));
    replace_file(name + extension, boost::replace_all_copy(text, "starter", name));
  }
}

}  // namespace tilesmith
