// The part of Python that makes lists, for the values of parameters and fields.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "generator/expression/expression.hpp"
#include "generator/expression/tokens.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr Integer longest_range = 100'000;
constexpr std::size_t most_steps = 2'000'000;  // Values made, tokens read and operators applied.
constexpr int deepest = 32;

using Tokens = std::span<const Token>;
using List = std::vector<Value>;

int nesting_change(const Token& token) {
  if (token.text == "(" || token.text == "[") return 1;
  return token.text == ")" || token.text == "]" ? -1 : 0;
}

// The pieces between those separators that are in no bracket.
std::vector<Tokens> split(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> pieces;
  std::size_t start = 0;
  int nesting = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    nesting += nesting_change(tokens[i]);
    if (nesting < 0) throw FormulaError("unexpected '" + tokens[i].text + "'");
    if (nesting > 0 || tokens[i].text != separator) continue;
    pieces.push_back(tokens.subspan(start, i - start));
    start = i + 1;
  }
  if (nesting > 0) throw FormulaError("a bracket is not closed");
  pieces.push_back(tokens.subspan(start));
  return pieces;
}

// Whether the first token opens a bracket that the last one closes.
bool is_bracketed(Tokens tokens, std::string_view open, std::string_view close) {
  if (tokens.size() < 2 || tokens.front().text != open || tokens.back().text != close) return false;
  int nesting = 0;
  return std::ranges::all_of(tokens.first(tokens.size() - 1), [&](const Token& token) {
    return (nesting += nesting_change(token)) > 0;
  });
}

Tokens inside(Tokens bracketed) { return bracketed.subspan(1, bracketed.size() - 2); }

std::string spelling(Tokens tokens) {
  return fmt::format("{}", fmt::join(transformed(tokens, &Token::text), " "));
}

class Interpreter {
 public:
  Interpreter(std::size_t& steps, bool has_bare_words)
      : steps_(steps), has_bare_words_(has_bare_words) {}

  List run(std::string_view text) && {
    const std::vector<Token> tokens = tokenize(text);
    return sum(Tokens(tokens).first(tokens.size() - 1), {}, 0);
  }

 private:
  List sum(Tokens tokens, const Scope& scope, int depth) {
    spend(tokens.size(), depth);
    List values;
    for (const Tokens part : split(tokens, "+")) {
      const List more = term(part, scope, depth + 1);
      spend(more.size(), depth);
      append(values, more);
    }
    return values;
  }

  void spend(std::size_t steps, int depth = 0) {
    if (depth > deepest) throw FormulaError("the list is nested too deeply");
    steps_ += steps;
    if (steps_ > most_steps) throw FormulaError("the list takes too long to make");
  }

  List term(Tokens tokens, const Scope& scope, int depth) {
    if (is_bracketed(tokens, "[", "]")) return display(inside(tokens), scope, depth);
    if (is_bracketed(tokens, "(", ")")) return parenthesised(inside(tokens), scope, depth);
    if (!tokens.empty() && is_bracketed(tokens.subspan(1), "(", ")")) {
      const Tokens arguments = inside(tokens.subspan(1));
      if (tokens[0].text == "list") return parenthesised(arguments, scope, depth);
      if (tokens[0].text == "range") return range(items(arguments, scope));
    }
    throw FormulaError(
        fmt::format("expected [...], range(...) or list(...), found '{:.40}'", spelling(tokens)));
  }

  // A tuple, a generator expression, or a list that is merely grouped.
  List parenthesised(Tokens tokens, const Scope& scope, int depth) {
    const bool grouped = split(tokens, ",").size() == 1 && split(tokens, "for").size() == 1;
    return grouped ? sum(tokens, scope, depth) : display(tokens, scope, depth);
  }

  List display(Tokens tokens, const Scope& scope, int depth) {
    const std::vector<Tokens> pieces = split(tokens, "for");
    if (pieces.size() == 1) return items(tokens, scope);
    List values;
    comprehend(pieces[0], std::span(pieces).subspan(1), scope, depth, values);
    return values;
  }

