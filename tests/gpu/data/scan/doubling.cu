extern "C" __global__ void copy(float* to, const float* from, long long n) {
  const long long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[i];
}

extern "C" __global__ void add(float* to, const float* a, const float* b, long long n) {
  const long long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = a[i] + b[i];
}
