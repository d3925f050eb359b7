#include <fmt/format.h>

#include "generator/manifest/operation.hpp"
#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"

namespace tilesmith {

int new_command(Command& command) {
  std::string name;
  command.examples({"tilesmith new saxpy"})
      .argument("NAME", name, "Names the operation, NAME.cu and NAME.yaml")
      .parse();

  write_starter(name);
  warn(
      fmt::format("Wrote {0}.cu and {0}.yaml. Next:\n"
                  "  tilesmith tune {0}.yaml            # with no GPU, add --device host\n"
                  "  tilesmith export {0} -o {0}.hpp",
                  name));
  return 0;
}

}  // namespace tilesmith
