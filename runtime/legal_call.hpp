// What an exported header demands of a call: known attributes, usable pointers, and outputs that
// share no bytes with another buffer. Blocks of one matrix may interleave, and share none.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "runtime/signature.hpp"

namespace tilesmith::runtime {

// Rows of `width` bytes, `pitch` apart.
struct Region {
  Integer start = 0;
  Integer width = 0;
  Integer rows = 1;
  Integer pitch = 0;

  Integer end() const { return start + (rows - 1) * pitch + width; }
  bool has_gaps() const { return rows > 1 && pitch > width; }

  // Whether it has a byte from `from` up to `to`.
  bool meets(Integer from, Integer to) const {
    if (to <= start || end() <= from) return false;
    if (!has_gaps() || from < start) return true;
    const Integer column = (from - start) % pitch;
    return column < width || pitch - column < to - from;
  }
};

inline bool share_bytes(const Region& a, const Region& b) {
  if (a.width <= 0 || b.width <= 0 || !b.meets(a.start, a.end())) return false;
  if (!a.has_gaps()) return true;
  if (!b.has_gaps()) return a.meets(b.start, b.end());
  if (a.pitch == b.pitch) {
    // Row i of one lies to row j of the other as row 0 does to row j - i.
    const Region stretched{b.start - (a.rows - 1) * b.pitch, b.width, a.rows + b.rows - 1, b.pitch};
    return stretched.meets(a.start, a.start + a.width);
  }
  if (a.rows > b.rows) return share_bytes(b, a);
  for (Integer row = a.start; row < a.end(); row += a.pitch) {
    if (b.meets(row, row + a.width)) return true;
  }
  return false;
}

inline Integer element_bytes(const BufferSignature& buffer, const Scope& call) {
  return element_type(as_word(evaluate(buffer.type, call))).bytes;
}

// The call with its defaults. Throws IllegalCall if it is not legal.
inline Scope legal_call(const Signature& signature, Scope given) {
  for (const Field& field : signature.fields) {
    const auto stated = given.find(field.name);
    if (field.role != Role::attribute || stated == given.end()) continue;
    const auto choice =
        std::find_if(field.choices.begin(), field.choices.end(),
                     [&](const Value& each) { return arithmetic::equal(each, stated->second); });
    if (choice == field.choices.end()) throw IllegalCall(field.name + " has an unknown value");
    stated->second = *choice;
  }
  Scope call = complete(signature, std::move(given));
  for (const BufferSignature& buffer : signature.buffers) {
    const Integer address = as_integer(call.at(buffer.name));
    if (address == 0 && is_true(evaluate(buffer.elements, call))) {
      throw IllegalCall(buffer.name + " is null");
    }
    if (address % element_bytes(buffer, call) != 0) {
      throw IllegalCall(buffer.name + " is not aligned to its element type");
    }
  }
  return call;
}

inline Region region_of(const BufferSignature& buffer, const Scope& call) {
  const Integer elements = as_integer(evaluate(buffer.elements, call));
  if (elements <= 0) return {};
  const Integer columns = as_integer(evaluate(buffer.columns, call));
  const Integer rows = elements / columns;
  const Integer pitch = rows > 1 ? as_integer(evaluate(buffer.pitch, call)) : 0;
  if (pitch < 0) throw IllegalCall(buffer.name + " has a negative pitch");
  if (as_real(rows) * as_real(std::max(pitch, columns)) > 0x1p57) {
    throw IllegalCall(buffer.name + " is larger than any memory");
  }
  const Integer bytes = element_bytes(buffer, call);
  return {as_integer(call.at(buffer.name)), columns * bytes, rows, pitch * bytes};
}

// Throws IllegalCall if an output, or the scratch, shares a byte with another buffer.
inline void require_apart(const Signature& signature, const Scope& call, const Region& scratch) {
  const std::vector<BufferSignature>& buffers = signature.buffers;
  std::vector<Region> earlier;
  for (const BufferSignature& buffer : buffers) {
    const Region region = region_of(buffer, call);
    if (share_bytes(region, scratch)) throw IllegalCall(buffer.name + " overlaps the workspace");
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      if ((buffer.written || buffers[i].written) && share_bytes(region, earlier[i])) {
        throw IllegalCall(buffer.name + " overlaps " + buffers[i].name);
      }
    }
    earlier.push_back(region);
  }
}

}  // namespace tilesmith::runtime
