#include "tuner/campaign/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tuner/campaign/quantity.hpp"

namespace tilesmith {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

std::size_t terminal_width() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string Progress::State::tally() const {
  return fmt::format("{} trial{}{}", trials, trials == 1 ? "" : "s",
                     failures > 0 ? fmt::format(" ({} failed)", failures) : "");
}

Progress::Progress() : terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (terminal_) std::fputs(erase_line, stderr);
}

std::string Progress::status() const {
  std::string text = fmt::format(" {}, {}", state.stage, state.tally());
  if (state.best_ms) text += ", best " + format_time(*state.best_ms);
  if (state.left) {
    const auto seconds = static_cast<long>(std::max(0.0, state.left->count()));
    text += fmt::format(", {}:{:02} left", seconds / 60, seconds % 60);
  }
  return text;
}

void Progress::refresh() {
  if (state.problem.empty() || Clock::now() - shown_ < Seconds(terminal_ ? 0.1 : 15)) return;
  const std::string tail = ":" + status();
  if (!terminal_) return say(state.problem + tail);
  // A line that wrapped could not be erased. The problem loses whole fields from its end, since
  // half of a size would pass for another size.
  const std::size_t width = terminal_width() - 1;
  const std::size_t room = width - std::min(width, tail.size());
  const std::size_t end = state.problem.size() <= room ? room : state.problem.rfind(' ', room);
  const std::string line = state.problem.substr(0, end) + tail;
  fmt::print(stderr, "{}{}", erase_line, printable(line).substr(0, width));
  shown_ = Clock::now();
}

void Progress::say(const std::string& line) {
  fmt::print(stderr, "{}{}\n", terminal_ ? erase_line : "", printable(line));
  shown_ = Clock::now();
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool control = (static_cast<unsigned char>(c) < ' ' && c != '\n') || c == '\x7f';
    result += c == '\t' ? " " : control ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  }
  return result;
}

}  // namespace tilesmith
