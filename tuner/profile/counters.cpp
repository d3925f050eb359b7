// Hardware counters, through Nsight Compute's command line.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "support/csv.hpp"
#include "support/files.hpp"
#include "support/lists.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"
#include "tuner/profile/profile.hpp"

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

// Nothing for "n/a", which stands for a counter that the card lacks.
std::optional<double> scaled(std::string text, double scale) {
  std::erase(text, ',');
  const std::optional<double> value = number_in<double>(text);
  return value ? std::optional(*value * scale) : std::nullopt;
}

// Among lines of other kinds there is a heading, a line of units, and a line for each launch.
std::vector<LaunchCounters> read_launches(const std::vector<CsvRow>& lines) {
  std::vector<std::string> heading;
  std::vector<LaunchCounters> launches;
  for (const CsvRow& line : lines) {
    if (line.cells[0] == "ID") heading = line.cells;
    if (line.cells.size() != heading.size() || !scaled(line.cells[0], 1)) continue;
    const auto cell = [&](const char* column) {
      const auto found = std::ranges::find(heading, column);
      return found == heading.end() ? "" : line.cells[found - heading.begin()];
    };
    LaunchCounters launch{cell("Kernel Name"), cell("Grid Size"), cell("Block Size")};
    for (const auto& [column, metric, scale] : counters) {
      launch.values.emplace_back(column, scaled(cell(metric), scale));
    }
    launches.push_back(std::move(launch));
  }
  return launches;
}

}  // namespace

std::vector<LaunchCounters> read_counters(const CampaignRequest& request, int calls,
                                          Reporter& reporter) {
  const Campaign campaign = request.read();
  store_to_profile(request, campaign);  // Through ncu, a missing database would be no InputError.
  if (campaign.problems.size() > 1) throw InputError({"--counters"}, "it takes one problem");
  const bool cold = campaign.measure.timing != Timing::warm;
  const auto metrics = transformed(counters, &Counter::metric);
  // Clocks stay as they are: locking them would upset others on the card, and is often forbidden.
  std::vector<std::string> words{"ncu",
                                 "--csv",
                                 "--page=raw",
                                 "--print-units=base",
                                 "--clock-control=none",
                                 cold ? "--cache-control=all" : "--cache-control=none",
                                 "--target-processes=application-only",
                                 "--nvtx",
                                 fmt::format("--nvtx-include={}/", call_range),
                                 fmt::format("--metrics={}", fmt::join(metrics, ","))};
  // Within ncu, /proc/self/exe would be ncu.
  append(words, {std::filesystem::weakly_canonical(request.program), "profile"});
  append(words, request.words());
  append(words, {"--db=" + request.database, fmt::format("--calls={}", std::max(calls, 1))});

  const AnonymousFile output;
  const std::string path = output.path();
  // It writes numbers as the locale does.
  ToolOutput ncu = run_tool(fmt::format("LC_ALL=C {} >{}", shell_words(words), path));
  constexpr int command_not_found = 127;
  if (ncu.status == command_not_found)
    throw JobError("--counters needs Nsight Compute's ncu on the PATH");
  if (ncu.text.ends_with('\n')) ncu.text.pop_back();
  if (!ncu.text.empty()) reporter.note(ncu.text);
  std::vector<LaunchCounters> launches =
      ncu.succeeded() ? read_launches(read_csv(path)) : std::vector<LaunchCounters>();
  if (launches.empty()) throw JobError("ncu measured no kernel. It said:\n" + read_file(path));
  return launches;
}

}  // namespace tilesmith
