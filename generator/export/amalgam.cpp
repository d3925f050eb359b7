#include "generator/export/amalgam.hpp"

#include <sstream>

#include "support/files.hpp"

namespace tilesmith {

void Amalgam::add(const std::string& path) {
  if (!added_.insert(path).second) return;
  std::string own = "\n";
  std::istringstream lines(read_file(builtin(path)));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include \"")) {
      add(line.substr(10, line.size() - 11));
    } else if (line.starts_with("#include <")) {
      includes.insert(line + "\n");
    } else if (line != "#pragma once" && !(line.empty() && own.ends_with("\n\n"))) {
      const std::string_view original = "namespace tilesmith::";
      if (const std::size_t at = line.find(original); at != std::string::npos) {
        line.replace(at, original.size(), "namespace ");
      }
      own += line + "\n";
    }
  }
  text += own;
}

}  // namespace tilesmith
