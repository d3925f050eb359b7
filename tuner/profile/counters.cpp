#include "tuner/profile/counters.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "support/csv.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"

namespace tilesmith {
namespace {

struct Counter {
  const char* column;
  const char* metric;
  double scale;  // From ncu's base unit.
};

// Shared memory serves one wavefront of 128 bytes at a time, so a bank conflict counts as traffic.
constexpr std::array<Counter, 11> counters{{
    {"ms", "gpu__time_duration.sum", 1e-6},
    {"occupancy", "sm__maximum_warps_per_active_cycle_pct", 0.01},
    {"achieved_occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active", 0.01},
    {"sm_throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed", 0.01},
    {"memory_throughput", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", 0.01},
    {"shared_load_gb_per_s", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum.per_second",
     128e-9},
    {"shared_store_gb_per_s", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum.per_second",
     128e-9},
    {"global_load_gb_per_s", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second", 1e-9},
    {"global_store_gb_per_s", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second", 1e-9},
    {"l2_gb_per_s", "lts__t_bytes.sum.per_second", 1e-9},
    {"dram_gb_per_s", "dram__bytes.sum.per_second", 1e-9},
}};

// Returns whether it succeeded. Its standard output goes to `output`.
bool run_ncu(const std::vector<std::string>& words, const std::string& output) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  setenv("LC_ALL", "C", 1);  // It writes numbers as the locale does.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY, 0);
  pid_t process = 0;
  const int error = posix_spawnp(&process, "ncu", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw JobError(
        fmt::format("--counters needs Nsight Compute's ncu on the PATH: {}", std::strerror(error)));
  }
  int status = 0;
  return waitpid(process, &status, 0) == process && status == 0;
}

// Nothing for "n/a", which stands for a counter that the card lacks.
std::optional<Value> scaled(std::string text, double scale) {
  std::erase(text, ',');
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
    return std::nullopt;
  return value * scale;
}

// Among lines of other kinds there is a heading, a line of units, and a line for each launch.
std::vector<Row> read_launches(const std::vector<CsvRow>& lines) {
  std::vector<std::string> heading;
  std::vector<Row> rows;
  for (const CsvRow& line : lines) {
    if (line.cells[0] == "ID") heading = line.cells;
    if (line.cells.size() != heading.size() || !scaled(line.cells[0], 1)) continue;
    const auto cell = [&](const char* column) {
      const auto found = std::ranges::find(heading, column);
      return found == heading.end() ? "" : line.cells[found - heading.begin()];
    };
    Row& row = rows.emplace_back().show("kernel", cell("Kernel Name"));
    for (const auto& [column, metric, scale] : counters)
      row.show(column, scaled(cell(metric), scale));
    row.detail("grid", cell("Grid Size")).detail("block", cell("Block Size"));
  }
  return rows;
}

}  // namespace

std::vector<Row> read_counters(const std::vector<std::string>& command, const std::string& range,
                               bool cold) {
  std::vector<const char*> metrics;
  for (const Counter& counter : counters) metrics.push_back(counter.metric);
  // Clocks stay as they are: locking them would upset others on the card, and is often forbidden.
  std::vector<std::string> words{"ncu",
                                 "--csv",
                                 "--page=raw",
                                 "--print-units=base",
                                 "--clock-control=none",
                                 cold ? "--cache-control=all" : "--cache-control=none",
                                 "--target-processes=application-only",
                                 "--nvtx",
                                 "--nvtx-include=" + range + "/",
                                 fmt::format("--metrics={}", fmt::join(metrics, ","))};
  words.insert(words.end(), command.begin(), command.end());

  const AnonymousFile output;
  const std::string path = output.path();
  const bool succeeded = run_ncu(words, path);
  std::vector<Row> rows = succeeded ? read_launches(read_csv(path)) : std::vector<Row>();
  if (rows.empty()) throw JobError("ncu measured no kernel. It said:\n" + read_file(path));
  return rows;
}

}  // namespace tilesmith
