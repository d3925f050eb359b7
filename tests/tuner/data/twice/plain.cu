extern "C" __global__ void twice(const Element* X, Element* Y, long long n) {
  const long long i = blockIdx.x * blockDim.x + threadIdx.x;
  // Tests put faults here.
  Y[i] = X[i] + X[i];
}
