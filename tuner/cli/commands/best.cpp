#include "tuner/catalog/best.hpp"

#include <algorithm>

#include "db/schema.hpp"
#include "tuner/cli/results.hpp"

namespace tilesmith {
namespace {

struct Options {
  std::string operation;
  std::vector<std::string> fields;
  QueryOptions query;
  Format format = Format::table;
};

int run_best(const Options& options) {
  const std::vector<Setting> settings = read_settings(options.fields);
  const Filter filter = options.query.filter();
  const db::Connection database = db::open_existing(options.query.database);
  std::vector<Row> rows;
  for (const std::string& name : named_operations(database, options.operation)) {
    std::ranges::move(winner_rows(best(database, name, settings, filter)),
                      std::back_inserter(rows));
  }
  print(rows, options.format);
  if (rows.empty()) throw filter.nothing(database, "winner that matches");
  return 0;
}

}  // namespace

void best_command(Command& command) {
  Options& options = command.runs(run_best);
  command
      .about("Show winners, or the nearest one for an untuned problem",
             {"tilesmith best", "tilesmith best gemm m=16",
              "tilesmith best gemm m=24 n=4096 k=4096 dtype=f16 --format json"})
      .argument("OPERATION", options.operation, "Only this operation", false)
      .arguments("NAME=VALUE", options.fields, "Only problems with these values");
  options.query.add(command);
  add_format(command, options.format);
}

}  // namespace tilesmith
