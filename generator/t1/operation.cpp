// Translates a T1 file to an operation file of the single-file kind. Each part of the translation
// has the line of the JSON that it came from.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "generator/t1/specification.hpp"
#include "generator/t1/t1.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace tilesmith::t1 {
namespace {

struct Geometry {
  std::vector<Yaml> grid;
  std::vector<Yaml> block;
};

void require_supported(const Yaml& kernel) {
  const Yaml language = kernel.at("Language");
  if (language.text() != "CUDA" && language.text() != "HIP") {
    throw language.error(
        "the Language '{}' is not supported, only CUDA and HIP; `space` can still count the file",
        language.text());
  }
  reject_misspelt(
      kernel, {"KernelTypeNames", "CompilerOptions", "GlobalSizeType", "ProblemSize", "GridDivX",
               "GridDivY", "GridDivZ", "SharedMemory", "ReferenceArguments"});
}

bool is_kernel_tuners(const Yaml& kernel) { return kernel.find("ProblemSize").has_value(); }

// Python's true division is common in sizes, and both tools round its result down.
Yaml whole(const Specification& file, const Yaml& written) {
  const std::string text = file.size(written).text;
  return Yaml::scalar(text.find_first_of("/.") == std::string::npos ? text : "int(" + text + ")",
                      written.where());
}

Yaml axis_of(const Specification& file, const Yaml& sizes, const std::string& axis) {
  const std::optional<Yaml> size = reject_misspelt(sizes, {"X", "Y", "Z"}).find(axis);
  return size ? whole(file, *size) : Yaml::scalar("1", sizes.where());
}

Yaml blocks_over(const Specification& file, const Yaml& total, const std::vector<Yaml>& divisors) {
  std::vector<std::string> factors;
  for (const Yaml& divisor : divisors) factors.push_back("(" + whole(file, divisor).text() + ")");
  return Yaml::scalar(
      fmt::format("ceil_div({}, {})", whole(file, total).text(), fmt::join(factors, " * ")),
      divisors[0].where());
}

// Kernel Tuner reads ProblemSize and never GlobalSize, which its files therefore get wrong.
Geometry read_geometry(const Specification& file) {
  const Yaml kernel = file.kernel();
  const std::vector<Yaml> problem = kernel.items("ProblemSize");
  if (problem.size() > 3) throw kernel.at("ProblemSize").error("ProblemSize has over three values");
  Geometry geometry;
  for (const std::string axis : {"X", "Y", "Z"}) {
    const std::size_t index = geometry.block.size();
    const Yaml threads = geometry.block.emplace_back(axis_of(file, kernel.at("LocalSize"), axis));
    std::vector<Yaml> divisors = kernel.items("GridDiv" + axis);
    if (problem.empty() && !divisors.empty())
      throw divisors[0].error("GridDiv" + axis + " needs a ProblemSize");
    if (divisors.empty()) divisors = {threads};
    if (!problem.empty()) {
      const Yaml total =
          index < problem.size() ? problem[index] : Yaml::scalar("1", kernel.where());
      geometry.grid.push_back(blocks_over(file, total, divisors));
      continue;
    }
    const Yaml global = axis_of(file, kernel.at("GlobalSize"), axis);
    const bool counts_threads =
        word(kernel, "GlobalSizeType", {"CUDA", "OpenCL", "Vulkan"}) == "OpenCL";
    geometry.grid.push_back(counts_threads ? blocks_over(file, global, divisors) : global);
  }
  return geometry;
}

// With KTT's template arguments.
Yaml kernel_name(const Yaml& kernel) {
  Yaml name = kernel.at("KernelName");
  const std::vector<std::string> types = transformed(kernel.items("KernelTypeNames"), &Yaml::text);
  if (types.empty()) return name;
  return Yaml::scalar(fmt::format("{}<{}>", name.text(), fmt::join(types, ", ")), name.where());
}

// Parameters are macros. Kernel Tuner defines a few more, and makes constants of unroll factors.
void add_macros(const Specification& file, const Geometry& geometry, Named<Yaml>& operation) {
  const Yaml kernel = file.kernel();
  Named<Yaml> macros;
  std::vector<Yaml> constants;
  for (const Yaml& parameter : file.parameters()) {
    const Yaml name = parameter.at("Name");
    if (is_kernel_tuners(kernel) && name.text().find("loop_unroll_factor") != std::string::npos) {
      constants.push_back(name);
    } else {
      macros.emplace_back(name.text(), Yaml::scalar(file.own_name(name.text()), name.where()));
    }
  }
  const auto define = [&](const std::string& name, const Yaml& value) {
    if (is_kernel_tuners(kernel) && file.symbols.find(name) == nullptr)
      macros.emplace_back(name, value);
  };
  define("kernel_tuner", Yaml::scalar("1", kernel.where()));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    define(std::string("block_size_") + "xyz"[axis], geometry.block[axis]);
    define(std::string("grid_size_") + "xyz"[axis], geometry.grid[axis]);
  }
  operation.emplace_back("macros", Yaml::map(macros, kernel.where()));
  operation.emplace_back("constants", Yaml::list(constants, kernel.where()));
}

