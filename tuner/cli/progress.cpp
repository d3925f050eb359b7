#include "tuner/cli/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <mutex>
#include <utility>

#include "support/text.hpp"
#include "support/units.hpp"
#include "tuner/cli/signals.hpp"

namespace tilesmith {
namespace {

// A line that wrapped could not be erased. The subject loses whole words from its end, since half
// of a size would pass for another size.
std::string fitted(const std::string& subject, const std::string& tail) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const std::size_t width = (size.ws_col > 0 ? size.ws_col : 80) - 1;
  const std::size_t room = width - std::min(width, tail.size());
  const std::size_t end = subject.size() <= room ? room : subject.rfind(' ', room);
  return printable(subject.substr(0, end) + tail).substr(0, width);
}

// Writes `above`, and below it the passing lines, of which `label` now has `line`. The cursor rests
// at their start, so that it finds them again even after a kernel has printed something.
void redraw(const std::string& above, const std::string& label, const std::string& line) {
  static std::mutex mutex;
  static std::map<std::string, std::string> lines;
  const std::lock_guard lock(mutex);
  lines[label] = line;
  if (line.empty()) lines.erase(label);
  std::string text = "\r\x1b[J" + above;
  for (const auto& entry : lines) text += entry.second + "\n";
  if (!lines.empty()) text += fmt::format("\x1b[{}A", lines.size());
  std::fputs(text.c_str(), stderr);
}

}  // namespace

Terminal::Terminal(std::string label)
    : label_(std::move(label)), is_tty_(isatty(STDERR_FILENO) != 0) {}

Terminal::~Terminal() {
  if (is_tty_) redraw("", label_, "");
}

// A log that cannot be written must not end the campaign, as fmt::print would.
void Terminal::note(const std::string& line) {
  const std::string text =
      label_ + boost::replace_all_copy(printable(line), "\n", "\n" + label_) + "\n";
  shown_ = Clock::now();
  if (is_tty_) return redraw(text, label_, "");
  std::fputs(text.c_str(), stderr);
}

void Terminal::progress(const Progress& state) {
  if (state.problem.empty()) return;
  std::string status = fmt::format("{}, {}", state.stage, state.tally());
  if (state.best_ms) status += ", best " + format_time(*state.best_ms);
  if (state.left) {
    const auto seconds = static_cast<long>(std::max(0.0, state.left->count()));
    status += fmt::format(", {}:{:02} left", seconds / 60, seconds % 60);
  }
  show(state.problem, status);
}

void Terminal::show(const std::string& subject, const std::string& status) {
  if (Clock::now() - shown_.load() < std::chrono::milliseconds(is_tty_ ? 100 : 15'000)) return;
  if (!is_tty_) return note(subject + ": " + status);
  redraw("", label_, fitted(label_ + subject, ": " + status));
  shown_ = Clock::now();
}

TuneResult tune_in_terminal(const Campaign& campaign, const std::vector<DeviceName>& devices,
                            const std::string& database_path, OnWin on_win) {
  std::deque<Terminal> terminals;
  const auto reporter_for = [&](const std::string& card) -> Reporter& {
    return terminals.emplace_back(card.empty() ? "" : card + " ");
  };
  std::optional<StopDeadline> while_opening(std::in_place);
  CampaignRunner runner(campaign, devices, database_path, reporter_for, catch_interrupts());
  while_opening.reset();
  const StopDeadline while_running([&] { runner.keep_what_is_done(); });
  return runner.run(std::move(on_win));
}

}  // namespace tilesmith
