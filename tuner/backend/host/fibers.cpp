// Runs a grid on one CPU thread. This file is no part of the program: it is linked into each
// kernel that the program compiles for the host.
#include <algorithm>
#include <array>
#include <bit>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "templates/include/tilesmith/host_shim.cuh"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace tilesmith::host {
namespace {

using boost::context::fiber;

constexpr std::size_t stack_bytes = std::size_t{128} << 10;

// Lends a fiber a stack that outlasts it.
struct BorrowedStack {
  char* memory;

  boost::context::stack_context allocate() const {
    boost::context::stack_context stack;
    stack.size = stack_bytes;
    stack.sp = memory + stack_bytes;
    return stack;
  }
  void deallocate(boost::context::stack_context& /*stack*/) const {}
};

using Stacks = std::vector<std::unique_ptr<std::array<char, stack_bytes>>>;

// Not a static object: a program's own destructors may launch after those of this library have run.
Stacks* stacks = nullptr;
[[gnu::destructor]] void free_stacks() { delete std::exchange(stacks, nullptr); }

fiber* scheduler = nullptr;  // The running thread's way back.

constexpr std::size_t warp_size = 32;

// The running warp's calls of exchange(). Each set of lanes is a mask.
struct Warp {
  unsigned waiting = 0;
  std::array<unsigned, warp_size> masks{};
  std::array<unsigned long long, warp_size> offered{};
  unsigned met = 0;  // The group that is going on, and what it had offered.
  std::array<unsigned long long, warp_size> delivered{};

  // The waiting lanes that made the same call as `lane`.
  unsigned partners(int lane) const {
    unsigned lanes = 0;
    for (std::size_t other = 0; other < warp_size; ++other) {
      const bool same =
          masks[other] == masks[lane] && (masks[lane] != 0 || offered[other] == offered[lane]);
      if (same) lanes |= 1U << other;
    }
    return lanes & waiting;
  }

  // The lanes to go on next: a group that is complete, else one that named no lanes. A group that
  // waits for lanes that will never come is undefined on a GPU, and here goes on without them.
  unsigned next_group(unsigned alive) const {
    unsigned incomplete = 0;
    for (unsigned rest = waiting; rest != 0;) {
      const int lane = std::countr_zero(rest);
      const unsigned group = partners(lane);
      if (masks[lane] != 0 && (masks[lane] & alive & ~group) == 0) return group;
      if (incomplete == 0 || masks[lane] == 0) incomplete = group;
      rest &= ~group;
    }
    return incomplete;
  }
};

Warp warp;
std::size_t running_lane = 0;

dim3 position(unsigned long index, dim3 extent) {
  return {static_cast<unsigned>(index % extent.x),
          static_cast<unsigned>(index / extent.x % extent.y),
          static_cast<unsigned>(index / extent.x / extent.y)};
}

unsigned long volume(dim3 extent) { return 1UL * extent.x * extent.y * extent.z; }

// Until each of its threads has ended or come to a barrier. Returns whether any is left.
bool run_warp(std::span<fiber> lanes, std::size_t first_thread) {
  unsigned alive = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) alive |= lanes[lane] ? 1U << lane : 0;
  for (unsigned group = alive; group != 0; group = warp.next_group(alive)) {
    warp.waiting &= ~group;
    warp.delivered = warp.offered;
    warp.met = group;
    for (unsigned rest = group; rest != 0; rest &= rest - 1) {
      running_lane = std::countr_zero(rest);
      threadIdx = position(first_thread + running_lane, blockDim);
      lanes[running_lane] = std::move(lanes[running_lane]).resume();
      if (!lanes[running_lane]) alive &= ~(1U << running_lane);
    }
  }
  return alive != 0;
}

void run_block(std::vector<fiber>& threads, void (*thread)(void*), void* state) {
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] =
        fiber(std::allocator_arg, BorrowedStack{(*stacks)[index]->data()}, [=](fiber&& back) {
          scheduler = &back;
          thread(state);
          return std::move(back);
        });
  }
  for (bool running = true; running;) {
    running = false;
    for (std::size_t first = 0; first < threads.size(); first += warp_size) {
      const std::size_t count = std::min(warp_size, threads.size() - first);
      running = run_warp({&threads[first], count}, first) || running;
    }
  }
}

}  // namespace

alignas(1024) unsigned char dynamic_shared_memory[most_shared_bytes];  // NOLINT(*-c-arrays)

void barrier() {
  fiber* const back = scheduler;
  *back = std::move(*back).resume();
  scheduler = back;
}

Exchange exchange(unsigned mask, unsigned long long value) {
  warp.waiting |= 1U << running_lane;
  warp.masks[running_lane] = mask;
  warp.offered[running_lane] = value;
  barrier();
  return {warp.met, warp.delivered.data()};
}

void run_grid(const runtime::host::LaunchRequest& request, void (*thread)(void*), void* state) {
  gridDim = {request.grid[0], request.grid[1], request.grid[2]};
  blockDim = {request.block[0], request.block[1], request.block[2]};
  std::vector<fiber> threads(volume(blockDim));
  if (stacks == nullptr) stacks = new Stacks;
  while (stacks->size() < threads.size()) stacks->emplace_back(new std::array<char, stack_bytes>);
  for (unsigned long block = 0; block < volume(gridDim); ++block) {
    blockIdx = position(block, gridDim);
    // NaNs, so that a read before a write shows.
    std::memset(dynamic_shared_memory, 0xFF, request.shared_bytes);
    run_block(threads, thread, state);
  }
}

}  // namespace tilesmith::host
