// Scans C++ for its comments, directives, names and braces.
#include <algorithm>
#include <iomanip>
#include <sstream>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "support/files.hpp"

namespace tilesmith {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_name_character)};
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

}  // namespace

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
    const bool separates_digits = at > 0 && is_name_character(source[at - 1]);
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

Directive directive_at(std::string_view text, std::size_t at) {
  const std::size_t start = text.rfind('\n', at) + 1;
  const std::string_view line = text.substr(start, text.find('\n', at) - start);
  Directive directive = read_directive(line);
  directive.line = {start, line.size()};
  return directive;
}

std::vector<Directive> directives_in(std::string_view text) {
  std::vector<Directive> directives;
  for (std::size_t at = 0; (at = text.find('#', at)) != std::string::npos;) {
    Directive directive = directive_at(text, at);
    at = directive.line.end();
    if (!directive.keyword.empty()) directives.push_back(std::move(directive));
  }
  return directives;
}

std::string without_definitions(const std::string& source, const std::vector<std::string>& names) {
  std::string result;
  std::istringstream lines(source);
  bool continued = false;
  for (std::string line; std::getline(lines, line); result += '\n') {
    const Directive directive = read_directive(line);
    const bool defines = directive.keyword == "define" || directive.keyword == "undef";
    const bool dropped = continued || (defines && std::ranges::count(names, directive.name) > 0);
    continued = dropped && line.ends_with('\\');
    // A comment that starts here may end on a later line.
    const std::size_t comment = line.find("/*") < line.find("//") ? line.find("/*") : line.size();
    result += dropped ? line.substr(comment) : line;
  }
  return result;
}

std::string replace_identifiers(const std::string& text,
                                const std::function<std::string(const std::string&)>& replacement) {
  std::string result;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = std::find_if(at, text.end(), is_name_character);
    result.append(at, start);
    at = std::find_if_not(start, text.end(), is_name_character);
    const std::string word(start, at);
    const bool in_number = result.ends_with('.') && result.size() > 1 && word.size() == 1;
    const bool is_name = !word.empty() && word[0] > '9' && !in_number && !result.ends_with("::");
    result += is_name ? replacement(word) : word;
  }
  return result;
}

std::set<std::string> identifiers_in(const std::string& text) {
  std::set<std::string> names;
  replace_identifiers(text, [&](const std::string& name) { return *names.insert(name).first; });
  return names;
}

std::vector<std::size_t> mentions(const std::string& code, const std::string& name) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; (at = code.find(name, at)) != std::string::npos; at += name.size()) {
    if ((at == 0 || !is_name_character(code[at - 1])) &&
        !is_name_character(code[at + name.size()])) {
      places.push_back(at);
    }
  }
  return places;
}

std::string token_before(const std::string& code, std::size_t at) {
  while (at > 0 && (code[at - 1] == ' ' || code[at - 1] == '\t')) --at;
  std::size_t start = at;
  while (start > 0 && is_name_character(code[start - 1])) --start;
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

bool is_at_namespace_scope(const std::string& code, std::size_t at) {
  const std::vector<Span> ended = declarations_in(code.substr(0, at));
  return code.find('{', ended.empty() ? 0 : ended.back().end()) >= at;
}

}  // namespace tilesmith
