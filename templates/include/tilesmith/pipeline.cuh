// A ring of stages between one producer thread and some consumer warps (sm_90).
//
//   producer:  acquire(at, bytes), start the copies, at.advance()
//   consumer:  wait(at), use the stage, release(stage), at.advance()
#pragma once

#include "barrier.cuh"

namespace tilesmith {

// A place in the ring. Each side keeps its own.
struct Cursor {
  u32 stages;
  u32 stage = 0;
  u32 lap = 0;

  __device__ void advance() {
    if (++stage < stages) return;
    stage = 0;
    lap ^= 1;
  }

  __device__ void skip(u32 steps) {
    lap ^= (stage + steps) / stages & 1;
    stage = (stage + steps) % stages;
  }
};

// With `blocks` above 1, the producers of a cluster write into one another's stages, so a stage is
// free only when the consumers of every block have released it.
template <int most_stages, int blocks = 1>
class Pipeline {
 public:
  // By a whole warp. The block must synchronise before it uses the pipeline.
  __device__ void init(u32 consumer_warps) {
    static_assert(most_stages <= 32);
    if (const u32 stage = threadIdx.x % 32; stage < most_stages) {
      full_[stage].init(1);
      empty_[stage].init(consumer_warps * blocks);
    }
  }

  // Returns the barrier that the stage's copies must report to.
  __device__ Barrier& acquire(const Cursor& at, u32 bytes) {
    empty_[at.stage].wait(at.lap ^ 1);
    full_[at.stage].arrive_expecting(bytes);
    return full_[at.stage];
  }

  // Keeps the producer's block alive until no other block will signal to it.
  __device__ void drain(Cursor at) {
    for (u32 i = 0; blocks > 1 && i < at.stages; ++i, at.advance())
      empty_[at.stage].wait(at.lap ^ 1);
  }

  __device__ void wait(const Cursor& at) { full_[at.stage].wait(at.lap); }

  // By a whole warp.
  __device__ void release(u32 stage) {
    if (const u32 lane = threadIdx.x % 32; lane < blocks) {
      blocks == 1 ? empty_[stage].arrive() : empty_[stage].arrive_in_block(lane);
    }
  }

 private:
  Barrier full_[most_stages];
  Barrier empty_[most_stages];
};

}  // namespace tilesmith
