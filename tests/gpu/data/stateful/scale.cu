// Y = gain X, with the gain passing through a variable of the binary. The fake ROCm sees
// only variables that are exported.
#if SPACE == 0
__constant__ float held[1];
#else
__attribute__((visibility("default"))) __device__ float held[1];
#endif

extern "C" __global__ void hold(const float* gain) {
#if SPACE == 1
  held[0] = gain[0];
#endif
}

extern "C" __global__ void scale(const float* X, float* Y, long long n) {
  for (long long i = threadIdx.x; i < n; i += blockDim.x) Y[i] = X[i] * held[0];
}
