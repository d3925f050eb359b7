// The parts from which an operation is read, whether from several files or from one.
#pragma once

#include "generator/manifest/operation.hpp"

namespace tilesmith {

// All of an operation but its reference and its families.
Operation read_contract(const Yaml& yaml, SourceFiles files);

// `of_calls` lacks the names that only programs see.
void read_checks(const Yaml& yaml, const SymbolTable& of_calls, Operation& operation);
void read_awkward_calls(const Yaml& yaml, Operation& operation);

// A program, or `{files: ...}`.
void read_reference(const Yaml& yaml, Operation& operation);

// The operation's symbols, with expected_X for each output X.
SymbolTable reference_symbols(const Operation& operation, const Location& where);
void set_reference(Program program, Operation& operation);

// Narrows the calls that are legal.
void require(const std::string& text, const Node& holds, Operation& operation);

// An operation with its one family: the format of docs/own-kernels.md.
Operation read_single_file(const Yaml& yaml, SourceFiles files);

}  // namespace tilesmith
