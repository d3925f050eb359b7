#include "generator/expression/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>

namespace tilesmith {
namespace {

using Kind = Token::Kind;

constexpr std::size_t most_tokens = 100'000;  // T1 writes whole lists of values in one text.
constexpr std::size_t longest_token = 256;    // A tree may hold thousands of copies of it.

bool is_digit(char c) { return c >= '0' && c <= '9'; }

Token read_word(std::string_view rest) {
  const std::string word(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
  if (word == "True" || word == "true") return {Kind::literal, word, Integer{1}};
  if (word == "False" || word == "false") return {Kind::literal, word, Integer{0}};
  for (const char* keyword : {"and", "or", "not", "if", "else", "in"}) {
    if (word == keyword) return {Kind::symbol, word, {}};
  }
  return {Kind::name, word, {}};
}

template <class Number, class... Base>
Token number_token(const std::string& text, std::string_view digits, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base...);
  if (error == std::errc::result_out_of_range) throw FormulaError(text + " is out of range");
  if (error != std::errc() || end != digits.end()) {
    throw FormulaError(fmt::format("'{}' is not a number", text));
  }
  return {Kind::literal, text, number};
}

Token read_number(std::string_view rest) {
  const bool hexadecimal = rest.starts_with("0x");
  std::string text;
  for (const char c : rest) {
    const bool exponent_sign =
        (c == '+' || c == '-') && !hexadecimal && (text.back() == 'e' || text.back() == 'E');
    if (!is_name_character(c) && c != '.' && !exponent_sign) break;
    text += c;
  }
  std::string digits = text;
  if (!text.ends_with('_')) std::erase(digits, '_');
  if (hexadecimal) return number_token<Integer>(text, std::string_view(digits).substr(2), 16);
  if (digits.find_first_of(".eE") != std::string::npos) return number_token<double>(text, digits);
  if (digits.starts_with('0') && digits.find_first_not_of('0') != std::string::npos) {
    throw FormulaError(fmt::format("'{}' has a leading zero", text));
  }
  return number_token<Integer>(text, digits);
}

Token read_string(std::string_view rest) {
  const std::size_t close = rest.find(rest[0], 1);
  if (close == std::string_view::npos) throw FormulaError("a quote is not closed");
  const std::string word(rest.substr(1, close - 1));
  // Python reads these in another way, and in generated C++ they could end a comment or a macro.
  if (std::ranges::any_of(word, [](unsigned char c) { return c < ' ' || c == '\\'; })) {
    throw FormulaError("a word cannot have a backslash, a line break or a control character");
  }
  return {Kind::literal, std::string(rest.substr(0, close + 1)), word};
}

Token read_symbol(std::string_view rest) {
  if (rest.starts_with("&&")) throw FormulaError("write 'and' for '&&'");
  if (rest.starts_with("||")) throw FormulaError("write 'or' for '||'");
  for (const char* symbol : {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+", "-", "*", "/",
                             "%",  "<",  ">",  "&",  "|",  "^",  "~",  "(",  ")", "[", "]", ","}) {
    if (rest.starts_with(symbol)) return {Kind::symbol, symbol, {}};
  }
  if (rest[0] == '=') throw FormulaError("write '==' to compare");
  if (rest[0] == '!') throw FormulaError("write 'not' for '!'");
  if (rest[0] == '?') throw FormulaError("write 'x if condition else y' for '?:'");
  if (rest.starts_with("\u00A0")) throw FormulaError("it has a no-break space");
  if (static_cast<unsigned char>(rest[0]) >= 0x80) {
    throw FormulaError(fmt::format("the character at '{:.20}' is not ASCII", rest));
  }
  throw FormulaError(fmt::format("unexpected character at '{}'", rest.substr(0, 20)));
}

Token read_token(std::string_view rest) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return read_number(rest);
  }
  if (is_name_character(rest[0])) return read_word(rest);
  return rest[0] == '\'' || rest[0] == '"' ? read_string(rest) : read_symbol(rest);
}

}  // namespace

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n", at)) != std::string::npos;) {
    tokens.push_back(read_token(text.substr(at)));
    at += tokens.back().text.size();
    if (tokens.size() > most_tokens) throw FormulaError("the expression is too long");
    if (tokens.back().text.size() > longest_token) {
      throw FormulaError(fmt::format("a name or value is over {} characters long", longest_token));
    }
  }
  tokens.push_back({Kind::end, "the end", {}});
  return tokens;
}

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_character) &&
         read_word(text).kind == Kind::name;
}

std::string as_identifier(std::string text) {
  std::ranges::replace_if(text, std::not_fn(is_name_character), '_');
  return text;
}

}  // namespace tilesmith
