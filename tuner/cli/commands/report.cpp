#include "tuner/report/report.hpp"

#include "db/schema.hpp"
#include "tuner/catalog/overwrite.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {
namespace {

struct Options {
  std::string operation;
  std::vector<std::string> fields;
  std::string output = "report.html";
  QueryOptions query;
};

int run_report(const Options& options) {
  const std::vector<Setting> settings = read_settings(options.fields);
  const Filter filter = options.query.filter();
  const db::Connection database = db::open_existing(options.query.database);
  check_output(options.output, database);
  write_output(options.output, report_page(database, options.operation, settings, filter));
  return 0;
}

}  // namespace

void report_command(Command& command) {
  Options& options = command.runs(run_report);
  command
      .about("Write the results as one HTML page, with charts; needs no GPU",
             {"tilesmith report -o report.html", "tilesmith report gemm m=16 -o skinny.html"})
      .argument("OPERATION", options.operation, "Only this operation", false)
      .arguments("NAME=VALUE", options.fields, "Only problems with these values")
      .text("--output,-o", options.output, "FILE", "Or - for standard output (report.html)");
  options.query.add(command);
}

}  // namespace tilesmith
