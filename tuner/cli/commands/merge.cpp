#include "db/merge.hpp"

#include <fmt/format.h>

#include "db/schema.hpp"
#include "support/error.hpp"
#include "tuner/catalog/notices.hpp"
#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"

namespace tilesmith {
namespace {

struct Options {
  std::vector<std::string> inputs;
  std::string output;
};

int run_merge(const Options& options) {
  if (options.inputs.empty()) throw InputError({}, "name the databases to merge");
  if (options.output.empty()) throw InputError({}, "name the database to merge into, with -o");
  db::merge(options.inputs, options.output);
  const db::Connection merged = db::open_existing(options.output);
  warn(fmt::format("{} now has {} trial(s) and {} winner(s)", options.output,
                   merged.number("SELECT count(*) FROM trials"),
                   merged.number("SELECT count(*) FROM winners")));
  for (const std::string& operation : db::operations(merged)) {
    for (const std::string& notice : failure_notices(merged, operation)) warn(notice);
  }
  return 0;
}

}  // namespace

void merge_command(Command& command) {
  Options& options = command.runs(run_merge);
  command
      .about("Join databases; needs no GPU", {"tilesmith merge h100.db mi300.db -o all.db",
                                              "tilesmith merge colleague.db -o tilesmith.db"})
      .arguments("DATABASE", options.inputs, "The databases to read")
      .text("--output,-o", options.output, "FILE", "The database to add them to, or to create");
}

}  // namespace tilesmith
