// Turns the words of `tilesmith run` into a task: through the operation's own format, or with an
// .npy file for each buffer.
#pragma once

#include "generator/manifest/operation.hpp"
#include "support/reporter.hpp"
#include "tuner/formats/format.hpp"

namespace tilesmith {

struct TaskWords {
  std::vector<std::string> words;    // INPUT OUTPUT, BUFFER=FILE and FIELD=VALUE, in any order.
  std::vector<std::string> outputs;  // [BUFFER=]FILE
  std::map<std::string, std::string> options;  // Of formats, by flag.
};

// Its fields are a whole, legal problem, and its outputs can be written. Throws InputError. It may
// refer to `reporter`.
Task read_task(const Operation& operation, const TaskWords& given, const std::string& database,
               Reporter& reporter);

}  // namespace tilesmith
