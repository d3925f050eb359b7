// Compares occupancy() with the CUDA toolkit's calculator, on the cases that standard input lists.
#include <cuda_occupancy.h>

#include <cstdio>

int main() {
  cudaOccDeviceProp device;
  device.maxThreadsPerBlock = 1024;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.sharedMemPerBlock = 48 << 10;
  device.numSms = 1;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  const cudaOccDeviceState state;
  int arch, threads, warps, compared = 0;
  std::size_t shared_kib, dynamic;
  while (std::scanf("%d %d %zu %d %d %zu %d", &arch, &device.maxThreadsPerMultiprocessor,
                    &shared_kib, &threads, &kernel.numRegs, &dynamic, &warps) == 7) {
    device.computeMajor = arch / 10;
    device.computeMinor = arch % 10;
    device.reservedSharedMemPerBlock = arch >= 80 ? 1024 : 0;
    device.sharedMemPerMultiprocessor = shared_kib << 10;
    device.sharedMemPerBlockOptin = (shared_kib << 10) - device.reservedSharedMemPerBlock;
    kernel.sharedSizeBytes = 100;
    kernel.maxDynamicSharedSizeBytes = dynamic;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                dynamic) != 0 ||
        result.activeBlocksPerMultiprocessor * ((threads + 31) / 32) != warps) {
      std::printf("sm_%d, %d threads, %d registers, %zu bytes: not %d warps\n", arch, threads,
                  kernel.numRegs, dynamic, warps);
      return 1;
    }
    ++compared;
  }
  std::printf("%d\n", compared);
}
