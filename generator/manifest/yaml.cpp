#include "generator/manifest/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "generator/manifest/yaml_text.hpp"

namespace tilesmith {
namespace {

// YAML has cut `[ceil_div(m, 64)]` in two.
bool cut_at_comma(const YAML::Node& parent, const YAML::Node& child) {
  return parent.Style() == YAML::EmitterStyle::Flow && child.IsScalar() && child.Tag() == "?" &&
         std::ranges::count(child.Scalar(), '(') > std::ranges::count(child.Scalar(), ')');
}

}  // namespace

Yaml::Yaml(const YAML::Node& node, Location where)
    : node_(std::make_shared<YAML::Node>(node)), where_(std::move(where)) {}

Yaml Yaml::load(const std::string& path, const Location& named_at) {
  std::vector<YAML::Node> documents = YAML::LoadAll(read_yaml_text(path, named_at));
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.empty()) throw InputError({path}, "the file is empty");
  if (documents.size() > 1) {
    throw InputError({path, documents[1].Mark().line + 1}, "expected one YAML document");
  }
  Yaml root(documents[0], {path, documents[0].Mark().line + 1});
  root.check_tree();
  return root;
}

Yaml Yaml::parse(const std::string& text, const Location& where) {
  try {
    Yaml root(YAML::Load(text), where);
    root.has_lines_ = false;
    root.check_tree();
    return root;
  } catch (const YAML::Exception& error) {
    throw InputError(where, "invalid YAML: " + error.msg);
  }
}

Yaml Yaml::map(std::vector<std::pair<std::string, Yaml>> entries, const Location& where) {
  Yaml result(YAML::Node(YAML::NodeType::Map), where);
  result.parts_ = std::make_shared<decltype(entries)>(std::move(entries));
  return result;
}

Yaml Yaml::list(const std::vector<Yaml>& items, const Location& where) {
  std::vector<std::pair<std::string, Yaml>> parts;
  parts.reserve(items.size());
  for (const Yaml& item : items) parts.emplace_back("", item);
  Yaml result(YAML::Node(YAML::NodeType::Sequence), where);
  result.parts_ = std::make_shared<decltype(parts)>(std::move(parts));
  return result;
}

void Yaml::check_tree() const {
  if (node_->Tag().starts_with('!') && node_->Tag() != "!") {
    throw error(fmt::format("YAML takes '{}' for a tag; write 'not' for '!'", node_->Tag()));
  }
  const auto check = [&](const Yaml& inner) {
    if (cut_at_comma(*node_, *inner.node_)) {
      throw inner.error(fmt::format(
          "'{}' is cut short: inside [...] or {{...}}, quote an expression that has a comma",
          inner.text()));
    }
    inner.check_tree();
  };
  if (is_list()) {
    for (const Yaml& item : items()) check(item);
  } else if (is_map()) {
    std::map<std::string, int> lines;
    for (const auto& [key, value] : entries()) {
      if (key == "<<") throw value.error("merge keys (<<) are not supported");
      if (value.node_->IsNull() && key.find_first_of(":=") != std::string::npos) {
        throw value.error(
            fmt::format("in '{}': write 'key: value', with a space after the colon", key));
      }
      if (const auto [first, fresh] = lines.emplace(key, value.where().line); !fresh) {
        throw value.error(fmt::format("duplicate key '{}' (first on line {})", key, first->second));
      }
      check(value);
    }
  }
}

Yaml Yaml::child(const YAML::Node& node, const YAML::Node& marked) const {
  Yaml result(node, where_);
  result.has_lines_ = has_lines_;
  if (has_lines_ && !marked.Mark().is_null()) result.where_.line = marked.Mark().line + 1;
  return result;
}

bool Yaml::is_map() const { return node_->IsMap(); }
bool Yaml::is_list() const { return node_->IsSequence(); }

const std::string& Yaml::text() const {
  if (node_->IsNull()) throw error("a value is missing");
  if (!node_->IsScalar()) {
    throw error(fmt::format("expected a single value, found a {}", is_map() ? "map" : "list"));
  }
  return node_->Scalar();
}

std::vector<Yaml> Yaml::items() const {
  if (!is_list()) return {*this};
  std::vector<Yaml> result;
  if (parts_) std::ranges::copy(*parts_ | std::views::values, std::back_inserter(result));
  for (const YAML::Node& item : *node_) result.push_back(child(item, item));
  return result;
}

std::vector<std::pair<std::string, Yaml>> Yaml::entries() const {
  if (!is_map()) throw error("expected 'key: value' pairs, with a space after each colon");
  if (parts_) return *parts_;
  std::vector<std::pair<std::string, Yaml>> result;
  for (const auto& entry : *node_) {
    result.emplace_back(child(entry.first, entry.first).text(), child(entry.second, entry.first));
  }
  return result;
}

const Yaml& Yaml::allow(const std::vector<std::string>& keys) const {
  for (const auto& [key, value] : entries()) require_known(value.where(), "key", key, keys);
  return *this;
}

std::optional<Yaml> Yaml::find(const std::string& key) const {
  for (const auto& [name, value] : entries()) {
    if (name == key) return value;
  }
  return std::nullopt;
}

Yaml Yaml::at(const std::string& key) const {
  if (std::optional<Yaml> value = find(key)) return *value;
  throw error(fmt::format("the key '{}' is missing", key));
}

std::vector<Yaml> Yaml::items(const std::string& key) const {
  const std::optional<Yaml> value = find(key);
  return value ? value->items() : std::vector<Yaml>{};
}

std::vector<std::pair<std::string, Yaml>> Yaml::entries(const std::string& key) const {
  const std::optional<Yaml> value = find(key);
  return value ? value->entries() : std::vector<std::pair<std::string, Yaml>>{};
}

std::string Yaml::canonical() const {
  if (node_->IsNull()) return "~";
  if (node_->IsScalar()) return fmt::format("{}:{}", text().size(), text());
  std::string result = is_map() ? "{" : "[";
  if (is_map()) {
    for (const auto& [key, value] : entries()) result += key + "=" + value.canonical();
  } else {
    for (const Yaml& item : items()) result += item.canonical();
  }
  return result + ";";
}

}  // namespace tilesmith
