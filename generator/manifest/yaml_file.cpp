// Loads a YAML file. Its text is surveyed before yaml-cpp builds a tree: for sizes that would fill
// the memory, and for slips to which yaml-cpp gives another meaning without a word.
#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <sstream>

#include "generator/manifest/yaml.hpp"
#include "support/files.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t most_mebibytes = 1;
constexpr std::size_t most_values = 200'000;
constexpr std::size_t deepest = 32;
constexpr std::string_view blanks = " \t\r\n";

bool is_blank(char c) { return blanks.find(c) != std::string_view::npos; }

std::string too_many_values() {
  return fmt::format("the file has more than {} values", most_values);
}

// What a value amounts to once its aliases are expanded.
struct Bulk {
  std::size_t values = 1;
  std::size_t bytes = 0;
  std::size_t depth = 0;
};

// Follows the parser's events, and keeps nothing but sizes.
class Survey final : public YAML::EventHandler {
 public:
  Survey(const std::string& path, std::string_view text) : path_(path), text_(text) {}

  // Of the last value that was read whole.
  int line() const { return where().line; }

 private:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  // At a comma that follows the top value, yaml-cpp starts empty documents for ever.
  void OnDocumentStart(const Mark& mark) override {
    mark_ = mark;
    if (std::exchange(document_, mark.pos) == mark.pos) {
      throw InputError(where(), "invalid YAML: a comma outside [...] and {...}");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const Mark& mark, Anchor anchor) override { add(mark, anchor, {}); }

  void OnScalar(const Mark& mark, const std::string& tag, Anchor anchor,
                const std::string& value) override {
    add(mark, anchor, {.bytes = value.size()});
    if (tag == "?") refuse_swallowed_item(value);
  }

  void OnAlias(const Mark& mark, Anchor anchor) override {
    mark_ = mark;
    if (!anchored_.contains(anchor))
      throw InputError(where(), "an alias is inside its own anchor: write that value out");
    has_aliases_ = true;
    add(mark, YAML::NullAnchor, anchored_.at(anchor));
  }

  void OnSequenceStart(const Mark& mark, const std::string&, Anchor anchor, Style) override {
    open(mark, anchor);
  }
  void OnMapStart(const Mark& mark, const std::string&, Anchor anchor, Style) override {
    open(mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  Location where() const { return {path_, mark_.line + 1}; }

  void open(const Mark& mark, Anchor anchor) {
    count(mark, {.depth = 1});
    open_.emplace_back(anchor, Bulk{.depth = 1});
  }

  void close() {
    const auto [anchor, bulk] = open_.back();
    open_.pop_back();
    place(anchor, bulk);
  }

  void add(const Mark& mark, Anchor anchor, Bulk bulk) {
    count(mark, bulk);
    place(anchor, bulk);
  }

  void place(Anchor anchor, Bulk bulk) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = bulk;
    if (open_.empty()) return;
    Bulk& parent = open_.back().second;
    parent = {parent.values + bulk.values, parent.bytes + bulk.bytes,
              std::max(parent.depth, bulk.depth + 1)};
  }

  void count(const Mark& mark, Bulk bulk) {
    mark_ = mark;
    const auto require = [&](bool holds, const auto& cause) {
      if (holds) return;
      throw InputError(where(), (has_aliases_ ? "with its aliases expanded, " : "") + cause());
    };
    require((total_.values += bulk.values) <= most_values, too_many_values);
    require((total_.bytes += bulk.bytes) <= most_mebibytes << 20,
            [] { return fmt::format("the file is larger than {} MiB", most_mebibytes); });
    require(open_.size() + bulk.depth <= deepest,
            [] { return fmt::format("the file is nested more than {} deep", deepest); });
  }

  // An item that is indented too far continues the one above, and `a > 1 - b < 2` is a valid guard.
  void refuse_swallowed_item(const std::string& value) const {
    auto left = value.size() - std::ranges::count_if(value, is_blank);
    Location at = where();
    bool starts_line = false;
    for (std::size_t i = mark_.pos; left > 0 && i < text_.size(); ++i) {
      if (text_[i] == '\n') ++at.line;
      if (starts_line && text_.substr(i).starts_with("- ")) {
        throw InputError(at,
                         "this line continues the value above it: align it with the other items, "
                         "or if it subtracts, put the '-' at the end of that line");
      }
      starts_line = text_[i] == '\n' || (starts_line && is_blank(text_[i]));
      if (!is_blank(text_[i])) --left;
    }
  }

  const std::string& path_;
  std::string_view text_;
  Mark mark_;
  int document_ = -1;  // Where the last one started.
  Bulk total_{.values = 0};
  bool has_aliases_ = false;
  std::vector<std::pair<Anchor, Bulk>> open_;
  std::map<Anchor, Bulk> anchored_;
};

// JSON writers spell a character beyond U+FFFF as two escapes, and yaml-cpp takes only one.
std::string with_surrogates_joined(std::string_view text) {
  constexpr int pair_length = 12;
  std::string result;
  for (std::size_t at = 0; (at = text.find('\\')) != std::string_view::npos;) {
    result += text.substr(0, at);
    const std::string escapes(text.substr(at, pair_length));
    unsigned high = 0;
    unsigned low = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): four digits cannot overflow.
    const bool is_pair = std::sscanf(escapes.c_str(), R"(\u%4x\u%4x)", &high, &low) == 2 &&
                         high >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10;
    result += is_pair ? fmt::format("\\U{:08X}", 0x10000 + (high % 1024 << 10) + low % 1024)
                      : escapes.substr(0, 2);
    text.remove_prefix(std::min(at + (is_pair ? pair_length : 2), text.size()));
  }
  return result += text;
}

std::string syntax_hint(const std::string& text, int line) {
  std::size_t start = 0;
  for (int i = 1; i < line && start != std::string::npos; ++i) start = text.find('\n', start + 1);
  if (text.find("\xC2\xA0") != std::string::npos) return " (the file has a no-break space)";
  const std::size_t first = std::min(text.find_first_not_of(" \n", start), text.size());
  if (text.compare(first, 3, "```") == 0) return " (remove Markdown's ``` lines)";
  return text[first] == '\t' ? " (indent with spaces, not tabs)" : "";
}

// The file's text, which is valid YAML and within the limits.
std::string read_yaml_text(const std::string& path, const Location& named_at) {
  std::string text = read_text_file(path, most_mebibytes, named_at);
  // With NULs it is UTF-16, which yaml-cpp decodes and which cannot be edited by the byte.
  if (text.find('\0') == std::string::npos) {
    text = with_surrogates_joined(text);
    // yaml-cpp lets a quote stay open, and take in the rest of the file, if a line break ends that.
    text.erase(text.find_last_not_of(blanks) + 1);
  }
  // It also reads a whole [...] or {...} ahead before its first event, at 250 bytes a token.
  const auto starts_value = [](char c) { return c == '[' || c == '{' || c == ','; };
  if (std::cmp_greater(std::ranges::count_if(text, starts_value), most_values)) {
    throw InputError({path}, too_many_values());
  }
  Survey survey(path, text);
  try {
    std::istringstream stream(text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(survey);) continue;
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      throw InputError({path, survey.line()}, "a quote on this line or a later one is not closed");
    }
    const int line = error.mark.line + 1;
    throw InputError({path, line}, "invalid YAML: " + error.msg + syntax_hint(text, line));
  }
  return text;
}

