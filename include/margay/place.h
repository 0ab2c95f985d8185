// Choosing where kernels run, under `margay run --device auto`. There is nothing to link with, and
// the program still runs without Margay.
#ifndef MARGAY_PLACE_H
#define MARGAY_PLACE_H

#include <cuda_runtime_api.h>

// Makes later launches run on "gpu" or on "cpu", or with "auto" wherever Margay expects them to end
// soonest. Their data follows them, and its addresses stay the same. Work that was submitted before
// the call is waited for.
//
// The result is cudaErrorInvalidDevice if Margay is not using such a device, and
// cudaErrorNotSupported without Margay.
static inline cudaError_t margay_run_on(const char *device) {
  void *function = NULL;
  cudaGetDriverEntryPointByVersion("margayRunOn", &function, CUDART_VERSION, cudaEnableDefault,
                                   NULL);
  return function ? ((cudaError_t(*)(const char *))function)(device) : cudaErrorNotSupported;
}

#endif
