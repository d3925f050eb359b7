#include "support/units.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <map>

#include "support/lists.hpp"
#include "support/text.hpp"

namespace tilesmith {
namespace {

using Units = std::map<std::string, double>;

double read_quantity(const std::string& text, const Location& where, const Units& units,
                     const char* example) {
  double number = -1;
  const char* end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, number).ptr, end);
  std::erase(unit, ' ');
  if (!(number >= 0) || unit.starts_with(',')) {
    throw InputError(where, "expected {}, found '{}'", example, text);
  }
  if (!unit.empty() && !units.contains(unit)) {
    throw InputError(where, "in '{}': {}", text, unknown("unit", unit, keys_of(units)));
  }
  number *= unit.empty() ? 1 : units.at(unit);
  if (number > 1e15) throw InputError(where, "'{}' is too large", text);
  return number;
}

}  // namespace

Seconds read_duration(const std::string& text, const Location& where) {
  const Units units{{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  const Seconds duration(read_quantity(text, where, units, "a duration such as 30s or 1.5m"));
  if (duration.count() == 0) throw InputError(where, "a duration must be above zero");
  return duration;
}

Integer read_byte_count(const std::string& text, const Location& where) {
  const Units units{{"B", 1},    {"kB", 1e3},     {"KB", 1e3},     {"MB", 1e6},
                    {"GB", 1e9}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}};
  return static_cast<Integer>(read_quantity(text, where, units, "a size such as 64MiB"));
}

Integer read_count(const std::string& text, const Location& where) {
  if (const auto count = number_in<Integer>(text); count >= 1) return *count;
  throw InputError(where, "expected a whole number of at least 1, found '{}'", text);
}

bool read_switch(const std::string& text, const Location& where) {
  const std::string word = boost::to_lower_copy(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  throw InputError(where, unknown("value", text, {"true", "false"}));
}

std::string format_time(double ms) {
  if (ms < 1) return fmt::format("{:.4g} us", ms * 1000);
  return ms < 1000 ? fmt::format("{:.4g} ms", ms) : fmt::format("{:.4g} s", ms / 1000);
}

}  // namespace tilesmith
