// Results for people and for programs: the same rows as a table, JSON or CSV.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith {

enum class Format { table, json, csv };

inline Format format_named(const std::string& word) {
  return word == "json" ? Format::json : word == "csv" ? Format::csv : Format::table;
}

class Row {
 public:
  struct Cell {
    std::string column;
    std::optional<Value> value;
    bool detail = false;
  };

  // Shown in every format.
  Row& show(std::string column, std::optional<Value> value);

  // Left out of the table, where it would only crowd the line. The first to name a column keeps it.
  Row& detail(std::string column, std::optional<Value> value);

  // One or the other.
  Row& show_if(bool shown, const std::string& column, const std::optional<Value>& value) {
    return shown ? show(column, value) : detail(column, value);
  }

  // A detail for each name=value of a problem's key or a variant's parameters.
  Row& details(const std::string& key);

  std::optional<Value> at(const std::string& column) const;

  std::vector<Cell> cells;
};

// Visits the same rows at each call, so that they need never be in memory together.
using RowSource = std::function<void(const std::function<void(const Row&)>& visit)>;

// Only these columns, in this order and in every format. Refuses one that no row has.
RowSource select_columns(const RowSource& rows, const std::vector<std::string>& columns);

// The columns are those of all the rows. A table leaves out those that are empty throughout.
void render(const RowSource& rows, Format format,
            const std::function<void(const std::string&)>& write);
std::string render(const std::vector<Row>& rows, Format format);

}  // namespace tilesmith
