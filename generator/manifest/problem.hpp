// A problem is a value for each of an operation's fields.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generator/expression/tree.hpp"
#include "runtime/signature.hpp"
#include "support/error.hpp"

namespace tilesmith {

using runtime::Role;
using runtime::Signature;

// `name=text`, as a user gave it.
struct Setting {
  std::string name;
  std::string text;
  Location where;
};

// Splits "m=16" and the like. Refuses a word with no `=`, and a name given twice.
std::vector<Setting> read_settings(const std::vector<std::string>& words);

// Checks each setting by itself; some fields may be missing.
Scope read_fields(const Signature& signature, const std::vector<Setting>& settings);

// A legal problem with every field set.
Scope read_problem(const Signature& signature, const std::vector<Setting>& settings,
                   const Location& where);

// Whether an argument has its default value.
bool is_default(const runtime::Field& field, const Scope& problem);

// "m=16 n=2048 k=8192 dtype=f16 a=row b=col", then the arguments that are not at their default.
std::string problem_key(const Signature& signature, const Scope& problem);
Scope problem_from_key(const Signature& signature, const std::string& key);

// Nothing if the key was written under a signature that has since changed too much.
std::optional<Scope> try_problem_from_key(const Signature& signature, const std::string& key);

// "dtype=f16 a=row b=col"
std::string attribute_key(const Signature& signature, const Scope& problem);

// As a key spells a value, and read_value() reads it: a word that is no name stands in quotes.
std::string key_text(const Value& value);

// As a manifest spells it, so that a real stays one.
std::string spelled(const Value& value);

// The settings of a key such as those above, or of a variant's parameters. They keep their quotes.
std::vector<Setting> split_key(const std::string& key);

}  // namespace tilesmith
