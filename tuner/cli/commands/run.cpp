#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "db/schema.hpp"
#include "generator/t1/t1.hpp"
#include "support/units.hpp"
#include "tuner/campaign/tune.hpp"
#include "tuner/cli/results.hpp"
#include "tuner/run/brief_problem.hpp"
#include "tuner/run/execution.hpp"
#include "tuner/run/task.hpp"

namespace tilesmith {
namespace {

constexpr const char* brief_budget = "3s";

struct Options {
  CampaignOptions campaign;  // For tuning, should it come to that.
  TaskWords task;
  std::string database;
  Format format = Format::table;
};

struct StoredKernel {
  Catalog::Entry entry;
  std::string match;
  Executable executable;
};

// A winner of either timing mode comes before the general variant.
std::optional<StoredKernel> stored_kernel(const std::string& path, const Operation& operation,
                                          const Scope& problem, const db::DeviceModel& device) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  const db::Connection database = db::open_existing(path);
  if (db::shipped(database, operation.name()).empty()) return std::nullopt;
  const Catalog catalog(database, operation.name(), &operation);
  const std::optional<Scope> stored =
      try_problem_from_key(catalog.signature, problem_key(operation.signature, problem));
  if (!stored) return std::nullopt;
  const Catalog::Entry* entry = catalog.choose(*stored, device, "cold");
  if (entry == nullptr || entry->general()) entry = catalog.choose(*stored, device, "warm");
  if (entry == nullptr) return std::nullopt;
  return StoredKernel{*entry,
                      match_name(*entry, *stored),
                      {entry->kernel.plan, db::binary(database, entry->kernel.binary_hash)}};
}

// A mistake here should not wait for the day that it matters.
void check_budget(const std::vector<Setting>& limits) {
  for (const auto& [key, text, flag] : limits) {
    if (key == "budget") read_duration(text, flag);
    if (key == "trials") read_count(text, flag);
  }
}

void tune_briefly(const Options& options, const std::string& key) {
  CampaignOptions given = options.campaign;
  for (const Setting& field : split_key(key)) given.fields.push_back(field.name + "=" + field.text);
  if (given.overrides.empty()) given.overrides.push_back({"budget", brief_budget, {}});
  const Campaign campaign = given.read();
  tune(campaign, {campaign.measure.device}, options.database);
}

// Opens `device`, and finds or makes the kernel for it.
StoredKernel provide_kernel(const Options& options, const Operation& operation,
                            const Scope& problem, std::unique_ptr<Device>& device) {
  const std::string& text = options.campaign.device;
  const DeviceName name = text.empty() ? default_device() : read_device_name(text);
  const auto open = [&] { return find_backend(name.backend).open_device(name.index); };
  const auto find = [&](const Scope& wanted) {
    return stored_kernel(options.database, operation, wanted, device->info().identity);
  };
  device = open();
  require_room(*device, operation, problem);
  std::optional<StoredKernel> kernel = find(problem);
  if (kernel && !kernel->entry.general()) return *kernel;

  // If that problem has its winner already, tuning it again would change nothing.
  const Scope brief = brief_problem(operation, problem, device->info());
  if (const auto earlier = find(brief); kernel && earlier && earlier->match == "exact") {
    return *kernel;
  }
  const std::string key = problem_key(operation.signature, problem);
  const std::string brief_key = problem_key(operation.signature, brief);
  warn(fmt::format("no winner in {} serves {}; tuning briefly{}", options.database, key,
                   brief_key == key ? "" : ", on the smaller " + brief_key));
  device.reset();  // A card in exclusive mode admits one process.
  tune_briefly(options, brief_key);
  device = open();
  if (kernel = find(problem); kernel) return *kernel;
  throw JobError(fmt::format("no kernel serves {0}; try `tilesmith tune {1} {0}`", key,
                             options.campaign.target));
}

int run_run(const Options& options) {
  check_budget(options.campaign.overrides);
  const Operation operation = open_operation(options.campaign.target);
  struct : Reporter {
    void warn(const std::string& line) override { tilesmith::warn(line); }
  } reporter;
  Task task = read_task(operation, options.task, options.database, reporter);
  if (std::filesystem::exists(options.database)) {
    const db::Connection database = db::open_existing(options.database);
    for (const auto& output : task.outputs) {
      if (!task.inputs.contains(output.first)) check_output(output.second.path, database);
    }
  }
  const bool quiet = std::ranges::any_of(
      task.outputs, [](const auto& each) { return is_standard_output(each.second.path); });

  std::unique_ptr<Device> device;
  const auto [entry, match, executable] = provide_kernel(options, operation, task.fields, device);
  const Durations took = execute(*device, operation, task.fields, executable, task);
  if (quiet) return 0;

  const std::string key = problem_key(operation.signature, task.fields);
  print({Row()
             .show("problem", key)
             .show("match", match)
             .show("tuned_for", match == "nearest" ? entry.trial.problem.key : "")
             .show("read_ms", took.reading.count() * 1e3)
             .show("kernel_ms", took.computing.count() * 1e3)
             .show("write_ms", took.writing.count() * 1e3)
             .show("family", entry.trial.family)
             .detail("parameters", entry.trial.parameters)
             .details(key)},
        options.format);
  return 0;
}

}  // namespace

void run_command(Command& command) {
  Options& options = command.runs(run_run);
  command.about("Run an operation on files, with the best stored kernel",
                {"tilesmith run conv2d photo.png blurred.png --box 5",
                 "tilesmith run lombscargle curve.csv power.csv --frequencies 0.01:10:100000",
                 "tilesmith run apsp graph.bin distances.bin",
                 "tilesmith run gemm A=a.npy B=b.npy a=row b=row -o c.npy"});
  CampaignOptions& campaign = options.campaign;
  TaskWords& task = options.task;
  command.argument("OPERATION", campaign.target, "A built-in operation or an operation file")
      .arguments("WORD", task.words,
                 "INPUT OUTPUT in the operation's own format, or BUFFER=FILE.npy for each input; "
                 "and FIELD=VALUE for what the files leave open")
      .repeated("--output,-o", "[BUFFER=]FILE", "An .npy file for an output. May be repeated",
                [&task](const std::string& word) { task.outputs.push_back(word); });
  for (const FileFormat& format : file_formats()) {
    for (const FormatOption& option : format.options) {
      command.option(
          option.flag, option.type, format.operation + ": " + option.help,
          [&task, flag = option.flag](const std::string& text) { task.options[flag] = text; });
    }
  }
  campaign.add_key(command, "--budget", "budget", "TIME",
                   fmt::format("Search time, if no winner serves the problem ({})", brief_budget));
  campaign.add_key(command, "--trials", "trials", "N", "Variants to try in that case");
  campaign.add_compiling(command);
  add_device(command, campaign.device,
             "cuda:N, hip:N or host ($TILESMITH_DEVICE, or the first GPU)");
  add_database(command, options.database);
  add_format(command, options.format);
}

}  // namespace tilesmith
