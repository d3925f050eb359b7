// Reads built-in and users' files alike. A built-in file's path is "builtin:" and its path in the
// source tree.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/error.hpp"

namespace tilesmith {

inline constexpr std::string_view builtin_prefix = "builtin:";

inline bool is_builtin(std::string_view path) { return path.starts_with(builtin_prefix); }
inline std::string builtin(std::string_view path) { return std::string(builtin_prefix) += path; }

std::optional<std::string> try_read_file(const std::string& path);

// `named_at` is blamed if the file cannot be read.
std::string read_file(const std::string& path, const Location& named_at = {});

// Where `relative` leads when `file` names it.
std::string beside(const std::string& file, const std::string& relative);

// Readers see the old contents or the new, never a part.
void replace_file(const std::string& path, std::string_view contents);

// 32 hexadecimal digits.
std::string content_hash(std::string_view bytes);

}  // namespace tilesmith
