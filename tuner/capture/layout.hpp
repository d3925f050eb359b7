// How a type of the source lies in memory, as a list of its numbers and pointers.
#pragma once

#include "tuner/capture/source.hpp"

namespace tilesmith::capture {

struct Member {
  std::string path;  // As in ".from.x". Empty if the type is no struct or array.
  Integer offset = 0;
  std::string type;  // An element type, "pointer", or the name of a handle such as a texture's.
  Tokens pointee;

  bool is_pointer() const { return type == "pointer"; }
  Integer bytes() const;
};

struct Layout {
  std::vector<Member> members;
  Integer bytes = 0;
  Integer alignment = 1;
};

// Nothing for void, and for what the source does not define as plain data: a library's class, a
// union, or a struct with a base or with bit-fields.
std::optional<Layout> layout_of(const Tokens& type, const SourceCode& source);

}  // namespace tilesmith::capture
