// What NVIDIA's compilers tell of each kernel: its parameters in the PTX, and its resources in the
// log of ptxas.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <sstream>

#include "support/lists.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/backend/symbols.hpp"

namespace tilesmith {
namespace {

// `.param .s32 NAME` gives "u32", and `.param .align 4 .b8 NAME[12]` gives "b96".
std::string parameter_type(const std::string& declaration) {
  const std::size_t bracket = declaration.find('[');
  const int count = bracket == std::string::npos ? 1 : std::stoi(declaration.substr(bracket + 1));
  std::istringstream words(declaration);
  for (std::string word; words >> word;) {
    if (word.size() < 3 || word[0] != '.' || std::isdigit(word[2]) == 0) continue;
    return fmt::format(" {}{}", word[1] == 's' ? 'u' : word[1], count * std::stoi(word.substr(2)));
  }
  return "";
}

// Each kernel's symbol, with its parameters' types.
std::map<std::string, std::string> entries_in(const std::string& ptx) {
  const std::string heading = ".entry ";
  std::map<std::string, std::string> entries;
  for (std::size_t at = 0; (at = ptx.find(heading, at)) != std::string::npos;) {
    at += heading.size();
    const std::size_t open = ptx.find('(', at);
    std::string& types = entries[ptx.substr(at, std::min(open, ptx.find('\n', at)) - at)];
    types.clear();  // A kernel may be declared before it is defined.
    std::istringstream list(ptx.substr(open + 1, ptx.find(')', open) - open - 1));
    for (std::string each; std::getline(list, each, ',');) types += parameter_type(each);
  }
  return entries;
}

std::string parameters_heading(const std::string& symbol) {
  return "parameters of " + symbol + ":";
}

}  // namespace

// It ends where the next begins.
std::string kernel_report(const std::string& log, const std::string& symbol) {
  const std::string heading = "Compiling entry function '";
  const std::size_t start = log.find(heading + symbol + "'");
  return start == std::string::npos ? "" : log.substr(start, log.find(heading, start + 1) - start);
}

Compilation with_kernels(Compilation compilation, const Source& source, const std::string& ptx) {
  const std::map<std::string, std::string> entries = entries_in(ptx);
  compilation = with_symbols(std::move(compilation), source, keys_of(entries));
  if (!compilation.ok()) return compilation;
  std::string report = compilation.log;
  for (const auto& [symbol, types] : entries) {
    const auto is_it = [&, &symbol = symbol](const std::string& kernel) {
      return symbol_of(kernel, compilation) == symbol;
    };
    if (std::ranges::any_of(source.kernels, is_it)) {
      compilation.log += parameters_heading(symbol) + types + '\n';
    } else {
      boost::erase_first(report, kernel_report(report, symbol));
    }
  }
  compilation.resources = read_ptxas_report(report);
  return compilation;
}

std::optional<std::vector<KernelParameter>> read_parameters(const std::string& log,
                                                            const std::string& symbol) {
  const std::size_t heading = log.find(parameters_heading(symbol));
  if (heading == std::string::npos) return std::nullopt;
  const std::size_t start = heading + parameters_heading(symbol).size();
  std::istringstream types(log.substr(start, log.find('\n', start) - start));
  std::vector<KernelParameter> parameters;
  for (std::string type; types >> type;) {
    parameters.push_back({KernelParameter::Kind{type[0]}, std::stoll(type.substr(1)) / 8});
  }
  return parameters;
}

db::Resources read_ptxas_report(const std::string& log) {
  // The largest number that comes right before `unit`.
  const auto largest = [&](const std::string& unit) {
    std::optional<std::int64_t> most;
    for (std::size_t at = 0; (at = log.find(unit, at + 1)) != std::string::npos;) {
      const std::size_t start = log.find_last_not_of("0123456789", at - 1) + 1;
      if (start < at)
        most = std::max<std::int64_t>(most.value_or(0), std::stoll(log.substr(start, at - start)));
    }
    return most;
  };
  const auto registers = largest(" registers");
  if (!registers) return {};
  return {registers, largest(" bytes spill stores").value_or(0),
          largest(" bytes smem").value_or(0)};
}

}  // namespace tilesmith
