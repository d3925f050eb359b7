extern "C" __global__ void reference(const T* X, double* expected, long long pitch, float factor) {
  expected[blockIdx.y * gridDim.x + blockIdx.x] = factor * X[blockIdx.y * pitch + blockIdx.x];
}
