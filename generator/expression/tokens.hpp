// Splits an expression into Python's tokens.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith {

struct Token {
  enum class Kind { literal, name, symbol, end };  // Keywords are symbols.
  Kind kind = Kind::end;
  std::string text;
  Value value;
};

// The last token is an `end`. Throws FormulaError.
std::vector<Token> tokenize(std::string_view text);

// In Python and in C++ alike.
bool is_name_character(char c);

// True if an expression could use `text` as a name.
bool is_name(std::string_view text);

// With an underscore for each other character.
std::string as_identifier(std::string text);

}  // namespace tilesmith
