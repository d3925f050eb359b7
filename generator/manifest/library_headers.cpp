#include "generator/manifest/library_headers.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "generator/manifest/cpp/reader.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

namespace tilesmith {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// The operands of any of `flags`: joined to it, after an equals sign, or as the next word.
Words operands(std::initializer_list<std::string_view> flags, const Words& options) {
  Words words;
  for (std::string option : options) {
    // Those that nvcc or a compiler's driver passes on.
    if (option.starts_with("-X") || option.starts_with("--compiler-options")) {
      option.erase(0, option.find('=') + 1);
    }
    append(words, split_at(option, ','));
  }
  Words found;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto* flag =
        std::ranges::find_if(flags, [&](auto each) { return word->starts_with(each); });
    if (flag == flags.end()) continue;
    const std::string joined = word->substr(flag->size() + ((*word)[flag->size()] == '=' ? 1 : 0));
    if (!joined.empty()) found.push_back(joined);
    while (word + 1 != words.end() && !word[1].starts_with('-')) found.push_back(*++word);
  }
  return found;
}

Words folders_in(const Words& options) {
  return operands({"-I", "--include-path", "--include-directory", "-isystem", "--system-include",
                   "-iquote", "-idirafter"},
                  options);
}

void append_command_line(Words& options, const std::string& line) {
  std::istringstream words(line);
  for (std::string word; words >> std::quoted(word);) options.push_back(word);
  options.emplace_back("--");
}

Words options_of_environment() {
  Words options;
  for (const char* name : {"CXX", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "INCLUDES",
                           "HIPRTC_COMPILE_OPTIONS_APPEND"}) {
    append_command_line(options, environment(name));
  }
  return options;
}

// The folders and headers that nvcc gives its preprocessor, but for the toolkit's own. It may be a
// script that adds some. --dryrun prints its settings, and then each step's command.
Words options_of_nvcc() try {
  const TemporaryFolder folder;  // Even a dry run makes files.
  const ToolOutput steps = run_tool(shell_words(
      {"env", "TMPDIR=" + folder.path(), nvcc_path(), "--dryrun", "-E", "-x", "cu", "/dev/null"}));
  Words settings{"-I", "cuda_runtime.h", "--"};
  Words command;
  for (std::string line : split_at(steps.text, '\n')) {
    const std::size_t setting = line.find("INCLUDES=");
    if (setting != std::string::npos)
      append_command_line(settings, line.substr(line.find('=') + 1));
    if (line.find(" -E ") == std::string::npos) continue;
    boost::replace_all(line, " -I\"", " -I \"");
    append_command_line(command, line.substr(0, line.rfind(" \"/dev/null")));
  }
  const Words own = folders_in(settings);
  Words options;
  const auto add = [&](const char* flag, const Words& paths) {
    for (const std::string& path : paths) {
      if (std::ranges::count(own, path) == 0) options.insert(options.end(), {flag, path, "--"});
    }
  };
  add("-I", folders_in(command));
  add("-include", operands({"-include"}, command));
  return options;
} catch (const std::runtime_error&) {
  return {};  // With no folder for its files, nvcc compiles nothing either.
}

// The environment's, and what the preprocessors are really given, since a compiler may be a script
// that adds options, as mpicxx is. -### prints each step's command after a space, and runs none.
Words effective_options() {
  static const ToolOutput steps = run_tool(
      "{ for cxx in \"${CXX:-c++}\" $NVCC_CCBIN; do $cxx '-###' -E -x c++ - </dev/null; done; }");
  static const Words of_nvcc = options_of_nvcc();
  Words options = options_of_environment();
  append(options, of_nvcc);
  for (const std::string& line : split_at(steps.text, '\n')) {
    if (line.starts_with(' ')) append_command_line(options, line);
  }
  return options;
}

Words folders_of_environment(const Words& options) {
  Words folders = folders_in(options);
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) {
    if (environment(name).empty()) continue;
    for (const std::string& each : split_at(environment(name), ':'))
      folders.push_back(each.empty() ? "." : each);
  }
  folders.emplace_back("/usr/local/include");
  return folders;
}

Words system_folders() {
  return {toolkit_folder() + "/include", toolkit_folder() + "/include/cccl",
          environment("ROCM_PATH", "/opt/rocm") + "/include", "/usr/include"};
}

struct Header {
  std::string path;
  std::string name;  // Under the folder in which it was found.
};

