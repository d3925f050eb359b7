#include "tuner/cli/compat/clblast_flags.hpp"

#include <algorithm>

#include "tuner/cli/compat/adapter.hpp"

namespace tilesmith {
namespace {

const std::map<std::string, Integer> defaults{
    {"m", 512},        {"n", 512},      {"k", 512},    {"layout", 101},  {"transA", 111},
    {"transB", 111},   {"lda", 0},      {"ldb", 0},    {"ldc", 0},       {"offa", 0},
    {"offb", 0},       {"offc", 0},     {"step", 1},   {"num_steps", 0}, {"runs", 10},
    {"precision", 32}, {"platform", 0}, {"device", 0}, {"cblas", 1},     {"cublas", 1},
    {"clblas", 0}};
const std::vector<std::string> switches{"q", "no_abbrv", "warm_up"};

std::map<std::string, std::string> read_flags(const std::vector<std::string>& words) {
  std::vector<std::string> known{"-alpha", "-beta"};
  for (const auto& entry : defaults) known.push_back("-" + entry.first);
  for (const std::string& name : switches) known.push_back("-" + name);
  std::map<std::string, std::string> flags;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string flag = word->substr(word->starts_with("--") ? 1 : 0);
    require_known({}, "flag", flag, known);
    const bool takes_value = std::ranges::count(switches, flag.substr(1)) == 0;
    if (takes_value && ++word == words.end()) throw InputError({flag}, "its value is missing");
    if (!flags.emplace(flag.substr(1), *word).second) throw InputError({flag}, "it is given twice");
  }
  return flags;
}

}  // namespace

ClblastFlags::ClblastFlags(const std::vector<std::string>& words)
    : given_(read_flags(words)), integers_(defaults) {
  for (auto& [name, value] : integers_) {
    if (given(name)) value = plain_number<Integer>("-" + name, given_.at(name));
  }
  if (given("alpha")) alpha = plain_number<double>("-alpha", given_.at("alpha"));
  if (given("beta")) beta = plain_number<double>("-beta", given_.at("beta"));
  // As in CLBlast, these do not follow the layout.
  for (const auto& [pitch, size] : {std::pair("lda", "k"), {"ldb", "n"}, {"ldc", "n"}}) {
    if (!given(pitch)) integers_[pitch] = integers_[size];
  }
  check();
}

void ClblastFlags::check() const {
  const auto require = [&](const std::string& name, Integer least, Integer most) {
    if (least <= (*this)[name] && (*this)[name] <= most) return;
    throw InputError({"-" + name},
                     fmt::format("expected {} to {}, found {}", least, most, (*this)[name]));
  };
  constexpr Integer largest = 1 << 30;
  for (const auto& entry : integers_) require(entry.first, 0, largest);
  const Integer precision = (*this)["precision"];
  if (precision == 3232 || precision == 6464) {
    throw InputError({"-precision"},
                     fmt::format("{} is complex, which is not supported", precision));
  }
  require_known({"-precision"}, "value", std::to_string(precision), {"16", "32", "64"});
  if ((*this)["clblas"] != 0) throw InputError({"-clblas"}, "clBLAS is not supported");
  require("layout", 101, 102);
  require("transA", 111, 113);  // The last conjugates too, which does nothing to real numbers.
  require("transB", 111, 113);
  require("runs", 1, 10'000);
  require("num_steps", 0, 1000);
  require("step", 0, largest / 1000);
  const auto in_rows = [&](const char* flag) { return ((*this)[flag] == 111) != column_major(); };
  require("lda", (*this)[in_rows("transA") ? "k" : "m"], largest);
  require("ldb", (*this)[in_rows("transB") ? "n" : "k"], largest);
  require("ldc", (*this)[column_major() ? "m" : "n"], largest);
}

std::vector<ClblastFlags> ClblastFlags::steps() const {
  std::vector<ClblastFlags> result{*this};
  while (std::ssize(result) < (*this)["num_steps"]) {
    ClblastFlags next = result.back();
    for (const char* name : {"m", "n", "k", "lda", "ldb", "ldc"})
      next.integers_[name] += next["step"];
    result.push_back(std::move(next));
  }
  return result;
}

// A column-major C is the row-major C' = B' A'. So A and B change places, and each keeps its flag.
std::vector<std::string> ClblastFlags::fields() const {
  const auto pick = [&](const char* usual, const char* swapped) {
    return (*this)[column_major() ? swapped : usual];
  };
  const auto field = [](const char* name, const auto& value) {
    return fmt::format("{}={}", name, value);
  };
  return {field("m", pick("m", "n")),
          field("n", pick("n", "m")),
          field("k", (*this)["k"]),
          fmt::format("dtype=f{}", (*this)["precision"]),
          field("a", pick("transA", "transB") == 111 ? "row" : "col"),
          field("b", pick("transB", "transA") == 111 ? "row" : "col"),
          field("lda", pick("lda", "ldb")),
          field("ldb", pick("ldb", "lda")),
          field("ldc", (*this)["ldc"]),
          field("alpha", alpha),
          field("beta", beta)};
}

Integer ClblastFlags::offset(const std::string& buffer) const {
  return (*this)[buffer == "C" ? "offc" : (buffer == "A") != column_major() ? "offa" : "offb"];
}

}  // namespace tilesmith
