#include "tuner/cli/command_line.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdlib>
#include <deque>
#include <limits>

#include "tuner/cli/commands.hpp"
#include "tuner/search/strategy.hpp"

namespace tilesmith {
namespace {

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void read_environment(const char* name, std::string& value) {
  if (const char* text = std::getenv(name); text != nullptr && *text != 0) value = text;
}

// One command's options. Each method adds a group that several commands share.
class Command {
 public:
  Command(CLI::App& program, Options& options, const char* name, int (*run)(const Options&),
          const char* summary, const char* examples)
      : app(*program.add_subcommand(name, summary)), action(run), options_(options) {
    app.footer(std::string("Examples:\n") + examples);
  }

  Command& target(const char* name, const char* help, bool required = true) {
    app.add_option(name, options_.target, help)->required(required)->type_name("");
    return *this;
  }

  Command& fields(const char* help) {
    app.add_option("NAME=VALUE", options_.fields, help)->type_name("");
    return *this;
  }

  Command& problems() {
    target("CAMPAIGN|OPERATION", "A campaign file, a built-in operation or an operation file");
    fields("The problem, after an operation. A parameter's name pins that parameter");
    return key("--max-workspace", "max_workspace", "SIZE",
               "The most scratch memory for a call (256MiB)");
  }

  Command& families() {
    app.add_option_function<std::vector<std::string>>(
           "--family",
           [this](const std::vector<std::string>& names) {
             for (const std::string& name : names)
               options_.overrides.push_back({"families", name, {}});
           },
           "Only this family: its name, or the path of a manifest. May be repeated")
        ->type_name("NAME|FILE")
        ->allow_extra_args(false);
    return key("--deterministic", "deterministic", "BOOL",
               "Leave out variants whose bits vary (true)");
  }

  Command& measuring() {
    key("--timing", "timing", "cold|warm", "Whether inputs are in the cache when timed (cold)");
    key("--timeout", "timeout", "TIME",
        "The longest that one call may take (scales with the problem)");
    return device("cuda:N, or host to run on the CPU ($TILESMITH_DEVICE, or cuda:0)")
        .compiling()
        .database();
  }

  Command& compiling() {
    number("--jobs,-j", options_.jobs, 1, 1024, "Compilations at once (every core)");
    return number("--seed", options_.seed, 0U, ~0U, "For the search and the inputs (0)");
  }

  Command& without_device() {
    text("--arch", options_.architecture, "ARCH",
         "sm_80, sm_90a, ... or host (the device's, else sm_90a)");
    return device("The device to take the architecture from").families();
  }

  Command& querying() {
    choice("--timing", {"cold", "warm"}, "Only results of this timing mode",
           [this](const std::string& word) { options_.timing = word; });
    return device("Only results of this back end: cuda or host").database();
  }

  Command& format() {
    return choice("--format", {"table", "json", "csv"}, "How to print the results (table)",
                  [this](const std::string& word) {
                    options_.format = word == "json"  ? Format::json
                                      : word == "csv" ? Format::csv
                                                      : Format::table;
                  });
  }

  // An option that a campaign file has a key for.
  Command& key(const char* flag, const char* name, const std::string& type,
               const std::string& help) {
    return option(flag, type, help, [this, flag, name](const std::string& value) {
      options_.overrides.push_back({name, value, {flag}});
    });
  }

  Command& text(const char* flag, std::string& value, const char* type, const char* help) {
    app.add_option(flag, value, help)->type_name(type);
    return *this;
  }

  Command& flag(const char* name, bool& value, const char* help) {
    app.add_flag(name, value, help);
    return *this;
  }

  template <class Number>
  Command& number(const char* flag, Number& value, Number least, Number most, const char* help) {
    return option(flag, "N", help, [=, &value](const std::string& digits) {
      const char* end = digits.data() + digits.size();
      const auto parsed = std::from_chars(digits.data(), end, value);
      if (parsed.ec == std::errc() && parsed.ptr == end && least <= value && value <= most) return;
      throw InputError(
          {flag}, fmt::format("expected a number from {} to {}, found '{}'", least, most, digits));
    });
  }

  Command& choice(const char* flag, const std::vector<std::string>& words, const char* help,
                  const std::function<void(const std::string&)>& take) {
    return option(flag, fmt::format("{}", fmt::join(words, "|")), help,
                  [=](const std::string& word) {
                    require_known({flag}, "value", word, words);
                    take(word);
                  });
  }

  // Refuses an unknown option, suggesting the nearest.
  void check_leftovers() const {
    for (const std::string& word : app.remaining()) {
      if (!word.starts_with('-'))
        throw InputError({}, fmt::format("unexpected argument '{}'", word));
      std::vector<std::string> known;
      for (const CLI::Option* each : std::as_const(app).get_options()) {
        for (const std::string& name : each->get_lnames()) known.push_back("--" + name);
      }
      throw InputError({}, unknown("option", word.substr(0, word.find('=')), known));
    }
  }

  CLI::App& app;
  int (*action)(const Options&);

 private:
  Command& option(const char* flag, const std::string& type, const std::string& help,
                  const std::function<void(const std::string&)>& take) {
    app.add_option_function<std::string>(flag, take, help)->type_name(type);
    return *this;
  }

  Command& device(const char* help) {
    app.add_option("--device", options_.device, help)->type_name("DEVICE");
    return *this;
  }

  Command& database() {
    app.add_option("--db", options_.database, "The database ($TILESMITH_DB, or tilesmith.db)")
        ->type_name("FILE");
    return *this;
  }

