// The values of formulas.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "runtime/arithmetic.hpp"

namespace tilesmith::runtime {

using Value = std::variant<Integer, double, std::string>;

// The usual order. Names are too short to be worth a call of memcmp.
struct NameOrder {
  using is_transparent = void;
  static int compare(std::string_view a, std::string_view b) {
    const std::size_t common = std::min(a.size(), b.size());
    for (std::size_t i = 0; i < common; ++i) {
      if (a[i] != b[i]) return static_cast<unsigned char>(a[i]) - static_cast<unsigned char>(b[i]);
    }
    return static_cast<int>(a.size()) - static_cast<int>(b.size());
  }
  bool operator()(std::string_view a, std::string_view b) const { return compare(a, b) < 0; }
};
using Scope = std::map<std::string, Value, NameOrder>;

inline bool is_integer(const Value& value) { return std::holds_alternative<Integer>(value); }
inline bool is_word(const Value& value) { return std::holds_alternative<std::string>(value); }

inline const std::string& as_word(const Value& value) {
  if (!is_word(value)) throw FormulaError("expected a word, found a number");
  return std::get<std::string>(value);
}

inline double as_real(const Value& value) {
  if (is_word(value)) throw FormulaError("expected a number, found '" + as_word(value) + "'");
  return is_integer(value) ? static_cast<double>(std::get<Integer>(value))
                           : std::get<double>(value);
}

inline Integer as_integer(const Value& value) {
  if (is_integer(value)) return std::get<Integer>(value);
  throw FormulaError("expected an integer, found " + std::to_string(as_real(value)) +
                     " (// divides integers)");
}

// A word's term refers to `value`.
inline terms::Term as_term(const Value& value) {
  if (is_integer(value)) return terms::term(std::get<Integer>(value));
  return is_word(value) ? terms::term(as_word(value)) : terms::term(std::get<double>(value));
}

// The term must have a value.
inline Value value_of(const terms::Term& term) {
  if (term.kind == terms::Term::integer) return term.whole;
  if (term.kind == terms::Term::real) return term.number;
  return std::string(term.text);
}

inline bool is_true(const Value& value) {
  return is_integer(value) ? std::get<Integer>(value) != 0 : holds(as_term(value));
}

namespace arithmetic {

// Unlike ==, it takes 2 and 2.0 for one value.
inline bool equal(const Value& a, const Value& b) {
  return holds(terms::equal(as_term(a), as_term(b)));
}

}  // namespace arithmetic
}  // namespace tilesmith::runtime
