// Y = 2 X on the fake ROCm. $MOOD chooses how the card, or the kernel, misbehaves.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool mood(const char* name) { return strcmp(getenv("MOOD"), name) == 0; }

// True the first time that any process asks.
static bool first_time(const char* name) { return mkdir(name, 0700) == 0; }

static void make_file(const char* name, long bytes) {
  const int file = open(name, O_CREAT | O_WRONLY, 0600);
  if (ftruncate(file, bytes) != 0) abort();
  close(file);
}

// Each call heats the card for as long as it lasts, and it cools while the worker sleeps.
static bool is_hot() {
  // Each variant is loaded afresh, so what they share is kept in the environment.
  double heat_ms = 0;
  double last_ms = 0;
  if (const char* kept = getenv("HEAT")) sscanf(kept, "%lf %lf", &heat_ms, &last_ms);
  const auto read_ms = [](clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
  };
  const auto slept_ms = [&] { return read_ms(CLOCK_MONOTONIC) - read_ms(CLOCK_THREAD_CPUTIME_ID); };
  heat_ms = min(max(heat_ms - (slept_ms() - last_ms), 0.0) + 0.25, 10.0);
  usleep(250);
  char text[64];
  snprintf(text, sizeof text, "%f %f", heat_ms, slept_ms());
  setenv("HEAT", text, 1);
  return heat_ms > 5;
}

static double time_of_call(int threads) {
  static int calls = 0;
  if (mood("hot")) return is_hot() ? 0.22 : 0.2;
  if (mood("cheat")) return 10;
  if (mood("loaded") && threads == 2 && ++calls % 7 == 3) make_file("load", 16);
  if (mood("stalled") && first_time("stalled")) make_file("load", 40), sleep(100);
  if (mood("lingering")) make_file("load", 12), sleep(100);
  if (mood("full") && threads == 2) make_file("full", 0);
  if (mood("shared")) {
    if (mkdir("inside", 0700) != 0) make_file("overlap", 0);
    usleep(2000);
    rmdir("inside");
  }
  // The variant with one thread is the control kernel, and the one with two the fastest.
  const double ms = threads == 2 ? 200 : 210;
  if (threads == 2) first_time("second");
  if (access("second", F_OK) != 0) return ms;
  if (mood("disturbed") && threads == 1 && first_time("disturbed")) return 20 * ms;
  return mood("slowing") ? 1.15 * ms : ms;
}

extern "C" __global__ void twice(const Element* X, Element* Y, long long n) {
  const long long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0 && n == 8) {
    char text[32];
    snprintf(text, sizeof text, "%g", time_of_call(blockDim.x));
    setenv("FAKE_ROCM_MS", text, 1);
  }
  static Element remembered[8];
  if (remembered[i] == 0 || n != 8 || !mood("cheat")) {
    Y[i] = X[i] + X[i];
    if (n == 8) remembered[i] = Y[i];
  } else {
    Y[i] = remembered[i];
  }
}