  Options& options_;
};

std::deque<Command> define_commands(CLI::App& program, Options& options) {
  std::deque<Command> commands;
  const auto add = [&](auto... description) -> Command& {
    return commands.emplace_back(program, options, description...);
  };
  add("devices", devices_command, "List the devices that can be tuned on", "  tilesmith devices")
      .format();

  add("tune", tune_command, "Search for the fastest right variant of each problem",
      "  tilesmith tune configs/gemm-splitk.yaml\n"
      "  tilesmith tune gemm m=16 n=2048 k=8192 dtype=f16 --budget 30s\n"
      "  tilesmith tune gemm m=64 n=64 k=64 dtype=f32 split_k=4 --device host --trials 20")
      .problems()
      .key("--budget", "budget", "TIME",
           "Search time for each problem, earlier runs included (10s)")
      .key("--trials", "trials", "N", "Variants to try for each problem, earlier runs included")
      .key("--strategy", "strategy", "NAME",
           fmt::format("{} ({})", fmt::join(strategy_names(), ", "), strategy_names()[0]))
      .families()
      .measuring()
      .format();

  add("best", best_command, "Show winners, or the nearest one for an untuned problem",
      "  tilesmith best\n"
      "  tilesmith best gemm m=16\n"
      "  tilesmith best gemm m=24 n=4096 k=4096 dtype=f16 --format json")
      .target("OPERATION", "Only this operation", false)
      .fields("Only problems with these values")
      .querying()
      .format();

  add("trials", trials_command, "Show every attempt, with the reason for each failure",
      "  tilesmith trials gemm m=16 n=2048 k=8192\n"
      "  tilesmith trials gemm --format csv > trials.csv")
      .target("OPERATION", "The operation")
      .fields("Only problems with these values")
      .querying()
      .format();

  add("export", export_command, "Write the winners as a C++ header",
      "  tilesmith export gemm -o gemm.hpp\n"
      "  tilesmith export gemm -o gemm_constants.hpp --form constants")
      .target("OPERATION", "The operation")
      .text("--output,-o", options.output, "FILE", "Where to write it (standard output)")
      .choice("--form", {"launcher", "constants"},
              "Binaries and a call, or parameters alone (launcher)",
              [&options](const std::string& word) { options.form = word; })
      .text("--namespace", options.cpp_namespace, "NAME",
            "The header's namespace (tilesmith::OPERATION)")
      .flag("--skip-stale", options.skip_stale,
            "Leave out kernels whose files were edited, instead of refusing")
      .querying();

  add("bench", bench_command, "Time the winners in turns with the vendor library",
      "  tilesmith bench configs/gemm-splitk.yaml\n"
      "  tilesmith bench gemm m=16 n=2048 k=8192 --format csv")
      .problems()
      .measuring()
      .format();

  add("space", space_command, "List the valid variants; needs no GPU",
      "  tilesmith space gemm m=16 n=2048 k=8192 --count\n"
      "  tilesmith space gemm m=2048 n=2048 k=1024 split_k=1 --arch sm_80 --family tensor_core")
      .problems()
      .flag("--count", options.count, "Print only how many there are")
      .without_device()
      .format();

  add("compile", compile_command, "Compile variants and show registers and spills; needs no GPU",
      "  tilesmith compile gemm m=2048 n=2048 k=1024 --arch sm_90a\n"
      "  tilesmith compile gemm m=2048 n=2048 k=1024 tile_m=128 --family tensor_core --source")
      .problems()
      .number("--trials", options.sample, 1, 1'000'000,
              "How many variants to draw for each problem (8)")
      .flag("--source", options.source, "Print one variant's expanded source instead")
      .text("--output,-o", options.output, "FILE", "Write one variant's binary, or its source")
      .without_device()
      .compiling()
      .format();

  add("replay", replay_command, "Run a search strategy on recorded times; needs no GPU",
      "  tilesmith replay space.csv --trials 100 --seed 1 --format json\n"
      "  tilesmith replay space.csv --trials 10 --from other_card.csv")
      .target("SPACE.csv", "A column for each parameter, and time_ms (empty for a failure)")
      .number("--trials", options.trials, 1, std::numeric_limits<int>::max(),
              "Variants to try (100)")
      .number("--seed", options.seed, 0U, ~0U, "For the search and the noise (0)")
      .choice("--strategy", strategy_names(), "How to search (guided)",
              [&options](const std::string& word) { options.strategy = word; })
      .text("--from", options.history, "OTHER.csv", "Start from 200 trials on this space")
      .number("--noise", options.noise_percent, 0.0, 100.0,
              "Standard deviation of the noise to add to times, in percent (0)")
      .format();
  return commands;
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  Options options{.jobs = available_cores(), .strategy = strategy_names()[0]};
  read_environment("TILESMITH_DB", options.database);
  read_environment("TILESMITH_DEVICE", options.device);
  CLI::App program("Tunes GPU kernels, keeps the results in SQLite, and exports the winners.",
                   "tilesmith");
  program.set_version_flag("--version", "tilesmith " TILESMITH_VERSION);
  program.allow_extras()->require_subcommand(0, 1);
  program.get_formatter()->column_width(32);
  const std::deque<Command> commands = define_commands(program, options);
  program.footer("`tilesmith COMMAND --help` has each command's options and examples.");
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw InputError({}, error.what());
  }
  std::vector<std::string> names;
  for (const Command& command : commands) {
    names.push_back(command.app.get_name());
    if (!command.app.parsed()) continue;
    if (!program.remaining().empty()) throw InputError({}, "the command must come first");
    command.check_leftovers();
    if (options.database.empty()) throw InputError({"--db"}, "the path is empty");
    return command.action(options);
  }
  if (argc > 1) throw InputError({}, unknown("command", argv[1], names));
  fmt::print(stderr, "{}", program.help());
  return 2;
}

}  // namespace tilesmith
