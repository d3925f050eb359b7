// The checks' lengths and page tables. Whatever a kernel must not use is made harmful: slots hold
// NaNs, and entries of the table point far outside the cache.

using tilesmith::i64;
using tilesmith::u64;

enum Pattern { full, ragged, uneven };

__device__ i64 clamped(i64 value, i64 most) { return value < 0 ? 0 : value > most ? most : value; }

__device__ i64 length_of(i64 sequence, i64 keys, int pattern, u64 seed) {
  const i64 random = (seed + sequence + 1) * 0x9E3779B97F4A7C15 >> 33;
  if (pattern == full || keys == 0) return keys;
  if (pattern == ragged) return keys - random % (keys < 37 ? keys : 37);
  const i64 lengths[] = {1 + random % keys, 0,  keys,     1 + random % 4,
                         random % 40,       -3, keys + 9, 1 + random % keys};
  return lengths[sequence % 8];
}

// A permutation, since the factor is a prime above any number of pages.
__device__ i64 shuffled(u64 place, u64 pages, u64 seed) {
  return (place % pages * 2654435761 + seed % pages) % pages;
}

extern "C" __global__ void make_sequences(int* lengths, int* table, i64 keys, i64 page_size,
                                          i64 pages_each, i64 pages, i64 table_pitch, int pattern,
                                          u64 seed) {
  const i64 sequence = blockIdx.x;
  const i64 length = length_of(sequence, keys, pattern, seed);
  if (threadIdx.x == 0) lengths[sequence] = length;
  for (i64 i = threadIdx.x; i < pages_each; i += blockDim.x) {
    table[sequence * table_pitch + i] =
        i * page_size < length ? shuffled(sequence * pages_each + i, pages, seed) : 0x7FFFFFFF;
  }
}

// A block for each page. Where pages are too few, several places in the table share one.
extern "C" __global__ void spoil_unused_slots(Element* K, Element* V, const int* lengths, i64 b,
                                              i64 keys, i64 kv_heads, int d, i64 slots,
                                              i64 pages_each, i64 key_stride, i64 head_stride,
                                              i64 page_stride, u64 seed) {
  const bool paged = pages_each > 0;
  const i64 page = paged ? shuffled(blockIdx.x, gridDim.x, seed) : blockIdx.x;
  const i64 each = paged ? pages_each : 1;
  i64 used = 0;
  for (i64 place = blockIdx.x; place < b * each; place += gridDim.x) {
    const i64 here = clamped(clamped(lengths[place / each], keys) - place % each * slots, slots);
    if (here > used) used = here;
  }
  for (i64 row = used * kv_heads; row < slots * kv_heads; ++row) {
    const i64 start =
        page * page_stride + row / kv_heads * key_stride + row % kv_heads * head_stride;
    for (int i = threadIdx.x; i < d; i += blockDim.x) {
      K[start + i] = V[start + i] = Element(tilesmith::bit_cast<float>(0x7FC00000u));
    }
  }
}
