#include "tuner/capture/source.hpp"

#include <fmt/format.h>

#include "generator/expression/expression.hpp"
#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "support/lists.hpp"

namespace tilesmith::capture {
namespace {

bool is_identifier(const std::string& token) {
  return is_name_character(token[0]) && token[0] > '9';
}

bool opens(const std::string& token) { return token == "(" || token == "[" || token == "{"; }

// Splits at the commas that are in no bracket.
std::vector<Tokens> split_list(const Tokens& tokens) {
  std::vector<Tokens> items(tokens.empty() ? 0 : 1);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const bool is_bracket =
        opens(tokens[at]) || (tokens[at] == "<" && closing(tokens, at) < tokens.size());
    const std::size_t last = is_bracket ? closing(tokens, at) : at;
    tokens[at] == "," ? void(items.emplace_back())
                      : append(items.back(), slice(tokens, at, last + 1));
    at = last;
  }
  return items;
}

Declarator read_declarator(const Tokens& tokens) {
  Declarator result;
  for (std::size_t at = 0; at < tokens.size() && tokens[at] != "=" && tokens[at] != "{"; ++at) {
    if (tokens[at] == "[") {
      result.extents.push_back(slice(tokens, at + 1, closing(tokens, at)));
      at = closing(tokens, at);
    } else {
      result.type.push_back(tokens[at]);
    }
  }
  static const Tokens no_names{"int",  "long",  "short",  "char",         "unsigned",  "float",
                               "bool", "const", "double", "__restrict__", "__restrict"};
  if (!result.type.empty() && is_identifier(result.type.back()) &&
      !has(no_names, result.type.back())) {
    result.name = result.type.back();
    result.type.pop_back();
  }
  return result;
}

Tokens without_directives(std::string code) {
  for (const Directive& each : directives_in(code)) blank(code, each.line);
  return tokens_of(code);
}

class DeclarationReader {
 public:
  DeclarationReader(const std::string& kernel, SourceCode& source)
      : kernel_(kernel), source_(source) {}

  void read(const Tokens& tokens, const Tokens& namespaces) {
    for (std::size_t start = 0, at = 0; at < tokens.size(); ++at) {
      if (tokens[at] != ";" && tokens[at] != "{") continue;
      const Tokens head = slice(tokens, start, at);
      if (tokens[at] == ";") {
        add_variables(head, namespaces);
        start = at + 1;
        continue;
      }
      const std::size_t end = closing(tokens, at);
      if (has(head, "namespace") || head == Tokens{"extern"}) {
        Tokens inner = namespaces;
        append(inner, filtered(head, [](const std::string& word) {
                 return !has({"namespace", "inline", "extern", "::"}, word);
               }));
        read(slice(tokens, at + 1, end), inner);
        start = end + 1;
      } else if (has(head, "(") && head.back() != "=") {
        add_function(head, slice(tokens, start, end + 1));
        start = end + 1;
      } else if (has(head, "struct") || has(head, "class")) {
        append(definitions_[head.back()], slice(tokens, at, end + 1));
      }
      at = end;
    }
  }

  // The kernel's own code, then that of the functions, structs and macros that it leads to.
  Tokens reachable() {
    for (const auto& [name, body] : source_.macros) {
      append(definitions_[name], body);
      definitions_[name].emplace_back(";");
    }
    Tokens code{kernel_, "operator", ";"};
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (const auto found = definitions_.extract(code[at])) append(code, found.mapped());
    }
    return code;
  }

 private:
  void add_variables(const Tokens& statement, Tokens path) {
    const auto body = std::ranges::find(statement, "{");
    const auto says = [&](const char* word) {
      return std::find(statement.begin(), body, word) != body;
    };
    if (!says("__constant__") && !says("__device__") && !says("__managed__")) return;
    const bool is_fixed = says("constexpr") || (says("const") && says("=") && !says("*"));
    if (is_fixed || says("extern")) return;
    for (const Declarator& each : declarators_in(statement)) {
      if (each.name.empty() || has(each.type, "(")) continue;
      path.push_back(each.name);
      std::string symbol;
      for (const std::string& name : path) symbol += std::to_string(name.size()) + name;
      source_.variables.push_back({each, fmt::to_string(fmt::join(path, "::")),
                                   path.size() == 1 ? each.name : "_ZN" + symbol + "E"});
      path.pop_back();
    }
  }

  // `head` is all that comes before the body.
  void add_function(const Tokens& head, const Tokens& whole) {
    if (has(head, "operator")) return append(definitions_["operator"], whole);
    std::size_t open = 0;  // The last bracket, since attributes come before the name.
    for (std::size_t at = 0; at < head.size() && head[at] != ":"; ++at) {
      if (head[at] == "(") at = closing(head, open = at);
    }
    if (open == 0) return;
    std::size_t name = open - 1;
    if (head[name] == ">") {  // An explicit specialization.
      while (name > 0 && head[name + 1] != "<") --name;
    }
    append(definitions_[head[name]], whole);
    // A host function may have the kernel's name.
    if (head[open - 1] != kernel_ || !has(substituted(head, source_.macros), "__global__")) return;
    KernelSource overload{template_parameters(head)};
    for (const Tokens& each : items_at(head, open)) {
      if (each != Tokens{"void"}) overload.parameters.push_back(read_declarator(each));
    }
    source_.overloads.push_back(overload);
  }

