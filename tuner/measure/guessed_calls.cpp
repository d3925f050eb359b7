#include "tuner/measure/guessed_calls.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

namespace tilesmith {
namespace {

using runtime::Field;
using Resize = std::function<Integer(Integer)>;
using Moves = std::vector<std::pair<Resize, std::vector<Node>>>;  // Each with what it narrows to.

constexpr Integer large_bytes = 32 << 20;

Node at_most(const std::string& name, Integer value) { return name_node(name) <= literal(value); }
Node at_least(const std::string& name, Integer value) { return literal(value) <= name_node(name); }

// Distances from `size` at which another legal size may lie, ascending. Whatever unit a kernel
// needs divides the size, so those that do are marked, if they are twice the last one marked.
std::vector<std::pair<Integer, bool>> steps_from(Integer size) {
  std::set<Integer> steps;
  for (Integer step = 1; step <= std::min<Integer>(32, size); ++step) steps.insert(step);
  for (Integer step = 1; step <= size / step && step <= 1 << 16; ++step) {
    if (size % step == 0) steps.insert({step, size / step});
  }
  for (Integer step = 64; step < size; step *= 2) steps.insert(step);
  std::vector<std::pair<Integer, bool>> marked;
  Integer last = 0;
  for (const Integer step : steps) {
    const bool is_unit = size % step == 0 && step >= 2 * last;
    if (is_unit) last = step;
    marked.emplace_back(step, is_unit);
  }
  return marked;
}

// A little more than `least`, and one short of a multiple of as many small numbers as can be.
Integer with_large_remainders(Integer least) {
  Integer period = 2;
  for (Integer divisor = 3; divisor <= 10; ++divisor) {
    if (std::lcm(period, divisor) <= least / 4) period = std::lcm(period, divisor);
  }
  return (least / period + 1) * period - 1;
}

class Guesser {
 public:
  Guesser(const Operation& operation, const Scope& problem)
      : operation_(operation),
        problem_(problem),
        buffers_(problem_cases(operation, problem, 0)[0].buffers) {
    for (const Field& field : operation.signature.fields) {
      if (field.role == Role::size) sizes_.push_back(field.name);
      if (field.role == Role::argument) arguments_.push_back(&field);
    }
  }

  std::vector<CallKind> kinds() const {
    std::vector<CallKind> kinds;
    for (const BufferCase& buffer : buffers_) kinds.push_back(unaligned(buffer));
    for (const std::string& size : sizes_) {
      kinds.insert(kinds.end(), {ragged(size), larger(size), tiny(size, 1)});
      if (tuned(size) > 3) kinds.push_back(tiny(size, 3));
      kinds.push_back(shorter(size));
      kinds.push_back({{{with({{size, Integer{0}}})}}, {at_least(size, 1)}, true, true});
    }
    if (sizes_.size() > 1) kinds.push_back(all_ragged());
    for (const Field* field : arguments_) {
      if (is_real(*field)) {
        kinds.push_back(other_real(*field));
        add_far_reals(*field, kinds);
      } else {
        kinds.insert(kinds.end(), {other_integer(*field, 1), other_integer(*field, -1)});
        if (is_plain_integer(*field)) add_far_integers(*field, kinds);
      }
    }
    return kinds;
  }

 private:
  static bool is_real(const Field& field) {
    return runtime::element_type(field.type).kind == runtime::Kind::floating;
  }

  // An integer that does not follow the sizes may be a count or an index, which they must suit.
  static bool is_plain_integer(const Field& field) {
    return !is_real(field) && names_in(*field.fallback).empty();
  }

  Integer tuned(const std::string& name) const { return as_integer(problem_.at(name)); }
  Node is_as_tuned(const std::string& size) const {
    return equal_node(name_node(size), literal(tuned(size)));
  }

  // What the argument is in a call that moves something else. A default follows the sizes, and a
  // value that the problem sets, such as a wider pitch, keeps its distance from that.
  Node usual(const Field& field) const {
    if (is_default(field, problem_)) return *field.fallback;
    if (is_real(field) || names_in(*field.fallback).empty())
      return literal(problem_.at(field.name));
    const Integer distance =
        tuned(field.name) - as_integer(runtime::evaluate(*field.fallback, problem_));
    return *field.fallback + literal(distance);
  }

  // An argument that has no value there is left out, which makes the call illegal.
  Scope with(const Scope& moved) const {
    Scope call = merged(moved, problem_);
    for (const Field* field : arguments_) {
      if (moved.contains(field->name)) continue;
      call.erase(field->name);
      const Node value = fold(usual(*field), call);
      if (value.op == Op::literal) call[field->name] = value.value;
    }
    return call;
  }

  Scope all_resized(const Resize& resize) const {
    Scope moved;
    for (const std::string& size : sizes_) moved[size] = resize(tuned(size));
    return moved;
  }

