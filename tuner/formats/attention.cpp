// The files of NTHU's FlashAttention assignment. The input has B, N and d as int32, and then each
// batch's Q, K and V as N x d float32. The output is B x N x d float32, with no header.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "support/npy.hpp"
#include "tuner/formats/format.hpp"

namespace tilesmith {
namespace {

constexpr Integer header_bytes = 12;
constexpr Integer float_bytes = 4;
constexpr double largest_sum = 1e38;  // The difference of two is still a float32.
constexpr std::array operand_names{"Q", "K", "V"};

struct Input {
  Integer batches, n, d;
  Integer stride;  // In elements, from one batch of an operand to its next.
  std::vector<Array> operands;

  void read(int operand, Integer batch, const ElementType& type, void* target) const {
    const Array& array = operands[operand];
    convert(array.type, &array.contents.bytes[batch * stride * array.type.bytes], type, target,
            n * d, array.origin);
  }
};

Input open_input(const std::string& path) {
  const Contents contents = map_file(path);
  if (is_npy(contents.bytes)) {
    throw InputError({path}, "it is an .npy array; say Q=FILE K=FILE V=FILE -o OUTPUT.npy");
  }
  const Integer size = std::ssize(contents.bytes);
  if (size < header_bytes) {
    throw InputError({path}, "has {} byte(s), but B, N and d alone take 12", size);
  }
  std::array<std::int32_t, 3> header{};
  std::memcpy(header.data(), contents.bytes.data(), header_bytes);
  const auto [batches, n, d] = header;
  const auto refuse = [&](const std::string& cause) {
    return InputError({path}, "starts with B = {}, N = {} and d = {}, but {}", header[0], header[1],
                      header[2], cause);
  };
  if (contents.bytes.substr(0, header_bytes).find('\0') == std::string_view::npos) {
    throw InputError({path}, "does not start with B, N and d as binary int32; is it text?");
  }
  if (batches < 1 || n < 1) throw refuse("B and N must be at least 1");
  if (d != 32 && d != 64 && d != 128) throw refuse("d must be 32, 64 or 128");
  // In double, since the sizes may multiply to more than any integer holds.
  const double needed = header_bytes + 3.0 * batches * n * d * float_bytes;
  if (static_cast<double>(size) != needed) {
    throw refuse(fmt::format("has {} bytes where those take {:.0f}", size, needed));
  }
  Input input{batches, n, d, Integer{3} * n * d};
  for (Integer start = header_bytes; input.operands.size() < 3; start += float_bytes * n * d) {
    input.operands.push_back(
        {path, element_type("f32"), {}, {contents.bytes.substr(start), contents.owner}});
  }
  return input;
}

// Refuses a NaN or infinity, which would spread through a whole batch and hide where it came from,
// and what could overflow, which need not show in the output: tensor cores may leave a finite
// number.
void require_in_range(const Input& input, Integer batch) {
  std::array<float, 3> largest{};
  std::vector<float> values(input.n * input.d);
  for (int operand = 0; operand < 3; ++operand) {
    input.read(operand, batch, element_type("f32"), values.data());
    for (Integer i = 0; i < std::ssize(values); ++i) {
      largest[operand] = std::max(largest[operand], std::abs(values[i]));
      if (std::isfinite(values[i])) continue;
      throw InputError({input.operands[operand].origin}, "{}[{}, {}] of batch {} is {}",
                       operand_names.at(operand), i / input.d, i % input.d, batch, values[i]);
    }
  }
  const auto require = [&](int operand, const char* what, double bound) {
    if (bound <= largest_sum) return;
    throw InputError({input.operands[operand].origin},
                     "batch {} could overflow float32: {} may reach {:.1e}", batch, what, bound);
  };
  require(0, "a score of Q and K", as_real(input.d) * largest[0] * largest[1]);
  require(2, "a weighted sum of V", 256 * as_real(input.n) * largest[2]);
}

void write_floats(const Rows& rows, OutputFile& file) {
  if (rows.type.bytes == float_bytes) return write_raw(rows, file);
  std::string floats(rows.size() * float_bytes, '\0');
  convert(rows.type, rows.data, element_type("f32"), floats.data(), rows.size(), "O");
  file.write(floats);
}

Task read_task(const FormatRequest& request, Reporter& /*reporter*/) {
  const Input input = open_input(request.input);
  Task task{{{"b", input.batches}, {"n", input.n}, {"d", input.d}}};
  task.outputs["O"] = {request.output, extension_of(request.output) == ".npy"
                                           ? npy_writer({input.batches, input.n, input.d})
                                           : write_floats};
  if (!request.fields.contains("dtype")) task.fields["dtype"] = std::string("f32");
  for (int operand = 0; operand < 3; ++operand) {
    // Each row of its buffer is a whole batch, which is checked when its Q is read.
    task.inputs[operand_names.at(operand)] = [input, operand](const Rows& rows) {
      for (Integer row = 0; row < rows.count; ++row) {
        if (operand == 0) require_in_range(input, rows.first + row);
        input.read(operand, rows.first + row, rows.type,
                   rows.data + row * rows.columns * rows.type.bytes);
      }
    };
  }
  return task;
}

void check_arrays(const Scope& problem, const Arrays& inputs, Reporter& /*reporter*/) {
  const Integer n = as_integer(problem.at("n"));
  const Integer d = as_integer(problem.at("d"));
  Input input{as_integer(problem.at("b")), n, d, n * d};
  for (const char* name : operand_names) input.operands.push_back(inputs.at(name));
  for (Integer batch = 0; batch < input.batches; ++batch) require_in_range(input, batch);
}

}  // namespace

FileFormat attention_format() { return {"attention", read_task, check_arrays, {}}; }

}  // namespace tilesmith
