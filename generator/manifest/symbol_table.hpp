// The names that a manifest's expressions may use. Derived names are replaced by their definitions
// as expressions are read, so the rest of the program sees only fields, parameters, device facts
// and buffers.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/expression/expression.hpp"
#include "generator/manifest/yaml.hpp"

namespace tilesmith {

class SymbolTable {
 public:
  struct Entry {
    Node definition;
    std::optional<Node> type;  // Of the value, or of a buffer's elements.
    bool is_buffer = false;
    bool is_read_only = false;
    std::vector<Value> choices;  // All its possible values, if they are known.
    Integer components = 1;      // Of each element of a buffer. `type` is a component's.
  };

  // Starts with the type names, each standing for itself.
  SymbolTable();

  // A name that gets its value later.
  Entry& declare(const std::string& name, const Location& where);

  // A program's counts and offsets are of whole elements, which may have several components.
  void declare_buffer(const std::string& name, const Expression& type, Integer components = 1);
  void make_read_only(const std::string& buffer) { entries_.at(buffer).is_read_only = true; }

  // Each entry of the manifest's `derived`, in order.
  void derive_all(const Yaml& manifest);

  const Entry* find(const std::string& name) const;
  std::vector<Value> choices_of(const std::string& name) const;  // Empty if they are not known.

  // The first buffer that `node` mentions, or null.
  const Entry* buffer_in(const Node& node) const;

  Expression read(const Yaml& yaml) const;
  Expression read(const std::string& text, const Location& where) const;
  Expression read_or(const Yaml& map, const std::string& key, const std::string& fallback) const;
  std::vector<Expression> read_all(const std::vector<Yaml>& items) const;

  // Names for C++, each with its value: `items` stand for themselves, and `entries` are of `kind`.
  Named<Expression> read_names(const std::vector<Yaml>& items) const;
  Named<Expression> read_definitions(const Named<Yaml>& entries, const char* kind) const;

 private:
  Node resolve(const Node& node) const;
  void check_compared_word(const Node& name, const Node& word) const;

  std::map<std::string, Entry> entries_;
  // Copies share the count, so it is that of an operation with all its families.
  std::shared_ptr<std::size_t> nodes_made_ = std::make_shared<std::size_t>();
};

// One value of a parameter or a field: a number, true, false, a name, or any text in quotes.
Value read_value(const std::string& text, const Location& where);

// That one, or the values of a range or another list expression, of which there is at least one.
// `steps` is as for evaluate_list_expression().
std::vector<Value> read_values(const std::string& text, const Location& where, std::size_t& steps);

// A non-empty list of distinct values, all names or all numbers.
std::vector<Value> read_choices(const Yaml& yaml);

// The same, but a word may be any C++ text, and needs quotes only where it could be a number.
std::vector<Value> read_parameter_values(const Yaml& yaml);

// The choice that `text` names. Otherwise throws, suggesting the nearest.
Value pick_choice(const std::string& name, const std::vector<Value>& choices,
                  const std::string& text, const Location& where);

// The text of `yaml`, which must be fit for a name in expressions and in C++.
const std::string& read_name(const Yaml& yaml);

}  // namespace tilesmith
