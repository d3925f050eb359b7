// The two ways in which a command fails. A variant's failure is neither: it is a recorded outcome.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tilesmith {

struct Location {
  std::string file;  // Empty for the command line.
  int line = 0;      // From 1; 0 for the file as a whole.
};

// The user's mistake. Exit status 2.
struct InputError : std::runtime_error {
  InputError(const Location& where, const std::string& cause);

  template <class... Values, class = std::enable_if_t<sizeof...(Values) != 0>>
  InputError(const Location& where, fmt::format_string<Values...> cause, Values&&... values)
      : InputError(where, fmt::format(cause, std::forward<Values>(values)...)) {}
};

// Valid input that could not be carried out. Exit status 1.
struct JobError : std::runtime_error {
  using std::runtime_error::runtime_error;

  template <class... Values, class = std::enable_if_t<sizeof...(Values) != 0>>
  JobError(fmt::format_string<Values...> cause, Values&&... values)
      : JobError(fmt::format(cause, std::forward<Values>(values)...)) {}
};

// "unknown key 'budgt'; did you mean 'budget'?", or the known ones if none is near.
std::string unknown(std::string_view kind, std::string_view word,
                    const std::vector<std::string>& known);

// Throws that message unless `word` is known.
void require_known(const Location& where, std::string_view kind, std::string_view word,
                   const std::vector<std::string>& known);

}  // namespace tilesmith
