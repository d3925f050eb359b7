// Tunes a small GEMM on the CPU, looks at the results, and writes them as a header.
#include <fstream>
#include <iostream>
#include <tilesmith/tilesmith.hpp>

namespace {

struct Log : tilesmith::Reporter {
  void note(const std::string& line) override { std::clog << line + "\n"; }
  void warn(const std::string& line) override { note("warning: " + line); }
};

}  // namespace

int main() try {
  Log log;
  const tilesmith::Tuned tuned =
      tilesmith::tune({.target = "gemm",
                       .fields = {{"m", "32"}, {"n", "32"}, {"k", "32"}, {"dtype", "f32"}},
                       .settings = {{"trials", "2"}},
                       .device = "host"},
                      log);
  if (tuned.missing > 0) return 1;

  for (const tilesmith::TrialResult& trial : tilesmith::trials({.operation = "gemm"})) {
    std::cout << trial.stage << ": " << trial.family << " is " << trial.outcome << "\n";
  }
  const tilesmith::Query untuned{"gemm", {{"m", "48"}, {"n", "32"}, {"k", "32"}, {"dtype", "f32"}}};
  for (const tilesmith::Winner& winner : tilesmith::best(untuned)) {
    std::cout << winner.problem << " gets " << winner.family << " (" << winner.match << ")\n";
  }

  const std::string header = tilesmith::export_header({.operation = "gemm"}, log);
  return std::ofstream("gemm.hpp") << header << std::flush ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
