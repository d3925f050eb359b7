#include <fmt/format.h>

#include "generator/manifest/operation.hpp"
#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"

namespace tilesmith {
namespace {

struct Options {
  std::string name;
};

int run_new(const Options& options) {
  write_starter(options.name);
  warn(
      fmt::format("Wrote {0}.cu and {0}.yaml. Next:\n"
                  "  tilesmith tune {0}.yaml            # with no GPU, add --device host\n"
                  "  tilesmith export {0} -o {0}.hpp",
                  options.name));
  return 0;
}

}  // namespace

void new_command(Command& command) {
  Options& options = command.runs(run_new);
  command.about("Write a kernel and its manifest to start from", {"tilesmith new saxpy"})
      .argument("NAME", options.name, "Names the operation, NAME.cu and NAME.yaml");
}

}  // namespace tilesmith
