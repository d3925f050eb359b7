#include "tuner/measure/shrinking.hpp"

#include <algorithm>
#include <bit>

namespace tilesmith {
namespace {

// Throws runtime::IllegalCall.
Scope resized(const Signature& signature, const Scope& problem, const Scope& sizes) {
  const Scope stated = read_fields(signature, split_key(problem_key(signature, problem)));
  return runtime::complete(signature, merged(sizes, stated));
}

Integer halved(Integer size) {
  const auto unit = std::min<Integer>(256, std::bit_floor(static_cast<std::uint64_t>(size / 2)));
  return size - size / 2 / unit * unit;
}

std::optional<Scope> smaller(const Signature& signature, const Scope& problem,
                             Integer least_halved) {
  std::optional<Scope> result;
  for (const runtime::Field& field : signature.fields) {
    if (field.role != Role::size) continue;
    const Integer size = as_integer(problem.at(field.name));
    if (size < least_halved) continue;
    try {
      result = resized(signature, problem, {{field.name, halved(size)}});
      least_halved = size + 1;
    } catch (const runtime::IllegalCall&) {
      // Another size may give way.
    }
  }
  return result;
}

}  // namespace

Scope screening_problem(const Operation& operation, const Scope& problem) {
  if (operation.screening.empty()) return problem;
  Scope sizes;
  for (const auto& [name, size] : operation.screening) {
    if (size.integer(problem) < 1) throw size.failure("a size for screening must be at least 1");
    sizes[name] = size.integer(problem);
  }
  try {
    return resized(operation.signature, problem, sizes);
  } catch (const runtime::IllegalCall& error) {
    throw InputError(
        operation.screening[0].second.where,
        "the problem for screening is not legal: {}. Give `screening` sizes that meet that",
        error.what());
  }
}

Scope shrunk(const Operation& operation, Scope problem, Integer least_halved,
             const std::function<bool(const Scope&)>& too_large) {
  while (too_large(problem)) {
    std::optional<Scope> next = smaller(operation.signature, problem, least_halved);
    if (!next) break;
    problem = std::move(*next);
  }
  return problem;
}

}  // namespace tilesmith
