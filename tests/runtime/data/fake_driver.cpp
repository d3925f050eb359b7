// A libcuda.so.1 that prints what it is asked, reading each request through cuda.h's own types.
// $FAIL names a function that is to fail, and $MAJOR and $MINOR set the compute capability.
// $SLICE leaves no room for clusters of 16.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

CUcontext current = nullptr;
CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
char first[] = "first";
char second[] = "second";

CUresult result(const char* function, bool valid = true) {
  const char* failing = std::getenv("FAIL");
  if (failing != nullptr && std::strcmp(failing, function) == 0) return CUDA_ERROR_UNKNOWN;
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// As if a stream were being captured all along.
bool may_create() { return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED; }

const char* name(CUfunction function) { return reinterpret_cast<const char*>(function); }

}  // namespace

CUresult cuInit(unsigned flags) { return result(__func__, flags == 0); }

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_UNKNOWN ? "planted failure" : "invalid request";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) { return cuCtxGetDevice(device); }

CUresult cuDeviceGetName(char* text, int size, CUdevice device) {
  std::snprintf(text, size, "Fake");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const char* major = std::getenv("MAJOR");
  const char* minor = std::getenv("MINOR");
  *value = which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 132 : 0;
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = major ? std::atoi(major) : 9;
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR && minor) *value = std::atoi(minor);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = reinterpret_cast<CUcontext>(&current);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  std::puts("enter the primary context");
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  *id = 1;
  return result(__func__, context != nullptr);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  const CUstreamCaptureMode before = capture_mode;
  capture_mode = *mode;
  *mode = before;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  std::printf("load");
  for (int i = 0; i < 13; ++i) std::printf(" %02x", static_cast<const unsigned char*>(image)[i]);
  std::puts("");
  return result(__func__, may_create());
}

CUresult cuModuleUnload(CUmodule module) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* kernel) {
  *function = reinterpret_cast<CUfunction>(std::strcmp(kernel, first) == 0 ? first : second);
  return result(__func__, may_create() && std::strcmp(kernel, name(*function)) == 0);
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module,
                           const char* symbol) {
  const bool is_taps = std::strcmp(symbol, "taps") == 0;
  const bool is_where = std::strcmp(symbol, "where") == 0;
  *address = is_taps ? 0x9000 : is_where ? 0xa000 : 0xb003;
  *bytes = is_taps ? 64 : is_where ? 8 : 6;
  return result(__func__, is_taps || is_where || std::strcmp(symbol, "odd") == 0);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    std::printf("%s may have %d shared bytes\n", name(function), value);
  } else if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED && value == 1) {
    std::printf("%s may have large clusters\n", name(function));
  }
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* count, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  *count = 2048 / threads;
  return result(__func__);
}

CUresult cuOccupancyMaxActiveClusters(int* count, CUfunction function,
                                      const CUlaunchConfig* config) {
  const auto& cluster = config->attrs[0].value.clusterDim;
  *count = std::getenv("SLICE") != nullptr && cluster.x * cluster.y * cluster.z > 8 ? 0 : 4;
  return result(__func__, config->attrs[0].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
                              config->gridDimX % cluster.x == 0);
}

// cuda.h no longer declares this version, which every driver since CUDA 11.3 has.
extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status,
                                              cuuint64_t* id, CUgraph* graph,
                                              const CUgraphNode** nodes, size_t* count) {
  *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  *id = 7;
  *graph = reinterpret_cast<CUgraph>(&capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuUserObjectCreate(CUuserObject* object, void* held, CUhostFn destroy, unsigned count,
                            unsigned flags) {
  *object = static_cast<CUuserObject>(held);
  return result(__func__, count == 1 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  std::puts("give the graph a user object");
  return result(__func__, graph == reinterpret_cast<CUgraph>(&capture_mode) && count == 1 &&
                              flags == CU_GRAPH_USER_OBJECT_MOVE);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  std::printf("launch %s, grid %u,%u,%u, block %u,%u,%u, shared %u, stream %p", name(function),
              config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
              config->blockDimY, config->blockDimZ, config->sharedMemBytes,
              static_cast<void*>(config->hStream));
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const CUlaunchAttribute& each = config->attrs[i];
    if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& cluster = each.value.clusterDim;
      std::printf(", cluster %u,%u,%u", cluster.x, cluster.y, cluster.z);
    } else if (each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      std::printf(", overlap %d", each.value.programmaticStreamSerializationAllowed);
    } else if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      std::printf(", cooperative %d", each.value.cooperative);
    }
  }
  // Both kernels take a descriptor, a pointer and a number of 32 bits.
  std::printf(": %#lx %#lx %#x\n", *static_cast<cuuint64_t*>(arguments[0]),
              *static_cast<cuuint64_t*>(arguments[1]), *static_cast<unsigned*>(arguments[2]));
  return result(__func__, !may_create() && extra == nullptr);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char byte, size_t bytes, CUstream stream) {
  std::printf("fill %#llx with %d, %zu bytes, stream %p\n", target, byte, bytes,
              static_cast<void*>(stream));
  return CUDA_SUCCESS;
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned word, size_t count, CUstream stream) {
  std::printf("fill %#llx with %#x, %zu word(s), stream %p\n", target, word, count,
              static_cast<void*>(stream));
  return result(__func__, target % 4 == 0);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  std::printf("copy %#llx to %#llx, %zu bytes, stream %p\n", source, target, bytes,
              static_cast<void*>(stream));
  return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* description,
                           const CUDA_RESOURCE_VIEW_DESC* view) {
  const auto& image = resource->res.pitch2D;
  std::printf("texture %#llx of %s, %zux%zu, pitch %zu\n", image.devPtr,
              image.format == CU_AD_FORMAT_FLOAT ? "floats" : "others", image.width, image.height,
              image.pitchInBytes);
  *texture = image.devPtr + 0x77;
  return result(__func__, may_create() && image.numChannels == 1 && resource->flags == 0);
}

CUresult cuTexObjectDestroy(CUtexObject texture) { return CUDA_SUCCESS; }

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  std::printf("move the map to %p\n", address);
  const bool is_a_map = map->opaque[0] % 256 == 0x7e;
  map->opaque[0] = reinterpret_cast<size_t>(address) + 0x7e;
  return result(__func__, is_a_map);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* shape, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  std::printf("map %p of %d bits, shape %lu,%lu, stride %lu, box %u,%u, swizzle %d, promotion %d\n",
              address, type == CU_TENSOR_MAP_DATA_TYPE_UINT32 ? 32 : 0, shape[0], shape[1],
              strides[0], box[0], box[1], swizzle == CU_TENSOR_MAP_SWIZZLE_64B ? 64 : 0,
              promotion == CU_TENSOR_MAP_L2_PROMOTION_L2_256B ? 256 : 0);
  map->opaque[0] = reinterpret_cast<size_t>(address) + 0x7e;
  return result(__func__, rank == 2 && steps[0] == 1 && steps[1] == 1 &&
                              reinterpret_cast<size_t>(map) % 64 == 0 &&
                              interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
                              fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}
