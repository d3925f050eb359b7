// NumPy wrote the files in data/arrays.
#include "tests/common/arrays.hpp"

#include <numeric>

#include "generator/manifest/program.hpp"
#include "support/files.hpp"

namespace tilesmith::test {
namespace {

std::string sample(const std::string& name) {
  return source_path("tests/support/data/arrays/" + name);
}

Reals counting(int count) {
  Reals values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

double through(std::string_view type, double value) {
  std::uint64_t bits = 0;
  convert(element_type("f64"), &value, element_type(type), &bits, 1, "a.npy");
  convert(element_type(type), &bits, element_type("f64"), &value, 1, "a.npy");
  return value;
}

TEST_SUITE_BEGIN("generator");

TEST_CASE("NumPy's files are read in any order, and written byte for byte") {
  for (const char* name : {"f32.npy", "fortran_big_endian_i16.npy", "version_2_f16.npy"}) {
    const Array array = read_npy(sample(name));
    CHECK(array.shape == Shape{2, 3, 4});
    CHECK(array.reals() == counting(24));
  }
  const Sandbox sandbox;
  for (const char* type : {"f32", "bf16"}) {
    save_npy(sandbox.path("a.npy"), type, {2, 3, 4}, counting(24));
    CHECK(sandbox.read("a.npy") == read_file(sample("f32.npy")));
  }
}

TEST_CASE("a damaged or unusable .npy file is refused with its cause") {
  const Sandbox sandbox;
  const std::string good = read_file(sample("f32.npy"));
  const auto refusal = [&](const std::string& bytes) {
    return refusal_of([&] { read_npy(sandbox.write("a.npy", bytes)); });
  };
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string(good).replace(good.find(from), to.size(), to);
  };
  for (std::size_t size = 0; size < good.size(); ++size)
    CHECK_CONTAINS(refusal(good.substr(0, size)), "a.npy");
  CHECK_CONTAINS(refusal(good.substr(0, 200)),
                 "cut short: (2, 3, 4) of f32 takes 96 bytes, and 72");
  CHECK_CONTAINS(refusal(good + "x"), "too long");
  CHECK_CONTAINS(refusal(edited("(2,", "(-2,3")), "no valid 'shape'");
  CHECK_CONTAINS(refusal(edited("(2,", "(4294967296, 4294967296), }")), "no valid 'shape'");
  CHECK_CONTAINS(refusal(edited("descr", "dxscr")), "no valid 'descr'");
  CHECK_CONTAINS(refusal("PK\3\4"), ".npz");
  CHECK_CONTAINS(refusal(read_file(sample("complex.npy"))), "complex numbers");
  CHECK_CONTAINS(refusal(read_file(sample("records.npy"))), "records");
}

TEST_CASE("conversions round to the nearest, and refuse what does not fit") {
  CHECK(through("f16", 2049) == 2048);
  CHECK(through("f16", 2049.0000001) == 2050);
  CHECK(through("f16", -65519) == -65504);
  CHECK(through("f16", 0x1.8p-24) == 0x1p-23);
  CHECK(through("bf16", 259) == 260);
  CHECK(through("e4m3", 450) == 448);
  CHECK(through("e4m3", 0x1p-9) == 0x1p-9);
  CHECK(through("bf16", -INFINITY) == -INFINITY);
  CHECK(std::isnan(through("f16", NAN)));
  const Named<double> misfits{{"f16", 65520}, {"e4m3", 470}, {"f32", 1e39}, {"i32", 0x1p31},
                              {"u8", -1},     {"i64", 0.5},  {"i32", NAN}};
  for (const auto& misfit : misfits) {
    CHECK_CONTAINS(refusal_of([&] { through(misfit.first, misfit.second); }),
                   "does not fit in " + misfit.first);
  }
}

TEST_CASE("an output that is not committed leaves the old file, and nothing else") {
  const Sandbox sandbox;
  OutputFile(sandbox.write("out", "old")).write("new");
  CHECK(succeed(sandbox, "ls; cat out").out == "out\nold");
}

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
