// Compiles a source whose launches need several binaries, into one image.
#include <boost/algorithm/string/replace.hpp>

#include "runtime/image_parts.hpp"
#include "tuner/backend/symbols.hpp"
#include "tuner/compile/pool.hpp"

namespace tilesmith {

Compilation compile_parts(const Compiler& compiler, const Source& source,
                          const std::string& architecture) {
  if (source.parts.empty()) return compiler.compile(source, architecture);
  Compilation whole;
  std::vector<std::string> binaries(source.parts.size() + 1);
  for (std::size_t part = 0; part < binaries.size(); ++part) {
    const Source& own = part == 0 ? source : source.parts[part - 1];
    if (own.kernels.empty()) continue;
    Compilation compiled = compiler.compile(own, architecture);
    if (!compiled.ok()) return compiled;
    const auto marked = [&](const std::string& name) {
      return runtime::PartName{name, part}.text();
    };
    for (const auto& [name, symbol] : compiled.symbols)
      whole.symbols[marked(name)] = marked(symbol);
    for (const std::string& kernel : own.kernels) {
      // ptxas puts a symbol in quotes, and the list of its parameters follows a colon.
      const std::string symbol = symbol_of(kernel, compiled);
      boost::replace_all(compiled.log, "'" + symbol + "'", "'" + marked(symbol) + "'");
      boost::replace_all(compiled.log, " " + symbol + ":", " " + marked(symbol) + ":");
    }
    whole.log += compiled.log;
    for (const auto most :
         {&db::Resources::registers, &db::Resources::spill_bytes, &db::Resources::shared_bytes}) {
      whole.resources.*most = std::max(whole.resources.*most, compiled.resources.*most);
    }
    binaries[part] = std::move(compiled.image);
  }
  whole.image = runtime::join_parts(binaries);
  return whole;
}

}  // namespace tilesmith
