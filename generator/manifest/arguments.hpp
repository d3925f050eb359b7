// Reads a launch's arguments into the forms that runtime/plan.hpp runs.
#pragma once

#include <string>
#include <vector>

#include "generator/manifest/struct_types.hpp"
#include "generator/manifest/symbol_table.hpp"

namespace tilesmith {

// Each struct with named members is added to `structs`, where {struct: NAME} finds the shared ones.
Node read_argument(const Yaml& yaml, const SymbolTable& symbols, std::vector<StructType>& structs);

// Adds the entries of a manifest's `structs`.
void read_shared_structs(const Yaml& manifest, const SymbolTable& symbols,
                         std::vector<StructType>& structs);

struct Pointer {
  Node address;
  Node type;
};

// The buffer that `map[key]` names, moved on by `map.offset` elements.
Pointer read_pointer(const Yaml& map, const std::string& key, const SymbolTable& symbols);

// The form (head expression ...).
Node read_list(const std::string& head, const std::vector<Yaml>& items, const SymbolTable& symbols);

// The bytes that `count` elements of `type` take.
Node bytes_of(Node count, Node type);

}  // namespace tilesmith
