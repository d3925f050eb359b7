#include "tuner/catalog/export.hpp"

#include <fmt/format.h>

#include "db/schema.hpp"
#include "tuner/catalog/overwrite.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {
namespace {

struct Options : ExportRequest {
  std::string output = "-";
  QueryOptions query;
};

int run_export(const Options& options) {
  ExportRequest request = options;
  request.filter = options.query.filter();
  const db::Connection database = db::open_existing(options.query.database);
  check_output(options.output, database);
  const ExportedHeader header = export_header(database, request, warnings());
  write_output(options.output, header.text,
               fmt::format(", with {} winner(s) for {}", header.winners, header.backend));
  return 0;
}

}  // namespace

void export_command(Command& command) {
  Options& options = command.runs(run_export);
  command
      .about("Write the winners as a C++ header",
             {"tilesmith export gemm -o gemm.hpp",
              "tilesmith export gemm -o gemm_constants.hpp --form constants"})
      .argument("OPERATION", options.operation, "The operation")
      .text("--output,-o", options.output, "FILE", "Where to write it (standard output)")
      .choice("--form", options.form, {"launcher", "constants"},
              "Binaries and a call, or parameters alone (launcher)")
      .text("--namespace", options.cpp_namespace, "NAME",
            "The header's namespace (tilesmith::OPERATION)")
      .flag("--skip-stale", options.skip_stale,
            "Leave out kernels that are stale, instead of refusing");
  options.query.add(command);
}

}  // namespace tilesmith
