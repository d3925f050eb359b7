// Moves buffers between files and the device in pieces, so that both work at once and the host
// never holds a whole one.
#pragma once

#include <stop_token>

#include "support/array.hpp"
#include "tuner/backend/backend.hpp"

namespace tilesmith {

struct RowLayout {
  ElementType type;
  Integer rows = 0;
  Integer columns = 0;
  Integer pitch = 0;

  // Real, since that of a problem which is about to be refused may pass 2^63.
  double bytes() const { return as_real(rows) * as_real(pitch) * as_real(type.bytes); }
};

inline constexpr Integer usual_piece_bytes = 16 << 20;

// A piece has at least one row.
void upload_rows(Device& device, Address target, const RowLayout& layout, const ReadRows& read,
                 Integer piece_bytes = usual_piece_bytes, const std::stop_token& stop = {});
void download_rows(Device& device, Address source, const RowLayout& layout, const WriteRows& write,
                   OutputFile& file, Integer piece_bytes = usual_piece_bytes,
                   const std::stop_token& stop = {});

}  // namespace tilesmith