  // Keeps the sizes' ratios, and takes their greatest common divisor to another value.
  Guess in_proportion(const Resize& resize) const {
    Integer divisor = 0;
    for (const std::string& size : sizes_) divisor = std::gcd(divisor, tuned(size));
    return {with(all_resized([&](Integer value) { return value / divisor * resize(divisor); }))};
  }

  // Moves `size` alone. Where `requires` ties it to the others, they have to move with it: those
  // guesses come last.
  CallKind moves_of(const std::string& size, const Moves& moves) const {
    CallKind kind;
    for (const auto& [resize, narrowed] : moves) {
      kind.guesses.push_back({with({{size, resize(tuned(size))}}), {}, narrowed});
    }
    for (std::size_t i = 0; sizes_.size() > 1 && i < moves.size(); ++i) {
      kind.guesses.push_back({with(all_resized(moves[i].first))});
    }
    kind.may_be_senseless = std::ranges::any_of(
        arguments_, [](const Field* field) { return is_plain_integer(*field); });
    return kind;
  }

  CallKind ragged(const std::string& size) const {
    Moves moves;
    for (const auto& [step, is_unit] : steps_from(tuned(size))) {
      std::vector<Node> narrowed;
      if (is_unit && step > 1) narrowed.push_back(multiple_of(size, step));
      moves.emplace_back([by = step](Integer value) { return value + by; }, narrowed);
      if (is_unit) narrowed.push_back(at_most(size, tuned(size)));
      if (step == tuned(size)) continue;
      moves.emplace_back([by = step](Integer value) { return value - by; }, narrowed);
    }
    CallKind kind = moves_of(size, moves);
    kind.guesses.push_back(in_proportion([](Integer divisor) { return divisor + 1; }));
    kind.excluded = {is_as_tuned(size)};
    return kind;
  }

  CallKind larger(const std::string& size) const {
    Moves moves;
    for (const Integer eighths : {40, 24, 16, 12, 9}) {
      const Resize resize = [eighths](Integer value) { return (value * eighths + 7) / 8; };
      moves.push_back({resize, {at_most(size, resize(tuned(size)))}});
    }
    CallKind kind = moves_of(size, moves);
    kind.excluded = {at_most(size, tuned(size))};
    // On a large problem, the other sizes first make room.
    if (sizes_.size() > 1 &&
        std::ranges::max(buffers_, {}, &BufferCase::bytes).bytes > large_bytes) {
      Scope moved = all_resized(
          [](Integer value) { return value % 8 == 0 && value >= 256 ? value / 8 : value; });
      moved[size] = 5 * tuned(size);
      kind.guesses.insert(kind.guesses.begin(), {with(moved)});
    }
    return kind;
  }

  CallKind tiny(const std::string& size, Integer least) const {
    Moves moves;
    for (const auto& [step, is_unit] : steps_from(tuned(size))) {
      if (step < least || step == tuned(size)) continue;
      std::vector<Node> narrowed;
      if (is_unit || (step & (step - 1)) == 0) narrowed.push_back(at_least(size, step));
      moves.emplace_back([to = step](Integer) { return to; }, narrowed);
    }
    CallKind kind = moves_of(size, moves);
    kind.guesses.push_back(in_proportion([&](Integer) { return least; }));
    std::erase_if(kind.guesses,
                  [&](const Guess& each) { return as_integer(each.call.at(size)) >= tuned(size); });
    kind.excluded = {at_least(size, tuned(size))};
    kind.may_be_ill_conditioned = true;
    return kind;
  }

  // A round length hides a lost remainder, so those come last.
  CallKind shorter(const std::string& size) const {
    Moves moves;
    const auto add = [&](Integer to) {
      if (to < tuned(size)) moves.push_back({[to](Integer) { return to; }, {}});
    };
    const auto steps = steps_from(tuned(size));
    for (const auto& [step, is_unit] : steps) {
      for (Integer units = 2; is_unit && units < tuned(size) / step; units *= 2)
        add(step * with_large_remainders(units));
    }
    for (const auto& step : steps) add(step.first);
    CallKind kind = moves_of(size, moves);
    kind.excluded = {at_least(size, tuned(size))};
    kind.is_optional = kind.seeks_dropped_terms = true;
    return kind;
  }

  // A corner, where the edges of two sides meet.
  CallKind all_ragged() const {
    CallKind kind{.is_optional = true, .may_be_senseless = ragged(sizes_[0]).may_be_senseless};
    for (Integer step = 1; step <= 256; step *= 2) {
      kind.guesses.push_back({with(all_resized([&](Integer value) { return value + step; }))});
    }
    for (const std::string& size : sizes_) kind.excluded.push_back(is_as_tuned(size));
    return kind;
  }

