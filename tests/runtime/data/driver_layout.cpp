#include <cuda.h>

// CUDA 13 declares this version only for the driver's own build. CUDA 12 compares it with its own.
extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus*, cuuint64_t*,
                                              CUgraph*, const CUgraphNode**, size_t*);

#include "same_layout.hpp"
// After the above, which changes what an import declares.
#include "runtime/cuda_module.hpp"

using namespace tilesmith::runtime::cuda;

SAME_VALUE(multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(l2_cache_size, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME_VALUE(compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_VALUE(non_portable_cluster_size, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
SAME_VALUE(cooperative_launch, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
SAME_VALUE(cluster_dimension, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME_VALUE(programmatic_stream_serialization,
           CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME_VALUE(capture_thread_local, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
SAME_VALUE(capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME_VALUE(not_capturing, CU_STREAM_CAPTURE_STATUS_NONE);
SAME_VALUE(capturing, CU_STREAM_CAPTURE_STATUS_ACTIVE);
SAME_VALUE(destructor_without_sync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
SAME_VALUE(move_references, CU_GRAPH_USER_OBJECT_MOVE);
SAME_VALUE(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
SAME_VALUE(non_blocking_stream, CU_STREAM_NON_BLOCKING);

SAME_VALUE(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
SAME_PLACE(LaunchAttribute, value, CUlaunchAttribute, value);

SAME_VALUE(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
SAME_PLACE(LaunchConfig, block, CUlaunchConfig, blockDimX);
SAME_PLACE(LaunchConfig, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME_PLACE(LaunchConfig, stream, CUlaunchConfig, hStream);
SAME_PLACE(LaunchConfig, attributes, CUlaunchConfig, attrs);
SAME_PLACE(LaunchConfig, attribute_count, CUlaunchConfig, numAttrs);

SAME_VALUE(sizeof(PitchedResource), sizeof(CUDA_RESOURCE_DESC));
SAME_VALUE(PitchedResource{}.type, CU_RESOURCE_TYPE_PITCH2D);
SAME_PLACE(PitchedResource, address, CUDA_RESOURCE_DESC, res.pitch2D.devPtr);
SAME_PLACE(PitchedResource, format, CUDA_RESOURCE_DESC, res.pitch2D.format);
SAME_PLACE(PitchedResource, channels, CUDA_RESOURCE_DESC, res.pitch2D.numChannels);
SAME_PLACE(PitchedResource, width, CUDA_RESOURCE_DESC, res.pitch2D.width);
SAME_PLACE(PitchedResource, height, CUDA_RESOURCE_DESC, res.pitch2D.height);
SAME_PLACE(PitchedResource, pitch_bytes, CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes);

SAME_VALUE(sizeof(TextureDescription), sizeof(CUDA_TEXTURE_DESC));
SAME_VALUE(TextureDescription{}.address_mode[1], CU_TR_ADDRESS_MODE_CLAMP);
SAME_VALUE(TextureDescription{}.filter_mode, CU_TR_FILTER_MODE_POINT);
SAME_VALUE(TextureDescription{}.flags, CU_TRSF_READ_AS_INTEGER);
SAME_PLACE(TextureDescription, filter_mode, CUDA_TEXTURE_DESC, filterMode);
SAME_PLACE(TextureDescription, flags, CUDA_TEXTURE_DESC, flags);

SAME_VALUE(tilesmith::runtime::TensorMap::bytes, sizeof(CUtensorMap));
static_assert(alignof(tilesmith::runtime::ArgumentSlot) >= alignof(CUtensorMap));

// The codes that are computed.
int main() {
  using tilesmith::runtime::element_type;
  const auto map = [](const char* type) { return tensor_map_type(element_type(type)); };
  const auto texture = [](const char* type) { return texture_format(element_type(type)); };
  const bool same =
      map("e4m3") == CU_TENSOR_MAP_DATA_TYPE_UINT8 &&
      map("f16") == CU_TENSOR_MAP_DATA_TYPE_UINT16 &&
      map("f32") == CU_TENSOR_MAP_DATA_TYPE_UINT32 &&
      map("f64") == CU_TENSOR_MAP_DATA_TYPE_UINT64 &&
      size_code(0, 32) == CU_TENSOR_MAP_SWIZZLE_NONE &&
      size_code(32, 32) == CU_TENSOR_MAP_SWIZZLE_32B &&
      size_code(128, 32) == CU_TENSOR_MAP_SWIZZLE_128B &&
      size_code(64, 64) == CU_TENSOR_MAP_L2_PROMOTION_L2_64B &&
      texture("f16") == CU_AD_FORMAT_HALF && texture("f32") == CU_AD_FORMAT_FLOAT &&
      texture("u8") == CU_AD_FORMAT_UNSIGNED_INT8 &&
      texture("u16") == CU_AD_FORMAT_UNSIGNED_INT16 &&
      texture("u32") == CU_AD_FORMAT_UNSIGNED_INT32 && texture("i8") == CU_AD_FORMAT_SIGNED_INT8 &&
      texture("i16") == CU_AD_FORMAT_SIGNED_INT16 && texture("i32") == CU_AD_FORMAT_SIGNED_INT32;
  return same && CU_STREAM_PER_THREAD == reinterpret_cast<CUstream>(per_thread_stream) ? 0 : 1;
}
