// What a capture needs to know of a user's source: a kernel's declaration, the constants and the
// device variables. Like the manifests' reader, it uses no compiler.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/values.hpp"

namespace tilesmith::capture {

// Names, numbers, `::` and single marks.
using Tokens = std::vector<std::string>;

Tokens tokens_of(const std::string& text);
bool has(const Tokens& tokens, const std::string& token);

// From `first` up to but without `last`, as far as there are any.
Tokens slice(const Tokens& tokens, std::size_t first, std::size_t last = std::string::npos);

// What macros, or a template's parameters, stand for.
using Substitutions = std::map<std::string, Tokens>;

Tokens substituted(const Tokens& tokens, const Substitutions& table);

// Where the bracket at `open` closes, which may be a `<`. The size, if it never does.
std::size_t closing(const Tokens& tokens, std::size_t open);

// What the bracket at `open` holds, split at its own commas.
std::vector<Tokens> items_at(const Tokens& tokens, std::size_t open);

// `const float* x[4] = {}` has the type `const float *`, the name x and the extent 4.
struct Declarator {
  Tokens type;
  std::string name;
  std::vector<Tokens> extents;
};

// Those of `int a, *b`.
std::vector<Declarator> declarators_in(const Tokens& statement);

// The names of the parameters in a `template <...>` among `head`.
std::vector<std::string> template_parameters(const Tokens& head);

struct KernelSource {
  std::vector<std::string> template_parameters;
  std::vector<Declarator> parameters;
};

struct DeviceVariable : Declarator {
  std::string qualified_name;
  std::string symbol;
};

class SourceCode {
 public:
  // `text` has its includes in place. `kernel` is a name without namespaces.
  SourceCode(const std::string& text, const std::string& kernel);

  // The integer that an expression of the source's constants comes to.
  std::optional<Integer> value_of(const Tokens& expression, int depth = 0) const;

  // Of a macro or a constant that is one plain number, so that a parameter could replace it.
  std::optional<Integer> setting(const std::string& name) const;

  std::string code;  // Without comments and dead branches.
  Tokens tokens;     // The same, without directives.
  Tokens of_kernel;  // What the kernel can reach.
  Substitutions macros;
  std::vector<KernelSource> overloads;
  std::vector<DeviceVariable> variables;  // That the kernel can reach, and that are not const.
};

}  // namespace tilesmith::capture
