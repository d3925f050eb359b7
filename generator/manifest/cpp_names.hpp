// Finds and replaces names in users' C++: the macros and constants of a file, and a kernel's
// template arguments.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "generator/expression/tree.hpp"
#include "generator/manifest/cpp_code.hpp"

namespace tilesmith {

// `text` with `replacement(name)` for each identifier that no `::` precedes.
std::string replace_identifiers(const std::string& text,
                                const std::function<std::string(const std::string&)>& replacement);
std::set<std::string> identifiers_in(const std::string& text);

// As a macro's text or a template argument: a word without quotes, and a type as CUDA spells it.
std::string cpp_token(const Value& value);

// What a source makes of a name.
struct Use {
  bool is_macro = false;        // #define NAME 16
  bool is_tested = false;       // #ifdef NAME
  bool is_declared = false;     // int NAME
  bool is_member = false;       // object.NAME, or scope::NAME
  bool is_read = false;         // Where no variable of that name hides it.
  std::vector<Span> constants;  // The 16 of each `constexpr int NAME = 16;`
  std::vector<Span> computed;   // The same, from other names and at namespace scope.
  std::string value;            // Of the first macro or constant.
};

// `code` comes from code_in().
Use use_of(const std::string& code, const std::string& name);

// `source` with no `#define` or `#undef` of these names. Lines keep their numbers.
std::string without_definitions(const std::string& source, const std::set<std::string>& names);

}  // namespace tilesmith
