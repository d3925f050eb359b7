#include "tuner/capture/capture.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstring>
#include <filesystem>

#include "generator/expression/tokens.hpp"
#include "generator/manifest/cpp/atomics.hpp"
#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/operation.hpp"
#include "support/lists.hpp"
#include "tuner/backend/symbols.hpp"
#include "tuner/capture/buffer_keys.hpp"
#include "tuner/capture/proposal.hpp"
#include "tuner/capture/protocol.hpp"

namespace tilesmith::capture {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_script_mebibytes = 64;

// The first string in triple quotes that defines the kernel.
std::string kernel_in_script(const std::string& path, const std::string& kernel) {
  const std::string script = read_text_file(path, most_script_mebibytes, {"--source"});
  for (std::size_t at = 0;;) {
    at = std::min(script.find(R"(""")", at), script.find("'''", at));
    const std::size_t end =
        at == std::string::npos ? at : script.find(script.substr(at, 3), at + 3);
    if (end == std::string::npos) break;
    std::string text = script.substr(at + 3, end - at - 3) + "\n";
    if (!SourceCode(text, kernel).overloads.empty()) return text;
    at = end + 3;
  }
  throw InputError({path}, "no string in triple quotes defines {}; save its code as a .cu file",
                   kernel);
}

// In YAML's flow style.
std::string yaml_text(const std::string& text) {
  const auto is_plain = [](char c) {
    return is_name_character(c) || std::string_view("./-=").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  return "'" + boost::replace_all_copy(text, "'", "''") + "'";
}

std::string yaml_list(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(transformed(items, yaml_text), ", "));
}

// Or a number beyond any buffer's length.
Integer threads_of(const Launch& launch) {
  double threads = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    threads *= as_real(launch.grid[axis] * launch.block[axis]);
  }
  return static_cast<Integer>(std::min(threads, 0x1p53));
}

class ManifestWriter {
 public:
  explicit ManifestWriter(const CaptureRequest& request)
      : request_(request),
        kernel_(unqualified(demangle(request.kernel).name)),
        name_(kernel_ + (has(builtin_operations(), kernel_) || !is_name(kernel_) ? "_kernel" : "")),
        is_script_(extension_of(request.source) == ".py"),
        source_(source_text(), kernel_) {
    if (source_.overloads.empty()) {
      throw InputError({request.source},
                       "this defines no kernel {}. Name the file that does, with the -I and -D "
                       "that it is compiled with",
                       kernel_);
    }
    for (const char* ending : {".yaml", ".data", is_script_ ? ".cu" : ".yaml"}) {
      if (std::error_code absent; !exists(fs::symlink_status(path(ending), absent))) continue;
      throw InputError({}, "{} exists already; remove it, or choose another folder with -o",
                       path(ending));
    }
    if (std::error_code failed; !fs::create_directories(request.folder, failed) && failed) {
      throw InputError({"-o"}, "cannot make {}: {}", request.folder, failed.message());
    }
    OutputFile::check(path(".yaml"));
  }

  std::vector<std::string> variable_symbols() const {
    return distinct(transformed(source_.variables, &DeviceVariable::symbol));
  }

  Capture write(const Launch& launch, Reporter& reporter) const {
    const LaunchedKernel kernel = launched_kernel(launch, source_);
    Names names;
    const Arguments arguments = read_arguments(launch, kernel, source_, names, reporter);
    Capture result{path(".yaml"), path(".data")};
    if (mkdir(result.data_folder.c_str(), S_IRWXU) != 0) {
      throw JobError("cannot make {}: {}", result.data_folder, std::strerror(errno));
    }
    std::vector<SavedBuffer> saved;
    try {
      for (const CapturedBuffer& each : arguments.buffers) {
        saved.push_back({each, save_buffer(each, result.data_folder, reporter)});
      }
    } catch (const std::exception&) {
      fs::remove_all(result.data_folder);
      throw;
    }
    for (const auto& file : fs::directory_iterator(result.data_folder)) {
      result.data_bytes += file.file_size();
    }
    if (is_script_) replace_file(path(".cu"), kernel_in_script(request_.source, kernel_));
    // A compaction is meant to leave most of its output alone.
    const bool appends = takes_places_atomically();
    const BufferKeys keys =
        describe_buffers(saved, appends ? 0 : threads_of(launch), name_ + ".data", reporter);
    if (appends) {
      reporter.warn(
          "the kernel uses what an atomic returns. If that decides the order of an output, give "
          "that `order: any`");
    }
    create_private(result.manifest);
    for (const bool uses_constants : {true, false}) {
      const Proposal proposal =
          propose(launch, kernel, source_, arguments.integers, names, uses_constants);
      result.parameters = transformed(proposal.parameters, &ProposedParameter::name);
      replace_file(result.manifest, heading(proposal, arguments) +
                                        (keys.has_answers ? "" : fixed_sizes(proposal, arguments)) +
                                        keys.text + parameters(proposal) +
                                        step(launch, kernel, proposal, arguments));
      try {
        load_operation(fs::absolute(result.manifest), {});
        break;
      } catch (const InputError& error) {
        if (!uses_constants) throw JobError("the manifest needs an edit: {}", error.what());
        reporter.warn(fmt::format("the source's constants are not proposed: {}", error.what()));
      }
    }
    return result;
  }

 private:
  std::string path(const std::string& ending) const {
    return (fs::path(request_.folder) / (name_ + ending)).lexically_normal();
  }

  std::string from_manifest(const std::string& file) const {
    return fs::proximate(file, request_.folder);
  }

  std::string source_text() const {
    std::string text;
    for (const std::string& each : request_.definitions) {
      const bool has_value = each.find('=') != std::string::npos;
      text +=
          "#define " + (has_value ? boost::replace_first_copy(each, "=", " ") : each + " 1") + "\n";
    }
    if (is_script_) return text + kernel_in_script(request_.source, kernel_);
    SourceFiles files;
    return text + load_template(request_.source, {"--source"}, files, request_.include_paths);
  }

  // NVRTC is faster, but takes neither host code nor the host's headers.
  bool needs_nvcc() const {
    const auto is_include = [](const Directive& each) { return each.keyword == "include"; };
    return !is_script_ &&
           (std::ranges::any_of(directives_in(source_.code), is_include) ||
            source_.code.find("<<<") != std::string::npos || has(source_.tokens, "main"));
  }

  std::string heading(const Proposal& proposal, const Arguments& arguments) const {
    std::string text =
        fmt::format("# Launch {} of {}, as the program made it.\ntemplate: {}\n", request_.launch,
                    kernel_, yaml_text(from_manifest(is_script_ ? path(".cu") : request_.source)));
    if (needs_nvcc()) text += "compiler: nvcc\n";
    const auto folders =
        transformed(request_.include_paths, [&](auto& each) { return from_manifest(each); });
    if (!folders.empty()) text += "include_paths: " + yaml_list(folders) + "\n";
    std::vector<std::string> options;
    for (const std::string& each : request_.definitions) {
      const std::string name = each.substr(0, each.find('='));
      if (std::ranges::count(proposal.parameters, name, &ProposedParameter::name) > 0) continue;
      options.push_back("-D" + each);
    }
    if (!options.empty()) text += "options: " + yaml_list(options) + "\n";
    const auto is_real_output = [](auto& each) { return each.is_output() && each.is_real(); };
    if (std::ranges::any_of(source_.of_kernel, is_atomic_addition) &&
        std::ranges::any_of(arguments.buffers, is_real_output)) {
      text += "atomics: true\n";
    }
    const auto sizes = transformed(proposal.sizes, [&](const auto& each) {
      return fmt::format("{}: {}", each.second, arguments.integers[each.first].value);
    });
    if (!sizes.empty()) text += fmt::format("sizes: {{{}}}\n", fmt::join(sizes, ", "));
    return text;
  }

  // Buffers have fixed lengths, which only an answer in a file ties to the sizes.
  static std::string fixed_sizes(const Proposal& proposal, const Arguments& arguments) {
    const auto terms = transformed(proposal.sizes, [&](const auto& each) {
      return fmt::format("{} == {}", each.second, arguments.integers[each.first].value);
    });
    return terms.empty() ? "" : fmt::format("requires: {}\n", fmt::join(terms, " and "));
  }

  // Such as `out[atomicAdd(count, 1)]`, or `at = atomicAdd(count, 1)`.
  bool takes_places_atomically() const {
    const Tokens& code = source_.of_kernel;
    return std::ranges::adjacent_find(code, [](const std::string& first, const std::string& next) {
             return has({"=", "[", "+", "return"}, first) && has({"atomicAdd", "atomicInc"}, next);
           }) != code.end();
  }

  static std::string parameters(const Proposal& proposal) {
    if (proposal.parameters.empty()) return "";
    std::string text = "parameters:\n";
    std::vector<std::string> own;
    for (const ProposedParameter& each : proposal.parameters) {
      text += fmt::format("  {}: [{}]\n", each.name, fmt::join(each.values, ", "));
      own.push_back(fmt::format("{}: {}", each.name, each.own));
    }
    if (!proposal.constraint.empty()) text += "constraints: " + proposal.constraint + "\n";
    return text + fmt::format("default: {{{}}}  # The program's own.\n", fmt::join(own, ", "));
  }

  static std::string step(const Launch& launch, const LaunchedKernel& kernel,
                          const Proposal& proposal, const Arguments& arguments) {
    std::string text =
        fmt::format("steps:\n  - launch: {}\n    grid: {}\n    block: {}\n", proposal.kernel,
                    yaml_list(proposal.grid), yaml_list(proposal.block));
    if (std::ranges::max(launch.cluster) > 1) {
      text += fmt::format("    cluster: [{}]\n", fmt::join(launch.cluster, ", "));
    }
    if (launch.shared_bytes > 0) text += "    shared_bytes: " + proposal.shared_bytes + "\n";
    if (launch.cooperative) text += "    cooperative: true\n";
    std::string variables;
    for (const CapturedBuffer& each : arguments.buffers) {
      if (each.variable.empty()) continue;
      variables += fmt::format("      {}: {{buffer: {}, count: {}}}\n", each.variable, each.name,
                               each.count());
    }
    if (!variables.empty()) text += "    variables:\n" + variables;
    text += "    arguments:\n";
    for (std::size_t i = 0; i < arguments.texts.size(); ++i) {
      std::string argument = arguments.texts[i];
      for (std::size_t k = 0; k < arguments.integers.size(); ++k) {
        boost::replace_first(argument, fmt::format("@{}@", k),
                             proposal.sizes.contains(k)
                                 ? proposal.sizes.at(k)
                                 : std::to_string(arguments.integers[k].value));
      }
      const std::string& name = kernel.parameters[i].name;
      text += "      - " + argument +
              (has(tokens_of(argument), name) || name.empty() ? "" : "  # " + name) + "\n";
    }
    return text;
  }

  const CaptureRequest& request_;
  std::string kernel_;  // Without namespaces and template arguments.
  std::string name_;
  bool is_script_;
  SourceCode source_;
};

}  // namespace

Capture capture_launch(const Invocation& program, const CaptureRequest& request, Reporter& reporter,
                       const std::stop_token& stop) {
  const ManifestWriter writer(request);
  return writer.write(record_launch(program, request, writer.variable_symbols(), reporter, stop),
                      reporter);
}

}  // namespace tilesmith::capture
