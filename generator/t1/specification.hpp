// What the parts of the T1 adapter share: the file, its expressions, its arguments and its arrays.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "generator/manifest/family.hpp"
#include "generator/space/space.hpp"
#include "support/array.hpp"

namespace tilesmith::t1 {

struct Specification {
  // Reads the file and its ConfigurationSpace, but nothing of the kernel.
  explicit Specification(const std::string& path);

  SourceFiles files;
  Yaml root;
  SymbolTable symbols;  // The parameters, and the names that tilesmith keeps for itself.
  Family family;        // Only its name, which is the operation's, its parameters and constraints.
  std::map<std::string, std::string> renamed;

  Yaml kernel() const { return root.at("KernelSpecification"); }
  std::vector<Yaml> parameters() const;
  std::vector<Yaml> conditions() const;  // Each one's Expression, with the names here.

  // The name here of the file's parameter: with an underscore after it if tilesmith has that name.
  std::string own_name(const std::string& name) const;

  // The variants that meet the conditions.
  Space space() const;

  // A size in tilesmith's language, with numbers for ProblemSize[AXIS], max(NAME) and min(NAME).
  Expression size(const Yaml& written) const;
};

// The text of `map[key]`, which must be one of `supported`. If there is no such key, the first.
std::string word(const Yaml& map, const std::string& key,
                 const std::vector<std::string>& supported);

// Other members mean nothing, as in the other tools. But one that differs from an absent member of
// `known` only in its case or a final s is refused, since its author meant that one.
Yaml reject_misspelt(const Yaml& map, const std::vector<std::string>& known);

double number(const Yaml& yaml);

// Translates the KernelFile and CompilerOptions to keys of the operation file, and chooses the
// compiler.
void add_source(const Specification& file, Named<Yaml>& operation);

// Translates the Arguments and ReferenceArguments to keys of the operation file and of its launch
// step. Notes the data files in `file.files`.
void add_arguments(Specification& file, Named<Yaml>& operation, Named<Yaml>& launch);

// Both return the path of an .npy file in the cache, which is named after what it holds.

// `formula` gives element `i`.
std::string generated_file(const Yaml& formula, const ElementType& type, Integer count);

// `path` names a file of bare elements, which is noted in `files`.
std::string converted_file(const Yaml& path, const ElementType& type, Integer count,
                           SourceFiles& files);

// Whether one of those two made it.
bool is_cached_array(const std::string& path);

}  // namespace tilesmith::t1
