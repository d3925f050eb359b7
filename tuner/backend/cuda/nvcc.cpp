// Compiles the device code of a file that NVRTC cannot take, since it has host code as well.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/library_headers.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/backend/paths.hpp"
#include "tuner/backend/symbols.hpp"

namespace tilesmith {
namespace {

// Line information names the toolkit's headers by way of nvcc's own folder.
std::string nvcc_toolkit() {
  static const std::filesystem::path found =
      run_tool(shell_words({"command", "-v", nvcc_path()})).text;
  return found.parent_path().parent_path();
}

ToolOutput run_nvcc(const TemporaryFolder& folder, std::vector<std::string> words,
                    const std::vector<std::string>& options) {
  words.insert(words.begin(), {"env", "TMPDIR=" + folder.path(), nvcc_path()});
  words.insert(words.end(), options.begin(), options.end());
  return run_tool(shell_words(words));
}

// A variable that points to an instantiation or a variable makes nvcc emit that, and name it in the
// PTX.
std::string pointer_name(std::size_t index) { return fmt::format("tilesmith_pointer_{}", index); }

// Removes the line `.global .align 8 .u64 POINTER = SYMBOL;`, which may say `generic(SYMBOL)`.
std::string take_symbol(std::string& ptx, const std::string& pointer) {
  const std::size_t at = ptx.find(" " + pointer + " = ");
  if (at == std::string::npos)
    throw JobError("nvcc's PTX does not name the kernel or variable; give its mangled name");
  const std::size_t start = at + pointer.size() + 4;
  const std::size_t end = ptx.find(';', start);
  std::string symbol = ptx.substr(start, end - start);
  const std::size_t line = ptx.rfind('\n', at);
  ptx.erase(line, end + 1 - line);
  return symbol.starts_with("generic(") ? symbol.substr(8, symbol.find(')') - 8) : symbol;
}

// NVRTC expands the macros in `#pragma unroll COUNT`. nvcc does not, but it does in an argument.
std::string with_unroll_counts(const std::string& source) {
  std::string text =
      "#define TILESMITH_PRAGMA(...) _Pragma(#__VA_ARGS__)\n"
      "#define TILESMITH_UNROLL(...) TILESMITH_PRAGMA(unroll __VA_ARGS__)\n";
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line); text += '\n') {
    const std::size_t comment = std::min({line.find("//"), line.find("/*"), line.size()});
    const Directive directive = read_directive(line.substr(0, comment));
    const std::string count = directive.body();
    const bool has_count = directive.keyword == "pragma" && directive.name == "unroll" &&
                           count.find_first_not_of('\r') != std::string::npos;
    text += has_count && !line.ends_with('\\')
                ? fmt::format("TILESMITH_UNROLL({}){}", count, line.substr(comment))
                : line;
  }
  return text;
}

}  // namespace

std::string nvcc_version() {
  static const ToolOutput output = run_tool(shell_words({nvcc_path(), "--version"}));
  if (!output.succeeded()) {
    throw JobError(
        "`compiler: nvcc` needs nvcc: put it on the PATH, or point CUDA_HOME at the toolkit");
  }
  // It says "Cuda compilation tools, release 13.0, V13.0.88".
  const std::size_t start = output.text.find(", V") + 3;
  std::string version = output.text.substr(start, output.text.find('\n', start) - start);
  if (const std::string objection =
          driver_objection(static_cast<int>(std::strtol(version.c_str(), nullptr, 10)));
      !objection.empty()) {
    throw JobError("nvcc {} {}: point CUDA_HOME at a toolkit that fits", version, objection);
  }
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    if (const std::string flags = environment(name); !flags.empty())
      version += " " + flags_without_paths(flags);
  }
  return version;
}

Compilation compile_with_nvcc(const Source& source, const std::string& architecture) {
  const std::vector<std::string> names = name_expressions(source);
  std::string text = with_unroll_counts(source.text) + "#line 1 \"<launch steps>\"\n";
  for (std::size_t i = 0; i < names.size(); ++i) {
    text += fmt::format("__device__ void* {} = (void*){}{};\n", pointer_name(i),
                        names[i].starts_with('&') ? "" : "&", names[i]);
  }
  const TemporaryFolder folder;  // nvcc tells a file's kind from its name.
  const std::string source_path = folder.file("variant.cu");
  const std::string ptx_path = folder.file("variant.ptx");
  replace_file(source_path, text);
  const std::string target = "--gpu-architecture=" + architecture;
  const ToolOutput front =
      run_nvcc(folder, {"--ptx", target, source_path, "-o", ptx_path}, source.options);
  Compilation compilation{.log = front.text};
  if (!front.succeeded()) return without_folders(compilation, {folder.path()});

  std::string ptx = read_file(ptx_path);
  for (std::size_t i = 0; i < names.size(); ++i) {
    compilation.symbols[names[i]] = take_symbol(ptx, pointer_name(i));
  }
  compilation.image = ptx;
  if (!is_virtual(architecture)) {
    const std::string cubin_path = folder.file("variant.cubin");
    replace_file(ptx_path, ptx);
    const ToolOutput back =
        run_nvcc(folder, {"--cubin", target, "--ptxas-options=-v", ptx_path, "-o", cubin_path},
                 source.options);
    compilation.log += back.text;
    compilation.image = back.succeeded() ? read_file(cubin_path) : "";
  }
  return without_folders(with_kernels(compilation, source, ptx), {folder.path(), nvcc_toolkit()});
}

}  // namespace tilesmith
