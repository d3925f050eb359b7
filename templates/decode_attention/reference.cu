// The reference: everything in double, and no code shared with the families. A block of d threads
// finds one row of the output, and takes the keys d at a time.

using tilesmith::i64;

extern "C" __global__ void __launch_bounds__(d)
    reference(const Element* Q, const Element* K, const Element* V, const int* lengths,
              const int* table, double* expected, i64 keys, i64 heads, i64 kv_heads, i64 queries,
              i64 page_size, i64 table_pitch, i64 key_stride, i64 head_stride, i64 page_stride,
              i64 q_head_stride, i64 q_query_stride, i64 q_batch_stride, float scale) {
  __shared__ double q[d], logits[d], weights[d];
  __shared__ i64 starts[d];
  const int x = threadIdx.x;
  const i64 row = blockIdx.x;
  const i64 head = row % heads, query = row / heads % queries, sequence = row / heads / queries;
  const i64 seen = (lengths[sequence] < keys ? lengths[sequence] : keys) - (queries - 1 - query);
  q[x] = Q[sequence * q_batch_stride + query * q_query_stride + head * q_head_stride + x];

  double highest = -1e300, total = 0, sum = 0;
  for (i64 first = 0; first < seen; first += d) {
    const int count = seen - first < d ? seen - first : d;
    __syncthreads();
    if (const i64 key = first + x; x < count) {
      const i64 page = paged ? table[sequence * table_pitch + key / page_size] : sequence;
      starts[x] = page * page_stride + head / (heads / kv_heads) * head_stride +
                  (paged ? key % page_size : key) * key_stride;
      double dot = 0;
      for (int i = 0; i < d; ++i) dot += q[i] * double(K[starts[x] + i]);
      logits[x] = scale * dot;
    }
    __syncthreads();
    // Weights count from the highest logit so far. When that rises, the earlier ones fade.
    const double before = highest;
    for (int i = 0; i < count; ++i) highest = logits[i] > highest ? logits[i] : highest;
    if (x < count) weights[x] = exp(logits[x] - highest);
    total *= exp(before - highest);
    sum *= exp(before - highest);
    __syncthreads();
#pragma unroll 8
    for (int i = 0; i < count; ++i) {
      total += weights[i];
      sum += weights[i] * double(V[starts[i] + x]);
    }
  }
  expected[row * d + x] = seen > 0 ? sum / total : 0;
}
