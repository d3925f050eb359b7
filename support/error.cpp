#include "support/error.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <utility>

namespace tilesmith {
namespace {

std::string prefix(const Location& where) {
  if (where.file.empty()) return "";
  return where.line > 0 ? fmt::format("{}:{}: ", where.file, where.line) : where.file + ": ";
}

// A change of case costs half an edit, so that 'M' is nearer to 'm' than to 'n'.
std::size_t half_edits(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j <= b.size(); ++j) row[j] = 2 * j;
  for (const unsigned char x : a) {
    std::size_t diagonal = std::exchange(row[0], row[0] + 2);
    for (std::size_t j = 0; j < b.size(); ++j) {
      const unsigned char y = b[j];
      const std::size_t change = x == y ? 0 : std::tolower(x) == std::tolower(y) ? 1 : 2;
      diagonal =
          std::exchange(row[j + 1], std::min({diagonal + change, row[j] + 2, row[j + 1] + 2}));
    }
  }
  return row.back();
}

}  // namespace

// what() would end at the first NUL.
InputError::InputError(const Location& where, const std::string& cause)
    : std::runtime_error(
          boost::replace_all_copy(prefix(where) + cause, std::string(1, '\0'), "\\x00")) {}

std::string unknown(std::string_view kind, std::string_view word,
                    const std::vector<std::string>& known) {
  const std::string_view shown = word.substr(0, 80);
  std::string message = fmt::format("unknown {} '{}'", kind, shown);
  if (known.empty()) return message;
  const std::string& nearest = *std::ranges::min_element(
      known, {}, [&](const std::string& each) { return half_edits(shown, each); });
  const std::size_t distance = half_edits(shown, nearest);
  const bool only_case = distance < 2;
  if (distance <= std::max(shown.size(), nearest.size()) + 1 && (shown.size() > 1 || only_case)) {
    return fmt::format("{}; did you mean '{}'?", message, nearest);
  }
  return fmt::format("{}; expected one of: {}", message, fmt::join(known, ", "));
}

void require_known(const Location& where, std::string_view kind, std::string_view word,
                   const std::vector<std::string>& known) {
  if (std::ranges::find(known, word) == known.end()) {
    throw InputError(where, unknown(kind, word, known));
  }
}

}  // namespace tilesmith
