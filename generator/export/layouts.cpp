// Databases of format 1 have signatures without the buffers' pitches, which a header needs to tell
// buffers that overlap from buffers that interleave.
#include <algorithm>

#include "generator/export/header.hpp"
#include "generator/manifest/operation.hpp"
#include "runtime/notation.hpp"

namespace tilesmith {
namespace {

constexpr std::size_t parts_without_layout = 4;

bool is_alike(const Signature& a, const Signature& b) {
  const auto extent = [](const runtime::BufferSignature& buffer) {
    return buffer.name + to_notation(buffer.elements);
  };
  return a.name == b.name &&
         std::ranges::equal(a.fields, b.fields, {}, &runtime::Field::name, &runtime::Field::name) &&
         std::ranges::equal(a.buffers, b.buffers, {}, extent, extent);
}

std::optional<Operation> operation_at(const std::string& name) {
  try {
    return load_operation(name);
  } catch (const InputError&) {
    return std::nullopt;  // A family's manifest, or a file that has gone.
  }
}

}  // namespace

std::string with_layouts(const std::string& signature, const SourceFiles& files,
                         const std::string& name) {
  Node tree = runtime::read_tree(signature);
  if (tree.find("buffer")->children.size() > parts_without_layout) return signature;
  std::vector<std::string> places;
  for (const auto& [path, fingerprint] : files) {
    if (path.ends_with(".yaml") || path.ends_with(".yml")) places.push_back(path);
  }
  places.push_back(name);
  for (const std::string& place : places) {
    const std::optional<Operation> current = operation_at(place);
    if (!current || !is_alike(current->signature, runtime::read_signature(tree))) continue;
    auto layout = current->buffers.begin();
    for (Node& entry : tree.children) {
      if (!entry.is("buffer")) continue;
      entry.children.insert(entry.children.end(), {layout->columns.tree, layout->pitch.tree});
      ++layout;
    }
    return to_notation(tree);
  }
  return signature;
}

}  // namespace tilesmith
