#include "tuner/capture/recording.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

#include "generator/manifest/library_headers.hpp"
#include "support/lists.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"
#include "tuner/backend/cuda/cuda.hpp"
#include "tuner/backend/symbols.hpp"
#include "tuner/capture/protocol.hpp"

namespace tilesmith::capture {
namespace {

using Lines = std::map<std::string, std::vector<std::string>>;

// Returns its status, as waitpid has it.
int wait_for_program(pid_t child, const std::stop_token& stop) {
  // Ctrl-C reaches the program too, so it gets two seconds to end in its own way.
  constexpr int grace_ticks = 200;
  int status = 0;
  for (int ticks = 0; waitpid(child, &status, WNOHANG) == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (stop.stop_requested() && ++ticks == grace_ticks) kill(child, SIGTERM);
  }
  return status;
}

// One run of the program, with the folder that the recorder writes to.
class RecordedRun : public TemporaryFolder {
 public:
  Lines lines(const std::string& name) const {
    Lines lines;
    std::istringstream text(try_read_file(file(name)).value_or(""));
    for (std::string key, value; text >> key && std::getline(text.ignore(), value);) {
      lines[key].push_back(value);
    }
    return lines;
  }

  // Returns the log.
  Lines run(const Invocation& program, std::string request, Reporter& reporter,
            const std::stop_token& stop) const {
    std::vector<std::string> libraries = toolkit_library_paths("libcupti");
    for (const int major : {13, 12}) {
      libraries.push_back(
          fmt::format("{}/extras/CUPTI/lib64/libcupti.so.{}", toolkit_folder(), major));
    }
    for (const std::string& each : libraries) request += "cupti " + each + "\n";
    replace_file(file(request_file), request);
    replace_file(file("recorder.so"), read_file(builtin("recorder.so")));

    const std::string& name = program.command.at(0);
    const int status = wait_for_program(spawn(program), stop);
    if (WIFSIGNALED(status)) {
      reporter.warn(fmt::format("{} ended by a signal: {}", name, strsignal(WTERMSIG(status))));
    } else if (WEXITSTATUS(status) != 0) {
      reporter.warn(fmt::format("{} ended with status {}", name, WEXITSTATUS(status)));
    }
    Lines log = lines(log_file);
    if (log.contains("started")) return log;
    throw JobError(
        "{} never started NVIDIA's driver. If it did, it drops its environment, or $TMPDIR allows "
        "no programs",
        name);
  }

