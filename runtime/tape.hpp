// Formulas that are evaluated for many calls, as one list of operations in which equal parts occur
// once. A plan repeats its derived values wherever it uses them, so the list is far the shorter.
//
// Nearly every value is a *plain* number: one from +0 up to 2 ** 53, where a double holds each
// integer exactly. Those are kept as bare doubles, and the common operators work on them directly.
// Any other operand or result goes through arithmetic.hpp, which defines what is right.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/formula.hpp"

namespace tilesmith::runtime {

// What device allocators promise. Pointers that have it count as meeting every alignment guard.
inline constexpr std::size_t default_alignment = 256;

template <class Number>
std::uint64_t bits_of(Number number) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const void*>(&number), sizeof number);
  return bits;
}

class Tape {
 public:
  using Slot = std::uint32_t;
  using Addends = std::vector<std::pair<double, Slot>>;  // With their weights.
  using Bases = std::map<std::string, Base>;

  // `bases` has the names that stand for addresses.
  explicit Tape(Bases bases = {}) : bases_(std::move(bases)) { literal(Integer{0}); }
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  // Reading a slot computes all before it, so add first what is needed most often.
  Slot add(const Node& formula) {
    if (formula.op == Op::literal) return literal(formula.value);
    if (formula.op == Op::name) return name(as_word(formula.value));
    const std::size_t count = formula.children.size();
    const Slot a = add(formula[0]);
    const Slot b = count > 1 ? add(formula[1]) : 0;
    return add(formula.op, a, b, count > 2 ? add(formula[2]) : 0);
  }

  Slot add(Op op, Slot a, Slot b, Slot c = 0) {
    const auto [found, fresh] =
        known_.try_emplace({std::uint64_t{a} << 32 | b, std::uint64_t{c} << 8 | bits_of(op)});
    if (fresh) found->second = append_step({op, use_of(op, a, b, c), no_base, a, b, c});
    return found->second;
  }

  // A real number, summed in their order. It has no value unless each of them is a number.
  Slot add_sum(const Addends& addends) {
    Cell cell{weighted_sum, Use::low_bits, no_base, static_cast<Slot>(addends_.size())};
    for (const auto& addend : addends) {
      addends_.push_back(addend);
      if (cells_[addend.second].use != Use::low_bits) cell.use = Use::any;
    }
    cell.b = static_cast<Slot>(addends_.size());
    return append_step(cell);
  }

  // Puts like operations next to each other, which spares a long tape most of its jumps. Reading
  // any slot that was added before this then computes them all.
  void group() {
    std::vector<std::pair<std::uint32_t, Op>> places(cells_.size());  // By depth first.
    for (const Step& step : steps_) {
      Cell& cell = cells_[step.result];
      const auto depth = [&](Slot slot) { return places[slot].first; };
      std::uint32_t deepest = 0;
      if (step.op == weighted_sum) {
        for (Slot i = step.a; i < step.b; ++i)
          deepest = std::max(deepest, depth(addends_[i].second));
      } else {
        deepest = std::max({depth(cell.a), depth(cell.b), depth(cell.c)});
      }
      places[step.result] = {deepest + 1, step.op};
      cell.steps = static_cast<Slot>(steps_.size());
    }
    std::stable_sort(steps_.begin(), steps_.end(), [&](const Step& one, const Step& other) {
      return places[one.result] < places[other.result];
    });
    for (Name& each : names_) each.first_step = 0;
    computed_ = 0;
  }

  // Starts on a call, which must last while slots are read. Names that it lacks have no value.
  [[gnu::flatten]] void set(const Scope& call) {
    auto given = call.begin();
    for (const Name& each : names_) {
      int order = -1;
      while (given != call.end() && (order = NameOrder::compare(given->first, each.spelling)) < 0)
        ++given;
      store(each.slot, order == 0 ? as_term((given++)->second) : terms::Term{});
    }
    computed_ = 0;
    pinned_ = false;
  }

  void set(std::string_view spelling, Integer number) {
    const auto found = place_of(spelling);
    if (found == names_.end() || found->spelling != spelling) return;
    store(found->slot, terms::term(number));
    computed_ = std::min(computed_, found->first_step);
  }

