// What both forms of the header share.
#pragma once

#include <set>
#include <string>

#include "generator/export/header.hpp"

namespace tilesmith {

// The opening comment, with a line for each kernel.
std::string banner(const ExportBundle& bundle, const Signature& signature);

// A name that differs between headers whose kernels or `code` differ.
std::string edition(const ExportBundle& bundle, const std::string& code);

// `struct Problem`: a member for each field. Arguments whose default varies are std::optional.
std::string problem_struct(const Signature& signature);

bool is_optional(const runtime::Field& field);
bool is_enumeration(const runtime::Field& field);
bool is_real(const runtime::Field& field);

// A value of the field, as an initialiser for its member.
std::string member_value(const runtime::Field& field, const Value& value);

// The text that runtime::unpack_image() turns back into `image`.
std::string pack_image(std::string_view image);

// Joins runtime/ files into one text, to go inside a header's own namespace.
class Amalgam {
 public:
  // Adds the file after those that it includes, unless it is already there.
  void add(const std::string& path);

  std::set<std::string> includes;  // The lines that include system headers.
  std::string text;

 private:
  std::set<std::string> added_;
};

}  // namespace tilesmith
