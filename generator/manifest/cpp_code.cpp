#include "generator/manifest/cpp_code.hpp"

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <map>
#include <sstream>

#include "generator/manifest/cpp_names.hpp"
#include "support/files.hpp"

namespace tilesmith {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, in_word)};
}

void blank_builtin_files(std::string& source) {
  std::size_t start = 0;
  bool is_ours = false;
  for (const Directive& each : directives_in(source)) {
    if (each.keyword != "line") continue;
    if (is_ours) blank(source, {start, each.line.start - start});
    start = each.line.start;
    is_ours = is_builtin(std::string_view(each.operand).substr(each.operand.find('"') + 1));
  }
  if (is_ours) blank(source, {start, source.size() - start});
}

// Whether the brace at `at` is that of a namespace, an `extern "C"` or an enum, whose names belong
// to the scope around it.
bool is_transparent(const std::string& code, std::size_t at) {
  const std::size_t start = at == 0 ? 0 : code.find_last_of(";{}()", at - 1) + 1;
  const std::set<std::string> words = identifiers_in(code.substr(start, at - start));
  return words.contains("namespace") || words.contains("extern") || words.contains("enum");
}

// The statements and definitions at namespace scope, in code without directives.
std::vector<Span> declarations_in(const std::string& code) {
  std::vector<Span> spans;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; (at = code.find_first_of(";{}", at)) != std::string::npos; ++at) {
    if (code[at] == '{' && (depth > 0 || !is_transparent(code, at))) ++depth;
    if (code[at] == '}' && depth > 0) --depth;
    if (depth > 0) continue;
    spans.push_back({start, at + 1 - start});
    start = at + 1;
  }
  return spans;
}

// The function or constant that `text` defines, if only code that names it can use it.
std::string defined_name(const std::string& text) {
  const std::string head = text.substr(0, text.find('{'));
  const std::set<std::string> words = identifiers_in(head);
  for (const char* word : {"operator", "struct", "__constant__", "begin", "end", "get"}) {
    if (words.contains(word)) return "";
  }
  if (text.ends_with(';')) {
    const bool is_constant = words.contains("const") || words.contains("constexpr");
    const std::size_t equals = text.find('=');
    const bool is_alone = equals != std::string::npos && text.find(',') == std::string::npos;
    return is_constant && is_alone ? token_before(text, equals) : "";
  }
  std::vector<std::string> names;
  int depth = 0;
  for (std::size_t at = 0; at < head.size(); ++at) {
    depth -= head[at] == ')' ? 1 : 0;
    if (head[at] != '(' || depth++ > 0) continue;
    const std::string name = token_before(head, at);
    if (!name.starts_with("__")) names.push_back(name);
  }
  // With no type in front, it is a macro that makes a function.
  const bool has_type =
      names.size() == 1 && identifiers_in(head.substr(0, head.find('('))).size() > 1;
  return has_type && head.find('~') == std::string::npos ? names[0] : "";
}

}  // namespace