  // An empty list of awkward calls vouches for none, but any allocator aligns to 16 bytes.
  CallKind unaligned(const BufferCase& buffer) const {
    const Integer element = runtime::element_type(buffer.type).bytes * buffer.components;
    const Integer alignment = element & -element;
    const bool lists_none = operation_.awkward_calls && operation_.awkward_calls->empty();
    CallKind kind{.excluded = {multiple_of(buffer.name, 256)}};
    if (lists_none) kind.assumed = {multiple_of(buffer.name, 16)};
    // A header tests only the alignment of a component.
    if (buffer.components > 1) kind.assumed.push_back(multiple_of(buffer.name, alignment));
    for (Integer bytes = alignment; bytes < 256; bytes *= 2) {
      kind.guesses.push_back(
          {problem_, {{buffer.name, bytes / alignment}}, {multiple_of(buffer.name, bytes)}});
    }
    return kind;
  }

  // No power of two, and near enough to keep its meaning.
  CallKind other_real(const Field& field) const {
    const double value = as_real(problem_.at(field.name));
    // A header's caller may have rounded it to a float.
    const Node slack = abs_node(usual(field)) * literal(field.type == "f32" ? 0x1p-23 : 0.0);
    CallKind kind{.excluded = {abs_node(name_node(field.name) - usual(field)) <= fold(slack, {})}};
    for (const double other : {value == 0 ? 0.7 : 0.7 * value, value == 0 ? -0.7 : 1.3 * value}) {
      kind.guesses.push_back({with({{field.name, other}})});
    }
    return kind;
  }

  CallKind other_integer(const Field& field, Integer direction) const {
    const Node name = name_node(field.name);
    CallKind kind{.may_be_senseless = true};
    kind.excluded = {direction > 0 ? name <= usual(field) : usual(field) <= name};
    const Integer value = tuned(field.name);
    for (Integer step = 1; step <= 256; step *= 2) {
      Integer other = 0;
      if (__builtin_add_overflow(value, direction * step, &other)) break;
      Guess guess{with({{field.name, other}})};
      // A pitch may have to keep rows aligned.
      if (direction > 0 && step > 1 && value % step == 0 && is_pitch(field)) {
        guess.narrowed = {
            operation(Op::either, {multiple_of(field.name, step), equal_node(name, usual(field))})};
      }
      kind.guesses.push_back(std::move(guess));
    }
    return kind;
  }

  // Moves an argument far, where it may well have lost its meaning.
  static CallKind far_kind(std::vector<Guess> guesses, Node excluded) {
    return {std::move(guesses), {std::move(excluded)}, true, true};
  }

  // Several times as large, 0, and of the other sign.
  void add_far_reals(const Field& field, std::vector<CallKind>& kinds) const {
    const Node name = name_node(field.name);
    const double value = as_real(problem_.at(field.name));
    const auto at = [&](double other) { return Guess{with({{field.name, other}})}; };
    const Node zero = literal(0.0);
    kinds.push_back(
        far_kind({at(value == 0 ? -0.7 : -value)}, value < 0 ? name <= zero : zero <= name));
    if (value == 0) return;
    kinds.push_back(far_kind({at(0)}, operation(Op::not_equal, {name, zero})));
    // A header's caller may have rounded it up to a float.
    const Node most = abs_node(usual(field)) * literal(1 + 0x1p-23);
    kinds.push_back(far_kind({at(5 * value)}, abs_node(name) <= fold(most, {})));
  }

  // Several times as large, negative, and 0.
  void add_far_integers(const Field& field, std::vector<CallKind>& kinds) const {
    const Integer value = tuned(field.name);
    if (std::abs(as_real(value)) > 0x1p60) return;
    const auto at = [&](Integer other, Node (*bound)(const std::string&, Integer)) {
      return Guess{with({{field.name, other}}), {}, {bound(field.name, other)}};
    };
    const Integer unit = std::max<Integer>(std::abs(value), 2);
    kinds.push_back(far_kind({at(value + 4 * unit, at_most), at(value + 2 * unit, at_most),
                              at(value + unit, at_most), at(value + 1, at_most)},
                             at_most(field.name, value)));
    if (value > 0) kinds.push_back(far_kind({at(-1, at_least)}, at_least(field.name, 0)));
    if (value <= 1) return;
    kinds.push_back(far_kind({at(0, at_least), at(1, at_least), at(value / 2, at_least)},
                             at_least(field.name, value)));
  }

  bool is_pitch(const Field& field) const {
    return std::ranges::any_of(operation_.buffers, [&](const BufferLayout& buffer) {
      return names_in(buffer.pitch.tree).contains(field.name);
    });
  }

  const Operation& operation_;
  const Scope& problem_;
  std::vector<BufferCase> buffers_;
  std::vector<std::string> sizes_;
  std::vector<const Field*> arguments_;
};

}  // namespace

std::vector<CallKind> call_kinds(const Operation& operation, const Scope& problem) {
  // A built-in operation lists a call of each kind, sized so that its reference stays quick.
  if (operation.is_builtin) return {};
  std::vector<CallKind> kinds = Guesser(operation, problem).kinds();
  // A kernel may never have been meant for a kind that its author's own list leaves out.
  for (CallKind& kind : kinds) kind.may_be_senseless |= operation.awkward_calls.has_value();
  return kinds;
}

}  // namespace tilesmith
