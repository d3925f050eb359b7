#include "db/merge.hpp"

#include <fmt/format.h>

#include "db/schema.hpp"
#include "support/error.hpp"
#include "tuner/catalog/notices.hpp"
#include "tuner/cli/command.hpp"
#include "tuner/cli/output.hpp"

namespace tilesmith {

int merge_command(Command& command) {
  std::vector<std::string> inputs;
  std::string output;
  command
      .examples({"tilesmith merge h100.db mi300.db -o all.db",
                 "tilesmith merge colleague.db -o tilesmith.db"})
      .arguments("DATABASE", inputs, "The databases to read")
      .text("--output,-o", output, "FILE", "The database to add them to, or to create")
      .parse();

  if (inputs.empty()) throw InputError({}, "name the databases to merge");
  if (output.empty()) throw InputError({}, "name the database to merge into, with -o");
  db::merge(inputs, output);
  const db::Connection merged = db::open_existing(output);
  warn(fmt::format("{} now has {} trial(s) and {} winner(s)", output,
                   merged.number("SELECT count(*) FROM trials"),
                   merged.number("SELECT count(*) FROM winners")));
  for (const std::string& operation : db::operations(merged)) {
    for (const std::string& notice : failure_notices(merged, operation)) warn(notice);
  }
  return 0;
}

}  // namespace tilesmith
