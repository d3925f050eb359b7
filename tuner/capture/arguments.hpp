// Gives the saved bytes of a launch their meaning: numbers, structs, and pointers into buffers.
#pragma once

#include "support/array.hpp"
#include "tuner/capture/layout.hpp"
#include "tuner/capture/recording.hpp"

namespace tilesmith::capture {

// The declaration that a launch belongs to.
struct LaunchedKernel : KernelSource {
  std::string name;  // With its namespaces.
  std::vector<Tokens> template_arguments;
  std::vector<Tokens> resolved_types;  // As the symbol has them. None for `extern "C"`.
};

// Throws InputError if the source has none that fits.
LaunchedKernel launched_kernel(const Launch& launch, const SourceCode& source);

// Hands out names that a manifest can declare, each once.
class Names {
 public:
  Names();
  std::string take(std::string wanted);
  bool is_free(const std::string& name) const;

 private:
  std::set<std::string> taken_;
};

struct CapturedBuffer {
  std::string name;
  ElementType type;
  std::string_view before;  // In the launch's memory.
  std::string_view after;
  std::string variable;    // Its qualified name, if it is the contents of one.
  bool is_typed = true;    // False for the bytes of mixed or unknown types.
  bool is_shared = false;  // Its allocation may hold other arrays too.

  bool is_real() const { return type.kind == runtime::Kind::floating; }
  Integer count() const { return std::ssize(before) / type.bytes; }
  bool is_output() const { return variable.empty() && before != after; }
};

struct IntegerArgument {
  std::string name;
  Integer value = 0;
};

// Its texts are a manifest's.
struct Arguments {
  std::vector<CapturedBuffer> buffers;
  std::vector<IntegerArgument> integers;  // Those that are positive, and so could be sizes.

  // With `@N@` for the value of integers[N], which may become a size.
  std::vector<std::string> texts;
};

// Throws JobError, which names the argument, for a launch that cannot be replayed.
Arguments read_arguments(const Launch& launch, const LaunchedKernel& kernel,
                         const SourceCode& source, Names& names, Reporter& reporter);

}  // namespace tilesmith::capture