 private:
  pid_t spawn(const Invocation& program) const {
    std::vector<std::string> variables{"CUDA_INJECTION64_PATH=" + file("recorder.so"),
                                       folder_variable + ("=" + path())};
    for (char** each = environ; *each != nullptr; ++each) {
      const std::string_view name(*each, std::strcspn(*each, "="));
      if (name != "CUDA_INJECTION64_PATH" && name != folder_variable) variables.emplace_back(*each);
    }
    const auto pointers = [](const std::vector<std::string>& words) {
      auto list = transformed(words, [](auto& word) { return const_cast<char*>(word.c_str()); });
      list.push_back(nullptr);
      return list;
    };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (program.output_to_errors) posix_spawn_file_actions_adddup2(&actions, 2, 1);
    pid_t child = 0;
    const int error = posix_spawnp(&child, program.command[0].c_str(), &actions, nullptr,
                                   pointers(program.command).data(), pointers(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) return child;
    throw InputError({}, "cannot run {}: {}", program.command[0], std::strerror(error));
  }
};

std::vector<Integer> numbers_in(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<Integer>(words), {}};
}

std::string why_no_launch(const LaunchRequest& request, Lines log) {
  if (log.contains("error")) return "cannot capture " + request.kernel + ": " + log["error"][0];
  Integer most = 0;
  for (const std::string& number : log["passed"]) most = std::max(most, numbers_in(number).at(0));
  if (most >= request.launch) return "the program ended while " + request.kernel + " was saved";
  if (most > 0) {
    return fmt::format("there is no launch {} of {}: --launch can be {} at most", request.launch,
                       request.kernel, most);
  }
  if (log.contains("recorded")) {
    return request.kernel +
           " is launched only into a CUDA graph, where its buffers cannot be read. Run the program "
           "with its graphs turned off";
  }
  const auto seen =
      distinct(transformed(log["seen"], [](auto& symbol) { return demangle(symbol).name; }));
  return fmt::format(
      "the program never launched {}, unless as a node of a graph. It launched:\n  {}",
      request.kernel, seen.empty() ? "nothing" : fmt::to_string(fmt::join(seen, "\n  ")));
}

Launch read_launch(const RecordedRun& run, Lines saved) {
  Launch launch{.symbol = saved.at("symbol").at(0),
                .shared_bytes = numbers_in(saved.at("shared").at(0)).at(0),
                .cooperative = saved.contains("cooperative")};
  for (const auto& [key, sizes] :
       {std::pair{"grid", &launch.grid}, {"block", &launch.block}, {"cluster", &launch.cluster}}) {
    std::copy_n(numbers_in(saved.at(key).at(0)).begin(), sizes->size(), sizes->begin());
  }
  for (const std::string& line : saved["parameter"]) {
    const std::vector<Integer> bytes = numbers_in(line);
    launch.arguments.emplace_back(bytes.begin(), bytes.end());
  }
  if (saved.contains("oversize")) launch.oversize = numbers_in(saved["oversize"][0]).at(0);
  // A mapping outlives its file.
  const auto memory = [&](const std::string& name) -> SavedMemory {
    if (launch.oversize > 0) return {};
    const Contents before = map_file(run.file(data_file(name, false)));
    const Contents after = map_file(run.file(data_file(name, true)));
    return {before, after};
  };
  for (const std::string& line : saved["region"]) {
    Region& region = launch.regions.emplace_back(Region{memory(split_at(line, ' ')[0])});
    std::istringstream(line) >> region.start >> region.bytes >> region.is_cut;
  }
  for (const std::string& symbol : saved["variable"]) launch.variables[symbol] = memory(symbol);
  return launch;
}

}  // namespace

std::vector<KernelTime> time_kernels(const Invocation& program, Reporter& reporter,
                                     const std::stop_token& stop) {
  Lines log = RecordedRun().run(program, "", reporter, stop);
  std::map<std::string, KernelTime> by_symbol;
  for (const std::string& line : log["time"]) {
    Integer launches = 0;
    double nanoseconds = 0;
    std::string symbol;
    std::getline(std::istringstream(line) >> launches >> nanoseconds >> std::ws, symbol);
    KernelTime& time = by_symbol.try_emplace(symbol, KernelTime{symbol}).first->second;
    time.launches += launches;
    time.total_ms += nanoseconds / 1e6;
  }
  if (by_symbol.empty()) {
    throw JobError(log.contains("error") ? log["error"][0] : "the program finished no kernel");
  }
  for (const std::string& error : distinct(log["error"])) reporter.warn(error);
  Integer dropped = 0;
  for (const std::string& count : log["dropped"]) dropped += numbers_in(count).at(0);
  if (dropped > 0)
    reporter.warn(fmt::format("{} launch(es) got no time, and are left out", dropped));
  auto times = transformed(by_symbol, [](const auto& each) { return each.second; });
  std::ranges::stable_sort(times, std::greater(), &KernelTime::total_ms);
  return times;
}

Launch record_launch(const Invocation& program, const LaunchRequest& request,
                     const std::vector<std::string>& variables, Reporter& reporter,
                     const std::stop_token& stop) {
  std::string text = fmt::format("kernel {}\nlaunch {}\nlimit {}\nwindow {}\n", request.kernel,
                                 request.launch, request.limit, request.window);
  for (const std::string& symbol : variables) text += "variable " + symbol + "\n";
  const RecordedRun run;
  const Lines log = run.run(program, text, reporter, stop);
  const Lines saved = run.lines(launch_file);
  if (saved.contains("saved") || saved.contains("oversize")) return read_launch(run, saved);
  throw JobError(why_no_launch(request, log));
}

}  // namespace tilesmith::capture
