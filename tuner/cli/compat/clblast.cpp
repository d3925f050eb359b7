// The flags and the table of CLBlast's gemm client, with our kernel in CLBlast's columns.
#include <algorithm>
#include <array>
#include <map>

#include "tuner/baselines/cpu_blas.hpp"
#include "tuner/bench/bench.hpp"
#include "tuner/cli/compat/adapter.hpp"
#include "tuner/cli/signals.hpp"
#include "tuner/formats/blas_call.hpp"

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

class ClblastFlags {
 public:
  // In the order of the table's columns, which go on with alpha and beta.
  static constexpr std::array columns{"m",   "n",   "k",   "layout", "transA", "transB",
                                      "lda", "ldb", "ldc", "offa",   "offb",   "offc"};

  explicit ClblastFlags(const std::vector<std::string>& words)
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

  Integer operator[](const std::string& name) const { return integers_.at(name); }
  bool given(const std::string& name) const { return given_.contains(name); }

  // These flags, then those of each further step.
  std::vector<ClblastFlags> steps() const {
    std::vector<ClblastFlags> result{*this};
    while (std::ssize(result) < (*this)["num_steps"]) {
      ClblastFlags next = result.back();
      for (const char* name : {"m", "n", "k", "lda", "ldb", "ldc"})
        next.integers_[name] += next["step"];
      result.push_back(std::move(next));
    }
    return result;
  }

  // The same product for gemm.
  std::vector<std::string> fields() const {
    const auto& flags = *this;
    return gemm_fields({column_major(), flags["transA"] != 111, flags["transB"] != 111, flags["m"],
                        flags["n"], flags["k"], flags["lda"], flags["ldb"], flags["ldc"],
                        fmt::format("f{}", flags["precision"]), alpha, beta});
  }

  Offsets offsets() const {
    const Integer a = (*this)["offa"], b = (*this)["offb"];
    return {{"A", column_major() ? b : a}, {"B", column_major() ? a : b}, {"C", (*this)["offc"]}};
  }

  double alpha = 2;
  double beta = 2;

