// T1's generated and raw arrays, as the .npy files that an operation reads.
#pragma once

#include "generator/manifest/sources.hpp"
#include "generator/manifest/yaml.hpp"
#include "support/array.hpp"

namespace tilesmith::t1 {

// Both return the path of a file in the cache, which is named after what it holds.

// `formula` gives element `i`.
std::string generated_file(const Yaml& formula, const ElementType& type, Integer count);

// `path` names a file of bare elements, which is noted in `files`.
std::string converted_file(const Yaml& path, const ElementType& type, Integer count,
                           SourceFiles& files);

// Whether one of those two made it.
bool is_cached_array(const std::string& path);

}  // namespace tilesmith::t1
