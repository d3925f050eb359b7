#include "tuner/formats/row_condition.hpp"

#include <algorithm>
#include <cctype>

namespace tilesmith {

std::string column_identifier(const Cells& header, std::size_t column) {
  std::string name = column < header.size() ? header[column] : "";
  for (char& c : name) {
    const auto letter = static_cast<unsigned char>(c);
    c = std::isalnum(letter) != 0 ? std::tolower(letter) : '_';
  }
  const bool usable =
      !name.empty() && name[0] >= 'a' && std::ranges::count(header, header[column]) == 1;
  return usable ? name : "column" + std::to_string(column + 1);
}

RowCondition::RowCondition(const std::string& text, const Cells& header, std::size_t width)
    : expression_{literal(Integer{1}), text, {"--where"}} {
  try {
    if (!text.empty()) expression_.tree = parse_expression(text);
  } catch (const FormulaError& error) {
    throw expression_.failure(error.what());
  }
  Cells known;
  for (std::size_t column = 0; column < width; ++column)
    known.push_back(column_identifier(header, column));
  for (const std::string& name : names_in(expression_.tree)) {
    const auto found = std::ranges::find(known, column_identifier({name}, 0));
    if (found == known.end())
      throw expression_.failure(unknown("column", name, known) + " (a word needs quotes)");
    columns_[name] = found - known.begin();
  }
}

bool RowCondition::holds(const std::function<Value(std::size_t column)>& cell) const {
  if (expression_.text.empty()) return true;
  Scope row;
  for (const auto& [name, column] : columns_) row[name] = cell(column);
  try {
    return expression_.holds(row);
  } catch (const InputError&) {
    if (std::ranges::any_of(row, [](const auto& each) { return each.second == Value(""); }))
      return false;
    throw;
  }
}

bool RowCondition::mentions(std::size_t column) const {
  return std::ranges::any_of(columns_, [&](const auto& each) { return each.second == column; });
}

}  // namespace tilesmith
