#include <cuda.h>
#include <nppi_filtering_functions.h>

#include "same_layout.hpp"
// After the above, which changes what an import declares.
#include "tuner/baselines/npp_api.hpp"

using namespace tilesmith::npp;

SAME_VALUE(replicate, NPP_BORDER_REPLICATE);
SAME_VALUE(block_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME_VALUE(block_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
SAME_VALUE(multiprocessor_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);

SAME_PLACE(Pair, x, NppiSize, width);
SAME_PLACE(Pair, y, NppiSize, height);
SAME_PLACE(Pair, x, NppiPoint, x);
SAME_PLACE(Pair, y, NppiPoint, y);

SAME_PLACE(StreamContext, stream, NppStreamContext, hStream);
SAME_PLACE(StreamContext, device, NppStreamContext, nCudaDeviceId);
SAME_PLACE(StreamContext, multiprocessors, NppStreamContext, nMultiProcessorCount);
SAME_PLACE(StreamContext, threads_per_multiprocessor, NppStreamContext,
           nMaxThreadsPerMultiProcessor);
SAME_PLACE(StreamContext, threads_per_block, NppStreamContext, nMaxThreadsPerBlock);
SAME_PLACE(StreamContext, shared_bytes_per_block, NppStreamContext, nSharedMemPerBlock);
SAME_PLACE(StreamContext, major, NppStreamContext, nCudaDevAttrComputeCapabilityMajor);
SAME_PLACE(StreamContext, minor, NppStreamContext, nCudaDevAttrComputeCapabilityMinor);
SAME_PLACE(StreamContext, stream_flags, NppStreamContext, nStreamFlags);
