// The contract that an operation's families must meet.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generator/manifest/family.hpp"

namespace tilesmith {

struct BufferLayout {
  std::string name;
  Expression type;
  Expression rows;
  Expression columns;
  Expression pitch;  // In elements.
  Expression input;  // Whether the operation reads it.
  bool output = false;

  bool has_rows() const { return rows.text != "1"; }
};

struct Distribution {
  bool integers = false;
  Expression low;
  Expression high;
  std::string file;  // If not empty, an .npy file holds the elements instead.
};

// All are 0 for `exact`: the reference, rounded once.
struct Tolerance {
  Expression relative;
  Expression absolute;
  Expression peak;
};

// One kind of input, and how near the reference the result must come on it.
struct Check {
  std::string name;
  Named<Expression> overrides;  // Of arguments.
  std::map<std::string, Distribution> fills;
  std::optional<Tolerance> tolerance;  // Without one, it follows each element's sensitivity.
  std::optional<Program> prepare;      // Runs after the fills, and may rewrite any input.
};

// A call that the tuned problem does not exercise, though a header may be sent it.
struct AwkwardCall {
  Named<Expression> overrides;             // Of sizes and arguments.
  std::map<std::string, Integer> offsets;  // Of buffers from an aligned address, in elements.
  Location where;
};

// A program that does the operation's arithmetic as fast as the device can, and nothing else.
struct Ceiling {
  Program program;
  Expression flops;
};

// The variant that the author of a single-file operation would run without a tuner.
struct DefaultVariant {
  Configuration config;
  std::string source;  // The template with its own values, includes in place.
};

struct Operation {
  Signature signature;
  std::string signature_notation;
  std::vector<BufferLayout> buffers;
  Expression flops;
  Expression bytes;
  Program reference;  // Writes each output X to expected_X: doubles, in rows without padding.
  bool reference_writes_outputs = false;            // As a variant does, and not to expected_X.
  std::map<std::string, std::string> answer_files;  // By output. They replace the reference.
  std::string python_reference;                     // FILE:FUNCTION, if that replaces it.
  std::string caveat;                               // What users should know of these checks.
  std::optional<Ceiling> ceiling;
  // The input that a timed call finds just written. Without one, it is the first.
  std::optional<Expression> written_before;
  Named<Expression> screening;  // Sizes of a smaller problem to search on, from the real one's.
  std::vector<Check> checks;    // Variants are timed on the first one's inputs.
  std::optional<std::vector<AwkwardCall>> awkward_calls;  // If the author lists any.
  bool is_builtin = false;
  std::vector<Family> families;
  std::optional<DefaultVariant> default_variant;  // Of the first family.
  SymbolTable symbols;
  SourceFiles files;

  const std::string& name() const { return signature.name; }
};

std::vector<std::string> builtin_operations();

// `name` is a built-in operation, or the path of an operation file as `named_at` would mean it.
Operation load_operation(const std::string& name, const Location& named_at = {});

// An operation with its one family, in the format of docs/own-kernels.md. Its results go stale when
// `files` change. Unlike load_operation(), this allows a parameter that changes nothing.
Operation read_single_file(const Yaml& yaml, SourceFiles files);

// The families that `wanted` names, in its order, or all of them if it is empty. An entry that is
// the path of a manifest first adds that family to the operation.
std::vector<const Family*> select_families(Operation& operation,
                                           const std::vector<Setting>& wanted);

// True for a file's path, false for a bare name.
bool looks_like_path(const std::string& name);

// Writes NAME.cu and NAME.yaml in the working folder. Throws InputError rather than replace one.
void write_starter(const std::string& name);

}  // namespace tilesmith
