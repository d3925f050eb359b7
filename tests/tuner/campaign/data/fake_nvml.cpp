// An NVML whose counter steps every 20 ms, at the power that a kernel last asked for. It knows only
// the second card of the fake ROCm, and has no call that changes a setting.
#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

constexpr int uninitialized = 1, not_supported = 3, not_found = 6;
std::atomic<int> watts = 50;
int users = 0;

std::string name_of_card() {
  struct stat folder {};
  stat(".", &folder);
  const unsigned long parts[] = {folder.st_ino, 1};
  const auto* bytes = reinterpret_cast<const unsigned char*>(parts);
  std::string name = "GPU";
  for (int i = 0; i < 16; ++i) {
    char digits[3];
    std::snprintf(digits, sizeof digits, "%02x", bytes[i]);
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) name += '-';
    name += digits;
  }
  return name;
}

}  // namespace

extern "C" {

void draw_watts(int wanted) { watts = wanted; }

int nvmlInit_v2() {
  ++users;
  return 0;
}

int nvmlShutdown() {
  --users;
  return 0;
}

const char* nvmlErrorString(int error) {
  return error == not_supported ? "Not Supported" : "Not Found";
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** card) {
  *card = &watts;
  return users == 0 ? uninitialized : uuid == name_of_card() ? 0 : not_found;
}

int nvmlDeviceGetTotalEnergyConsumption(void* card, unsigned long long* millijoules) {
  if (users == 0 || card != &watts) return uninitialized;
  if (std::getenv("FAKE_NVML_NO_COUNTER") != nullptr) return not_supported;
  const long step =
      std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(20);
  static long last = step;
  static unsigned long long total = 1ULL << 40;
  total += (step - last) * 20 * watts;
  last = step;
  *millijoules = total;
  return 0;
}
}
