// The language of constraints, sizes, grids and guards: a subset of Python's expressions.
#pragma once

#include <string>
#include <string_view>

#include "generator/expression/tree.hpp"
#include "support/error.hpp"

namespace tilesmith {

// Chained comparisons and derived names copy subtrees, so a short text could make a huge tree.
inline constexpr std::size_t max_expression_nodes = 20'000;

// Throws FormulaError.
Node parse_expression(std::string_view text);

// A tree that remembers where it was written, so that a failure to evaluate it can say so.
struct Expression {
  Node tree;
  std::string text;
  Location where;

  // These throw InputError.
  Value value(const Scope& scope) const;
  Integer integer(const Scope& scope) const;
  double real(const Scope& scope) const;
  const runtime::ElementType& type(const Scope& scope) const;
  bool holds(const Scope& scope) const { return is_true(value(scope)); }

  InputError failure(const std::string& cause) const;

  // What `work` returns. A FormulaError in it is this expression's failure.
  template <class Work>
  decltype(auto) answering_for(Work work) const {
    try {
      return work();
    } catch (const FormulaError& error) {
      throw failure(error.what());
    }
  }
};

// Lists, tuples, range(), list(), comprehensions, and + between them. Throws FormulaError, and
// does so early for a list that would be too long.
std::vector<Value> evaluate_list(std::string_view text);

// Whether `text` is meant as a list, where a single value could stand too.
bool is_list_expression(std::string_view text);

// Evaluates one. As in YAML, words need no quotes. Lists that share their count of `steps` share
// the limit on it.
std::vector<Value> evaluate_list_expression(std::string_view text, std::size_t& steps);

}  // namespace tilesmith