// YAML has cut `[ceil_div(m, 64)]` in two.
bool cut_at_comma(const YAML::Node& parent, const YAML::Node& child) {
  return parent.Style() == YAML::EmitterStyle::Flow && child.IsScalar() && child.Tag() == "?" &&
         std::ranges::count(child.Scalar(), '(') > std::ranges::count(child.Scalar(), ')');
}

Yaml from_node(const YAML::Node& node, const Location& where) {
  if (node.Tag().starts_with('!') && node.Tag() != "!") {
    throw InputError(where, "YAML takes '{}' for a tag; write 'not' for '!'", node.Tag());
  }
  if (node.IsNull()) return Yaml::null(where);
  if (node.IsScalar()) return Yaml::scalar(node.Scalar(), where);
  const auto place_of = [&](const YAML::Node& child) {
    return child.Mark().is_null() ? where : Location{where.file, child.Mark().line + 1};
  };
  const auto part = [&](const YAML::Node& child, const Location& at) {
    if (!cut_at_comma(node, child)) return from_node(child, at);
    throw InputError(
        at, "'{}' is cut short: inside [...] or {{...}}, quote an expression that has a comma",
        child.Scalar());
  };
  if (node.IsSequence()) {
    std::vector<Yaml> items;
    for (const YAML::Node& item : node) items.push_back(part(item, place_of(item)));
    return Yaml::list(items, where);
  }
  Named<Yaml> entries;
  std::map<std::string, int> lines;
  for (const auto& entry : node) {
    const Location at = place_of(entry.first);
    const std::string key =
        entry.first.IsScalar() ? entry.first.Scalar() : from_node(entry.first, at).text();
    if (key == "<<") throw InputError(at, "merge keys (<<) are not supported: write the keys out");
    if (entry.second.IsNull() && key.find_first_of(":=") != std::string::npos) {
      throw InputError(at, "in '{}': write 'key: value', with a space after the colon", key);
    }
    if (const auto [first, fresh] = lines.emplace(key, at.line); !fresh) {
      throw InputError(at, "duplicate key '{}' (first on line {}): remove one", key, first->second);
    }
    entries.emplace_back(key, part(entry.second, at));
  }
  return Yaml::map(std::move(entries), where);
}

}  // namespace

Yaml Yaml::load(const std::string& path, const Location& named_at) {
  std::vector<YAML::Node> documents = YAML::LoadAll(read_yaml_text(path, named_at));
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.empty())
    throw InputError({path},
                     "the file is empty; `tilesmith new NAME` writes a manifest to start from");
  if (documents.size() > 1) {
    throw InputError({path, documents[1].Mark().line + 1},
                     "expected one YAML document: remove the `---`, or split the file");
  }
  return from_node(documents[0], {path, documents[0].Mark().line + 1});
}

}  // namespace tilesmith