  terms::Term term(Slot slot) {
    read(slot);
    return stored(slot);
  }

  // Throws FormulaError if it has none.
  Value value(Slot slot) {
    const terms::Term found = term(slot);
    if (found.kind == terms::Term::none) throw_cause(slot);
    return value_of(found);
  }

  // It lasts as long as the tape and the call.
  std::string_view word(Slot slot) {
    const terms::Term found = term(slot);
    if (found.kind != terms::Term::word) as_word(value(slot));
    return found.text;
  }

  // Throws FormulaError if it has no value.
  bool is_true(Slot slot) {
    const terms::Term found = term(slot);
    if (found.kind == terms::Term::none) throw_cause(slot);
    return holds(found);
  }

  Integer integer(Slot slot) {
    read(slot);
    const bool is_plain_integer = is_plain(numbers_[slot]) && kinds_[slot] == integer_kind;
    return is_plain_integer ? static_cast<Integer>(numbers_[slot]) : other_integer(slot);
  }

  // For an address that is only passed on. It lies a fixed way from its base.
  std::pair<Integer, Base> address(Slot slot) {
    const bool pinned = pinned_ || cells_[slot].use == Use::any;
    const Integer found = integer(slot);
    pinned_ = pinned;
    return {found, base_of(slot)};
  }

  // Unless this holds, all that was read since the call was set stays true when its addresses move
  // by multiples of the default alignment.
  bool pinned() const { return pinned_; }

 private:
  // What a value takes from addresses: at most their remainders by the default alignment, or one
  // address and an offset, or anything.
  enum class Use : std::uint8_t { low_bits, offset, any };

  struct Cell {
    Op op;
    Use use = Use::low_bits;
    Base base = no_base;  // Of a name.
    Slot a = 0;
    Slot b = 0;
    Slot c = 0;
    Slot steps = 0;  // How many must be computed before it is read.
  };

  // What the inner loop needs of a cell. A sum's operands are a range of the addends.
  struct Step {
    Op op;
    Slot result;
    Slot a;
    Slot b;
  };

  struct Name {
    std::string spelling;
    Slot slot;
    Slot first_step;  // None before this one uses it.
  };

  // Of a plain number. The greater of two is that of their sum or product.
  enum PlainKind : std::uint8_t { integer_kind, real_kind };
  struct Number {
    double value = not_plain;
    PlainKind kind = integer_kind;
  };

  static constexpr Op weighted_sum = Op::form;  // No formula has that operator.
  // What is computed from it is a NaN too, so arithmetic need not look at its operands.
  static constexpr double not_plain = std::numeric_limits<double>::quiet_NaN();

  // By its bits, so that -0 fails, and so that it holds under -ffast-math.
  static bool is_plain(double number) { return bits_of(number) < bits_of(0x1p53); }

  using Key = std::pair<std::uint64_t, std::uint64_t>;
  struct Hash {
    std::size_t operator()(const Key& key) const { return key.first * 1000003 + key.second; }
  };

  Slot append(const Cell& cell, const terms::Term& term) {
    cells_.push_back(cell);
    numbers_.emplace_back();
    kinds_.emplace_back();
    others_.emplace_back();
    const auto slot = static_cast<Slot>(cells_.size() - 1);
    store(slot, term);
    return slot;
  }

  Slot append_step(Cell cell) {
    cell.steps = static_cast<Slot>(steps_.size() + 1);
    steps_.push_back({cell.op, append(cell, {}), cell.a, cell.b});
    return steps_.back().result;
  }

  void store(Slot slot, const terms::Term& term) {
    const bool plain = numeric(term) && is_plain(term.number);
    numbers_[slot] = plain ? term.number : not_plain;
    kinds_[slot] = term.kind == terms::Term::real ? real_kind : integer_kind;
    if (!plain) others_[slot] = term;
  }

  terms::Term stored(Slot slot) const {
    const double number = numbers_[slot];
    if (!is_plain(number)) return others_[slot];
    if (kinds_[slot] == real_kind) return terms::term(number);
    return {terms::Term::integer, static_cast<Integer>(number), number};
  }

