// Reads a file that a person may have written: a manifest, a campaign, a template or a table.
#pragma once

#include <string>

#include "support/error.hpp"

namespace tilesmith {

// Has no byte-order mark of UTF-8, and if lines ended in a lone CR, they end in LF. A file over the
// limit is refused without being read to its end, which a device or a pipe may not have.
std::string read_text_file(const std::string& path, std::size_t most_mebibytes,
                           const Location& named_at = {});

}  // namespace tilesmith
