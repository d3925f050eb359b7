// To be preloaded. After calls of take_ms(), the thread's next reading of the steady clock is its
// last one plus exactly those times, however long the work between them really took.
#include <dlfcn.h>

#include <ctime>

namespace {

constexpr long ns_per_second = 1'000'000'000;
thread_local long last_ns = 0, offset_ns = 0, taken_ns = 0;

}  // namespace

extern "C" void take_ms(long ms) { taken_ns += ms * 1'000'000; }

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real =
      reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  const int status = real(clock, time);
  if (clock != CLOCK_MONOTONIC) return status;
  const long real_ns = time->tv_sec * ns_per_second + time->tv_nsec;
  if (taken_ns != 0) offset_ns = last_ns + taken_ns - real_ns;
  taken_ns = 0;
  last_ns = real_ns + offset_ns;
  *time = {last_ns / ns_per_second, last_ns % ns_per_second};
  return status;
}
