#include <cupti.h>

extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus*, cuuint64_t*,
                                              CUgraph*, const CUgraphNode**, size_t*);

#include "tests/runtime/data/same_layout.hpp"
// After the above, which changes what an import declares.
#include "tuner/capture/injected/api.hpp"

using namespace tilesmith::capture;

SAME_VALUE(driver_domain, CUPTI_CB_DOMAIN_DRIVER_API);
SAME_VALUE(concurrent_kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME_VALUE(forced_flush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME_VALUE(cooperative_attribute, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
SAME_VALUE(extra_buffer, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT);
SAME_VALUE(extra_size, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
SAME_VALUE(0, CU_LAUNCH_PARAM_END_AS_INT);

SAME_VALUE(launch_kernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
SAME_VALUE(launch_kernel_ptsz, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz);
SAME_VALUE(launch_cooperative, CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel);
SAME_VALUE(launch_cooperative_ptsz, CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz);
SAME_VALUE(launch_kernel_ex, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx);
SAME_VALUE(launch_kernel_ex_ptsz, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz);
SAME_VALUE(destroy_context, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2);
SAME_VALUE(reset_primary_context, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset);
SAME_VALUE(reset_primary_context_v2, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2);

SAME_VALUE(CallbackData::enter, CUPTI_API_ENTER);
SAME_VALUE(CallbackData::exit, CUPTI_API_EXIT);
SAME_PLACE(CallbackData, site, CUpti_CallbackData, callbackSite);
SAME_PLACE(CallbackData, parameters, CUpti_CallbackData, functionParams);
SAME_PLACE(CallbackData, result, CUpti_CallbackData, functionReturnValue);
SAME_PLACE(CallbackData, symbol, CUpti_CallbackData, symbolName);

#define SAME_LAUNCH(Theirs)                                           \
  SAME_PLACE(LaunchParameters, kernel, Theirs, f);                    \
  SAME_PLACE(LaunchParameters, grid, Theirs, gridDimX);               \
  SAME_PLACE(LaunchParameters, block, Theirs, blockDimX);             \
  SAME_PLACE(LaunchParameters, shared_bytes, Theirs, sharedMemBytes); \
  SAME_PLACE(LaunchParameters, stream, Theirs, hStream);              \
  SAME_PLACE(LaunchParameters, arguments, Theirs, kernelParams)
SAME_LAUNCH(cuLaunchKernel_params);
SAME_LAUNCH(cuLaunchKernel_ptsz_params);
SAME_LAUNCH(cuLaunchCooperativeKernel_params);
SAME_LAUNCH(cuLaunchCooperativeKernel_ptsz_params);
SAME_PLACE(LaunchParameters, extra, cuLaunchKernel_params, extra);
SAME_PLACE(LaunchParameters, extra, cuLaunchKernel_ptsz_params, extra);

#define SAME_LAUNCH_EX(Theirs)                                     \
  SAME_PLACE(LaunchExParameters, config, Theirs, config);          \
  SAME_PLACE(LaunchExParameters, kernel, Theirs, f);               \
  SAME_PLACE(LaunchExParameters, arguments, Theirs, kernelParams); \
  SAME_PLACE(LaunchExParameters, extra, Theirs, extra)
SAME_LAUNCH_EX(cuLaunchKernelEx_params);
SAME_LAUNCH_EX(cuLaunchKernelEx_ptsz_params);

#define SAME_ACTIVITY(Theirs)                          \
  SAME_PLACE(KernelActivity, kind, Theirs, kind);      \
  SAME_PLACE(KernelActivity, start_ns, Theirs, start); \
  SAME_PLACE(KernelActivity, end_ns, Theirs, end);     \
  SAME_PLACE(KernelActivity, symbol, Theirs, name)
SAME_ACTIVITY(CUpti_ActivityKernel9);
#if CUDA_VERSION >= 13000
SAME_ACTIVITY(CUpti_ActivityKernel10);
#endif
