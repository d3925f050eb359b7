// The device's peak rate of f32 multiply-adds: independent chains that never leave the registers.
// The factors are random, since zeros draw less power and so run faster than real data does.

using tilesmith::u32;

extern "C" __global__ void __launch_bounds__(512) ceiling(float* sink) {
  float factors[links];
#pragma unroll
  for (int link = 0; link < links; ++link) {
    const u32 noise = (threadIdx.x * links + link + 12345) * 2654435761u;
    factors[link] = float(int(noise ^ noise >> 15)) * 0x1p-31f;
  }
  float accumulators[chains] = {};
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int link = 0; link < links; ++link) {
#pragma unroll
      for (int i = 0; i < chains; ++i)
        accumulators[i] = accumulators[i] * factors[link] + float(i + 1);
    }
  }
  float total = 0;
  for (const float sum : accumulators) total += sum;
  sink[blockIdx.x * blockDim.x + threadIdx.x] = total;
}
