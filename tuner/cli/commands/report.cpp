#include "tuner/report/report.hpp"

#include "tuner/catalog/overwrite.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {

int report_command(Command& command) {
  QueryOptions query;
  std::string output = "report.html";
  command.examples({"tilesmith report -o report.html", "tilesmith report gemm m=16 -o skinny.html"})
      .text("--output,-o", output, "FILE", "Or - for standard output (report.html)");
  query.add_problems(command);
  query.add_filter(command);
  command.parse();

  const Selection selection = query.open();
  check_output(output, selection.database);
  write_output(output, report_page(selection, query.operation));
  return 0;
}

}  // namespace tilesmith
