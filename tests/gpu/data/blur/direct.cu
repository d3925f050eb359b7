__constant__ float weights[3];

template <class Pixel>
__device__ void blur(Pixel pixel, float* result, long long width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y;
  if (x >= width) return;
  result[y * width + x] = weights[0] * pixel(x, y) + weights[1] * pixel(x, max(y - 1, 0)) +
                          weights[2] * pixel(max(x - 1, 0), y);
}

extern "C" __global__ void from_texture(cudaTextureObject_t image, float* result, long long width) {
  blur([=](int x, int y) { return tex2D<float>(image, x + 0.5f, y + 0.5f); }, result, width);
}

extern "C" __global__ void from_global(const float* image, long long pitch, float* result,
                                       long long width) {
  blur([=](int x, int y) { return image[y * pitch + x]; }, result, width);
}
