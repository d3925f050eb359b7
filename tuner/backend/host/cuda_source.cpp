// The parts of CUDA C++ that no macro can give a meaning on the host.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "generator/manifest/cpp/reader.hpp"
#include "generator/manifest/library_headers.hpp"
#include "tuner/backend/host/host.hpp"

namespace tilesmith {

std::string as_host_source(std::string source) {
  static const std::set<std::string> stood_in_for{
      "cuda.h",         "cuda_runtime.h",    "cuda_runtime_api.h", "device_launch_parameters.h",
      "vector_types.h", "vector_functions.h"};
  const std::string code = code_in(source);
  for (const std::size_t at : mentions(code, "include")) {
    const Directive directive = directive_at(source, at);
    const std::string header = header_name(directive.operand);
    if (directive.keyword != "include" || !stood_in_for.contains(header)) continue;
    const std::size_t start = code.rfind('#', at);
    blank(source, {start, source.find(header, at) + header.size() + 1 - start});
  }
  // From the end, so that the earlier positions hold.
  std::vector<std::size_t> places = mentions(code, "extern");
  std::ranges::reverse(places);
  for (const std::size_t at : places) {
    const std::string declaration = code.substr(at, code.find_first_of(";{", at) - at);
    const std::size_t bracket = declaration.find('[');
    const bool is_shared =
        !mentions(declaration, "__shared__").empty() || token_before(code, at) == "__shared__";
    if (!is_shared || bracket == std::string::npos) continue;
    const std::string name = token_before(declaration, bracket);
    source.insert(
        at + declaration.rfind(']') + 1,
        fmt::format(" = reinterpret_cast<decltype({})>(tilesmith::host::dynamic_shared_memory)",
                    name));
    source.replace(at + declaration.rfind(name, bracket), name.size(), "(&" + name + ")");
    blank(source, {at, std::string_view("extern").size()});
  }
  return source;
}

}  // namespace tilesmith
