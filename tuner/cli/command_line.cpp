// The only file that includes CLI11.
#include "tuner/cli/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>

#include "support/error.hpp"
#include "tuner/cli/command.hpp"

// In the order of the help.
#define TILESMITH_COMMANDS(COMMAND) \
  COMMAND(devices)                  \
  COMMAND(tune)                     \
  COMMAND(best)                     \
  COMMAND(trials)                   \
  COMMAND(report)                   \
  COMMAND(export)                   \
  COMMAND(merge)                    \
  COMMAND(run)                      \
  COMMAND(bench)                    \
  COMMAND(profile)                  \
  COMMAND(new)                      \
  COMMAND(space)                    \
  COMMAND(compile)                  \
  COMMAND(replay)                   \
  COMMAND(ckprofiler)               \
  COMMAND(clblast)

namespace tilesmith {

#define TILESMITH_DECLARE(name) void name##_command(Command& command);
TILESMITH_COMMANDS(TILESMITH_DECLARE)

Command& Command::about(const std::string& summary, const std::vector<std::string>& examples) {
  app_.description(summary)->footer(fmt::format("Examples:\n  {}", fmt::join(examples, "\n  ")));
  return *this;
}

Command& Command::argument(const char* name, std::string& value, const char* help, bool required) {
  app_.add_option(name, value, help)->required(required)->type_name("");
  return *this;
}

Command& Command::arguments(const char* name, std::vector<std::string>& values, const char* help) {
  app_.add_option(name, values, help)->type_name("");
  return *this;
}

Command& Command::option(const char* flag, const std::string& type, const std::string& help,
                         const Take& take) {
  app_.add_option_function<std::string>(flag, take, help)->type_name(type);
  return *this;
}

Command& Command::repeated(const char* flag, const char* type, const char* help, const Take& take) {
  const auto take_all = [take](const std::vector<std::string>& values) {
    for (const std::string& value : values) take(value);
  };
  app_.add_option_function<std::vector<std::string>>(flag, take_all, help)
      ->type_name(type)
      ->allow_extra_args(false);
  return *this;
}

Command& Command::text(const char* flag, std::string& value, const char* type, const char* help) {
  return option(flag, type, help, [&value](const std::string& given) { value = given; });
}

Command& Command::flag(const char* name, bool& value, const char* help) {
  app_.add_flag(name, value, help);
  return *this;
}

Command& Command::choice(const char* flag, std::string& value,
                         const std::vector<std::string>& words, const char* help) {
  return choice(flag, words, help, [&value](const std::string& word) { value = word; });
}

Command& Command::choice(const char* flag, const std::vector<std::string>& words, const char* help,
                         const Take& take) {
  return option(flag, fmt::format("{}", fmt::join(words, "|")), help, [=](const std::string& word) {
    require_known({flag}, "value", word, words);
    take(word);
  });
}

Command& Command::foreign_words(std::vector<std::string>& words, const std::string& usage) {
  app_.prefix_command()->footer(
      fmt::format("After the options:\n  {}\n\n{}", usage, app_.get_footer()));
  foreign_words_ = &words;
  return *this;
}

template <class Number>
Command& Command::number(const char* flag, Number& value, Number least, Number most,
                         const char* help) {
  return option(flag, "N", help, [=, &value](const std::string& digits) {
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, value);
    if (parsed.ec == std::errc() && parsed.ptr == end && least <= value && value <= most) return;
    throw InputError(
        {flag}, fmt::format("expected a number from {} to {}, found '{}'", least, most, digits));
  });
}

template Command& Command::number(const char*, int&, int, int, const char*);
template Command& Command::number(const char*, unsigned&, unsigned, unsigned, const char*);
template Command& Command::number(const char*, double&, double, double, const char*);

int Command::run() const {
  if (const std::vector<std::string> rest = app_.remaining(); !rest.empty()) {
    const std::string& word = rest[0];
    if (foreign_words_ != nullptr && !word.starts_with('-')) {
      *foreign_words_ = rest;
      return action_();
    }
    if (!word.starts_with('-')) throw InputError({}, fmt::format("unexpected argument '{}'", word));
    std::vector<std::string> known;
    for (const CLI::Option* each : std::as_const(app_).get_options()) {
      for (const std::string& name : each->get_lnames()) known.push_back("--" + name);
    }
    throw InputError({}, unknown("option", word.substr(0, word.find('=')), known));
  }
  return action_();
}

int run_command_line(int argc, const char* const* argv) {
  CLI::App program("Tunes GPU kernels, keeps the results in SQLite, and exports the winners.",
                   "tilesmith");
  program.set_version_flag("--version", "tilesmith " TILESMITH_VERSION);
  program.allow_extras()->require_subcommand(0, 1);
  program.get_formatter()->column_width(32);
  std::vector<std::string> names;
  std::map<std::string, Command> commands;
  const auto add = [&](const std::string& name, void (*define)(Command&)) {
    names.push_back(name);
    define(commands.try_emplace(name, *program.add_subcommand(name)).first->second);
  };
#define TILESMITH_ADD(name) add(#name, name##_command);
  TILESMITH_COMMANDS(TILESMITH_ADD)
  program.footer("`tilesmith COMMAND --help` has each command's options and examples.");
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw InputError({}, error.what());
  }
  if (const std::vector<CLI::App*> named = program.get_subcommands(); !named.empty()) {
    if (!program.remaining().empty()) throw InputError({}, "the command must come first");
    return commands.at(named[0]->get_name()).run();
  }
  if (argc > 1) throw InputError({}, unknown("command", argv[1], names));
  fmt::print(stderr, "{}", program.help());
  return 2;
}

}  // namespace tilesmith
