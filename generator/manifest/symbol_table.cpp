#include "generator/manifest/symbol_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/expression/expression.hpp"
#include "generator/expression/tokens.hpp"
#include "support/lists.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t most_list_values = 4096;
constexpr std::size_t longest_text = 250;  // With its quotes, it is one token of an expression.
constexpr std::size_t most_nodes_in_all = 500'000;
constexpr std::size_t deepest_tree = 2'000;  // Trees are walked by recursion.

// Of a tree, once its names are replaced by their definitions.
struct Extent {
  std::size_t nodes = 1;
  std::size_t depth = 1;
};

Extent extent_of(const Node& node, const SymbolTable* names) {
  if (names != nullptr && node.op == Op::name) {
    const SymbolTable::Entry* entry = names->find(as_word(node.value));
    if (entry != nullptr) return extent_of(entry->definition, nullptr);
  }
  Extent whole;
  for (const Node& child : node.children) {
    const Extent part = extent_of(child, names);
    whole = {whole.nodes + part.nodes, std::max(whole.depth, part.depth + 1)};
    if (whole.nodes > max_expression_nodes)
      throw FormulaError(
          "the expression is too large: pass parts of it to the kernel, and combine them there");
    if (whole.depth > deepest_tree)
      throw FormulaError("the expression is nested too deeply: shorten its chain of derived names");
  }
  return whole;
}

void require_name(const std::string& text, const Location& where) {
  if (is_name(text)) return;
  throw InputError(where, "'{}' cannot be a name: use letters, digits and _", text);
}

// 2 and 2.0 are one value, as keys spell both "2".
auto find_value(const std::vector<Value>& values, const Value& value) {
  return std::ranges::find_if(
      values, [&](const Value& each) { return runtime::arithmetic::equal(each, value); });
}

bool is_quoted(const std::string& text) {
  return (text.starts_with('\'') || text.starts_with('"')) &&
         text.find(text[0], 1) == text.size() - 1;
}

bool has_letter(const std::string& text) {
  return std::ranges::any_of(text, [](char each) { return is_name_character(each) && each > '9'; });
}

bool looks_like_number(const std::string& text) {
  return !is_quoted(text) && !has_letter(text) && std::ranges::any_of(text, is_name_character);
}

// It must stay within one line of a macro, and within the quotes of a key.
void require_plain_text(const std::string& text, const Location& where) {
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  const bool has_control = std::ranges::any_of(text, [](unsigned char each) { return each < ' '; });
  if (text.size() <= longest_text && !has_control && !has("\\") && !has("/*") && !has("//") &&
      !has("@") && !(has("'") && has("\""))) {
    return;
  }
  throw InputError(where,
                   "'{:.80}' cannot be a value: text is one line of up to {} characters, with no "
                   "comment, backslash or @, and one kind of quote. Make it a macro in the source, "
                   "and list that name",
                   text, longest_text);
}

// YAML makes two items of `Pair<int, float>`.
void reject_split_template(const std::vector<Yaml>& items) {
  const auto opened = [](const Yaml& item) {
    if (item.is_null() || is_quoted(item.text()) || !is_name_character(item.text()[0])) return 0L;
    return std::ranges::count(item.text(), '<') - std::ranges::count(item.text(), '>');
  };
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (opened(*item) <= 0 || !has_letter(item->text())) continue;
    const auto closes = [&](const Yaml& later) {
      return opened(later) < 0 && later.text().ends_with('>');
    };
    if (std::any_of(item + 1, items.end(), closes)) {
      throw item->error("'{}' is cut short: inside [...], quote text that has a comma",
                        item->text());
    }
  }
}