// Real files have Defaults that are not among the Values, or that break a condition. Each is kept
// if some valid variant has it, and those kept before it.
void add_parameters(const Specification& file, Named<Yaml>& operation) {
  const std::vector<Yaml> written = file.parameters();
  std::vector<Configuration> valid = file.space().configs;
  Named<Yaml> parameters;
  Named<Yaml> defaults;
  for (std::size_t i = 0; i < written.size(); ++i) {
    const auto& [name, values] = file.family.parameters[i];
    const Location where = written[i].at("Values").where();
    std::vector<Yaml> items;
    for (const Value& value : values) items.push_back(Yaml::scalar(spelled(value), where));
    parameters.emplace_back(name, Yaml::list(items, where));

    const std::vector<Yaml> given = written[i].items("Default");
    if (given.empty()) continue;
    const std::string& text = given[0].text();
    const auto wanted = std::ranges::find_if(values, [&](const Value& value) {
      if (runtime::is_word(value)) return as_word(value) == text;
      return number_in<double>(text) == as_real(value) ||
             boost::iequals(text, is_true(value) ? "true" : "false");
    });
    const auto differs = [&, index = wanted - values.begin()](const Configuration& config) {
      return config[i] != index;
    };
    if (std::ranges::all_of(valid, differs)) continue;
    std::erase_if(valid, differs);
    defaults.emplace_back(name, Yaml::scalar(spelled(*wanted), given[0].where()));
  }
  const Location where = file.root.at("ConfigurationSpace").where();
  operation.insert(operation.end(), {{"parameters", Yaml::map(parameters, where)},
                                     {"constraints", Yaml::list(file.conditions(), where)},
                                     {"default", Yaml::map(defaults, where)}});
}

// The T1 file and its data decide these arrays, and the cache that holds them may be cleared.
Operation without_cached_arrays(Operation operation) {
  std::erase_if(operation.files, [](const auto& file) { return is_cached_array(file.first); });
  Family& family = operation.families[0];
  family.files = operation.files;
  family.hash = combined_hash(family.files);
  return operation;
}

}  // namespace

Operation load_operation(const std::string& path) {
  Specification file(path);
  const Yaml kernel = file.kernel();
  const Location& where = kernel.where();
  require_supported(kernel);
  const Geometry geometry = read_geometry(file);
  // The file states one call, so there are no others to try.
  Named<Yaml> operation{{"name", Yaml::scalar(file.family.name, where)},
                        {"awkward_calls", Yaml::list({}, where)}};
  add_source(file, operation);
  add_parameters(file, operation);
  add_macros(file, geometry, operation);

  Named<Yaml> launch;
  add_arguments(file, operation, launch);
  launch.insert(launch.end(), {{"launch", kernel_name(kernel)},
                               {"grid", Yaml::list(geometry.grid, where)},
                               {"block", Yaml::list(geometry.block, where)}});
  if (const auto bytes = kernel.find("SharedMemory"))
    launch.emplace_back("shared_bytes", whole(file, *bytes));
  operation.emplace_back("steps", Yaml::map(launch, where));
  return without_cached_arrays(
      read_single_file(Yaml::map(operation, file.root.where()), file.files));
}

}  // namespace tilesmith::t1

namespace tilesmith {

Operation open_operation(const std::string& name, const Location& named_at) {
  if (!t1::is_specification(name)) return load_operation(name, named_at);
  return t1::load_operation(named_at.file.empty() ? name : beside(named_at.file, name));
}

}  // namespace tilesmith
