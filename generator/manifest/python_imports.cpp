#include "generator/manifest/python_imports.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <filesystem>
#include <functional>
#include <set>

#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tilesmith {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> import_roots(const fs::path& script) {
  std::set<fs::path> roots{script.parent_path()};
  for (const std::string& folder : split_at(environment("PYTHONPATH"), ':')) {
    const bool is_installed = folder.find("site-packages") != std::string::npos ||
                              folder.find("dist-packages") != std::string::npos ||
                              is_there(fs::path(folder) / "os.py");
    if (!folder.empty() && !is_installed) roots.insert(folder);
  }
  return roots;
}

// The lines that have "import", as import_module("name") does too, with their continuations.
std::vector<std::string> import_statements(const std::string& text) {
  std::vector<std::string> statements;
  bool goes_on = false;
  for (std::string line : split_at(text, '\n')) {
    line.resize(std::min(line.find('#'), line.size()));
    if (!goes_on && line.find("import") == std::string::npos) continue;
    // An open bracket in a docstring must not swallow the next statement.
    const std::string bare = boost::trim_left_copy(line);
    const bool has_keyword = bare.starts_with("import ") || bare.starts_with("from ");
    const bool starts = !goes_on || (has_keyword && !statements.back().ends_with('\\'));
    std::string& all = starts ? statements.emplace_back() : statements.back();
    all += " " + line;
    goes_on = line.ends_with('\\') || std::ranges::count(all, '(') > std::ranges::count(all, ')');
  }
  return statements;
}

// Any word may name a module in one of `folders`, or in a package that an earlier word named.
std::vector<fs::path> modules_named(const std::string& statement, const fs::path& importer,
                                    std::set<fs::path> folders) {
  // A build tree has our own package outside site-packages.
  if (statement.find("from tilesmith.") != std::string::npos) return {};
  if (const std::size_t from = statement.find("from ."); from != std::string::npos) {
    fs::path package = importer;
    for (std::size_t dot = from + 5; statement[dot] == '.'; ++dot) package = package.parent_path();
    folders = {package};
  }
  std::vector<std::string> words;
  boost::split(words, statement, boost::is_any_of(" \t.,;:=()[]'\"\\/"));
  std::vector<fs::path> modules;
  for (const std::string& word : words) {
    if (word.empty() || word == "tilesmith") continue;
    for (const fs::path& folder : std::set(folders)) {
      modules.insert(modules.end(), {folder / (word + ".py"), folder / word / "__init__.py"});
      if (is_there(folder / word)) folders.insert(folder / word);
    }
  }
  std::erase_if(modules, std::not_fn(is_there));
  return modules;
}

}  // namespace

SourceFiles python_files(const std::string& script, const Location& named_at) {
  SourceFiles files;
  const std::set<fs::path> roots = import_roots(recorded_path(script));
  for (std::vector<fs::path> unread{script}; !unread.empty();) {
    const std::string path = recorded_path(unread.back());
    unread.pop_back();
    if (files.contains(path)) continue;
    const std::string text = normalized(read_file(path, named_at));
    files[path] = content_hash(text);
    for (const std::string& statement : import_statements(text)) {
      std::ranges::move(modules_named(statement, path, roots), std::back_inserter(unread));
    }
  }
  return files;
}

}  // namespace tilesmith
