// For manifests that are written from another's source, which cannot say `atomics` itself.
#pragma once

#include <string>

namespace tilesmith {

// Whether a kernel that names this may add reals in an order that varies.
inline bool is_atomic_addition(const std::string& name) {
  return name.starts_with("atomicAdd") || name.starts_with("atomicCAS") ||
         name == "unsafeAtomicAdd" || name == "fetch_add";
}

}  // namespace tilesmith
