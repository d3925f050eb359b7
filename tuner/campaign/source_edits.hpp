// What an author must change in a program to get one of its variants without an exported header.
#pragma once

#include <string>
#include <vector>

#include "generator/manifest/family.hpp"

namespace tilesmith {

// One line for each edit of `source`, the template as it was written, then one with the compiler's
// flags, and one for each launch that differs from that of `usual`.
std::vector<std::string> source_edits(const Variant& usual, const Variant& wanted,
                                      const std::string& source, const BuildContext& context);

}  // namespace tilesmith