  // Each loop is `NAME in LIST`, and then any number of `if CONDITION`.
  void comprehend(Tokens item, std::span<const Tokens> loops, const Scope& outer, int depth,
                  List& values) {
    if (loops.empty()) return values.push_back(scalar(item, outer));
    const Tokens loop = loops[0];
    if (loop.size() < 2 || loop[0].kind != Token::Kind::name || loop[1].text != "in") {
      throw FormulaError("expected one name and 'in' after 'for'");
    }
    const std::vector<Tokens> clauses = split(loop.subspan(2), "if");
    Scope scope = outer;
    for (const Value& value : sum(clauses[0], outer, depth)) {
      scope[loop[0].text] = value;
      const auto holds = [&](Tokens condition) { return is_true(scalar(condition, scope)); };
      if (std::all_of(clauses.begin() + 1, clauses.end(), holds)) {
        comprehend(item, loops.subspan(1), scope, depth + 1, values);
      }
    }
  }

  List items(Tokens tokens, const Scope& scope) {
    std::vector<Tokens> pieces = split(tokens, ",");
    if (pieces.back().empty()) pieces.pop_back();
    return transformed(pieces, [&](Tokens piece) { return scalar(piece, scope); });
  }

  static List range(const List& arguments) {
    if (arguments.empty() || arguments.size() > 3) {
      throw FormulaError("range() takes one to three arguments");
    }
    const Integer start = arguments.size() == 1 ? 0 : as_integer(arguments[0]);
    const Integer stop = as_integer(arguments[arguments.size() == 1 ? 0 : 1]);
    const Integer step = arguments.size() == 3 ? as_integer(arguments[2]) : 1;
    if (step == 0) throw FormulaError("the step of range() is 0");
    const Value span = runtime::apply_operator(Op::subtract, stop, start);
    const Integer count = as_integer(runtime::apply_operator(Op::ceil_div, span, step));
    if (count > longest_range) {
      throw FormulaError(
          fmt::format("range() has {} values, and may have {}", count, longest_range));
    }
    List values;
    for (Integer i = 0; i < count; ++i) values.emplace_back(start + i * step);
    return values;
  }

  Value scalar(Tokens tokens, const Scope& scope) {
    if (tokens.empty()) throw FormulaError("a value is missing");
    if (tokens[0].text == "range" && is_bracketed(tokens.subspan(1), "(", ")")) {
      throw FormulaError("a range is not one value: join lists with +, as in range(1, 3) + [8]");
    }
    const bool is_lone_name = tokens.size() == 1 && tokens[0].kind == Token::Kind::name;
    if (has_bare_words_ && is_lone_name && !scope.contains(tokens[0].text)) return tokens[0].text;
    const auto [entry, is_new] = parsed_.try_emplace(tokens.data());
    if (is_new) {
      Node tree = parse_expression(spelling(tokens));
      entry->second = {node_count(tree), std::move(tree)};
    }
    spend(entry->second.first);
    return runtime::evaluate(entry->second.second, scope);
  }

  std::map<const Token*, std::pair<std::size_t, Node>> parsed_;  // Each with its size.
  std::size_t& steps_;
  bool has_bare_words_;
};

}  // namespace

std::vector<Value> evaluate_list(std::string_view text) {
  std::size_t steps = 0;
  return Interpreter(steps, false).run(text);
}

// YAML takes the brackets off a comprehension that is not quoted.
bool is_list_expression(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("( "), text.size()));
  return text.starts_with('[') || text.starts_with("range(") || text.starts_with("list(") ||
         text.find(" for ") != std::string_view::npos;
}

std::vector<Value> evaluate_list_expression(std::string_view text, std::size_t& steps) {
  return Interpreter(steps, true).run(fmt::format("({})", text));
}

}  // namespace tilesmith
