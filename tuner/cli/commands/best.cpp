#include "tuner/catalog/best.hpp"

#include <algorithm>

#include "tuner/cli/results.hpp"

namespace tilesmith {

int best_command(Command& command) {
  command.examples({"tilesmith best", "tilesmith best gemm m=16",
                    "tilesmith best gemm m=24 n=4096 k=4096 dtype=f16 --format json"});
  QueryOptions query;
  Format format{};
  query.add_problems(command);
  query.add_filter(command);
  add_format(command, format);
  command.parse();

  const Selection selection = query.open();
  std::vector<Row> rows;
  for (const std::string& name : named_operations(selection.database, query.operation)) {
    std::ranges::move(winner_rows(best(selection, name)), std::back_inserter(rows));
  }
  print(rows, format);
  if (rows.empty()) throw selection.nothing("winner that matches");
  return 0;
}

}  // namespace tilesmith
