// An operation's buffers in one call, as numbers.
#pragma once

#include "generator/manifest/operation.hpp"
#include "support/array.hpp"

namespace tilesmith {

struct Layout {
  ElementType type;
  Integer rows = 0;
  Integer columns = 0;
  Integer pitch = 0;

  // Real, since that of a problem which is about to be refused may pass 2^63.
  double bytes() const { return as_real(rows) * as_real(pitch) * as_real(type.bytes); }
};

inline Layout layout_of(const BufferLayout& buffer, const Scope& problem) {
  const Layout layout{buffer.type.type(problem), buffer.rows.integer(problem),
                      buffer.columns.integer(problem), buffer.pitch.integer(problem)};
  if (layout.rows < 1 || layout.columns < 1 || layout.pitch < layout.columns) {
    throw buffer.pitch.failure(buffer.name + " is empty, or has rows that overlap");
  }
  return layout;
}

inline double bytes_of_buffers(const Operation& operation, const Scope& problem) {
  double bytes = 0;
  for (const BufferLayout& buffer : operation.buffers) bytes += layout_of(buffer, problem).bytes();
  return bytes;
}

}  // namespace tilesmith
