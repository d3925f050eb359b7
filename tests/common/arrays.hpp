// For tests of data files.
#pragma once

#include "support/error.hpp"
#include "support/npy.hpp"
#include "tests/common/program.hpp"

namespace tilesmith::test {

using Reals = std::vector<double>;

// As one piece of `rows` rows.
inline void write_rows(const std::string& path, const WriteRows& write, std::string_view type,
                       Integer rows, const Reals& values) {
  const ElementType& element = element_type(type);
  std::vector<char> bytes(values.size() * element.bytes);
  convert(element_type("f64"), values.data(), element, bytes.data(), std::ssize(values), path);
  OutputFile file(path);
  write({element, 0, rows, rows, std::ssize(values) / rows, bytes.data()}, file);
  file.commit();
}

inline void save_npy(const std::string& path, std::string_view type, const Shape& shape,
                     const Reals& values) {
  write_rows(path, npy_writer(shape), type, 1, values);
}

// The message of the InputError that `action` throws, or nothing.
template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace tilesmith::test
