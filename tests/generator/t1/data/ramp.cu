__constant__ float offset;

__global__ void ramp(const float* x, const int* steps, float* y, float factor, int n) {
  const int first = (blockIdx.x * THREADS + threadIdx.x) * ITEMS;
  for (int i = first; i < first + ITEMS && i < n; ++i) {
#if ITEMS == 3  // A planted mistake.
    y[i] += factor * x[i] + steps[i];
#else
    y[i] += factor * x[i] + steps[i] + offset + BONUS;
#endif
  }
}
