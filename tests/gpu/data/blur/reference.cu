extern "C" __global__ void reference(const float* image, const float* weights, double* expected,
                                     long long width, long long pitch) {
  const float* row = image + blockIdx.x * pitch;
  const float* above = blockIdx.x > 0 ? row - pitch : row;
  for (long long x = 0; x < width; ++x) {
    expected[blockIdx.x * width + x] =
        weights[0] * row[x] + weights[1] * above[x] + weights[2] * row[x > 0 ? x - 1 : 0];
  }
}