bool is_file(const std::string& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

// All of them, since compilers search in different orders, and #include_next goes on to the next.
Words matches(const std::string& name, const Words& folders) {
  Words paths;
  for (const std::string& folder : folders) {
    if (std::string path = fs::path(folder) / name; is_file(path)) paths.push_back(std::move(path));
  }
  return paths;
}

std::string read_header(const std::string& path) {
  return normalized(try_read_file(path).value_or(""));
}

std::string by_name(const std::string& name, const std::string& text) {
  return "<" + name + ">" + content_hash(text);
}

std::string hash_in(const std::string& fingerprint) {
  return fingerprint.substr(fingerprint.rfind('>') + 1);
}

// Follows includes from a text into the user's headers and the system's.
class Scan {
 public:
  Scan(Words of_options, Words of_environment)
      : of_options_(std::move(of_options)), of_environment_(std::move(of_environment)) {}

  LibraryHeaders run(const std::string& text) {
    read({}, text, false);
    while (!unread_.empty()) {
      const auto [header, is_systems] = std::move(unread_.back());
      unread_.pop_back();
      const std::string contents = read_header(header.path);
      if (is_systems) {
        system_hashes_.insert(content_hash(contents));
      } else {
        const bool is_first = first_of_their_name_.contains(header.path);
        found_.files[recorded_path(header.path)] =
            is_first ? by_name(header.name, contents) : content_hash(contents);
        found_.text += contents + '\n';
      }
      read(header, contents, is_systems);
    }
    if (!system_names_.empty()) {
      found_.files[builtin(fmt::format("<{}>", fmt::join(system_names_, "> <")))] =
          content_hash(fmt::format("{}", fmt::join(system_hashes_, " ")));
    }
    return std::move(found_);
  }

 private:
  void read(const Header& header, const std::string& text, bool is_systems) {
    for (const Directive& each : directives_in(text)) {
      const bool includes = each.keyword.starts_with("include") || each.keyword == "import";
      if (each.keyword == "define" && !header.path.empty()) found_.macros.insert(each.name);
      // A macro may hold a header's name, and a header may count by being there.
      const std::size_t asks = each.operand.find("__has_include");
      const std::string operand =
          each.keyword == "define" ? each.body()
          : asks != std::string::npos
              ? each.operand.substr(
                    std::min(each.operand.find_first_of("<\"", asks), each.operand.size()))
          : includes ? each.operand
                     : "";
      const std::string name = header_name(operand);
      if (includes && name.empty() && !is_systems) add_computed(header, each.operand);
      const bool names_header = includes || asks != std::string::npos || looks_like_header(name);
      if (!name.empty() && names_header) follow(header, name, operand[0] == '"', is_systems);
    }
  }

  static bool looks_like_header(const fs::path& name) {
    static const std::set<fs::path> extensions{".h", ".hh", ".hpp", ".cuh", ".inc", ".inl"};
    return extensions.contains(name.extension());
  }

  // `#include NAME_OF(KIND)` puts a name together, so any header that is near may be meant.
  void add_computed(const Header& from, const std::string& operand) {
    if (operand.find('(') == std::string::npos) return;
    std::error_code ignored;
    const auto add_if_header = [&](const fs::path& path) {
      const bool is_source = looks_like_header(path) && is_file(path) &&
                             read_header(path).find("namespace tilesmith") == std::string::npos;
      if (is_source) add({path, path.filename()}, false);
    };
    const fs::path home = fs::absolute(from.path.empty() ? "./" : from.path).parent_path();
    for (const fs::path& path : fs::directory_iterator(home, ignored)) add_if_header(path);
    if (!from.path.empty()) return;
    Words folders = of_options_;
    append(folders, of_environment_);
    if (!of_environment_.empty()) folders.pop_back();  // /usr/local/include
    for (const std::string& folder : folders) {
      for (const fs::path& path : fs::recursive_directory_iterator(
               folder, fs::directory_options::skip_permission_denied, ignored))
        add_if_header(path);
    }
  }

  void follow(const Header& from, const std::string& name, bool is_quoted, bool from_system) {
    const Header neighbour{fs::path(from.path).parent_path() / name, beside(from.name, name)};
    if (is_quoted && is_file(neighbour.path)) {
      if (!from_system) note_if_first(neighbour);
      add(neighbour, from_system);
    }
    if (!followed_.emplace(name, from_system).second) return;
    const Words of_system = matches(name, system_);
    if (!of_system.empty() && !from_system) system_names_.insert(name);
    for (const std::string& path : of_system) add({path, name}, true);
    for (const Words* folders : {&of_options_, &of_environment_}) {
      for (const std::string& path : matches(name, *folders)) {
        const auto is_same = [&](const std::string& other) { return fs::equivalent(path, other); };
        if (std::ranges::any_of(of_system, is_same)) continue;
        note_if_first({path, name});
        add({path, name}, false);
      }
    }
  }

  // Another environment may put another file in its place.
  void note_if_first(const Header& header) {
    const Words paths = matches(header.name, of_environment_);
    if (!paths.empty() && fs::equivalent(paths[0], header.path))
      first_of_their_name_.insert(header.path);
  }

  void add(const Header& header, bool is_systems) {
    if (seen_.insert(recorded_path(header.path)).second) unread_.emplace_back(header, is_systems);
  }

  const Words of_options_;
  const Words of_environment_;
  const Words system_ = system_folders();
  LibraryHeaders found_;
  std::vector<std::pair<Header, bool>> unread_;
  std::set<std::pair<std::string, bool>> followed_;
  std::set<std::string> seen_;
  std::set<std::string> first_of_their_name_;
  std::set<std::string> system_names_;
  std::set<std::string> system_hashes_;
};

}  // namespace

