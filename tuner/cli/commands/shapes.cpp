#include "tuner/campaign/shapes.hpp"

#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"

namespace tilesmith {

int shapes_command(Command& command) {
  ShapesRequest request{.output = "-"};
  command
      .examples({"tilesmith shapes tunableop_untuned0.csv -o campaign.yaml",
                 "tilesmith shapes cublaslt-*.log --top 20 -o campaign.yaml"})
      .arguments("LOG", request.logs,
                 "From TunableOp, cuBLASLt, hipBLASLt, rocBLAS or TILESMITH_RECORD")
      .text("--output,-o", request.output, "FILE", "A new file for the campaign (standard output)")
      .number("--top", request.top, 1, 2000, "Keep this many of the costliest problems (100)")
      .text("--operation", request.operation, "NAME|FILE",
            "Whose calls to take (the first built-in one in the logs)")
      .parse();

  if (request.logs.empty()) throw InputError({}, "name the logs to read");
  write_output(request.output, campaign_from_logs(request, warnings()));
  return 0;
}

}  // namespace tilesmith
