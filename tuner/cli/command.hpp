// How a command declares itself. Its file defines `void NAME_command(Command&)`, and the list in
// command_line.cpp has its name.
#pragma once

#include <functional>
#include <memory>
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

  explicit Command(CLI::App& app) : app_(app) {}

  // `action` prints its results to standard output and returns the exit status. It will be given
  // the options that this returns, once the command line has been read into them.
  template <class Options>
  Options& runs(int (*action)(const Options&)) {
    const auto options = std::make_shared<Options>();
    action_ = [=] { return action(*options); };
    return *options;
  }

  Command& about(const std::string& summary, const std::vector<std::string>& examples);

  Command& argument(const char* name, std::string& value, const char* help, bool required = true);
  Command& arguments(const char* name, std::vector<std::string>& values, const char* help);

  Command& option(const char* flag, const std::string& type, const std::string& help,
                  const Take& take);
  Command& repeated(const char* flag, const char* type, const char* help, const Take& take);
  Command& text(const char* flag, std::string& value, const char* type, const char* help);
  Command& flag(const char* name, bool& value, const char* help);
  Command& choice(const char* flag, std::string& value, const std::vector<std::string>& words,
                  const char* help);
  Command& choice(const char* flag, const std::vector<std::string>& words, const char* help,
                  const Take& take);

  // From the first word that is no option's on, the words are another tool's, and stay unread.
  Command& foreign_words(std::vector<std::string>& words, const std::string& usage);

  // For int, unsigned and double.
  template <class Number>
  Command& number(const char* flag, Number& value, Number least, Number most, const char* help);

  // Refuses what no option took, suggesting the nearest, or else runs the action.
  int run() const;

 private:
  CLI::App& app_;
  std::function<int()> action_;
  std::vector<std::string>* foreign_words_ = nullptr;
};

}  // namespace tilesmith
