// A manifest names a kernel as C++ does, and a binary as the linker does.
#pragma once

#include "tuner/backend/backend.hpp"

namespace tilesmith {

// Only the compiler can tell the symbol of such a kernel, and it emits none unless it is asked.
inline bool is_instantiation(const std::string& kernel) { return kernel.ends_with('>'); }

// The instantiations and variables whose symbols a compiler is asked for, as Compilation::symbols
// has them.
std::vector<std::string> name_expressions(const Source& source);

struct Declaration {
  std::string name;        // "filters::blur<16>"
  std::string parameters;  // "(float*, int)", or empty if the symbol does not say.
};

Declaration demangle(const std::string& symbol);

// Finds the source's other kernels among `entries`, the kernels of the binary. The compilation
// fails if one is absent or ambiguous.
Compilation with_symbols(Compilation compilation, const Source& source,
                         const std::vector<std::string>& entries);

std::string symbol_of(const std::string& kernel, const Compilation& compilation);

// `plan`, naming each kernel and variable by its symbol in the compilation's binary. Throws
// InputError if the compiler has told a kernel's parameters, and a launch's arguments do not fit
// them.
Node linked(Node plan, const Compilation& compilation);

}  // namespace tilesmith
