// A YAML value that knows its file and line, so that every complaint about it can name them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/error.hpp"

namespace tilesmith {

template <class T>
using Named = std::vector<std::pair<std::string, T>>;

class Yaml {
 public:
  // Refuses a malformed or oversized file, several documents, and duplicate keys.
  static Yaml load(const std::string& path, const Location& named_at = {});

  // Values that the program makes. The parts of a map or a list keep their own locations.
  static Yaml null(const Location& where) { return {Kind::null, where}; }
  static Yaml scalar(std::string text, const Location& where);
  static Yaml map(Named<Yaml> entries, const Location& where);
  static Yaml list(const std::vector<Yaml>& items, const Location& where);

  const Location& where() const& { return where_; }
  Location where() && { return std::move(where_); }
  InputError error(const std::string& cause) const { return {where_, cause}; }

  template <class... Values, class = std::enable_if_t<sizeof...(Values) != 0>>
  InputError error(fmt::format_string<Values...> cause, Values&&... values) const {
    return {where_, cause, std::forward<Values>(values)...};
  }

  bool is_null() const { return kind_ == Kind::null; }
  bool is_map() const { return kind_ == Kind::map; }
  bool is_list() const { return kind_ == Kind::list; }

  const std::string& text() const;

  // A list's items. A single value counts as a list of one.
  std::vector<Yaml> items() const;

  // A map's entries in the file's order. Each value has its key's line.
  Named<Yaml> entries() const;

  // Refuses any other key, suggesting the nearest.
  const Yaml& allow(const std::vector<std::string>& keys) const;

  std::optional<Yaml> find(const std::string& key) const;
  Yaml at(const std::string& key) const;

  // As at(key), at(key).items() and at(key).entries(), but empty if the key is absent.
  Yaml map_at(const std::string& key) const { return find(key).value_or(map({}, where_)); }
  std::vector<Yaml> items(const std::string& key) const;
  Named<Yaml> entries(const std::string& key) const { return map_at(key).entries(); }

  // A map with only these keys, and with all but these.
  Yaml only(const std::vector<std::string>& keys) const { return part(keys, true); }
  Yaml without(const std::vector<std::string>& keys) const { return part(keys, false); }

  // The contents without comments or layout.
  std::string canonical() const;

 private:
  enum class Kind { null, scalar, list, map };

  Yaml(Kind kind, Location where) : kind_(kind), where_(std::move(where)) {}
  Yaml part(const std::vector<std::string>& keys, bool among) const;

  Kind kind_;
  Location where_;
  // Shared with copies, so that text() lasts as long as the whole tree does.
  std::shared_ptr<const std::string> text_;
  std::shared_ptr<const Named<Yaml>> parts_;  // Those of a list have no names.
};

}  // namespace tilesmith
