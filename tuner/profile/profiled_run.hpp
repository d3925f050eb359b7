// Runs one kernel for a profiler to watch. It opens the device in this process, because a worker
// ends by being killed, and a profiler would lose what it had not yet written.
#pragma once

#include "tuner/campaign/campaign.hpp"
#include "tuner/profile/ranges.hpp"

namespace tilesmith {

// Around each call, and around nothing else.
inline constexpr const char* call_range = "tilesmith";

class ProfiledRun {
 public:
  // Throws runtime::Unavailable if the device cannot be opened.
  explicit ProfiledRun(const MeasureSettings& settings);

  const DeviceInfo& device() const { return device_->info(); }
  bool marks_ranges() const { return ranges_.available(); }
  Executable build(const Variant& variant, const BuildContext& context);

  // After one call to warm up.
  void run(const Executable& executable, const Operation& operation, const Scope& problem,
           int calls);

 private:
  Executable build(const Instance& instance, const std::string& what);

  bool cold_;
  std::unique_ptr<Device> device_;
  CompilePool compilers_;
  Ranges ranges_;
};

}  // namespace tilesmith