template <class Read>
std::vector<Value> distinct_values(const Yaml& yaml, const Read& read_item) {
  std::vector<Value> values;
  std::size_t steps = 0;
  for (const Yaml& item : yaml.items()) {
    const std::vector<Value> more = read_item(item, steps);
    if (values.size() + more.size() > most_list_values) {
      throw yaml.error("the list has more than {} values: take larger steps", most_list_values);
    }
    for (const Value& value : more) {
      if (find_value(values, value) != values.end()) {
        throw item.error((more.size() == 1 ? item.text() : to_text(value)) +
                         " is listed twice: remove one");
      }
      if (!values.empty() && runtime::is_word(value) != runtime::is_word(values[0])) {
        throw item.error(
            "a list of values cannot mix words and numbers; a parameter takes \"'1'\" as text");
      }
      values.push_back(value);
    }
  }
  if (values.empty()) throw yaml.error("the list is empty: give it a value, or remove it");
  return values;
}

}  // namespace

SymbolTable::SymbolTable() {
  for (const runtime::ElementType& type : runtime::element_types) {
    entries_[std::string(type.name)].definition = literal(std::string(type.name));
  }
}

SymbolTable::Entry& SymbolTable::declare(const std::string& name, const Location& where) {
  require_name(name, where);
  if (entries_.contains(name))
    throw InputError(where, "the name '{}' is taken: choose another", name);
  Entry& entry = entries_[name];
  entry.definition = name_node(name);
  return entry;
}

void SymbolTable::declare_buffer(const std::string& name, const Expression& type,
                                 Integer components) {
  Entry& entry = declare(name, type.where);
  entry.is_buffer = true;
  entry.type = type.tree;
  entry.components = components;
}

void SymbolTable::derive_all(const Yaml& manifest) {
  for (const auto& [name, definition] : manifest.entries("derived")) {
    Node tree = read(definition).tree;
    Entry& entry = declare(name, definition.where());
    // Another name for a field is passed as the field is.
    if (tree.op == Op::name) entry.type = entries_.at(as_word(tree.value)).type;
    entry.definition = std::move(tree);
  }
}

