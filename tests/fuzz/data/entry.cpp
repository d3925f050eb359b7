// libFuzzer's way into the target that $TARGET names.
#include <cstdlib>

#include "support/files.hpp"
#include "tests/fuzz/targets.hpp"

// No parser needs the built-in files.
auto tilesmith::embedded_files() -> decltype(embedded_files()) { std::abort(); }

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto target = tilesmith::fuzz::targets.at(std::getenv("TARGET"));
  target({bytes, size});
  return 0;
}
