// A YAML value that knows its file and line, so that every complaint about it can name them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/error.hpp"

namespace YAML {
class Node;
}

namespace tilesmith {

class Yaml {
 public:
  // Refuses a malformed or oversized file, several documents, and duplicate keys.
  static Yaml load(const std::string& path, const Location& named_at = {});

  // For text that the program made. All of it counts as written at `where`.
  static Yaml parse(const std::string& text, const Location& where);

  // Values put together anew. Each keeps its own location.
  static Yaml map(std::vector<std::pair<std::string, Yaml>> entries, const Location& where);
  static Yaml list(const std::vector<Yaml>& items, const Location& where);

  const Location& where() const { return where_; }
  InputError error(const std::string& cause) const { return {where_, cause}; }

  bool is_map() const;
  bool is_list() const;

  const std::string& text() const;

  // A list's items. A single value counts as a list of one.
  std::vector<Yaml> items() const;

  // A map's entries in the file's order. Each value has its key's line.
  std::vector<std::pair<std::string, Yaml>> entries() const;

  // Refuses any other key, suggesting the nearest.
  const Yaml& allow(const std::vector<std::string>& keys) const;

  std::optional<Yaml> find(const std::string& key) const;
  Yaml at(const std::string& key) const;

  // As find(key)->items() and find(key)->entries(), but empty if the key is absent.
  std::vector<Yaml> items(const std::string& key) const;
  std::vector<std::pair<std::string, Yaml>> entries(const std::string& key) const;

  // The contents without comments or layout.
  std::string canonical() const;

 private:
  Yaml(const YAML::Node& node, Location where);
  Yaml child(const YAML::Node& node, const YAML::Node& marked) const;
  void check_tree() const;

  std::shared_ptr<const YAML::Node> node_;
  Location where_;
  bool has_lines_ = true;
  std::shared_ptr<const std::vector<std::pair<std::string, Yaml>>> parts_;  // If put together.
};

}  // namespace tilesmith
