// The library that the driver loads into a user's program, as $CUDA_INJECTION64_PATH asks. It logs
// the kernels' times, or saves one launch. It prints nothing, and no failure of its own reaches the
// program.
#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "tuner/capture/injected/snapshot.hpp"

namespace tilesmith::capture {
namespace {

// A second copy of CUPTI would not work beside the one that a framework has loaded.
void* open_cupti(const Folder& folder) {
  for (const int only_loaded : {RTLD_NOLOAD, 0}) {
    for (const std::string& path : folder.requested("cupti")) {
      if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | only_loaded)) return library;
    }
  }
  throw std::runtime_error(
      "cannot load libcupti.so.13 or .12: install the CUDA toolkit, or point CUDA_HOME at it");
}

struct Recorder {
  const Folder folder;
  const Cupti cupti{open_cupti(folder)};
  const std::vector<std::string> kernel = folder.requested("kernel");  // None for a listing.
  const pid_t process = getpid();
  std::atomic<unsigned long long> launches = 0;
  std::mutex mutex;
  std::set<std::string> logged;
  bool has_ended = false;

  void require(int result) const {
    if (result == 0) return;
    const char* text = nullptr;
    cupti.result_string(result, &text);
    throw std::runtime_error("CUPTI answers " + (text != nullptr ? text : std::to_string(result)) +
                             ": run without another profiler, and with a toolkit that fits the "
                             "driver");
  }

  void log_once(const std::string& line) {
    const std::lock_guard lock(mutex);
    if (logged.insert(line).second) folder.log(line);
  }
};

// Never destroyed, since callbacks may come while the program exits.
Recorder* recorder = nullptr;

// Between the two callbacks of the launch that is saved.
thread_local Snapshot* pending = nullptr;

LaunchCall read_call(CallbackId id, const void* parameters) {
  LaunchCall call{};
  if (id == launch_kernel_ex || id == launch_kernel_ex_ptsz) {
    const auto& [config, kernel, arguments, extra] =
        *static_cast<const LaunchExParameters*>(parameters);
    call = {{kernel, config->grid, config->block, config->shared_bytes, config->stream, arguments,
             extra}};
    for (unsigned i = 0; i < config->attribute_count; ++i) {
      const auto& [key, value] = config->attributes[i];
      if (key == runtime::cuda::cluster_dimension) call.cluster = {value[0], value[1], value[2]};
      if (static_cast<int>(key) == cooperative_attribute) call.cooperative = value[0] != 0;
    }
  } else {
    call.cooperative = id == launch_cooperative || id == launch_cooperative_ptsz;
    std::memcpy(static_cast<void*>(&call), parameters,
                call.cooperative ? offsetof(LaunchParameters, extra) : sizeof(LaunchParameters));
  }
  const bool is_per_thread =
      id == launch_kernel_ptsz || id == launch_cooperative_ptsz || id == launch_kernel_ex_ptsz;
  if (is_per_thread && call.stream == nullptr) {
    call.stream = reinterpret_cast<Handle>(runtime::cuda::per_thread_stream);
  }
  return call;
}

const Driver& driver() {
  try {
    static const Driver loaded;
    return loaded;
  } catch (const runtime::Unavailable& error) {
    throw std::runtime_error(std::string("the driver must be 550 or later: ") + error.what());
  }
}

void before_launch(CallbackId id, const CallbackData& data) {
  const Folder& folder = recorder->folder;
  static const unsigned long long wanted = folder.number("launch");
  if (data.symbol == nullptr || recorder->launches >= wanted) return;
  if (!names_kernel(recorder->kernel[0], data.symbol)) {
    return recorder->log_once(std::string("seen ") + data.symbol);
  }
  const LaunchCall call = read_call(id, data.parameters);
  CaptureStatus status{};
  if (driver().is_capturing(call.stream, &status) != 0 || status != runtime::cuda::not_capturing) {
    return recorder->log_once("recorded 1");
  }
  const unsigned long long number = ++recorder->launches;
  folder.log("passed " + std::to_string(number));
  if (number != wanted) return;
  auto snapshot = std::make_unique<Snapshot>(folder, driver());
  if (snapshot->is_first() && snapshot->before(data.symbol, call)) pending = snapshot.release();
}

