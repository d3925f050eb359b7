#include <fmt/format.h>

#include <cmath>

#include "tests/common/arrays.hpp"
#include "tests/common/twice.hpp"
#include "tuner/formats/format.hpp"
#include "tuner/formats/image.hpp"

namespace tilesmith::test {
namespace {

TEST_SUITE_BEGIN("run");

TEST_CASE("run needs no file for a buffer that the problem lacks") {
  const Sandbox sandbox;
  save_npy(sandbox.path("x.npy"), "f16", {1, 3}, {1, 2, 3});
  save_npy(sandbox.path("w.npy"), "f16", {2, 3}, {1, 1, 1, -1, 0, 0});
  succeed(sandbox,
          "tilesmith run linear x=x.npy W=w.npy activation=relu gated=0 has_bias=0 has_residual=0 "
          "-o y.npy --device host --trials 1");
  CHECK(read_npy(sandbox.path("y.npy")).reals() == Reals{6, 0});
}

TEST_CASE("run tunes a user's operation once, and then uses the stored or the nearest winner") {
  const Twice twice;
  const std::string run = "tilesmith run twice.yaml X=x.npy -o y.npy --device host --trials 2";
  save_npy(twice.path("x.npy"), "f64", {3, 1}, {1, -2, 0.25});
  CHECK_CONTAINS(succeed(twice, run).err, "serves n=3 dtype=f64; tuning briefly");
  const Array result = read_npy(twice.path("y.npy"));
  CHECK(result.type.name == "f64");
  CHECK(result.shape == Shape{3, 1});
  CHECK(result.reals() == Reals{2, -4, 0.5});

  const std::string trials = succeed(twice, "tilesmith trials twice").out;
  CHECK(query(twice, run).only().at("match") == "exact");
  CHECK(succeed(twice, "tilesmith run twice.yaml X=x.npy Y=/dev/stdout --device host | cat").out ==
        twice.read("y.npy"));
  save_npy(twice.path("x.npy"), "i16", {2}, {5, 6});
  CHECK(query(twice, run + " dtype=f64").only().at("tuned_for") == "n=3 dtype=f64");
  CHECK(read_npy(twice.path("y.npy")).reals() == Reals{10, 12});
  CHECK(succeed(twice, "tilesmith trials twice").out == trials);

  // The limit on a file's size stops the write midway.
  save_npy(twice.path("x.npy"), "f64", {1 << 20}, Reals(1 << 20));
  const Result full = twice.run("trap '' XFSZ; ulimit -f 4096; " + run);
  CHECK(full.status == 1);
  CHECK_CONTAINS(full.err, "cannot write y.npy");
  CHECK(read_npy(twice.path("y.npy")).reals() == Reals{10, 12});
  CHECK(succeed(twice, "ls y.npy*").out == "y.npy\n");
}

TEST_CASE("run refuses bad input before it tunes or writes anything") {
  const Twice twice;
  save_npy(twice.path("x.npy"), "f32", {3}, {1, 2, 3});
  twice.write("short.npy", twice.read("x.npy").substr(0, 130));
  twice.write("in.pgm", "P2 1 1 9 4 ");
  twice.write("curve.csv", "1,2\n3,-2\n");
  const std::string before = succeed(twice, "ls").out;
  const std::map<std::string, std::string> causes{
      {"twice.yaml X=short.npy -o y.npy", "cut short"},
      {"twice.yaml X=x.npy n=4 -o y.npy", "x.npy has the shape (3,)"},
      {"twice.yaml X=x.npy dtyp=f32 -o y.npy", "did you mean 'dtype'"},
      {"twice.yaml X=x.npy", "no output is named"},
      {"twice.yaml -o y.npy", "X has no file"},
      {"twice.yaml x.npy y.npy", "takes X=FILE.npy -o Y=FILE.npy"},
      {"twice.yaml X=x.npy -o ./x.npy", "would overwrite x.npy"},
      {"twice.yaml X=x.npy -o absent/y.npy", "cannot write absent/y.npy"},
      {"twice.yaml X=x.npy -o y.npy --box 3", "goes with `run conv2d"},
      {"twice.yaml X=x.npy -o y.npy --budget soon", "--budget"},
      {"gemm A=x.npy B=x.npy k=3 a=row b=row beta=1 -o c.npy", "C has no input file"},
      {"conv2d in.pgm in.pgm", "would overwrite in.pgm"},
      {"conv2d in.pgm out.jpg", "must end in .png"},
      {"conv2d in.pgm out.png --box 0", "--box"},
      {"conv2d in.pgm out.png width=2", "the input has width=1"},
      {"lombscargle curve.csv out.csv", "add --frequencies"},
      {"lombscargle curve.csv out.csv --frequencies 1:2:0.1", "count"},
      {"lombscargle curve.csv out.csv --frequencies 1:2:1e14", "too large for"},
  };
  for (const auto& cause : causes) {
    const Result result = twice.run("tilesmith run --device host " + cause.first);
    CHECK_MESSAGE(result.status == 2, cause.first);
    CHECK_CONTAINS(result.err, cause.second);
  }
  CHECK(succeed(twice, "ls").out == before);
}

void filters_an_image(const std::string& device) {
  const Sandbox sandbox;
  const std::string options = " --trials 1 --device " + device;
  sandbox.write("in.pgm", "P2 3 2 255  0 10 20  30 40 250\n");
  sandbox.write("taps.txt", "1 0\n0 -2\n");
  succeed(sandbox, "tilesmith run conv2d in.pgm out.npy --taps taps.txt" + options);
  CHECK(read_npy(sandbox.path("out.npy")).reals() == Reals{-80, -490, -480, -50, -460, -250});
  succeed(sandbox, "tilesmith run conv2d in.pgm out.png --box 2 --depth 16" + options);
  Reporter silent;
  CHECK(read_image(sandbox.path("out.png"), silent).pixels.reals() ==
        Reals{20 * 257, 80 * 257, 135 * 257, 35 * 257, 145 * 257, 250 * 257});
  const auto warnings = [&](const char* filter) {
    return succeed(sandbox, "tilesmith run conv2d in.pgm out.pgm " + (filter + options)).err;
  };
  CHECK(warnings("--box 2").empty());
  sandbox.write("faint.csv", "0,0\n0.001,0\n");
  CHECK_CONTAINS(warnings("--taps faint.csv"), "the brightest pixel is 0.25 and white is 255");

  const Result bench = succeed(sandbox,
                               "tilesmith bench conv2d height=2 width=3 filter_height=2 "
                               "filter_width=2 --format csv --device " +
                                   device);
  CHECK_CONTAINS(bench.out, "copy_ms,of_copy");
  CHECK((bench.out.find("NPP") != std::string::npos) == (device == "cuda"));
  CHECK(bench.err.find("outside the tolerance") == std::string::npos);
}

TEST_ON_EACH_DEVICE("run filters an image, and bench times a copy beside it", filters_an_image)

void finds_a_period(const std::string& device) {
  const Sandbox sandbox;
  std::string curve = "HJD,mag,err\n";
  for (int i = 0; i < 60; ++i) {
    const double days = i * 0.37 + 0.1 * std::sin(i * i);
    curve += fmt::format("{},{},0.01\n", 2459000.5 + days, 12 + std::sin(2 * M_PI * 0.75 * days));
  }
  sandbox.write("curve.csv", curve);
  const Record row =
      query(sandbox,
            "tilesmith run lombscargle curve.csv out.csv precenter=1 normalize=1 --unit cycles "
            "--frequencies 0.25:1.25:21 --trials 1 --device " +
                device)
          .only();
  CHECK(row.at("spacing") == "even");
  CHECK(sandbox.read("out.csv").starts_with("frequency,power\n0.25,"));
  const Reals table = read_numbers(sandbox.path("out.csv")).reals();
  REQUIRE(table.size() == 42);
  for (std::size_t i = 0; i < table.size(); i += 2) {
    CHECK((i == 20 ? std::abs(table[i + 1] - 1) < 0.01 : table[i + 1] < 0.2));
  }

  const auto warnings = [&](const char* type) {
    save_npy(sandbox.path("curve.npy"), type, {3, 2}, {2459000.1, 1, NAN, 2, 2459003.2, 3});
    return succeed(sandbox,
                   "tilesmith run lombscargle curve.npy out.csv --frequencies 1:2:21 --device " +
                       device)
        .err;
  };
  CHECK_CONTAINS(warnings("f32"), "the times were rounded to steps of 0.25");
  CHECK(warnings("f64").find("rounded") == std::string::npos);
}

TEST_ON_EACH_DEVICE("run finds the period of a light curve in Julian dates", finds_a_period)

TEST_SUITE_END();

}  // namespace
}  // namespace tilesmith::test