  void read(Slot slot) {
    const Cell& cell = cells_[slot];
    pinned_ |= cell.use != Use::low_bits;
    if (computed_ < cell.steps) compute(cell.steps);
  }

  [[gnu::noinline]] Integer other_integer(Slot slot) { return as_integer(value(slot)); }

  Slot literal(const Value& value) {
    if (is_word(value)) {
      const auto [found, fresh] = words_.try_emplace(as_word(value));
      if (fresh) found->second = append({Op::literal}, terms::term(found->first));
      return found->second;
    }
    const std::uint64_t bits =
        is_integer(value) ? bits_of(as_integer(value)) : bits_of(as_real(value));
    const auto [found, fresh] =
        known_.try_emplace({bits, value.index() << 8 | bits_of(Op::literal)});
    if (fresh) found->second = append({Op::literal}, as_term(value));
    return found->second;
  }

  std::vector<Name>::iterator place_of(std::string_view spelling) {
    return std::partition_point(names_.begin(), names_.end(), [&](const Name& each) {
      return NameOrder()(each.spelling, spelling);
    });
  }

  Slot name(const std::string& spelling) {
    const auto place = place_of(spelling);
    if (place != names_.end() && place->spelling == spelling) return place->slot;
    const auto base = bases_.find(spelling);
    const Slot slot = append(
        base == bases_.end() ? Cell{Op::name} : Cell{Op::name, Use::offset, base->second}, {});
    names_.insert(place, {spelling, slot, static_cast<Slot>(steps_.size())});
    return slot;
  }

  Use use_of(Op op, Slot a, Slot b, Slot c) const {
    const auto fixed = [&](Slot slot) { return cells_[slot].use == Use::low_bits; };
    const Use most = std::max({cells_[a].use, cells_[b].use, cells_[c].use});
    if (most != Use::offset) return most;
    const Integer divisor = cells_[b].op == Op::literal ? stored(b).whole : 0;
    if (op == Op::modulo && divisor > 0 && default_alignment % divisor == 0) return Use::low_bits;
    const bool moves_along = ((op == Op::choose || op == Op::add) && fixed(a)) ||
                             ((op == Op::add || op == Op::subtract) && fixed(b));
    return moves_along ? Use::offset : Use::any;
  }

  Base base_of(Slot slot) const {
    const Cell& cell = cells_[slot];
    if (cell.use != Use::offset) return no_base;
    if (cell.op == Op::name) return cell.base;
    if (cell.op == Op::choose) return base_of(holds(stored(cell.a)) ? cell.b : cell.c);
    return base_of(cells_[cell.a].use == Use::offset ? cell.a : cell.b);
  }

  // Both branches of a condition are computed. One that has no value matters only if it is taken.
  [[gnu::flatten, gnu::noinline]] void compute(Slot count) {
    const Step* const end = steps_.data() + count;
    for (const Step* step = steps_.data() + computed_; step != end;)
      step = compute_alike(step, end);
    computed_ = count;
  }

