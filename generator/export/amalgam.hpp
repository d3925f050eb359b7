// Joins runtime/ files into one text, to go inside a header's own namespace.
#pragma once

#include <set>
#include <string>

namespace tilesmith {

class Amalgam {
 public:
  // Adds the file after those that it includes, unless it is already there.
  void add(const std::string& path);

  std::set<std::string> includes;  // The lines that include system headers.
  std::string text;

 private:
  std::set<std::string> added_;
};

}  // namespace tilesmith
