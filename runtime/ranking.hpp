// Puts the offers for a call in order. The tuner and exported headers both choose here.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/choice.hpp"
#include "runtime/plan.hpp"

namespace tilesmith::runtime {

// Of the offers that run on one device with one set of attributes, those whose guards admit a call,
// in the order of Rank and then of their indices.
class Ranking {
 public:
  Ranking(const Signature& signature, const std::vector<Offer>& offers,
          const DeviceIdentity& device, const Scope& attributes)
      : tape_(bases_of(signature)) {
    for (std::size_t index = 0; index < offers.size(); ++index) {
      const Offer& offer = offers[index];
      if (runs_on(offer, device) &&
          agree_on(Role::attribute, signature, offer.problem, attributes)) {
        candidates_.push_back(candidate(signature, offer, index, device));
        offers_.push_back(index);
      }
    }
    tape_.group();
    // These come last on the tape, so that a call which goes by cost does not compute them.
    for (Candidate& each : candidates_) {
      if (each.needs_distance()) add_distances(signature, offers[each.index], each);
    }
    const auto place = [&](std::size_t index) {
      const long ptx = ptx_capability(offers[index]);
      return std::tuple(ptx > 0, -ptx, !offers[index].is_fallback(), index);
    };
    std::sort(offers_.begin(), offers_.end(),
              [&](std::size_t a, std::size_t b) { return place(a) < place(b); });
  }

  // Whatever their guards say. General variants come first, as the likeliest to take any call, and
  // PTX last.
  const std::vector<std::size_t>& offers() const { return offers_; }

  // The call must last as long as next() is asked.
  void start(const Scope& call) {
    tape_.set(call);
    left_.clear();
    for (Candidate& each : candidates_) {
      if (!holds(tape_.term(each.admits))) continue;
      if (each.rank.costed) each.rank.distance = cost(each);
      if (each.needs_distance()) {
        each.rank.other_sizes = !holds(tape_.term(each.same_sizes));
        each.rank.distance = unmeasured;
      }
      left_.emplace_back(each.rank.key(), &each);
    }
    given_ = 0;
  }

  // The index of the best offer that is left.
  std::optional<std::size_t> next() {
    if (left_.empty()) return std::nullopt;
    if (given_ <= 1) put_best_last();
    while (left_.back().second->is_unmeasured()) {
      const bool other_sizes = left_.back().second->rank.other_sizes;
      for (auto& [key, each] : left_) {
        if (each->is_unmeasured() && each->rank.other_sizes == other_sizes) key = measure(*each);
      }
      put_best_last();
    }
    const std::size_t index = left_.back().second->index;
    left_.pop_back();
    ++given_;
    return index;
  }

  // Whether the order so far rests on more of an address than Tape lets move.
  bool pinned() const { return tape_.pinned(); }

 private:
  using Slot = Tape::Slot;
  using Tuned = std::vector<std::pair<Slot, Integer>>;  // Formulas, with their values for a winner.

  // Distances are slow to find, so a winner has this one until it comes first.
  static constexpr double unmeasured = -1;

  struct Candidate {
    std::size_t index;
    Rank rank;
    Slot admits = 0;
    Slot cost = 0;
    Slot same_sizes = 0;
    Slot same_arguments = 0;
    Tuned sizes = {};
    Tuned traits = {};

    bool needs_distance() const { return !rank.general && !rank.costed; }
    bool is_unmeasured() const { return needs_distance() && rank.distance == unmeasured; }
  };

  // Most calls take the first offer, so the others are sorted only when a second is wanted.
  void put_best_last() {
    if (given_ > 0) return std::sort(left_.begin(), left_.end(), std::greater<>());
    std::iter_swap(std::min_element(left_.begin(), left_.end()), left_.end() - 1);
  }

  Slot literal(const Value& value) { return tape_.add({Op::literal, value, {}}); }
  Slot name(const Field& field) { return tape_.add({Op::name, field.name, {}}); }

  Slot same_as(Role role, const Signature& signature, const Scope& tuned) {
    Slot all = literal(Integer{1});
    for (const Field& field : signature.fields) {
      if (field.role != role) continue;
      all = tape_.add(Op::both, all,
                      tape_.add(Op::equal, name(field), literal(tuned.at(field.name))));
    }
    return all;
  }

  Candidate candidate(const Signature& signature, const Offer& offer, std::size_t index,
                      const DeviceIdentity& device) {
    Candidate result{index, {ptx_capability(offer), offer.general, offer.device != device.name}};
    result.admits = literal(Integer{1});
    for (const Node& guard : offer.plan.children) {
      if (guard.is("guard"))
        result.admits = tape_.add(Op::both, result.admits, tape_.add(guard[1]));
    }
    if (const Node* cost = offer.plan.find("cost")) {
      result.rank.costed = true;
      Tape::Addends addends;
      add_terms((*cost)[0], addends);
      result.cost = tape_.add_sum(addends);
    } else if (!offer.general) {
      result.same_sizes = same_as(Role::size, signature, offer.problem);
    }
    return result;
  }

  // Members share many terms but no weights, so each sum is one step.
  void add_terms(const Node& sum, Tape::Addends& addends) {
    if (sum.op == Op::add) add_terms(sum[0], addends);
    const Node& last = sum.op == Op::add ? sum[1] : sum;
    const bool weighted = last.op == Op::multiply && last[0].op == Op::literal;
    addends.emplace_back(weighted ? as_real(last[0].value) : 1,
                         tape_.add(weighted ? last[1] : last));
  }

  double cost(const Candidate& member) {
    const terms::Term sum = tape_.term(member.cost);
    return numeric(sum) ? sum.number : unknown_cost;
  }

  // A trait is (trait formula its_tuned_value).
  void add_distances(const Signature& signature, const Offer& offer, Candidate& winner) {
    winner.same_arguments = same_as(Role::argument, signature, offer.problem);
    for (const Field& field : signature.fields) {
      if (field.role != Role::size) continue;
      winner.sizes.emplace_back(name(field), as_integer(offer.problem.at(field.name)));
    }
    for (const Node& trait : offer.plan.children) {
      if (!trait.is("trait") || !is_integer(trait[1].value)) continue;
      winner.traits.emplace_back(tape_.add(trait[0]), as_integer(trait[1].value));
    }
  }

  // A formula with no value says nothing about the call, which may well be an empty one.
  double distance(const Tuned& formulas) {
    double sum = 0;
    for (const auto& [slot, tuned] : formulas) {
      const terms::Term called = tape_.term(slot);
      if (called.kind == terms::Term::integer) sum += squared_log_ratio(tuned, called.whole);
    }
    return sum;
  }

  Rank::Key measure(Candidate& winner) {
    winner.rank.distance = distance(winner.sizes) + distance(winner.traits);
    winner.rank.other_arguments = !holds(tape_.term(winner.same_arguments));
    return winner.rank.key();
  }

  Tape tape_;
  std::vector<std::size_t> offers_;
  std::vector<Candidate> candidates_;
  std::vector<std::pair<Rank::Key, Candidate*>> left_;
  std::size_t given_ = 0;  // By next(), for this call.
};

// The whole order. The caller takes the first whose plan admits the call.
inline std::vector<std::size_t> rank(const Signature& signature, const std::vector<Offer>& offers,
                                     const DeviceIdentity& device, const Scope& call) {
  Ranking ranking(signature, offers, device, call);
  ranking.start(call);
  std::vector<std::size_t> order;
  while (const std::optional<std::size_t> index = ranking.next()) order.push_back(*index);
  return order;
}

}  // namespace tilesmith::runtime
