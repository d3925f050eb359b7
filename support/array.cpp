#include "support/array.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <numeric>

#include "support/error.hpp"

namespace tilesmith {
namespace {

// Holds every value of every element type exactly.
using Wide = long double;

// Each small float has the bits of a float, scaled so that the exponents' biases agree and with the
// end of the fraction dropped.
template <class Bits, int exponent_bits, bool has_infinity>
struct SmallFloat {
  static constexpr int sign_bit = 8 * sizeof(Bits) - 1;
  static constexpr int fraction_bits = sign_bit - exponent_bits;
  static constexpr int dropped = 23 - fraction_bits;
  static constexpr unsigned not_a_number = (1U << sign_bit) - 1;
  static constexpr unsigned infinity = not_a_number >> fraction_bits << fraction_bits;
  static constexpr unsigned largest = (has_infinity ? infinity : not_a_number) - 1;
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr double scale = std::bit_cast<float>(unsigned{254 - bias} << 23);

  explicit SmallFloat(Wide value = 0) {
    const Wide exact = std::abs(value) / scale;
    const auto rounded = static_cast<float>(exact);
    auto wide = std::bit_cast<unsigned>(rounded);
    // The first rounding goes to the odd neighbour, so that it makes no tie for the second.
    if (rounded != exact) wide = (wide - (rounded > exact ? 1 : 0)) | 1;
    const unsigned nearest = (wide + (1U << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped;
    bits = (std::isnan(value) ? not_a_number : std::min(nearest, largest + 1)) |
           unsigned{std::signbit(value)} << sign_bit;
  }

  explicit operator Wide() const {
    const unsigned magnitude = bits & not_a_number;
    Wide value = std::bit_cast<float>(magnitude << dropped) * scale;
    if (magnitude > largest) value = has_infinity && magnitude == infinity ? INFINITY : NAN;
    return bits == magnitude ? value : -value;
  }

  Bits bits;
};

template <class Element>
void widen(const char* source, std::span<Wide> values) {
  for (Wide& value : values) {
    Element element;
    std::memcpy(&element, source, sizeof element);
    value = static_cast<Wide>(element);
    source += sizeof element;
  }
}

template <class Element>
bool fits(Wide value) {
  using Limits = std::numeric_limits<Element>;
  if constexpr (Limits::is_integer) {
    return Limits::min() <= value && value <= Limits::max() && static_cast<Element>(value) == value;
  } else {
    return !std::isfinite(value) || std::isfinite(static_cast<Wide>(static_cast<Element>(value)));
  }
}

// Returns the first value that does not fit, or null.
template <class Element>
const Wide* narrow(std::span<const Wide> values, char* target) {
  for (const Wide& value : values) {
    if (!fits<Element>(value)) return &value;
    const auto element = static_cast<Element>(value);
    std::memcpy(target, &element, sizeof element);
    target += sizeof element;
  }
  return nullptr;
}

struct Codec {
  void (*widen)(const char*, std::span<Wide>);
  const Wide* (*narrow)(std::span<const Wide>, char*);
};

template <class Element>
constexpr Codec codec{widen<Element>, narrow<Element>};

const std::map<std::string_view, Codec> codecs{{"e4m3", codec<SmallFloat<std::uint8_t, 4, false>>},
                                               {"f16", codec<SmallFloat<std::uint16_t, 5, true>>},
                                               {"bf16", codec<SmallFloat<std::uint16_t, 8, true>>},
                                               {"f32", codec<float>},
                                               {"f64", codec<double>},
                                               {"i8", codec<std::int8_t>},
                                               {"i16", codec<std::int16_t>},
                                               {"i32", codec<std::int32_t>},
                                               {"i64", codec<std::int64_t>},
                                               {"u8", codec<std::uint8_t>},
                                               {"u16", codec<std::uint16_t>},
                                               {"u32", codec<std::uint32_t>},
                                               {"u64", codec<std::uint64_t>}};

}  // namespace

Integer element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Integer{1}, std::multiplies());
}

std::vector<double> Array::reals() const {
  std::vector<double> result(element_count(shape));
  convert(type, contents.bytes.data(), element_type("f64"), result.data(), std::ssize(result),
          origin);
  return result;
}

void convert(const ElementType& from, const void* source, const ElementType& to, void* target,
             Integer count, const std::string& origin) {
  if (from.name == to.name) {
    std::memcpy(target, source, count * to.bytes);
    return;
  }
  const Codec& decoder = codecs.at(from.name);
  const Codec& encoder = codecs.at(to.name);
  std::array<Wide, 1024> block;
  for (Integer done = 0; done < count; done += std::ssize(block)) {
    const std::span values = std::span(block).first(std::min(std::ssize(block), count - done));
    decoder.widen(static_cast<const char*>(source) + done * from.bytes, values);
    if (const Wide* misfit = encoder.narrow(values, static_cast<char*>(target) + done * to.bytes)) {
      throw InputError({origin}, "{} does not fit in {}", static_cast<double>(*misfit), to.name);
    }
  }
}

ReadRows rows_of(Array array) {
  return [array = std::move(array)](const Rows& rows) {
    if (rows.total * rows.columns != element_count(array.shape)) {
      throw InputError({array.origin}, "it has {} elements, and its buffer {} x {}",
                       element_count(array.shape), rows.total, rows.columns);
    }
    convert(array.type, array.contents.bytes.data() + rows.first * rows.columns * array.type.bytes,
            rows.type, rows.data, rows.size(), array.origin);
  };
}

}  // namespace tilesmith
