// The files of NTHU's FlashAttention assignment. The input has B, N and d as int32, and then each
// batch's Q, K and V as N x d float32. The output is B x N x d float32, with no header.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "support/error.hpp"
#include "support/npy.hpp"
#include "tuner/formats/format.hpp"

namespace tilesmith {
namespace {

constexpr Integer header_bytes = 12;
constexpr Integer float_bytes = 4;
constexpr double largest_sum = 1e38;  // The difference of two is still a float32.
constexpr std::array operand_names{"Q", "K", "V"};

struct Input {
  std::string path;
  Contents contents;
  Integer batches, n, d;
};

Input open_input(const std::string& path) {
  const Contents contents = map_file(path);
  if (is_npy(contents.bytes)) {
    throw InputError({path}, "it is an .npy array; say Q=FILE K=FILE V=FILE -o OUTPUT.npy");
  }
  const Integer size = std::ssize(contents.bytes);
  if (size < header_bytes) {
    throw InputError({path}, fmt::format("has {} byte(s), but B, N and d alone take 12", size));
  }
  std::array<std::int32_t, 3> header{};
  std::memcpy(header.data(), contents.bytes.data(), header_bytes);
  const auto [batches, n, d] = header;
  const auto refuse = [&](const std::string& cause) {
    return InputError({path}, fmt::format("starts with B = {}, N = {} and d = {}, but {}",
                                          header[0], header[1], header[2], cause));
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
  return {path, contents, batches, n, d};
}

const char* matrix_of(const Input& input, Integer batch, int operand) {
  return input.contents.bytes.data() + header_bytes +
         (3 * batch + operand) * input.n * input.d * float_bytes;
}

// One batch of Q, K or V.
struct Matrix {
  std::string origin;
  ElementType type;
  const char* data;
};

// Refuses a NaN or infinity, which would spread through a whole batch and hide where it came from,
// and what could overflow, which need not show in the output: tensor cores may leave a finite
// number.
void require_in_range(const std::function<Matrix(int operand)>& matrix_for, Integer batch,
                      Integer n, Integer d) {
  std::array<double, 3> largest{};
  std::vector<float> values(n * d);
  for (int operand = 0; operand < 3; ++operand) {
    const auto [origin, type, data] = matrix_for(operand);
    convert(type, data, element_type("f32"), values.data(), n * d, origin);
    float most = 0;
    for (Integer i = 0; i < n * d; ++i) {
      most = std::max(most, std::abs(values[i]));
      if (std::isfinite(values[i])) continue;
      throw InputError({origin},
                       fmt::format("{}[{}, {}] of batch {} is {}", operand_names.at(operand), i / d,
                                   i % d, batch, values[i]));
    }
    largest.at(operand) = most;
  }
  const auto require = [&](int operand, const char* what, double bound) {
    if (bound <= largest_sum) return;
    throw InputError(
        {matrix_for(operand).origin},
        fmt::format("batch {} could overflow float32: {} may reach {:.1e}", batch, what, bound));
  };
  require(0, "a score of Q and K", as_real(d) * largest[0] * largest[1]);
  require(2, "a weighted sum of V", 256 * as_real(n) * largest[2]);
}

// Each row of an operand's buffer is a whole batch, which is checked when its Q is read.
ReadRows operand_rows(const Input& input, int operand) {
  return [input, operand](const Rows& rows) {
    for (Integer row = 0; row < rows.count; ++row) {
      const Integer batch = rows.first + row;
      const auto matrix_for = [&](int each) {
        return Matrix{input.path, element_type("f32"), matrix_of(input, batch, each)};
      };
      if (operand == 0) require_in_range(matrix_for, batch, input.n, input.d);
      convert(element_type("f32"), matrix_of(input, batch, operand), rows.type,
              rows.data + row * rows.columns * rows.type.bytes, rows.columns, input.path);
    }
  };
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
    task.inputs[operand_names.at(operand)] = operand_rows(input, operand);
  }
  return task;
}

void check_arrays(const Scope& problem, const Arrays& inputs, Reporter& /*reporter*/) {
  const Integer n = as_integer(problem.at("n"));
  const Integer d = as_integer(problem.at("d"));
  for (Integer batch = 0; batch < as_integer(problem.at("b")); ++batch) {
    const auto matrix_for = [&](int operand) {
      const Array& array = inputs.at(operand_names.at(operand));
      return Matrix{array.origin, array.type,
                    &array.contents.bytes[batch * n * d * array.type.bytes]};
    };
    require_in_range(matrix_for, batch, n, d);
  }
}

}  // namespace

FileFormat attention_format() { return {"attention", read_task, check_arrays, {}}; }

}  // namespace tilesmith