  // Computes the steps from `step` on that have its operator, and returns the next.
  const Step* compute_alike(const Step* step, const Step* end) {
    double* const numbers = numbers_.data();
    PlainKind* const kinds = kinds_.data();
    // Only a plain result of `function` counts.
    const auto each = [&](const auto& function) {
      const Op op = step->op;
      do {
        const Number result = function(*step);
        numbers[step->result] = result.value;
        kinds[step->result] = result.kind;
        if (__builtin_expect(!is_plain(result.value), 0)) compute_exactly(*step);
        ++step;
      } while (step != end && step->op == op);
      return step;
    };
    const auto at = [&](Slot slot) { return Number{numbers[slot], kinds[slot]}; };
    const auto arithmetic = [&](const auto& function, PlainKind least = integer_kind) {
      return each([&](const Step& own) {
        return Number{function(numbers[own.a], numbers[own.b]),
                      static_cast<PlainKind>(least | kinds[own.a] | kinds[own.b])};
      });
    };
    const auto on_plain = [&](const auto& function) {
      return each([&](const Step& own) {
        return is_plain(numbers[own.a] + numbers[own.b]) ? function(at(own.a), at(own.b))
                                                         : Number{};
      });
    };
    // The quotient of plain integers never rounds to a whole number that it is not.
    const auto on_quotient = [&](const auto& function) {
      return on_plain([&](Number a, Number b) {
        if ((a.kind | b.kind) != integer_kind || b.value < 1) return Number{};
        const auto whole = static_cast<double>(static_cast<Integer>(a.value / b.value));
        return Number{function(whole, a.value - whole * b.value)};
      });
    };
    const auto truth = [](bool holds) { return Number{holds ? 1.0 : 0.0}; };
    // clang-format off
    switch (step->op) {
      case Op::add: return arithmetic(std::plus<>());
      case Op::subtract: return arithmetic(std::minus<>());
      case Op::multiply: return arithmetic(std::multiplies<>());
      case Op::divide: return arithmetic(std::divides<>(), real_kind);
      case Op::floor_divide: return on_quotient([](double whole, double) { return whole; });
      case Op::modulo: return on_quotient([](double, double rest) { return rest; });
      case Op::ceil_div:
        return on_quotient([](double whole, double rest) { return whole + std::min(rest, 1.0); });
      case Op::min: return on_plain([](Number a, Number b) { return b.value < a.value ? b : a; });
      case Op::max: return on_plain([](Number a, Number b) { return a.value < b.value ? b : a; });
      case Op::less: return on_plain([&](Number a, Number b) { return truth(a.value < b.value); });
      case Op::less_equal:
        return on_plain([&](Number a, Number b) { return truth(a.value <= b.value); });
      case Op::equal:
        return on_plain([&](Number a, Number b) { return truth(a.value == b.value); });
      case Op::both: return on_plain([](Number a, Number b) { return a.value != 0 ? b : a; });
      case Op::choose:
        return on_plain([&](Number a, Number b) {
          return a.value != 0 ? b : at(cells_[step->result].c);
        });
      case weighted_sum:
        return each([&](const Step& own) {
          return Number{sum(own, [&](Slot slot) { return numbers[slot]; }), real_kind};
        });
      default: return each([](const Step&) { return Number{}; });
    }
    // clang-format on
  }

  template <class NumberAt>
  double sum(const Step& step, const NumberAt& number_at) const {
    double total = 0;
    const auto* const end = addends_.data() + step.b;
    for (const auto* each = addends_.data() + step.a; each != end; ++each) {
      total += each->first * number_at(each->second);
    }
    return total;
  }

  [[gnu::flatten, gnu::noinline]] void compute_exactly(const Step& step) {
    terms::Term result;
    if (step.op == weighted_sum) {
      result = terms::finite(sum(step, [&](Slot slot) {
        return numeric(stored(slot)) ? stored(slot).number : not_plain;
      }));
    } else {
      apply_to_terms(step.op, stored(step.a), stored(step.b), stored(cells_[step.result].c),
                     result);
    }
    store(step.result, result);
  }

  [[noreturn, gnu::noinline]] void throw_cause(Slot slot) const {
    const Cell& cell = cells_[slot];
    if (cell.op == weighted_sum) throw FormulaError("the sum has no value");
    for (const Name& each : names_) {
      if (each.slot == slot) throw FormulaError("'" + each.spelling + "' has no value here");
    }
    const Slot second = cell.op == Op::choose && !holds(stored(cell.a)) ? cell.c : cell.b;
    for (const Slot operand : {cell.a, second}) {
      if (stored(operand).kind == terms::Term::none) throw_cause(operand);
    }
    throw_undefined(cell.op, value_of(stored(cell.a)), value_of(stored(cell.b)));
  }

  // These four are by slot. The first is 0, which stands for an operand that is left out.
  std::vector<Cell> cells_;
  std::vector<double> numbers_;
  std::vector<PlainKind> kinds_;
  std::vector<terms::Term> others_;  // The value, where the number is not plain.
  std::vector<Step> steps_;
  Addends addends_;
  Slot computed_ = 0;  // Of the steps.
  bool pinned_ = false;
  const Bases bases_;
  std::vector<Name> names_;  // In the order of a Scope.
  std::map<std::string, Slot> words_;
  std::unordered_map<Key, Slot, Hash> known_;  // Numbers and operations.
};

}  // namespace tilesmith::runtime
