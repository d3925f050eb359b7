// Hands out the tasks of blocked Floyd-Warshall, and tells when each may start.
//
// A sweep has one task for each tile. It goes row by row, from its pivot tile on and wrapping
// around. Tasks are handed out in that order and wait only for earlier ones, which running blocks
// hold. So the kernel ends however few of its blocks the card runs at a time.
#pragma once

using namespace tilesmith;

struct Task {
  int sweep;
  int i;
  int j;
};

// Its functions are for one thread, with a barrier between it and the rest of its block.
class TaskQueue {
 public:
  // `counters` start as zeros.
  __device__ TaskQueue(u32* counters, int tiles) : counters_(counters), tiles_(tiles) {}

  // The next task, once its tile and the two whose lines it reads have had the sweep before.
  // There are tiles + 1 sweeps, and a task of a later one means that none is left.
  __device__ Task take() const {
    const u32 ticket = atomicAdd(counters_, 1u);
    const u32 rows = ticket / tiles_;
    const u32 sweep = rows / tiles_;
    const Task task{int(sweep), int((rows + sweep) % tiles_), int((ticket + sweep) % tiles_)};
    if (sweep == 0 || sweep > tiles_) return task;
    while (min(sweeps_of(task.i, task.j) + 0u,
               min(sweeps_of(task.i, sweep - 1) + 0u, sweeps_of(sweep - 1, task.j) + 0u)) < sweep) {
    }
    __threadfence();
    return task;
  }

  __device__ void finish(const Task& task) const {
    __threadfence();
    sweeps_of(task.i, task.j) = task.sweep + 1;
    atomicAdd(finished_in(task.sweep), 1u);
  }

  __device__ void await_pivot(int sweep) const { await(sweeps_of(sweep, sweep), sweep + 1); }
  __device__ void await_sweep(int sweep) const { await(*finished_in(sweep), tiles_ * tiles_); }

 private:
  __device__ static void await(const volatile u32& counter, u32 least) {
    while (counter < least) {
    }
    __threadfence();
  }

  // The ticket counter has a cache line to itself.
  __device__ u32* finished_in(int sweep) const { return counters_ + 32 + sweep; }
  __device__ volatile u32& sweeps_of(int i, int j) const {
    return finished_in(tiles_ + 1)[i * tiles_ + j];
  }

  u32* counters_;
  u32 tiles_;
};
