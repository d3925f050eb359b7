// The lines in which TunableOp, cuBLASLt, hipBLASLt, rocBLAS and TILESMITH_RECORD log a call.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/values.hpp"

namespace tilesmith {

struct LoggedCall {
  std::string operation;
  std::vector<std::string> fields;  // NAME=VALUE
  std::string left_out;             // Why no operation can make this call, if that is so.
  bool has_epilogue = false;        // A bias or an activation, which the fields do not state.
  Integer count = 1;                // What `uniq -c` has put before it.
};

// Nothing for any other line, since programs mix their own output with these.
std::optional<LoggedCall> read_logged_call(std::string_view line);

}  // namespace tilesmith
