// The most scratch that a plan can need over a range of problems, by interval arithmetic. Scratch
// does not grow with the sizes: a small problem is split to fill the card, and a large one is not.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/legal_call.hpp"
#include "runtime/notation.hpp"
#include "runtime/plan.hpp"

namespace tilesmith::runtime {

// Holds every value that a formula has. By default, anything at all, even a word.
struct Interval {
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  double low = -infinity;
  double high = infinity;
  bool whole = false;                        // Whether it has only integers.
  std::optional<Value> only = std::nullopt;  // If it has just one value.

  bool may_hold() const { return only ? is_true(*only) : low != 0 || high != 0; }
  bool may_fail() const { return only ? !is_true(*only) : low <= 0 && 0 <= high; }
};

using Intervals = std::map<std::string, Interval>;

namespace intervals {

// Past 2^53 a double no longer holds every integer, so a bound there is given up.
inline Interval between(double low, double high, bool whole) {
  constexpr double exact = 0x1p53;
  if (std::isnan(low) || std::isnan(high)) return {};
  return {low <= -exact ? -Interval::infinity : std::min(low, exact / 2),
          high >= exact ? Interval::infinity : std::max(high, -exact / 2), whole};
}

inline Interval point(const Value& value) {
  Interval result;
  if (!is_word(value)) result = between(as_real(value), as_real(value), is_integer(value));
  result.only = value;
  return result;
}

inline Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.whole && b.whole,
          a.only == b.only ? a.only : std::nullopt};
}

inline Interval truth(bool may_hold, bool may_fail) {
  return hull(point(Integer{may_hold}), point(Integer{!may_fail}));
}

// For a function that is monotonic in each operand.
template <class Function>
Interval corners(const Interval& a, const Interval& b, bool whole, const Function& function) {
  const auto at = [&](double x, double y) {
    return between(function(x, y), function(x, y), whole);
  };
  return hull(hull(at(a.low, b.low), at(a.low, b.high)),
              hull(at(a.high, b.low), at(a.high, b.high)));
}

inline Interval quotient(Op op, const Interval& a, Interval b) {
  if (b.whole && b.low == 0 && b.high > 0) b.low = 1;  // A division by 0 has no value.
  if (b.may_fail() || (op != Op::divide && !(a.whole && b.whole))) return {};
  return corners(a, b, op != Op::divide, [op](double x, double y) {
    return op == Op::divide ? x / y : op == Op::ceil_div ? std::ceil(x / y) : std::floor(x / y);
  });
}

inline Interval apply(Op op, const Interval& a, const Interval& b) {
  const bool whole = a.whole && b.whole;
  const bool may_equal = a.low <= b.high && b.low <= a.high;
  switch (op) {
    case Op::less: return truth(a.low < b.high, a.high >= b.low);
    case Op::less_equal: return truth(a.low <= b.high, a.high > b.low);
    case Op::equal: return truth(may_equal, true);
    case Op::not_equal: return truth(true, may_equal);
    case Op::negation: return truth(a.may_fail(), a.may_hold());
    case Op::add: return between(a.low + b.low, a.high + b.high, whole);
    case Op::subtract: return between(a.low - b.high, a.high - b.low, whole);
    case Op::multiply:
      return corners(a, b, whole, [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; });
    case Op::divide:
    case Op::floor_divide:
    case Op::ceil_div: return quotient(op, a, b);
    case Op::modulo: return {std::min(b.low, 0.0), std::max(b.high, 0.0), whole};
    case Op::min: return {std::min(a.low, b.low), std::min(a.high, b.high), whole};
    case Op::max: return {std::max(a.low, b.low), std::max(a.high, b.high), whole};
    case Op::floor:
    case Op::ceil:
    case Op::truncate: return {std::floor(a.low), std::ceil(a.high), true};
    default: return {};
  }
}

}  // namespace intervals

// Not the tightest, since each use of a name counts as if it varied by itself. A name that `names`
// lacks may be anything.
inline Interval bounds(const Node& node, const Intervals& names) {
  if (node.op == Op::literal) return intervals::point(node.value);
  if (node.op == Op::name) {
    const auto found = names.find(as_word(node.value));
    return found != names.end() ? found->second : Interval{};
  }
  const Interval a = bounds(node[0], names);
  const Interval b = node.children.size() > 1 ? bounds(node[1], names) : a;
  const auto branch = [&](const Interval& if_true, const Interval& if_false) {
    if (!a.may_fail()) return if_true;
    return a.may_hold() ? intervals::hull(if_true, if_false) : if_false;
  };
  if (node.op == Op::choose) return branch(b, bounds(node[2], names));
  if (node.op == Op::both) return branch(b, a.whole ? intervals::point(Integer{0}) : a);
  if (node.op == Op::either) return branch(a, b);
  if (!a.only || !b.only) return intervals::apply(node.op, a, b);
  terms::Term result;
  apply_to_terms(node.op, as_term(*a.only), as_term(*b.only), {}, result);
  return result.kind == terms::Term::none ? Interval{} : intervals::point(value_of(result));
}

// Each field's range, from one problem to another. An argument that one of them leaves out may take
// its default in any call.
inline Intervals ranges_between(const Signature& signature, const Scope& smallest,
                                const Scope& largest) {
  const Scope low = legal_problem(signature, smallest);
  const Scope high = legal_problem(signature, largest);
  Intervals ranges;
  for (const auto& [name, role, type, choices, fallback] : signature.fields) {
    if (role == Role::attribute && low.at(name) != high.at(name)) {
      throw IllegalCall("the two problems differ in " + name);
    }
    if (role == Role::size && high.at(name) < low.at(name)) {
      throw IllegalCall("the smallest problem has a larger " + name + " than the largest");
    }
    Interval range =
        intervals::hull(intervals::point(low.at(name)), intervals::point(high.at(name)));
    if (role == Role::argument && smallest.count(name) * largest.count(name) == 0) {
      range = intervals::hull(range, bounds(*fallback, ranges));
    }
    ranges[name] = range;
  }
  for (const BufferSignature& buffer : signature.buffers) ranges[buffer.name].whole = true;
  return ranges;
}

// Holds for every call in `ranges` that the plan admits.
inline Integer scratch_bound(std::string_view text, const Intervals& ranges) {
  const Node plan = read_forms(text, {"guard", "scratch", "max_workspace"});
  Integer end = 0;
  for (const Node& part : plan.children) {
    if (part.is("guard") && !bounds(part[1], ranges).may_hold()) return 0;
    const double bytes = part.is("scratch") ? bounds(part[1], ranges).high : 0;
    if (bytes < 1) continue;
    end = round_up(end, scratch_alignment) +
          static_cast<Integer>(std::min(bytes, as_real(most_scratch)));
  }
  if (const Node* limit = plan.find("max_workspace"))
    end = std::min(end, as_integer((*limit)[0].value));
  if (end >= most_scratch) throw IllegalCall("no workspace is known to suffice for this range");
  return end;
}

}  // namespace tilesmith::runtime
