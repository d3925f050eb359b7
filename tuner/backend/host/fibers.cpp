// Runs a grid on one CPU thread. This file is no part of the program: it is linked into each
// kernel that the program compiles for the host.
#include <array>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <memory>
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

struct alignas(1024) SharedPage {
  std::array<unsigned char, 1024> bytes;
};

using Stacks = std::vector<std::unique_ptr<std::array<char, stack_bytes>>>;

// Not a static object: a program's own destructors may launch after those of this library have run.
Stacks* stacks = nullptr;
[[gnu::destructor]] void free_stacks() { delete std::exchange(stacks, nullptr); }

fiber* scheduler = nullptr;  // The running thread's way back.

dim3 position(unsigned long index, dim3 extent) {
  return {static_cast<unsigned>(index % extent.x),
          static_cast<unsigned>(index / extent.x % extent.y),
          static_cast<unsigned>(index / extent.x / extent.y)};
}

unsigned long volume(dim3 extent) { return 1UL * extent.x * extent.y * extent.z; }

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
    for (std::size_t index = 0; index < threads.size(); ++index) {
      if (!threads[index]) continue;
      threadIdx = position(index, blockDim);
      threads[index] = std::move(threads[index]).resume();
      running = running || static_cast<bool>(threads[index]);
    }
  }
}

}  // namespace

unsigned char* dynamic_shared_memory = nullptr;

void barrier() {
  fiber* const back = scheduler;
  *back = std::move(*back).resume();
  scheduler = back;
}

void run_grid(const runtime::host::LaunchRequest& request, void (*thread)(void*), void* state) {
  gridDim = {request.grid[0], request.grid[1], request.grid[2]};
  blockDim = {request.block[0], request.block[1], request.block[2]};
  std::vector<fiber> threads(volume(blockDim));
  if (stacks == nullptr) stacks = new Stacks;
  while (stacks->size() < threads.size()) stacks->emplace_back(new std::array<char, stack_bytes>);
  std::vector<SharedPage> shared(request.shared_bytes / sizeof(SharedPage) + 1);
  dynamic_shared_memory = shared[0].bytes.data();
  for (unsigned long block = 0; block < volume(gridDim); ++block) {
    blockIdx = position(block, gridDim);
    // NaNs, so that a read before a write shows.
    std::memset(shared.data(), 0xFF, request.shared_bytes);
    run_block(threads, thread, state);
  }
}

}  // namespace tilesmith::host
