// Trees as text, the form in which databases and exported headers hold plans and signatures:
//
//   (launch "reduce" (grid (ceil_div (* m n) 256)) (block 256) (arguments (address C) ...))
#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>

#include "runtime/formula.hpp"

namespace tilesmith::runtime {
namespace notation {

// Each of these takes what it reads off the front of `rest`.

inline char next_character(std::string_view& rest) {
  while (!rest.empty() && rest[0] <= ' ') rest.remove_prefix(1);
  if (rest.empty()) throw FormulaError("malformed plan");
  return rest[0];
}

inline std::string_view read_atom(std::string_view& rest) {
  std::size_t end = 0;
  while (end < rest.size() && rest[end] > ' ' && rest[end] != '(' && rest[end] != ')') ++end;
  if (end == 0) throw FormulaError("malformed plan");
  const std::string_view atom = rest.substr(0, end);
  rest.remove_prefix(end);
  return atom;
}

inline std::string read_quoted(std::string_view& rest) {
  std::string word;
  for (std::size_t at = 1; at < rest.size(); word += rest[at++]) {
    if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      return word;
    }
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
  }
  throw FormulaError("malformed plan");
}

inline Value number_from(std::string_view atom) {
  Integer whole = 0;
  if (atom.find_first_of(".e") != std::string_view::npos) {
    // Many libraries of C++17 have from_chars only for integers.
    std::istringstream in{std::string(atom)};
    in.imbue(std::locale::classic());
    if (double real = 0; in >> real) return real;
  } else if (std::from_chars(atom.data(), atom.data() + atom.size(), whole).ec == std::errc()) {
    return whole;
  }
  throw FormulaError("malformed number " + std::string(atom));
}

// A parenthesis and the word after it. Nothing if no parenthesis comes next.
inline std::string_view read_head(std::string_view& rest) {
  if (next_character(rest) != '(') return {};
  rest.remove_prefix(1);
  next_character(rest);
  return read_atom(rest);
}

inline Node read_node(std::string_view& rest) {
  const char next = next_character(rest);
  if (next == '"') return {Op::literal, read_quoted(rest), {}};
  if (next == '-' || (next >= '0' && next <= '9'))
    return {Op::literal, number_from(read_atom(rest)), {}};
  if (next != '(') return {Op::name, std::string(read_atom(rest)), {}};
  const std::string_view head = read_head(rest);
  Node node{Op::form, std::string(head), {}};
  for (const auto& [op, spelling] : operator_spellings) {
    if (spelling == head) node.op = op;
  }
  node.children.reserve(2);
  while (next_character(rest) != ')') node.children.push_back(read_node(rest));
  rest.remove_prefix(1);
  return node;
}

// Much quicker than reading it.
inline void skip_node(std::string_view& rest) {
  int depth = 0;
  do {
    const char next = next_character(rest);
    if (next == '"') {
      read_quoted(rest);
    } else if (next == '(' || next == ')') {
      depth += next == '(' ? 1 : -1;
      rest.remove_prefix(1);
    } else {
      read_atom(rest);
    }
  } while (depth > 0);
}

}  // namespace notation

// Whatever follows the first tree is left unread.
inline Node read_tree(std::string_view text) { return notation::read_node(text); }

// The form that `text` holds, with only those children that are forms with one of `heads`.
inline Node read_forms(std::string_view text, std::initializer_list<std::string_view> heads) {
  Node node{Op::form, std::string(notation::read_head(text)), {}};
  while (notation::next_character(text) != ')') {
    std::string_view ahead = text;
    if (std::count(heads.begin(), heads.end(), notation::read_head(ahead)) > 0) {
      node.children.push_back(notation::read_node(text));
    } else {
      notation::skip_node(text);
    }
  }
  return node;
}

}  // namespace tilesmith::runtime
