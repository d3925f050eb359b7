// The C++ side of struct arguments with named members. The template declares each where it likes,
// since a member's type may come from its own includes, and the compiler then confirms the layout.
#pragma once

#include <string>
#include <vector>

#include "generator/expression/expression.hpp"

namespace tilesmith {

struct StructType {
  struct Member {
    std::string name;
    std::string type;  // In C++, with {} for the element type if it has one.
    Expression element;
  };

  std::string name;     // As the end of the source sees it.
  Expression argument;  // The plan's form.
  std::vector<Member> members;
  bool is_shared = false;  // It is an entry of `structs`.
};

// For the start of a source: TILESMITH_MEMBERS(NAME), which declares a struct's members.
std::string member_macros(const std::vector<StructType>& structs, const Scope& values);

// For its end: assertions that each struct is laid out as the plan fills it.
std::string layout_assertions(const std::vector<StructType>& structs, const Scope& values);

}  // namespace tilesmith
