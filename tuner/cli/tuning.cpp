#include "tuner/cli/tuning.hpp"

#include "tuner/cli/progress.hpp"
#include "tuner/cli/signals.hpp"

namespace tilesmith {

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
