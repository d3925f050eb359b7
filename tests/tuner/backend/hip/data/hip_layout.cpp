#define __HIP_DISABLE_CPP_FUNCTIONS__  // Overloads, which no library exports.
#include <amd_comgr/amd_comgr.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "tests/runtime/data/same_layout.hpp"
// After the above, which changes what an import declares.
#include "tuner/backend/hip/api.hpp"

using namespace tilesmith::hip;

SAME_VALUE(capture_thread_local, hipStreamCaptureModeThreadLocal);
SAME_VALUE(capture_relaxed, hipStreamCaptureModeRelaxed);
SAME_VALUE(event_without_fence, hipEventDisableSystemFence);
SAME_VALUE(not_capturing, hipStreamCaptureStatusNone);
SAME_VALUE(capturing, hipStreamCaptureStatusActive);
SAME_VALUE(destructor_without_sync, hipUserObjectNoDestructorSync);
SAME_VALUE(move_references, hipGraphUserObjectMove);
SAME_VALUE(out_of_memory, hipErrorOutOfMemory);
SAME_VALUE(non_blocking_stream, hipStreamNonBlocking);
SAME_VALUE(HIP_VERSION,
           HIP_VERSION_MAJOR * 10'000'000 + HIP_VERSION_MINOR * 100'000 + HIP_VERSION_PATCH);

SAME_VALUE(sizeof(Properties), sizeof(hipDeviceProp_tR0600));
SAME_VALUE(alignof(Properties), alignof(hipDeviceProp_tR0600));
SAME_PLACE(Properties, name, hipDeviceProp_tR0600, name);
SAME_PLACE(Properties, multiprocessor_count, hipDeviceProp_tR0600, multiProcessorCount);
SAME_PLACE(Properties, integrated, hipDeviceProp_tR0600, integrated);
SAME_PLACE(Properties, l2_cache_bytes, hipDeviceProp_tR0600, l2CacheSize);
SAME_PLACE(Properties, target, hipDeviceProp_tR0600, gcnArchName);

SAME_VALUE(sizeof(PitchedResource), sizeof(HIP_RESOURCE_DESC));
SAME_VALUE(PitchedResource{}.type, HIP_RESOURCE_TYPE_PITCH2D);
SAME_PLACE(PitchedResource, address, HIP_RESOURCE_DESC, res.pitch2D.devPtr);
SAME_PLACE(PitchedResource, format, HIP_RESOURCE_DESC, res.pitch2D.format);
SAME_PLACE(PitchedResource, channels, HIP_RESOURCE_DESC, res.pitch2D.numChannels);
SAME_PLACE(PitchedResource, width, HIP_RESOURCE_DESC, res.pitch2D.width);
SAME_PLACE(PitchedResource, height, HIP_RESOURCE_DESC, res.pitch2D.height);
SAME_PLACE(PitchedResource, pitch_bytes, HIP_RESOURCE_DESC, res.pitch2D.pitchInBytes);

SAME_VALUE(sizeof(TextureDescription), sizeof(HIP_TEXTURE_DESC));
SAME_VALUE(TextureDescription{}.address_mode[1], HIP_TR_ADDRESS_MODE_CLAMP);
SAME_VALUE(TextureDescription{}.filter_mode, HIP_TR_FILTER_MODE_POINT);
SAME_VALUE(TextureDescription{}.flags, HIP_TRSF_READ_AS_INTEGER);
SAME_PLACE(TextureDescription, filter_mode, HIP_TEXTURE_DESC, filterMode);
SAME_PLACE(TextureDescription, flags, HIP_TEXTURE_DESC, flags);

// The codes that are computed.
int main() {
  const auto texture = [](const char* type) {
    return texture_format(tilesmith::runtime::element_type(type));
  };
  const bool same = texture("f16") == HIP_AD_FORMAT_HALF && texture("f32") == HIP_AD_FORMAT_FLOAT &&
                    texture("u8") == HIP_AD_FORMAT_UNSIGNED_INT8 &&
                    texture("u16") == HIP_AD_FORMAT_UNSIGNED_INT16 &&
                    texture("u32") == HIP_AD_FORMAT_UNSIGNED_INT32 &&
                    texture("i8") == HIP_AD_FORMAT_SIGNED_INT8 &&
                    texture("i16") == HIP_AD_FORMAT_SIGNED_INT16 &&
                    texture("i32") == HIP_AD_FORMAT_SIGNED_INT32;
  return same && hipStreamPerThread == reinterpret_cast<hipStream_t>(per_thread_stream) ? 0 : 1;
}
