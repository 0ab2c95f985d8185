// What margay/place.h calls.
#include <string.h>

#include "cuda/api.h"

CUresult margayRunOn(const char *name) {
  rt_context *context;
  cuda_this_thread.call.api = CUDA_RUNTIME_13; // so that a context is made if need be
  RT_TRY(cuda_context(&context));
  if (!name) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(rt_context_synchronize(context));
  device *backend = rt_backend(context);
  bool is_any = strcmp(name, "auto") == 0;
  bool is_known = backend->ops->prefer ? backend->ops->prefer(backend, is_any ? NULL : name)
                                       : is_any || strcmp(name, backend->name) == 0;
  return is_known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