const SymbolTable::Entry* SymbolTable::find(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<Value> SymbolTable::choices_of(const std::string& name) const {
  return entries_.contains(name) ? entries_.at(name).choices : std::vector<Value>{};
}

const SymbolTable::Entry* SymbolTable::buffer_in(const Node& node) const {
  if (node.op == Op::name) {
    const Entry* entry = find(as_word(node.value));
    return entry != nullptr && entry->is_buffer ? entry : nullptr;
  }
  // These make a plain number of an address, as aligned() does.
  for (const Op op :
       {Op::modulo, Op::less, Op::less_equal, Op::equal, Op::not_equal, Op::negation}) {
    if (node.op == op) return nullptr;
  }
  // A condition may test one buffer's alignment in order to choose between others.
  for (std::size_t i = node.op == Op::choose ? 1 : 0; i < node.children.size(); ++i) {
    if (const Entry* entry = buffer_in(node[i])) return entry;
  }
  return nullptr;
}

// A misspelt word would otherwise make a condition quietly false.
void SymbolTable::check_compared_word(const Node& name, const Node& word) const {
  if (name.op != Op::name || word.op != Op::literal || !runtime::is_word(word.value)) return;
  const std::vector<Value>& choices = entries_.at(as_word(name.value)).choices;
  if (choices.empty() || std::ranges::count(choices, word.value) > 0) return;
  throw FormulaError(
      unknown(as_word(name.value), as_word(word.value), transformed(choices, to_text)));
}

Node SymbolTable::resolve(const Node& node) const {
  if (node.op == Op::name) {
    if (const Entry* entry = find(as_word(node.value))) return entry->definition;
    throw FormulaError(unknown("name", as_word(node.value), keys_of(entries_)));
  }
  Node result{node.op, node.value, {}};
  for (const Node& child : node.children) result.children.push_back(resolve(child));
  if (node.op == Op::equal || node.op == Op::not_equal) {
    check_compared_word(result[0], result[1]);
    check_compared_word(result[1], result[0]);
  }
  return result;
}

Expression SymbolTable::read(const std::string& text, const Location& where) const {
  Expression expression{{}, text, where};
  expression.tree = expression.answering_for([&] {
    const Node written = parse_expression(text);
    *nodes_made_ += extent_of(written, this).nodes;
    if (*nodes_made_ > most_nodes_in_all) {
      throw FormulaError(fmt::format(
          "with derived names expanded, the operation's expressions have more than {} terms",
          most_nodes_in_all));
    }
    return fold(resolve(written), {});
  });
  return expression;
}

Expression SymbolTable::read(const Yaml& yaml) const { return read(yaml.text(), yaml.where()); }

Expression SymbolTable::read_or(const Yaml& map, const std::string& key,
                                const std::string& fallback) const {
  const std::optional<Yaml> value = map.find(key);
  return value ? read(*value) : read(fallback, map.where());
}

std::vector<Expression> SymbolTable::read_all(const std::vector<Yaml>& items) const {
  return transformed(items, [&](const Yaml& item) { return read(item); });
}

Named<Expression> SymbolTable::read_names(const std::vector<Yaml>& items) const {
  return transformed(items,
                     [&](const Yaml& item) { return std::pair(read_name(item), read(item)); });
}

Named<Expression> SymbolTable::read_definitions(const Named<Yaml>& entries,
                                                const char* kind) const {
  Named<Expression> definitions;
  for (const auto& [name, value] : entries) {
    if (!is_name(name))
      throw value.error("'{}' cannot name a {}: use letters, digits and _", name, kind);
    definitions.emplace_back(name, read(value));
  }
  return definitions;
}

Value read_value(const std::string& text, const Location& where) {
  if (is_name(text)) return text;
  if (is_quoted(text)) return text.substr(1, text.size() - 2);
  if (is_list_expression(text)) {
    throw InputError(where, "expected a single value, found '{:.80}'", text);
  }
  if (text.find('^') != std::string::npos) {
    throw InputError(where, "in '{}': write ** for a power", text);
  }
  Expression expression{{}, text, where};
  expression.tree = expression.answering_for([&] { return parse_expression(text); });
  return expression.value({});
}

std::vector<Value> read_values(const std::string& text, const Location& where, std::size_t& steps) {
  if (is_quoted(text) || !is_list_expression(text)) return {read_value(text, where)};
  return Expression{{}, text, where}.answering_for([&] {
    std::vector<Value> values = evaluate_list_expression(text, steps);
    if (values.empty()) throw FormulaError("the list is empty: check its bounds and conditions");
    return values;
  });
}

std::vector<Value> read_choices(const Yaml& yaml) {
  return distinct_values(yaml, [](const Yaml& item, std::size_t& steps) {
    std::vector<Value> values = read_values(item.text(), item.where(), steps);
    for (const Value& value : values) {
      if (runtime::is_word(value)) require_name(as_word(value), item.where());
    }
    return values;
  });
}

std::vector<Value> read_parameter_values(const Yaml& yaml) {
  const std::vector<Yaml> items = yaml.items();
  reject_split_template(items);
  // Among numbers, what cannot be read is a mistyped number.
  const bool has_numbers = std::ranges::any_of(
      items, [](const Yaml& item) { return !item.is_null() && looks_like_number(item.text()); });
  return distinct_values(yaml, [&](const Yaml& item, std::size_t& steps) {
    if (item.is_null()) throw item.error("a value is missing; write \"\" for empty text");
    const std::string& text = item.text();
    std::vector<Value> values{text};
    try {
      values = read_values(text, item.where(), steps);
    } catch (const InputError&) {
      if (has_numbers || is_list_expression(text)) throw;
    }
    for (const Value& value : values) {
      if (runtime::is_word(value)) require_plain_text(as_word(value), item.where());
    }
    return values;
  });
}

Value pick_choice(const std::string& name, const std::vector<Value>& choices,
                  const std::string& text, const Location& where) {
  // Where families share a parameter's name, one may have words and another numbers.
  auto found = find_value(choices, Value(text));
  if (found == choices.end() &&
      (is_quoted(text) || !std::ranges::all_of(choices, runtime::is_word))) {
    found = find_value(choices, read_value(text, where));
  }
  if (found != choices.end()) return *found;
  throw InputError(where, unknown("value of " + name, text, transformed(choices, to_text)));
}

const std::string& read_name(const Yaml& yaml) {
  require_name(yaml.text(), yaml.where());
  return yaml.text();
}

}  // namespace tilesmith
