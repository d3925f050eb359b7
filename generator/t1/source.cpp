// A T1 kernel's file, options and compiler.
#include <algorithm>
#include <array>
#include <sstream>

#include "generator/manifest/cpp/atomics.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/library_headers.hpp"
#include "generator/t1/specification.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"

namespace tilesmith::t1 {
namespace {

bool starts_with_any(const std::string& text, std::initializer_list<const char*> starts) {
  return std::ranges::any_of(starts, [&](const char* start) { return text.starts_with(start); });
}

// Kernel Tuner's collections keep the kernels beside the folder of T1 files.
Yaml kernel_file(const Yaml& kernel) {
  const Yaml written = kernel.at("KernelFile");
  const std::string& json = written.where().file;
  const std::string above = "../" + written.text();
  const bool is_above = !is_there(beside(json, written.text())) && is_there(beside(json, above));
  return is_above ? Yaml::scalar(above, written.where()) : written;
}

// Each as one word, with its operand.
std::vector<Yaml> option_words(const Yaml& kernel) {
  std::vector<Yaml> options;
  for (const Yaml& written : kernel.items("CompilerOptions")) {
    std::istringstream words(written.text());
    for (std::string word; words >> word;) {
      const std::string last = options.empty() ? "" : options.back().text();
      const bool wants_operand = last.starts_with("-X") && last.find('=') == std::string::npos;
      if (!last.empty() && (wants_operand || !word.starts_with('-'))) {
        word.insert(0, last.size() == 2 ? last : last + "=");
        options.pop_back();
      }
      options.push_back(Yaml::scalar(word, written.where()));
    }
  }
  return options;
}

// Nothing for an option that has no place here. A folder is found from the T1 file.
std::optional<std::string> translated_option(const Yaml& option) {
  const std::string& flag = option.text();
  const std::string name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
  // The device decides the architecture, templates need C++17, and -O is for nvcc's host code.
  if (starts_with_any(name, {"arch=", "gpu-arch", "gencode=", "generate-code=", "code=",
                             "gpu-code=", "std=c++03", "std=c++11", "std=c++14"}) ||
      flag.starts_with("-O")) {
    return std::nullopt;
  }
  for (const std::string_view start : {"-I=", "-I", "--include-path="}) {
    if (flag.starts_with(start))
      return "-I" + recorded_path(beside(option.where().file, flag.substr(start.size())));
  }
  return flag;
}

// Whether `source` includes a header that NVRTC cannot take, in a branch that it might compile.
bool includes_host_header(const std::string& source, const std::string& code,
                          const std::vector<std::string>& options) {
  return std::ranges::any_of(mentions(code, "include"), [&](std::size_t at) {
    const Directive directive = directive_at(source, at);
    const std::string name = header_name(directive.operand);
    if (directive.keyword != "include") return false;
    if (name != "cuda.h" &&
        starts_with_any(name, {"cuda", "cooperative_groups", "mma.h", "vector_"}))
      return false;
    // The user's own headers are part of `source`.
    return std::ranges::none_of(options, [&](const std::string& option) {
      const std::string folder = option.starts_with("-I") ? option.substr(2) : "";
      return !folder.empty() && !folder.starts_with(toolkit_folder()) &&
             is_there(folder + "/" + name);
    });
  });
}

// KTT compiles with NVRTC, and Kernel Tuner with that or nvcc, whichever it finds. NVRTC is the
// quicker, but it takes no host code, and lacks the headers that nvcc includes unasked.
bool needs_nvcc(const Specification& file, std::string source,
                const std::vector<std::string>& options) {
  if (std::ranges::any_of(options, [](const std::string& option) {
        return starts_with_any(option,
                               {"-Xcompiler", "--compiler-options", "-ccbin", "--expt-", "-expt-"});
      })) {
    return true;
  }
  const LibraryHeaders headers = find_library_headers(source, options);
  source.insert(0, headers.text);
  // The reader takes any name that starts with _ for one that a compiler may define.
  source = replace_identifiers(source, [](const std::string& name) {
    return starts_with_any(name, {"__HIP", "__OPENCL"}) ? "undefined" + name : name;
  });
  GivenMacros given{{"__CUDACC__", {Integer{1}}}, {"__CUDACC_RTC__", {Integer{1}}}};
  for (const std::string& name : headers.macros) given[name];
  for (const Yaml& parameter : file.parameters()) given[parameter.at("Name").text()];
  const std::string code = without_dead_branches(code_in(source), given);
  const auto is_left_to_a_header = [&](const char* name) {
    const Use use = use_of(code, name);
    return use.is_read && !use.is_macro && !use.is_declared && use.constants.empty();
  };
  return includes_host_header(source, code, options) || code.find("<<<") != std::string::npos ||
         std::ranges::any_of(
             std::array{"uint", "ushort", "ulong", "int8_t", "int16_t", "int32_t", "int64_t",
                        "M_PI", "INFINITY", "NAN", "INT_MAX", "INT_MIN", "UINT_MAX", "RAND_MAX"},
             is_left_to_a_header);
}

}  // namespace

void add_source(const Specification& file, Named<Yaml>& operation) {
  const Yaml kernel = file.kernel();
  const std::string backend = kernel.at("Language").text() == "HIP" ? "hip" : "cuda";
  std::vector<std::string> flags;
  std::vector<Yaml> options;
  for (const Yaml& written : option_words(kernel)) {
    const std::optional<std::string> flag = translated_option(written);
    if (!flag) continue;
    flags.push_back(*flag);
    const bool portable = starts_with_any(*flag, {"-D", "-I", "-std=", "--std="});
    const Location& where = written.where();
    options.push_back(Yaml::map(
        {{"flag", Yaml::scalar(*flag, where)},
         {"when", Yaml::scalar(portable ? "true" : "backend == '" + backend + "'", where)}},
        where));
  }
  const Yaml source = kernel_file(kernel);
  operation.emplace_back("template", source);
  operation.emplace_back("options", Yaml::list(options, kernel.where()));
  SourceFiles unused;
  const std::string text =
      load_template(beside(source.where().file, source.text()), source.where(), unused);
  if (needs_nvcc(file, text, flags))
    operation.emplace_back("compiler", Yaml::scalar("nvcc", kernel.where()));
  // The other tools never compare the bits of two runs.
  if (std::ranges::any_of(identifiers_in(code_in(text)), is_atomic_addition))
    operation.emplace_back("atomics", Yaml::scalar("true", kernel.where()));
}

}  // namespace tilesmith::t1
