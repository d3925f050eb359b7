// Reads users' C++ without a compiler, which may be for another machine or not be here. Whatever is
// left out of a text becomes spaces, so that a position means the same in each form of it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith {

struct Span {
  std::size_t start = 0;
  std::size_t size = 0;

  std::size_t end() const { return start + size; }
};

void blank(std::string& text, Span span);

// Without comments, what stands in quotes, and tilesmith's own headers. A continued line is joined
// to the next.
std::string code_in(std::string source);

// `#define TILE 16` has the keyword "define", the name "TILE" and the operand "TILE 16".
struct Directive {
  std::string keyword;  // Empty for any other line.
  std::string name;
  std::string operand;
  Span line;

  // What a #define gives its name. A macro's arguments come first.
  std::string body() const;
};

Directive read_directive(std::string_view line);
Directive directive_at(std::string_view text, std::size_t at);  // On that line.
std::vector<Directive> directives_in(std::string_view text);

// `source` with no `#define` or `#undef` of these names. Lines keep their numbers.
std::string without_definitions(const std::string& source, const std::vector<std::string>& names);

// `text` with `replacement(name)` for each identifier that no `::` precedes.
std::string replace_identifiers(const std::string& text,
                                const std::function<std::string(const std::string&)>& replacement);
std::set<std::string> identifiers_in(const std::string& text);

std::vector<std::size_t> mentions(const std::string& code, const std::string& name);

// The name or the punctuation mark that comes before `at` on its line.
std::string token_before(const std::string& code, std::size_t at);

// "kernel.cu:12", by the #line markers of a template that has its includes in place.
std::string line_at(const std::string& source, std::size_t at);

// The statements and definitions at namespace scope.
std::vector<Span> declarations_in(const std::string& code);

// Whether `at` is in no function and no class.
bool is_at_namespace_scope(const std::string& code, std::size_t at);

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

// Macros that come from outside a source, with all the values of each. None if they are not known.
using GivenMacros = std::map<std::string, std::vector<Value>>;

// `code` without the branches of #if that no compilation takes, and without the conditions that
// always come out the same.
std::string without_dead_branches(std::string code, const GivenMacros& given);

// `code` without the functions, macros and constants that nothing in `roots` leads to, such as a
// `main`. In doubt they stay.
std::string reachable_code(std::string code, std::set<std::string> roots);

}  // namespace tilesmith