  const std::string& kernel_;
  SourceCode& source_;
  std::map<std::string, Tokens> definitions_;
};

}  // namespace

Tokens tokens_of(const std::string& text) {
  Tokens tokens;
  for (auto at = text.begin(); at != text.end();) {
    auto end = std::find_if_not(at, text.end(), is_name_character);
    if (end == at) end += std::string_view(at, text.end()).starts_with("::") ? 2 : 1;
    if (std::isspace(static_cast<unsigned char>(*at)) == 0) tokens.emplace_back(at, end);
    at = end;
  }
  return tokens;
}

bool has(const Tokens& tokens, const std::string& token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

Tokens slice(const Tokens& tokens, std::size_t first, std::size_t last) {
  last = std::min(last, tokens.size());
  return {tokens.begin() + std::min(first, last), tokens.begin() + last};
}

Tokens substituted(const Tokens& tokens, const Substitutions& table) {
  Tokens result;
  for (const std::string& token : tokens) {
    const auto found = table.find(token);
    append(result, found == table.end() ? Tokens{token} : found->second);
  }
  return result;
}

std::size_t closing(const Tokens& tokens, std::size_t open) {
  const bool is_angle = tokens[open] == "<";
  int depth = 0;
  for (std::size_t at = open; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    if (opens(token) || (is_angle && token == "<")) ++depth;
    if (token == ")" || token == "]" || token == "}" || (is_angle && token == ">")) --depth;
    if (depth == 0) return at;
  }
  return tokens.size();
}

std::vector<Tokens> items_at(const Tokens& tokens, std::size_t open) {
  return split_list(slice(tokens, open + 1, closing(tokens, open)));
}

std::vector<Declarator> declarators_in(const Tokens& statement) {
  std::vector<Declarator> all = transformed(split_list(statement), read_declarator);
  for (std::size_t i = 1; i < all.size(); ++i) {
    const Tokens& first = all[0].type;
    all[i].type.insert(all[i].type.begin(), first.begin(), std::ranges::find(first, "*"));
  }
  return all;
}

std::vector<std::string> template_parameters(const Tokens& head) {
  const std::size_t open = std::ranges::find(head, "template") - head.begin() + 1;
  if (open >= head.size() || head[open] != "<") return {};
  return transformed(items_at(head, open),
                     [](const Tokens& each) { return read_declarator(each).name; });
}

SourceCode::SourceCode(const std::string& text, const std::string& kernel)
    : code(without_dead_branches(code_in(text), {})), tokens(without_directives(code)) {
  for (const Directive& each : directives_in(code)) {
    if (each.keyword == "define") macros.emplace(each.name, tokens_of(each.body()));
  }
  DeclarationReader reader(kernel, *this);
  reader.read(tokens, {});
  of_kernel = reader.reachable();
  std::erase_if(variables, [&](const DeviceVariable& each) { return !has(of_kernel, each.name); });
}

std::optional<Integer> SourceCode::value_of(const Tokens& expression, int depth) const {
  constexpr int deepest = 8;
  if (expression.empty() || depth > deepest) return std::nullopt;
  std::string text;
  for (const std::string& token : expression) {
    if (!is_identifier(token)) {
      text += token == "/" ? "//" : token.substr(0, token.find_first_of("uUlL"));
      continue;
    }
    const Use use = use_of(code, token);
    const std::string definition =
        use.computed.empty() ? use.value : code.substr(use.computed[0].start, use.computed[0].size);
    const std::optional<Integer> value = value_of(tokens_of(definition), depth + 1);
    if (!value) return std::nullopt;
    text += fmt::format("({})", *value);
  }
  try {
    const Node folded = fold(parse_expression(text), {});
    const auto* value = std::get_if<Integer>(&folded.value);
    if (folded.op == Op::literal && value != nullptr) return *value;
  } catch (const FormulaError&) {
  }
  return std::nullopt;
}

std::optional<Integer> SourceCode::setting(const std::string& name) const {
  if (!is_name(name) || std::ranges::count(variables, name, &DeviceVariable::name) > 0) return {};
  const Use use = use_of(code, name);
  const Tokens value = tokens_of(use.value);
  if (std::ranges::any_of(value, is_identifier)) return std::nullopt;
  // A parameter would replace them all.
  for (const Span each : use.constants) {
    if (code.substr(each.start, each.size) != use.value) return std::nullopt;
  }
  return value_of(value);
}

}  // namespace tilesmith::capture
