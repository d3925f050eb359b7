// Writes values as C++, such that users' text stays text.
#pragma once

#include <string>
#include <string_view>

#include "generator/expression/tree.hpp"

namespace tilesmith {

// Any bytes as a string literal. A long one continues over several lines.
std::string cpp_string(std::string_view bytes, std::size_t line_width = std::string::npos);

std::string cpp_literal(const Value& value);

// As a macro's text or a template argument: a word without quotes, and a type as CUDA spells it.
std::string cpp_token(const Value& value);

// Whether a source's `text` is that token, or another way to write it.
bool spells(const std::string& text, const std::string& token);

// As `blur` and `filters::blur` are.
bool is_qualified_name(std::string text);

// `name`, with an underscore after it if it is a C++ keyword.
std::string cpp_name(const std::string& name);

// The C++ type for an element type, or "void" if standard C++ has none.
std::string cpp_type(const runtime::ElementType& type);

}  // namespace tilesmith
