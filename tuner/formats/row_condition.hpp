// Selects rows of a table with an expression in its columns, as in --where "band == 'r'".
#pragma once

#include <functional>
#include <map>

#include "generator/expression/expression.hpp"
#include "support/csv.hpp"

namespace tilesmith {

// What an expression calls a column: its name in lower case with _ for any other character than
// letters and digits, or else as in "column3".
std::string column_identifier(const Cells& header, std::size_t column);

class RowCondition {
 public:
  // An empty text holds for every row.
  RowCondition(const std::string& text, const Cells& header, std::size_t width);

  // A comparison with a cell that is empty does not hold.
  bool holds(const std::function<Value(std::size_t column)>& cell) const;
  bool mentions(std::size_t column) const;

 private:
  Expression expression_;
  std::map<std::string, std::size_t> columns_;
};

}  // namespace tilesmith