void after_launch(const CallbackData& data) {
  const std::unique_ptr<Snapshot> snapshot(std::exchange(pending, nullptr));
  if (snapshot) snapshot->after(*data.result);
}

void on_launch(void* /*unused*/, int /*domain*/, CallbackId id, const CallbackData* data) {
  const int error_number = errno;
  try {
    data->site == CallbackData::enter ? before_launch(id, *data) : after_launch(*data);
  } catch (const std::exception& error) {
    recorder->log_once(std::string("error ") + error.what());
  }
  errno = error_number;
}

void give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  constexpr std::size_t buffer_bytes = 1 << 20;
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *bytes = *buffer == nullptr ? 0 : buffer_bytes;
  *most_records = 0;
}

void take_buffer(Handle context, std::uint32_t stream, std::uint8_t* buffer, std::size_t /*bytes*/,
                 std::size_t used) {
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> totals;
  std::size_t dropped = 0;
  recorder->cupti.dropped_records(context, stream, &dropped);
  KernelActivity* record = nullptr;
  while (used > 0 && recorder->cupti.next_record(buffer, used, &record) == 0) {
    if (record->kind != concurrent_kernel || record->symbol == nullptr) continue;
    // A kernel that was still running at the end has no times.
    if (record->start_ns == 0 || record->end_ns < record->start_ns) {
      ++dropped;
      continue;
    }
    auto& [launches, nanoseconds] = totals[record->symbol];
    ++launches;
    nanoseconds += record->end_ns - record->start_ns;
  }
  std::free(buffer);
  for (const auto& [symbol, total] : totals) {
    recorder->folder.log("time " + std::to_string(total.first) + " " +
                         std::to_string(total.second) + " " + symbol);
  }
  if (dropped > 0) recorder->folder.log("dropped " + std::to_string(dropped));
}

void on_context_end(void* /*unused*/, int /*domain*/, CallbackId /*id*/, const CallbackData* data) {
  if (data->site == CallbackData::enter) recorder->cupti.flush(0);
}

// Returns whether more may come. A forked child has the handler, but none of CUPTI's threads.
bool flush_times(bool is_last) {
  if (getpid() != recorder->process) return false;
  const std::lock_guard lock(recorder->mutex);
  if (!recorder->has_ended) recorder->cupti.flush(is_last ? forced_flush : 0);
  recorder->has_ended |= is_last;
  return !recorder->has_ended;
}

// A process that is killed, or leaves by _exit as Python's workers do, runs no handler.
void flush_times_regularly() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // The program's signals are not for this thread.
  const std::shared_ptr<void> restore(
      nullptr, [&](void*) { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  std::thread([] {
    do {
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
    } while (flush_times(false));
  }).detach();
}

void subscribe(Cupti::Callback callback, std::initializer_list<CallbackId> ids) {
  Handle subscriber = nullptr;
  recorder->require(recorder->cupti.subscribe(&subscriber, callback, nullptr));
  for (const CallbackId id : ids) {
    recorder->require(recorder->cupti.enable_callback(1, subscriber, driver_domain, id));
  }
}

void start(const Folder& folder) {
  folder.log("started 1");
  recorder = new Recorder{folder};
  if (!recorder->kernel.empty()) {
    return subscribe(on_launch, {launch_kernel, launch_kernel_ptsz, launch_cooperative,
                                 launch_cooperative_ptsz, launch_kernel_ex, launch_kernel_ex_ptsz});
  }
  subscribe(on_context_end, {destroy_context, reset_primary_context, reset_primary_context_v2});
  recorder->require(recorder->cupti.register_buffers(give_buffer, take_buffer));
  recorder->require(recorder->cupti.enable_activity(concurrent_kernel));
  std::atexit([] { flush_times(true); });
  flush_times_regularly();
}

}  // namespace
}  // namespace tilesmith::capture

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  using namespace tilesmith::capture;
  const char* const path = std::getenv(folder_variable);
  if (path == nullptr || recorder != nullptr) return 1;
  const Folder folder(path);
  try {
    start(folder);
  } catch (const std::exception& error) {
    folder.log(std::string("error ") + error.what());
  }
  return 1;
}
