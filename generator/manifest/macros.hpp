// How a manifest's parameters, sizes, attributes and arguments reach a source that has macros or
// constants of their names, and whether each parameter does reach it.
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

// Then gives it a template for each set of macros that its launches have of their own.
void add_step_macros(const Yaml& manifest, const SymbolTable& symbols,
                     const LibraryHeaders& headers, Program& program);

// Whether the source names each kernel that the steps launch.
bool has_kernels(const Program& program);

// What the launched kernels can reach of `code`, and what `roots` can.
std::string kernel_code(const std::string& code, const Program& program, const SymbolTable& symbols,
                        std::set<std::string> roots);

// Throws InputError for a parameter that can change neither a binary nor a plan, whatever the
// problem, the device and the other parameters are. `symbols` is the operation's.
void require_effective_parameters(const Yaml& manifest, const Family& family, SymbolTable symbols);

}  // namespace tilesmith
