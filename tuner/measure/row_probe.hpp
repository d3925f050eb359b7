// Fixed inputs for some rows, from which batches of any size are made. Two kernels that add in
// the same order give those rows the same bits, and two that do not hardly ever do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/worker/protocol.hpp"

namespace tilesmith {

// A "row" is all that the buffers hold for one unit of the size: rows, columns or whole matrices.
class RowProbe {
 public:
  // It does not depend on the problem's own value of `size`. Throws InputError if that size does
  // not divide the operation's results into rows.
  RowProbe(const Operation& operation, const Scope& problem, std::string size);

  const TestCase& inputs() const { return inputs_; }

  // How many batches of so many rows the whole probe takes.
  Integer calls(Integer rows) const { return (period_ + rows - 1) / rows; }

  // The problem with so many rows. Nothing if that is not legal.
  std::optional<TestCase> call(Integer rows) const;

  // Such a call on the probe's rows, from row `first` on.
  ProbeBatch batch(const TestCase& call, Integer first) const;

 private:
  Scope problem_with(Integer rows) const;
  Integer lines_of(const BufferLayout& buffer) const;
  void choose_period();
  void require_plain_shared_inputs() const;

  const Operation& operation_;
  Scope problem_;
  std::string size_;
  std::vector<Integer> lines_;  // For each buffer, as in a BatchedBuffer. 0 if all rows share it.
  std::size_t check_ = 0;
  Integer period_ = 0;
  TestCase inputs_;
};

}  // namespace tilesmith
