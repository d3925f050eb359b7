#include "tuner/report/report.hpp"

#include <fmt/format.h>

#include "db/schema.hpp"
#include "support/files.hpp"
#include "tuner/cli/results.hpp"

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
  const Filter filter(options.query);
  const db::Connection database = db::open_existing(options.query.database);
  check_output(options.output, database);
  std::vector<ReportSubject> subjects;
  for (const std::string& name :
       options.operation.empty() ? db::operations(database) : std::vector{options.operation}) {
    const Catalog catalog = open_catalog(database, name);
    const Scope fields = read_fields(catalog.signature, settings);
    const auto admits_problem = [fields, signature = catalog.signature](const std::string& key) {
      return key_matches(signature, key, fields);
    };
    subjects.push_back(
        {catalog, admits_problem, [&](const db::Conditions& each) { return filter.admits(each); }});
  }
  const std::string page = report_page(database, subjects);
  if (page.empty()) throw filter.nothing("trial that matches");
  if (options.output == "-") {
    fmt::print("{}", page);
  } else {
    replace_file(options.output, page);
    warn("wrote " + options.output);
  }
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