bool in_word(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

void blank(std::string& text, Span span) {
  for (std::size_t at = span.start; at < span.end(); ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
}

std::string code_in(std::string source) {
  blank_builtin_files(source);
  const auto end_of = [&](const char* mark, std::size_t from) {
    return std::min(source.find(mark, from), source.size());
  };
  for (std::size_t at = 0; (at = source.find_first_of("/\"'\\", at)) != std::string::npos;) {
    std::size_t end = at + 1;
    const bool separates_digits = at > 0 && in_word(source[at - 1]);
    if (source.compare(at, 2, "//") == 0) {
      end = end_of("\n", at);
    } else if (source.compare(at, 2, "/*") == 0) {
      end = std::min(end_of("*/", at + 2) + 2, source.size());
    } else if (source.compare(at, 2, "\\\n") == 0) {
      source[end] = ' ';
    } else if (source[at] == '"' || (source[at] == '\'' && !separates_digits)) {
      while (end < source.size() && source[end] != source[at] && source[end] != '\n') {
        end += source[end] == '\\' ? 2 : 1;
      }
      end = std::min(end + 1, source.size());
    } else {
      ++at;
      continue;
    }
    blank(source, {at, end - at});
    at = end;
  }
  return source;
}

std::string Directive::body() const {
  return std::string(trimmed(std::string_view(operand).substr(name.size())));
}

Directive read_directive(std::string_view line) {
  line = trimmed(line);
  if (!line.starts_with('#')) return {};
  line = trimmed(line.substr(1));
  const std::string_view keyword = first_word(line);
  const std::string_view operand = trimmed(line.substr(keyword.size()));
  return {std::string(keyword), std::string(first_word(operand)), std::string(operand)};
}

std::vector<Directive> directives_in(std::string_view text) {
  std::vector<Directive> directives;
  for (std::size_t at = 0; (at = text.find('#', at)) != std::string::npos;) {
    const std::size_t start = text.rfind('\n', at) + 1;
    at = std::min(text.find('\n', at), text.size());
    Directive directive = read_directive(text.substr(start, at - start));
    directive.line = {start, at - start};
    if (!directive.keyword.empty()) directives.push_back(std::move(directive));
  }
  return directives;
}

std::vector<std::size_t> mentions(const std::string& code, const std::string& name) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; (at = code.find(name, at)) != std::string::npos; at += name.size()) {
    if ((at == 0 || !in_word(code[at - 1])) && !in_word(code[at + name.size()])) {
      places.push_back(at);
    }
  }
  return places;
}

std::string token_before(const std::string& code, std::size_t at) {
  while (at > 0 && (code[at - 1] == ' ' || code[at - 1] == '\t')) --at;
  std::size_t start = at;
  while (start > 0 && in_word(code[start - 1])) --start;
  if (start < at || at == 0) return code.substr(start, at - start);
  const std::string pair = code.substr(at - std::min<std::size_t>(at, 2), 2);
  return pair == "::" || pair == "->" ? pair : code.substr(at - 1, 1);
}

std::string line_at(const std::string& source, std::size_t at) {
  const std::size_t marker = source.rfind("\n#line ", at) + 1;
  std::istringstream words(source.substr(marker, source.find('\n', marker) - marker));
  std::string file;
  long first = 0;
  words >> file >> first >> std::quoted(file);
  return file + ":" + std::to_string(first - 1 + std::count(&source[marker], &source[at], '\n'));
}

bool is_at_namespace_scope(const std::string& code, std::size_t at) {
  int depth = 0;
  for (std::size_t brace = 0; (brace = code.find_first_of("{}", brace)) < at; ++brace) {
    if (code[brace] == '{' && (depth > 0 || !is_transparent(code, brace))) ++depth;
    if (code[brace] == '}' && depth > 0) --depth;
  }
  return depth == 0;
}

std::string reachable_code(std::string code, std::set<std::string> roots) {
  // Pasting makes names that cannot be seen.
  if (code.find("##") != std::string::npos) return code;
  std::string statements = code;
  std::multimap<std::string, std::pair<std::size_t, std::string>> unreached;  // With their places.
  for (const Directive& each : directives_in(code)) {
    blank(statements, each.line);
    if (each.keyword != "define") continue;
    unreached.emplace(each.name,
                      std::pair(each.line.start, code.substr(each.line.start, each.line.size)));
    blank(code, each.line);
  }
  for (const Span span : declarations_in(statements)) {
    const std::string text = statements.substr(span.start, span.size);
    const std::string name = defined_name(text);
    if (name.empty() || !in_word(name[0])) continue;
    unreached.emplace(name, std::pair(span.start, text));
    // Its directives stay, since their effect goes beyond it.
    for (std::size_t at = span.start; at < span.end(); ++at) {
      if (in_word(statements[at])) code[at] = ' ';
    }
  }
  roots.merge(identifiers_in(code));
  while (!roots.empty()) {
    const std::string name = roots.extract(roots.begin()).value();
    while (const auto definition = unreached.extract(name)) {
      const auto& [start, text] = definition.mapped();
      for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] != ' ') code[start + i] = text[i];
      }
      roots.merge(identifiers_in(text));
    }
  }
  return code;
}

}  // namespace tilesmith
