// Reads users' C++ without a compiler, which may be for another machine or not be here. Whatever is
// left out of a text becomes spaces, so that a position means the same in each form of it.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

struct Span {
  std::size_t start = 0;
  std::size_t size = 0;

  std::size_t end() const { return start + size; }
};

bool in_word(char character);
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
std::vector<Directive> directives_in(std::string_view text);

std::vector<std::size_t> mentions(const std::string& code, const std::string& name);

// The name or the punctuation mark that comes before `at` on its line.
std::string token_before(const std::string& code, std::size_t at);

// "kernel.cu:12", by the #line markers of a template that has its includes in place.
std::string line_at(const std::string& source, std::size_t at);

// Whether `at` is in no function and no class.
bool is_at_namespace_scope(const std::string& code, std::size_t at);

// `code` without the functions, macros and constants that nothing in `roots` leads to, such as a
// `main`. In doubt they stay.
std::string reachable_code(std::string code, std::set<std::string> roots);

}  // namespace tilesmith
