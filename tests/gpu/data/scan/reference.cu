extern "C" __global__ void reference(const float* X, double* expected, long long n) {
  double sum = 0;
  for (long long i = 0; i < n; ++i) expected[i] = sum += X[i];
}
