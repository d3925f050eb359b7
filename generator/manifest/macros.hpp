// How a manifest's parameters, sizes, attributes and arguments reach a source that has macros or
// constants of their names.
#pragma once

#include "generator/manifest/family.hpp"
#include "generator/manifest/library_headers.hpp"

namespace tilesmith {

// A constant of the source gets its value from a macro of this prefix, and so keeps its type and
// its scope.
inline constexpr std::string_view value_prefix = "TILESMITH_VALUE_OF_";

// Those of any of its variants.
LibraryHeaders headers_of(const Program& program);

// Gives a program that has all else the manifest's `macros` and the automatic ones, in place of the
// source's own values.
void add_macros(const Yaml& manifest, const SymbolTable& symbols, const LibraryHeaders& headers,
                Program& program);

// Whether the source names each kernel that the steps launch.
bool has_kernels(const Program& program);

// What the launched kernels can reach of `code`, and what `roots` can.
std::string kernel_code(const std::string& code, const Program& program, const SymbolTable& symbols,
                        std::set<std::string> roots);

// All the values that a name can have, if they are known.
std::vector<Value> choices_of(const std::string& name, const SymbolTable& symbols);

}  // namespace tilesmith
