// Reads the command line. A command is a function, `int NAME_command(Command&)`, that is listed in
// command_line.cpp. It declares its options, calls parse(), prints its results to standard output
// and returns the exit status.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace tilesmith {

// Stands in front of CLI11, which is slow to compile. Help lists options in the order of the calls.
class Command {
 public:
  using Take = std::function<void(const std::string&)>;

  Command(CLI::App& app, int argc, const char* const* argv) : app_(app), argc_(argc), argv_(argv) {}

  Command& examples(const std::vector<std::string>& lines);

  Command& argument(const char* name, std::string& value, const char* help, bool required = true);
  Command& arguments(const char* name, std::vector<std::string>& values, const char* help);

  // The words after `--`, which are another program's. Call it after examples().
  Command& program(std::vector<std::string>& words);

  Command& option(const char* flag, const std::string& type, const std::string& help,
                  const Take& take);
  Command& repeated(const char* flag, const char* type, const char* help, const Take& take);
  Command& text(const char* flag, std::string& value, const char* type, const char* help);
  Command& flag(const char* name, bool& value, const char* help);
  Command& choice(const char* flag, std::string& value, const std::vector<std::string>& words,
                  const char* help);

  // For int, unsigned and double.
  template <class Number>
  Command& number(const char* flag, Number& value, Number least, Number most, const char* help);

  // Sets the values. It refuses what no option took, suggesting the nearest, and ends the command
  // with an exception if help was asked for.
  void parse();

  // From the first word that is no option's on, the words are another tool's. Returns those.
  std::vector<std::string> parse_up_to_foreign_words(const std::string& usage);

 private:
  CLI::App& app_;
  int argc_;
  const char* const* argv_;
};

// Runs the command that the arguments name, and returns its exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace tilesmith
