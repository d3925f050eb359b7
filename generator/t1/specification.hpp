// What the parts of the T1 adapter share: the file, its parameters, and its expressions.
#pragma once

#include <string>
#include <vector>

#include "generator/manifest/family.hpp"
#include "generator/space/space.hpp"

namespace tilesmith::t1 {

struct Specification {
  // Reads the file and its ConfigurationSpace, but nothing of the kernel.
  explicit Specification(const std::string& path);

  SourceFiles files;
  Yaml root;
  std::string name;     // Of the operation.
  SymbolTable symbols;  // The parameters, and the names that tilesmith keeps for itself.
  Family family;        // Only its parameters and constraints.

  Yaml kernel() const { return root.at("KernelSpecification"); }
  std::vector<Yaml> parameters() const;
  std::vector<Yaml> conditions() const;  // Each one's Expression.

  // The variants that meet the conditions.
  Space space() const;

  // A size in tilesmith's language, with numbers for ProblemSize[AXIS], max(NAME) and min(NAME).
  Expression size(const Yaml& written) const;
};

// `text` as a YAML value, whatever characters it has.
Yaml scalar(const std::string& text, const Location& where);

// As a manifest spells it, so that a real stays one.
std::string spelled(const Value& value);

// The text of `map[key]`, which must be one of `supported`. If there is no such key, the first.
std::string word(const Yaml& map, const std::string& key,
                 const std::vector<std::string>& supported);

double number(const Yaml& yaml);

}  // namespace tilesmith::t1
