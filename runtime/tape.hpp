// Formulas that are evaluated for many calls, as one list of operations in which equal parts occur
// once. A plan repeats its derived values wherever it uses them, so the list is far the shorter.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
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
    if (fresh) found->second = append({op, use_of(op, a, b, c), no_base, a, b, c}, {});
    return found->second;
  }

  // Starts on a call, which must last while slots are read. Names that it lacks have no value.
  void set(const Scope& call) {
    for (const auto& [spelling, slot] : names_) {
      const auto given = call.find(spelling);
      terms_[slot] = given != call.end() ? as_term(given->second) : terms::Term{};
    }
    computed_ = 0;
    pinned_ = false;
  }

  void set(const std::string& spelling, Integer number) {
    const auto found = names_.find(spelling);
    if (found == names_.end()) return;
    terms_[found->second] = terms::term(number);
    computed_ = std::min(computed_, found->second);
  }

  const terms::Term& term(Slot slot) {
    pinned_ |= cells_[slot].use != Use::low_bits;
    if (slot >= computed_ && cells_[slot].op != Op::literal) compute_through(slot);
    return terms_[slot];
  }

  // Throws FormulaError if it has none.
  Value value(Slot slot) {
    if (term(slot).kind == terms::Term::none) throw_cause(slot);
    return value_of(terms_[slot]);
  }

  Integer integer(Slot slot) {
    const terms::Term& found = term(slot);
    return found.kind == terms::Term::integer ? found.whole : as_integer(value(slot));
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
  };

  using Key = std::pair<std::uint64_t, std::uint64_t>;
  struct Hash {
    std::size_t operator()(const Key& key) const { return key.first * 1000003 + key.second; }
  };

  Slot append(const Cell& cell, const terms::Term& term) {
    cells_.push_back(cell);
    terms_.push_back(term);
    return static_cast<Slot>(cells_.size() - 1);
  }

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

  Slot name(const std::string& spelling) {
    const auto [found, fresh] = names_.try_emplace(spelling);
    if (!fresh) return found->second;
    const auto base = bases_.find(spelling);
    return found->second = append(
               base == bases_.end() ? Cell{Op::name} : Cell{Op::name, Use::offset, base->second},
               {});
  }

  Use use_of(Op op, Slot a, Slot b, Slot c) const {
    const auto fixed = [&](Slot slot) { return cells_[slot].use == Use::low_bits; };
    const Use most = std::max({cells_[a].use, cells_[b].use, cells_[c].use});
    if (most != Use::offset) return most;
    const Integer divisor = cells_[b].op == Op::literal ? terms_[b].whole : 0;
    if (op == Op::modulo && divisor > 0 && default_alignment % divisor == 0) return Use::low_bits;
    const bool moves_along = ((op == Op::choose || op == Op::add) && fixed(a)) ||
                             ((op == Op::add || op == Op::subtract) && fixed(b));
    return moves_along ? Use::offset : Use::any;
  }

  Base base_of(Slot slot) const {
    const Cell& cell = cells_[slot];
    if (cell.use != Use::offset) return no_base;
    if (cell.op == Op::name) return cell.base;
    if (cell.op == Op::choose) return base_of(holds(terms_[cell.a]) ? cell.b : cell.c);
    return base_of(cells_[cell.a].use == Use::offset ? cell.a : cell.b);
  }

  // Both branches of a condition are computed. One that has no value matters only if it is taken.
  [[gnu::flatten, gnu::noinline]] void compute_through(Slot last) {
    terms::Term* const terms = terms_.data();
    const Cell* const cells = cells_.data();
    for (Slot slot = computed_; slot <= last; ++slot) {
      const Cell& cell = cells[slot];
      apply_to_terms(cell.op, terms[cell.a], terms[cell.b], terms[cell.c], terms[slot]);
    }
    computed_ = last + 1;
  }

  [[noreturn]] void throw_cause(Slot slot) const {
    const Cell& cell = cells_[slot];
    for (const auto& [spelling, own] : names_) {
      if (own == slot) throw FormulaError("'" + spelling + "' has no value here");
    }
    const Slot second = cell.op == Op::choose && !holds(terms_[cell.a]) ? cell.c : cell.b;
    for (const Slot operand : {cell.a, second}) {
      if (terms_[operand].kind == terms::Term::none) throw_cause(operand);
    }
    throw_undefined(cell.op, value_of(terms_[cell.a]), value_of(terms_[cell.b]));
  }

  std::vector<Cell> cells_;  // The first is 0, which stands for an operand that is left out.
  std::vector<terms::Term> terms_;
  Slot computed_ = 0;
  bool pinned_ = false;
  const Bases bases_;
  std::map<std::string, Slot> names_;
  std::map<std::string, Slot> words_;
  std::unordered_map<Key, Slot, Hash> known_;  // Numbers and operations.
};

}  // namespace tilesmith::runtime
