// The flags of CLBlast's gemm client, and the problems that they mean.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "generator/expression/tree.hpp"

namespace tilesmith {

class ClblastFlags {
 public:
  // In the order of the table's columns, which go on with alpha and beta.
  static constexpr std::array columns{"m",   "n",   "k",   "layout", "transA", "transB",
                                      "lda", "ldb", "ldc", "offa",   "offb",   "offc"};

  explicit ClblastFlags(const std::vector<std::string>& words);

  Integer operator[](const std::string& name) const { return integers_.at(name); }
  bool given(const std::string& name) const { return given_.contains(name); }

  // These flags, then those of each further step.
  std::vector<ClblastFlags> steps() const;

  // The same product for gemm, whose C is row-major: its fields, and its buffers' offsets.
  std::vector<std::string> fields() const;
  Integer offset(const std::string& buffer) const;

  double alpha = 2;
  double beta = 2;

 private:
  void check() const;
  bool column_major() const { return integers_.at("layout") == 102; }

  std::map<std::string, std::string> given_;
  std::map<std::string, Integer> integers_;
};

}  // namespace tilesmith
