// One warp's online softmax and products. Both products are transposed, so that keys and columns
// take mma's side of 16, and the few rows its side of 8:
//
//   scores[key][row] = K Q^T        sums[column][row] += V^T weights
//
// With g = lane / 4 and t = lane % 4, a lane has rows 2t and 2t + 1 of each strip of 8 rows, for
// keys or columns g and g + 8.
#pragma once

#include "cache_reader.cuh"
#include "tilesmith/mma.cuh"

constexpr int strips = tile_m / 8;

// What a warp leaves for its block to merge. The padding spreads its stores over the banks.
struct WarpResult {
  alignas(16) float sums[tile_m][d + 4];
  Weights weights[tile_m];
};

// Rounds an 8x8 matrix of which a lane has [g][2t] and [g][2t + 1], and transposes it.
__device__ inline u32 transposed_pair(float first, float second) {
  u32 pair = bit_cast<u32>(Vector<Element, 2>{Element(first), Element(second)});
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}

class WarpAttention {
 public:
  // `row_at` gives the Row for an index in the tile.
  template <class RowAt>
  __device__ WarpAttention(const Call& call, float rate, RowAt row_at) : rate_(rate) {
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      const u32* pairs = reinterpret_cast<const u32*>(row_at(8 * strip + lane_ / 4).in_q(call));
#pragma unroll
      for (int i = 0; i < d / 8; ++i) queries_[strip][i] = pairs[4 * i + lane_ % 4];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        hidden_[strip][i] = row_at(8 * strip + lane_ % 4 * 2 + i).hidden_keys(call) + lane_ / 4;
        weights_[strip][i] = {lowest_score, 0};
      }
    }
  }

  // `remaining` counts the sequence's keys from the stage's first.
  __device__ void add(u32 stage, int remaining) {
    constexpr int chains = strips == 1 ? 2 : 1;  // A lone chain of products would wait on itself.
    float scores[chains][strips][4] = {};
#pragma unroll
    for (int i = 0; i < d / 16; ++i) {
      u32 keys[4];
      ldmatrix<false>(keys, stage + chunk_offset(lane_ % 16, 2 * i + lane_ / 16));
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        mma<Element>(scores[i % chains][strip], keys, queries_[strip][2 * i],
                     queries_[strip][2 * i + 1]);
      }
    }
    u32 weights[strips][2];
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      float own[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const bool seen = hidden_[strip][i % 2] + i / 2 * 8 < remaining;
        if (chains == 2) scores[0][strip][i] += scores[chains - 1][strip][i];
        own[i] = seen ? scores[0][strip][i] : hidden_score();
      }
      weigh(strip, own);
      weights[strip][0] = transposed_pair(own[0], own[1]);
      weights[strip][1] = transposed_pair(own[2], own[3]);
    }
#pragma unroll
    for (int i = 0; i < d / 16; ++i) {
      u32 values[4];
      const u32 offset = chunk_offset(lane_ / 16 * 8 + lane_ % 8, 2 * i + lane_ / 8 % 2);
      ldmatrix<true>(values, stage + tile_bytes + offset);
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        mma<Element>(sums_[strip][i], values, weights[strip][0], weights[strip][1]);
      }
    }
  }

  __device__ void store(WarpResult& result) const {
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int row = 8 * strip + lane_ % 4 * 2 + i;
        Weights weights = weights_[strip][i];
#pragma unroll
        for (int apart = 4; apart < 32; apart *= 2) {
          weights.total += __shfl_xor_sync(whole_warp, weights.total, apart);
        }
#pragma unroll
        for (int j = 0; j < d / 8; ++j) {
          result.sums[row][8 * j + lane_ / 4] = sums_[strip][j / 2][j % 2 * 2 + i];
        }
        if (lane_ < 4) result.weights[row] = weights;
      }
    }
  }

 private:
  // Turns scores into weights. A row's origin stays until a weight would pass 256, so most steps
  // need no exchange between lanes and no rescaling of the sums.
  __device__ void weigh(int strip, float (&scores)[4]) {
    Weights(&rows)[2] = weights_[strip];
    const float top[2] = {fmaxf(scores[0], scores[2]), fmaxf(scores[1], scores[3])};
    const float rise = fmaxf(top[0] - rows[0].origin, top[1] - rows[1].origin);
    if (__any_sync(whole_warp, rate_ * rise > 8)) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        float highest = fmaxf(top[i], rows[i].origin);
#pragma unroll
        for (int apart = 4; apart < 32; apart *= 2) {
          highest = fmaxf(highest, __shfl_xor_sync(whole_warp, highest, apart));
        }
        const float fading = exp2f(rate_ * (rows[i].origin - highest));
        rows[i] = {highest, fading * rows[i].total};
#pragma unroll
        for (int j = 0; j < d / 8; ++j) sums_[strip][j / 2][j % 2 * 2 + i] *= fading;
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      scores[i] = exp2f(rate_ * (scores[i] - rows[i % 2].origin));
      rows[i % 2].total += scores[i];
    }
  }

  const int lane_ = threadIdx.x % 32;
  const float rate_;  // scale * log2(e)
  u32 queries_[strips][d / 8];
  int hidden_[strips][2];       // The row's hidden keys, plus g.
  Weights weights_[strips][2];  // The totals are of this lane's keys alone.
  float sums_[strips][d / 16][4] = {};
};
