#include "tuner/catalog/export.hpp"

#include <fmt/format.h>

#include "tuner/catalog/overwrite.hpp"
#include "tuner/cli/options.hpp"

namespace tilesmith {

int export_command(Command& command) {
  ExportRequest request;
  std::string output = "-";
  QueryOptions query;
  command
      .examples({"tilesmith export gemm -o gemm.hpp",
                 "tilesmith export gemm -o gemm_constants.hpp --form constants"})
      .argument("OPERATION", request.operation, "The operation")
      .text("--output,-o", output, "FILE", "Where to write it (standard output)")
      .choice("--form", request.form, {"launcher", "constants"},
              "Binaries and a call, or parameters alone (launcher)")
      .text("--namespace", request.cpp_namespace, "NAME",
            "The header's namespace (tilesmith::OPERATION)")
      .flag("--skip-stale", request.skip_stale,
            "Leave out kernels that are stale, instead of refusing");
  query.add_filter(command);
  command.parse();

  const Selection selection = query.open();
  check_output(output, selection.database);
  const ExportedHeader header = export_header(selection, request, warnings());
  write_output(output, header.text,
               fmt::format(", with {} winner(s) for {}", header.winners, header.backend));
  return 0;
}

}  // namespace tilesmith