 private:
  void check() const {
    const auto require = [&](const std::string& name, Integer least, Integer most) {
      if (least <= (*this)[name] && (*this)[name] <= most) return;
      throw InputError({"-" + name}, "expected {} to {}, found {}", least, most, (*this)[name]);
    };
    constexpr Integer largest = 1 << 30;
    for (const auto& entry : integers_) require(entry.first, 0, largest);
    const Integer precision = (*this)["precision"];
    if (precision == 3232 || precision == 6464) {
      throw InputError({"-precision"}, "{} is complex, which is not supported", precision);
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

  bool column_major() const { return integers_.at("layout") == 102; }

  std::map<std::string, std::string> given_;
  std::map<std::string, Integer> integers_;
};

// CLBlast's numbers for the libraries. Times are kept by them, in the order of the columns.
enum Library { ours = 1, cpu_blas = 3, cublas = 4 };
using Times = std::map<Library, double>;

// A client compares with each library that it was built with, unless it is told not to.
std::optional<CpuBlas> wanted_cpu_blas(const ClblastFlags& flags) {
  if (flags["cblas"] == 0) return std::nullopt;
  if (flags["precision"] == 16) {
    if (flags.given("cblas")) warn("CPU BLAS is left out: it has no half precision");
    return std::nullopt;
  }
  try {
    return CpuBlas();
  } catch (const runtime::Unavailable& error) {
    if (flags.given("cblas")) throw JobError("-cblas needs a BLAS: {}", error.what());
    return std::nullopt;
  }
}

void print_heading(const Times& times, bool quiet) {
  static const std::map<Library, const char*> names{
      {ours, "tilesmith"}, {cpu_blas, "CPU BLAS"}, {cublas, "cuBLAS"}};
  std::string banner(10 * (ClblastFlags::columns.size() + 2), ' ');
  std::string line =
      fmt::format("{:>9};{:>9};{:>9}", fmt::join(ClblastFlags::columns, ";"), "alpha", "beta");
  for (const auto& entry : times) {
    banner += fmt::format(" | <--{:^21}-->", names.at(entry.first));
    for (const char* name : {"ms_", "GFLOPS_", "GBs_"})
      line += fmt::format(";{:>8}{}", name, +entry.first);
  }
  if (!quiet) fmt::print("{} |\n", banner);
  fmt::print("{}\n", line);
}

std::string abbreviated(Integer value) {
  if (value == 0 || value % 1024 != 0) return std::to_string(value);
  return value % (1 << 20) == 0 ? fmt::format("{}M", value >> 20) : fmt::format("{}K", value >> 10);
}

void print_row(const ClblastFlags& flags, const Times& times) {
  for (const char* name : ClblastFlags::columns) {
    fmt::print("{:>9};",
               flags.given("no_abbrv") ? std::to_string(flags[name]) : abbreviated(flags[name]));
  }
  fmt::print("{:9.2f};{:9.2f}", flags.alpha, flags.beta);
  // CLBlast counts C twice, whatever beta is.
  const double m = as_real(flags["m"]), n = as_real(flags["n"]), k = as_real(flags["k"]);
  const double bytes = (m * k + k * n + 2 * m * n) * as_real(flags["precision"]) / 8;
  for (const auto& [library, ms] : times) {
    fmt::print(";{:9.2f};{:9.1f};{:9.1f}", ms, 2 * m * n * k / ms / 1e6, bytes / ms / 1e6);
  }
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace

int clblast_command(Command& command) {
  command.examples(
      {"tilesmith clblast gemm -m 1024 -n 1024 -k 1024 -precision 32 -cublas 1",
       "tilesmith clblast --budget 5s gemm -m 128 -n 128 -k 128 -step 128 -num_steps 4 -q"});
  AdapterOptions options(
      command, {"gemm"},
      "gemm [-m -n -k -layout -transA -transB -lda -ldb -ldc -offa -offb -offc -alpha -beta\n"
      "        -precision -step -num_steps -runs -cublas -cblas -device, each with a value]\n"
      "       [-q] [-no_abbrv] [-warm_up]");
  const ClblastFlags flags(options.arguments);
  const std::vector<ClblastFlags> steps = flags.steps();
  options.fields = flags.fields();
  Campaign campaign = options.read();
  const Operation& gemm = *campaign.operation;
  for (std::size_t step = 1; step < steps.size() && flags["step"] > 0; ++step) {
    campaign.problems.push_back(
        read_problem(gemm.signature, read_settings(steps[step].fields()), {}));
  }
  DeviceName& device = campaign.measure.device;
  if (flags.given("device")) device.index = static_cast<int>(flags["device"]);
  const bool with_cublas = flags["cublas"] != 0 && device.backend == "cuda";
  if (flags.given("cublas") && flags["cublas"] != 0 && !with_cublas) {
    throw InputError({"-cublas"}, "cuBLAS does not run on " + device.text());
  }
  const std::optional<CpuBlas> cpu = wanted_cpu_blas(flags);
  options.tune_all(campaign);

  const KernelStore stored(options.database, gemm);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    Terminal terminal;
    DeviceSession session(campaign.measure, terminal, catch_interrupts());
    const Scope& problem = campaign.problems[flags["step"] > 0 ? step : 0];
    const auto [match, ms] = time_call(session, stored, gemm, problem, flags.offsets(), with_cublas,
                                       static_cast<int>(flags["runs"]));
    if (match != "exact") {
      warn(
          fmt::format("the winner does not take these offsets, so the {} variant is timed", match));
    }
    Times times{{ours, ms[0]}};
    if (with_cublas) times[cublas] = ms[1];
    if (cpu) times[cpu_blas] = cpu->gemm_ms(problem, flags["runs"]);
    if (step == 0) print_heading(times, flags.given("q"));
    print_row(steps[step], times);
  }
  return 0;
}

}  // namespace tilesmith
