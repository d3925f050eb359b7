extern "C" __global__ void reference(const float* A, const float* B, double* C, int n) {
  const int row = blockIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  double sum = 0;
  for (int k = 0; k < n; ++k) sum += double(A[row * n + k]) * B[k * n + column];
  C[row * n + column] = sum;
}