LibraryHeaders find_library_headers(const std::string& text, const Words& options) {
  const bool has_includes = !mentions(code_in(text), "include").empty();
  Words all = has_includes ? effective_options() : options_of_environment();
  const Words of_environment = folders_of_environment(all);
  append(all, options);
  std::string first_lines;
  for (const std::string& name : operands({"-include", "--pre-include", "-imacros"}, all)) {
    first_lines += "#include \"" + name + "\"\n";
  }
  std::set<std::string> macros;
  for (std::string definition : operands({"-D", "--define-macro"}, all)) {
    macros.insert(definition.substr(0, definition.find('=')));
    std::ranges::replace(definition, '=', ' ');
    first_lines += "#define " + definition + "\n";
  }
  LibraryHeaders headers = Scan(folders_in(options), of_environment).run(first_lines + text);
  headers.macros.merge(macros);
  return headers;
}

std::string headers_comment(const SourceFiles& headers) {
  if (headers.empty()) return "";
  std::set<std::string> hashes;
  for (const auto& header : headers) hashes.insert(hash_in(header.second));
  return fmt::format("// {}: {}\n", combined_hash(headers), fmt::join(hashes, " "));
}

std::optional<std::string> changed_header(const SourceFiles& headers, const std::string& source) {
  for (const auto& [path, fingerprint] : headers) {
    if (!is_builtin(path) && source.rfind(hash_in(fingerprint)) == std::string::npos) return path;
  }
  return std::nullopt;
}

std::optional<std::string> header_fingerprint(const std::string& path, const std::string& old) {
  if (path.starts_with(builtin("<"))) {
    std::string includes;
    for (const std::string& name : split_at(path.substr(builtin_prefix.size()), ' ')) {
      includes += "#include " + name + "\n";
    }
    const SourceFiles files = Scan({}, {}).run(includes).files;
    // Where the toolkit is not installed, nothing has changed that could be compiled.
    return files.contains(path) ? files.at(path) : old;
  }
  const std::string name = header_name(old);
  if (name.empty()) return std::nullopt;
  Words paths = matches(name, folders_of_environment(effective_options()));
  if (is_file(path)) paths.push_back(path);
  return paths.empty() ? std::nullopt : std::optional(by_name(name, read_header(paths[0])));
}

Words header_folders(const Words& options) {
  Words folders = folders_in(options);
  append(folders, folders_of_environment(options_of_environment()));
  append(folders, system_folders());
  return folders;
}

std::string header_name(const std::string& operand) {
  if (!operand.starts_with('"') && !operand.starts_with('<')) return "";
  return operand.substr(1, operand.find(operand[0] == '"' ? '"' : '>', 1) - 1);
}

std::string toolkit_folder() { return environment("CUDA_HOME", "/usr/local/cuda"); }

std::string nvcc_path() {
  const std::string toolkits = toolkit_folder() + "/bin/nvcc";
  return access(toolkits.c_str(), X_OK) == 0 ? toolkits : "nvcc";
}

}  // namespace tilesmith
