// A long problem, shrunk. A running kernel cannot be stopped short of losing the worker and its
// references, so this is where a hopeless variant can show itself cheaply.
#pragma once

#include <algorithm>
#include <optional>

#include "generator/operation.hpp"

namespace tilesmith {

// `problem` with its largest size halved, again and again, until it has a sixteenth of the
// arithmetic; or nothing if the operation allows no such call. Arguments take their defaults.
inline std::optional<Scope> miniature_of(const Operation& operation, const Scope& problem) {
  constexpr Integer least_size = 256;  // Below this, a tile may no longer fit.
  Scope given;
  std::vector<std::string> sizes;
  for (const runtime::Field& field : operation.signature.fields) {
    if (field.role != Role::argument) given[field.name] = problem.at(field.name);
    if (field.role == Role::size) sizes.push_back(field.name);
  }
  if (sizes.empty()) return std::nullopt;
  for (;;) {
    // An odd size stays, since rounding would change which variants are valid.
    const auto half = [&](const std::string& name) {
      const Integer size = as_integer(given.at(name));
      return size % 2 == 0 ? size / 2 : 0;
    };
    const std::string largest = std::ranges::max(sizes, {}, half);
    if (half(largest) < least_size) return std::nullopt;
    given[largest] = half(largest);
    try {
      Scope call = runtime::complete(operation.signature, given);
      if (16 * operation.flops.real(call) <= operation.flops.real(problem)) return call;
    } catch (const runtime::IllegalCall&) {
      return std::nullopt;
    }
  }
}

}  // namespace tilesmith
