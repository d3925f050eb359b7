// Joins runtime/ files into one text, in a namespace of the header's own, so that headers from
// different versions of tilesmith can share a program.
#pragma once

#include <set>
#include <string>
#include <utility>

namespace tilesmith {

class Amalgam {
 public:
  explicit Amalgam(std::string cpp_namespace) : namespace_(std::move(cpp_namespace)) {}

  // Adds the file after those that it includes, unless it is already there.
  void add(const std::string& path);

  std::set<std::string> includes;  // The lines that include system headers.
  std::string text;

 private:
  std::string namespace_;
  std::set<std::string> added_;
};

}  // namespace tilesmith
