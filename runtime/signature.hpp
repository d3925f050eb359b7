// What a call to an operation consists of, and which calls are legal.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/formula.hpp"

namespace tilesmith::runtime {

enum class Role {
  size,       // A kernel tuned for one size may serve a nearby one.
  attribute,  // A type, layout or mode. Matches exactly.
  argument,   // Anything else that a call passes by value: a leading dimension, a scalar.
};

struct Field {
  std::string name;
  Role role = Role::size;
  std::string type;              // Of a size or an argument.
  std::vector<Value> choices;    // Of an attribute.
  std::optional<Node> fallback;  // The value when a call gives none.
};

struct BufferSignature {
  std::string name;
  Node type;
  Node elements;
  bool written = false;
  Node columns;
  Node pitch;  // In elements.
};

struct Requirement {
  std::string text;
  Node holds;
};

struct Signature {
  std::string name;
  std::vector<Field> fields;
  std::vector<BufferSignature> buffers;
  std::vector<Requirement> requirements;
};

struct IllegalCall : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline Signature read_signature(const Node& tree) {
  Signature signature{as_word(tree[0].value), {}, {}, {}};
  for (const Node& entry : tree.children) {
    if (entry.op != Op::form) continue;
    const std::string& name = as_word(entry[0].value);
    if (entry.is("size")) {
      signature.fields.push_back({name, Role::size, "i64", {}, std::nullopt});
    } else if (entry.is("attribute")) {
      Field field{name, Role::attribute, "", {}, entry[1][0]};
      for (const Node& choice : entry[1].children) field.choices.push_back(choice.value);
      signature.fields.push_back(field);
    } else if (entry.is("argument")) {
      signature.fields.push_back({name, Role::argument, as_word(entry[1].value), {}, entry[2]});
    } else if (entry.is("buffer")) {
      // (buffer name type elements written columns pitch). Without the last two, it is one row.
      const bool pitched = entry.children.size() > 5;
      signature.buffers.push_back({name, entry[1], entry[2], is_true(entry[3].value),
                                   entry[pitched ? 4 : 2], entry[pitched ? 5 : 2]});
    } else if (entry.is("require")) {
      signature.requirements.push_back({name, entry[1]});
    }
  }
  return signature;
}

// Fills in the fields that `call` leaves out. Throws IllegalCall if the result is not legal.
inline Scope complete(const Signature& signature, Scope call) {
  try {
    for (const Field& field : signature.fields) {
      auto given = call.find(field.name);
      if (given == call.end()) {
        if (!field.fallback) throw IllegalCall("'" + field.name + "' is missing");
        given = call.emplace(field.name, evaluate(*field.fallback, call)).first;
      }
      Value& value = given->second;
      if (field.role == Role::size && as_integer(value) < 0) {
        throw IllegalCall("'" + field.name + "' is negative");
      }
      if (field.role == Role::argument && element_type(field.type).kind == Kind::floating) {
        value = as_real(value);
      }
    }
    for (const Requirement& requirement : signature.requirements) {
      if (!is_true(evaluate(requirement.holds, call))) {
        throw IllegalCall(signature.name + " requires " + requirement.text);
      }
    }
  } catch (const FormulaError& error) {
    throw IllegalCall(error.what());
  }
  return call;
}

// Gives every buffer the address `address`, to ask which plans hold for that alignment.
inline Scope with_buffers_at(const Signature& signature, Scope call, Integer address) {
  for (const BufferSignature& buffer : signature.buffers) call[buffer.name] = address;
  return call;
}

// An address that satisfies every alignment guard, as a device allocation's does.
inline constexpr Integer aligned_address = Integer{1} << 20;

}  // namespace tilesmith::runtime
