// Numbers in the host's memory, of any of the element types.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/values.hpp"

namespace tilesmith {

using runtime::element_type;
using runtime::ElementType;
using Shape = std::vector<Integer>;

Integer element_count(const Shape& shape);

// In row-major order.
struct Array {
  std::string origin;  // For messages: its file, mostly.
  ElementType type;
  Shape shape;
  Contents contents;

  // Each element as a double.
  std::vector<double> reals() const;
};

// `type` names what `Element` is.
template <class Element>
Array make_array(std::string origin, std::string_view type, Shape shape,
                 std::vector<Element> elements) {
  const auto owner = std::make_shared<const std::vector<Element>>(std::move(elements));
  const std::string_view bytes(reinterpret_cast<const char*>(owner->data()),
                               owner->size() * sizeof(Element));
  return {std::move(origin), element_type(type), std::move(shape), {bytes, owner}};
}

// Rounds reals to the nearest. Throws InputError, blaming `origin`, for a number that is too large
// for its new type, or a fraction that would become an integer. Neither side need be aligned.
void convert(const ElementType& from, const void* source, const ElementType& to, void* target,
             Integer count, const std::string& origin);

// Some consecutive rows of a buffer, with no padding, on their way to or from the device.
struct Rows {
  ElementType type;
  Integer first = 0;
  Integer count = 0;
  Integer total = 0;  // The rows of the whole buffer.
  Integer columns = 0;
  char* data = nullptr;

  Integer size() const { return count * columns; }
  std::string_view bytes() const { return {data, static_cast<std::size_t>(size() * type.bytes)}; }

  template <class Element>
  std::span<Element> as() const {
    return {reinterpret_cast<Element*>(data), bytes().size() / sizeof(Element)};
  }
};

// Sets every element of the rows. Several threads call it at once, each for other rows.
using ReadRows = std::function<void(const Rows& rows)>;

// Is given all the rows, in order, while the next ones leave the device.
using WriteRows = std::function<void(const Rows& rows, OutputFile& file)>;

// For a buffer with as many elements as the array, of any type.
ReadRows rows_of(Array array);

// The elements as they are, with no header.
inline void write_raw(const Rows& rows, OutputFile& file) { file.write(rows.bytes()); }

}  // namespace tilesmith
