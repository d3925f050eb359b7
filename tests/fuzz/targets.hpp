// What libFuzzer, and the tests' own mutations, feed bytes to. Each parser must return or refuse:
// any other exception, a crash or a sanitizer's report is a finding. Seeds are in data/NAME/.
#pragma once

#include <unistd.h>

#include <map>
#include <stdexcept>

#include "generator/expression/expression.hpp"
#include "runtime/notation.hpp"
#include "support/npy.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/formats/light_curve.hpp"
#include "tuner/search/replay.hpp"

namespace tilesmith {

FileFormat apsp_format();
FileFormat attention_format();

namespace fuzz {

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// 1 if the action returns, and 0 if it refuses.
template <class Refusal, class Action>
int accepts(const Action& action) {
  try {
    action();
    return 1;
  } catch (const Refusal&) {
    return 0;
  }
}

// The bytes come through a pipe, so that they land on the heap. AddressSanitizer would not see a
// read past the end of a mapped file.
template <class Read>
int accepts_file(std::string_view bytes, const Read& read) {
  std::array<int, 2> ends{};
  bytes = bytes.substr(0, 4096);  // Any pipe holds this much.
  require(pipe(ends.data()) == 0 && write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes),
          "the pipe takes the input");
  close(ends[1]);
  const int accepted = accepts<InputError>([&] { read("/dev/fd/" + std::to_string(ends[0])); });
  close(ends[0]);
  return accepted;
}

inline int expressions(std::string_view text) {
  const auto value_of = [](const Node& tree, const Scope& scope) {
    std::optional<Value> value;
    accepts<FormulaError>([&] { value = runtime::evaluate(tree, scope); });
    return value;
  };
  Node tree;
  const int parsed = accepts<FormulaError>([&] { tree = parse_expression(text); });
  const Scope x{{"x", Integer{-7}}};
  const Scope y{{"y", Integer{1} << 40}};
  const std::string stored = to_notation(fold(tree, x));
  require(value_of(runtime::read_tree(stored), y) == value_of(tree, merged(x, y)),
          "folding and storing keep the value");
  return parsed + accepts<FormulaError>([&] { evaluate_list(text); });
}

// The first and the last row of each input, as `run` would ask for them.
inline void read_ends(const Task& task, const char* type, Integer rows, Integer columns) {
  std::vector<char> row(columns * element_type(type).bytes);
  for (const auto& input : task.inputs) {
    for (const Integer first : {Integer{0}, rows - 1}) {
      input.second({element_type(type), first, 1, rows, columns, row.data()});
    }
  }
}

inline Reporter silent;

inline int arrays(std::string_view bytes) {
  const auto npy = [](const std::string& path) { read_npy(path).reals(); };
  const auto graph = [](const std::string& path) {
    const Task task = apsp_format().read({path}, silent);
    const Integer vertices = as_integer(task.fields.at("V"));
    read_ends(task, "i32", vertices, vertices);
  };
  const auto attention = [](const std::string& path) {
    const Task task = attention_format().read({path}, silent);
    const auto size = [&](const char* name) { return as_integer(task.fields.at(name)); };
    read_ends(task, "f16", size("b"), size("n") * size("d"));
  };
  return accepts_file(bytes, npy) + accepts_file(bytes, graph) + accepts_file(bytes, attention);
}

inline int tables(std::string_view text) {
  const auto numbers = [](const std::string& path) {
    const Array array = read_numbers(path);
    require(std::ssize(array.contents.bytes) == element_count(array.shape) * array.type.bytes,
            "a table has as many numbers as its shape");
  };
  const auto curve = [&](const std::string& path) {
    read_light_curve(path, text.size() % 4 == 0 ? "2,1" : "", "", silent);
  };
  return accepts_file(text, numbers) + accepts_file(text, curve) +
         accepts_file(text, read_recorded_space);
}

// Each returns how many of its parsers took the bytes.
inline const std::map<std::string, int (*)(std::string_view)> targets{
    {"expressions", expressions}, {"arrays", arrays}, {"tables", tables}};

}  // namespace fuzz
}  // namespace tilesmith
