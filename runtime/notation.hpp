// Trees as text, the form in which databases and exported headers hold plans and signatures:
//
//   (launch "reduce" (grid (ceil_div (* m n) 256)) (block 256) (arguments (address C) ...))
#pragma once

#include <cctype>
#include <iomanip>
#include <locale>
#include <sstream>
#include <string>

#include "runtime/formula.hpp"

namespace tilesmith::runtime {
namespace notation {

inline std::string read_atom(std::istream& in) {
  std::string atom;
  in >> std::ws;
  while (in.peek() > ' ' && in.peek() != '(' && in.peek() != ')') {
    atom += static_cast<char>(in.get());
  }
  if (atom.empty()) throw FormulaError("malformed plan");
  return atom;
}

template <class Number>
Value read_number(const std::string& atom) {
  std::istringstream in(atom);
  in.imbue(std::locale::classic());
  Number number{};
  if (!(in >> number)) throw FormulaError("malformed number " + atom);
  return number;
}

inline Node read_node(std::istream& in) {
  const int next = (in >> std::ws).peek();
  if (next == '"') {
    std::string word;
    in >> std::quoted(word);
    return {Op::literal, word, {}};
  }
  if (next != '(') {
    const std::string atom = read_atom(in);
    if (next != '-' && std::isdigit(next) == 0) return {Op::name, atom, {}};
    const bool real = atom.find_first_of(".e") != std::string::npos;
    return {Op::literal, real ? read_number<double>(atom) : read_number<Integer>(atom), {}};
  }
  in.get();
  Node node{Op::form, read_atom(in), {}};
  for (const auto& [op, spelling] : operator_spellings) {
    if (spelling == as_word(node.value)) node.op = op;
  }
  while ((in >> std::ws).peek() != ')') node.children.push_back(read_node(in));
  in.get();
  return node;
}

}  // namespace notation

inline Node read_tree(const std::string& text) {
  std::istringstream in(text);
  return notation::read_node(in);
}

}  // namespace tilesmith::runtime
