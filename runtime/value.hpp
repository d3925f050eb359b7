// The values of formulas, and Python's arithmetic on them. Integers have 64 bits, and a result that
// needs more is an error. As in Python, true is 1 and false is 0.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>

#include "runtime/element_type.hpp"

namespace tilesmith::runtime {

using Integer = std::int64_t;
using Value = std::variant<Integer, double, std::string>;
using Scope = std::map<std::string, Value, std::less<>>;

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

inline bool is_true(const Value& value) {
  if (is_integer(value)) return std::get<Integer>(value) != 0;
  return is_word(value) ? !as_word(value).empty() : as_real(value) != 0;
}

namespace arithmetic {

inline void require_no(bool overflow) {
  if (overflow) throw FormulaError("overflow");
}

inline Value finite(double result) {
  if (std::isnan(result)) throw FormulaError("the result is not a number");
  require_no(std::isinf(result));
  return result;
}

inline bool integers(const Value& a, const Value& b) { return is_integer(a) && is_integer(b); }

// Holds every integer and every double exactly, so that mixed comparisons are exact.
inline long double widen(const Value& value) {
  return is_integer(value) ? static_cast<long double>(as_integer(value)) : as_real(value);
}

inline bool equal(const Value& a, const Value& b) {
  return a.index() == b.index() || is_word(a) || is_word(b) ? a == b : widen(a) == widen(b);
}

inline bool less(const Value& a, const Value& b) {
  return a.index() == b.index() ? a < b : widen(a) < widen(b);
}

inline Value add(const Value& a, const Value& b) {
  if (!integers(a, b)) return finite(as_real(a) + as_real(b));
  Integer result = 0;
  require_no(__builtin_add_overflow(as_integer(a), as_integer(b), &result));
  return result;
}

inline Value subtract(const Value& a, const Value& b) {
  if (!integers(a, b)) return finite(as_real(a) - as_real(b));
  Integer result = 0;
  require_no(__builtin_sub_overflow(as_integer(a), as_integer(b), &result));
  return result;
}

inline Value multiply(const Value& a, const Value& b) {
  if (!integers(a, b)) return finite(as_real(a) * as_real(b));
  Integer result = 0;
  require_no(__builtin_mul_overflow(as_integer(a), as_integer(b), &result));
  return result;
}

inline void require_divisor(const Value& divisor) {
  if (as_real(divisor) == 0) throw FormulaError("division by zero");
}

inline Value divide(const Value& a, const Value& b) {
  require_divisor(b);
  return finite(as_real(a) / as_real(b));
}

// The remainder takes the divisor's sign.
inline Value modulo(const Value& a, const Value& b) {
  require_divisor(b);
  const auto adjusted = [](auto rest, auto divisor) -> Value {
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
  };
  if (!integers(a, b)) return adjusted(std::fmod(as_real(a), as_real(b)), as_real(b));
  const Integer divisor = as_integer(b);
  return adjusted(divisor == -1 ? Integer{0} : as_integer(a) % divisor, divisor);
}

inline Value floor_divide(const Value& a, const Value& b) {
  require_divisor(b);
  if (!integers(a, b)) {
    return finite(std::round((as_real(a) - as_real(modulo(a, b))) / as_real(b)));
  }
  const Integer x = as_integer(a);
  const Integer y = as_integer(b);
  if (y == -1) return multiply(a, b);
  return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

inline Value power(const Value& base, const Value& exponent) {
  if (!integers(base, exponent) || as_integer(exponent) < 0) {
    return finite(std::pow(as_real(base), as_real(exponent)));
  }
  Value result = Integer{1};
  Value square = base;
  for (Integer bits = as_integer(exponent); bits > 0; bits /= 2) {
    if (bits % 2 == 1) result = multiply(result, square);
    if (bits > 1) square = multiply(square, square);
  }
  return result;
}

inline Value shift(const Value& value, const Value& distance, bool left) {
  Value result = as_integer(value);
  const Integer steps = as_integer(distance);
  if (steps < 0) throw FormulaError("negative shift count");
  for (Integer step = 0; step < steps && step < 64; ++step) {
    result = left ? multiply(result, Integer{2}) : floor_divide(result, Integer{2});
  }
  return result;
}

inline Value to_integer(const Value& value, double (*rounded)(double)) {
  if (is_integer(value)) return value;
  const double result = rounded(as_real(value));
  require_no(result < -0x1p63 || result >= 0x1p63);
  return static_cast<Integer>(result);
}

}  // namespace arithmetic
}  // namespace tilesmith::runtime
