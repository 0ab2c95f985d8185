// The attributes of functions and kernels.
#include "cuda/registry.h"
#include "runtime/attributes.h"
#include "runtime/launch.h"

static int constant_bytes(const rt_function *function) {
  uint64_t bytes = 0;
  VEC_EACH (symbol, &ptx_module_symbols(function->module->library->source)->symbols) {
    if (symbol->kind == IR_IS_VARIABLE && symbol->variable.space == IR_SPACE_CONST)
      bytes += symbol->variable.size;
  }
  return (int)bytes;
}

// `attribute` is below CU_FUNC_ATTRIBUTE_MAX.
static int attribute_of(const rt_function *f, CUfunction_attribute attribute) {
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return f->max_threads;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return f->info.shared_bytes;
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return constant_bytes(f);
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return f->info.local_bytes;
  case CU_FUNC_ATTRIBUTE_NUM_REGS: return f->registers;
  case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    return f->info.ptx_target && !f->module->library->counters ? f->info.ptx_target
                                                               : f->module->library->target;
  case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
    return f->info.binary_target ? f->info.binary_target : PTX_HIGHEST_TARGET;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return f->max_dynamic_shared;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return f->shared_carveout;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return f->declared->explicit_cluster;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return f->required_cluster[0];
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return f->required_cluster[1];
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return f->required_cluster[2];
  case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return f->allows_large_clusters;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return f->cluster_scheduling;
  default: return 0;
  }
}

static CUresult set_attribute(rt_function *f, CUfunction_attribute attribute, int value) {
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    if (value < 0 || value + f->info.shared_bytes > RT_LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))
      return CUDA_ERROR_INVALID_VALUE;
    f->max_dynamic_shared = value;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    if (value < CU_SHAREDMEM_CARVEOUT_DEFAULT || value > CU_SHAREDMEM_CARVEOUT_MAX_SHARED)
      return CUDA_ERROR_INVALID_VALUE;
    f->shared_carveout = value;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    if (f->declared->required_cluster[0] || value < 0) return CUDA_ERROR_INVALID_VALUE;
    f->required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
    f->allows_large_clusters = value;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    if ((unsigned)value > CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING)
      return CUDA_ERROR_INVALID_VALUE;
    f->cluster_scheduling = value;
    return CUDA_SUCCESS;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}

// Functions

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
  rt_function *function;
  RT_TRY(cuda_function(hfunc, &function));
  if ((unsigned)attrib >= CU_FUNC_ATTRIBUTE_MAX) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(pi, attribute_of(function, attrib));
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
  rt_function *f;
  RT_TRY(cuda_function(func, &f));
  struct cudaFuncAttributes all = {.sharedSizeBytes = f->info.shared_bytes,
                                   .constSizeBytes = constant_bytes(f),
                                   .localSizeBytes = f->info.local_bytes,
                                   .maxThreadsPerBlock = f->max_threads,
                                   .numRegs = f->registers,
                                   .ptxVersion = attribute_of(f, CU_FUNC_ATTRIBUTE_PTX_VERSION),
                                   .binaryVersion =
                                       attribute_of(f, CU_FUNC_ATTRIBUTE_BINARY_VERSION),
                                   .maxDynamicSharedSizeBytes = f->max_dynamic_shared,
                                   .preferredShmemCarveout = f->shared_carveout,
                                   .clusterDimMustBeSet = f->declared->explicit_cluster,
                                   .requiredClusterWidth = f->required_cluster[0],
                                   .requiredClusterHeight = f->required_cluster[1],
                                   .requiredClusterDepth = f->required_cluster[2],
                                   .clusterSchedulingPolicyPreference = f->cluster_scheduling,
                                   .nonPortableClusterSizeAllowed = f->allows_large_clusters};
  return CUDA_GIVE(attr, all);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  rt_function *function;
  RT_TRY(cuda_function(hfunc, &function));
  return set_attribute(function, attrib, value);
}
CUDA_ALIAS(cudaFuncSetAttribute, cuFuncSetAttribute);

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config) {
  rt_function *function;
  RT_TRY(cuda_function(hfunc, &function));
  return (unsigned)config > CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
CUDA_ALIAS(cudaFuncSetCacheConfig, cuFuncSetCacheConfig);

CUresult cuFuncSetSharedMemConfig(CUfunction hfunc, CUsharedconfig config) {
  rt_function *function;
  RT_TRY(cuda_function(hfunc, &function));
  return cuCtxSetSharedMemConfig(config);
}
CUDA_ALIAS(cudaFuncSetSharedMemConfig, cuFuncSetSharedMemConfig);

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc) {
  rt_function *function;
  RT_TRY(cuda_function(hfunc, &function));
  return CUDA_GIVE(hmod, function->module);
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc) {
  rt_function *function;
  RT_TRY(cuda_function(hfunc, &function));
  return CUDA_GIVE(name, function->name);
}
CUDA_ALIAS(cudaFuncGetName, cuFuncGetName);

static CUresult give_parameter(const ir_kernel *kernel, size_t index, size_t *offset,
                               size_t *size) {
  if (index >= kernel->params.count) return CUDA_ERROR_INVALID_VALUE;
  if (size) *size = kernel->params.items[index].size;
  return CUDA_GIVE(offset, kernel->params.items[index].offset);
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize) {
  rt_function *function;
  RT_TRY(cuda_function(func, &function));
  return give_parameter(function->declared, paramIndex, paramOffset, paramSize);
}
CUDA_ALIAS(cudaFuncGetParamInfo, cuFuncGetParamInfo);

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function) {
  if (!rt_object_is(function, &rt_function_class)) return CUDA_ERROR_INVALID_HANDLE;
  return CUDA_GIVE(state, function->code ? CU_FUNCTION_LOADING_STATE_LOADED
                                         : CU_FUNCTION_LOADING_STATE_UNLOADED);
}

CUresult cuFuncLoad(CUfunction function) {
  return cuda_function(function, &function);
}

// Kernels

static CUresult check_kernel(CUkernel kernel) {
  RT_TRY(cuda_ready());
  return rt_object_is(kernel, &rt_kernel_class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

// A kernel's attributes for a device are those of its function in the context in use there.
static CUresult function_on(CUkernel kernel, CUdevice ordinal, rt_function **found) {
  rt_device *d;
  RT_TRY(cuda_device(ordinal, &d));
  rt_context *context = cuda_this_thread.context;
  if (!context || context->device != d || !context->is_active) context = cuda_primary_context(d);
  return cuda_function_in(context, kernel, found);
}

CUresult cuKernelGetAttribute(int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev) {
  rt_function *function;
  RT_TRY(function_on(kernel, dev, &function));
  if ((unsigned)attrib >= CU_FUNC_ATTRIBUTE_MAX) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(pi, attribute_of(function, attrib));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev) {
  rt_function *function;
  RT_TRY(function_on(kernel, dev, &function));
  return set_attribute(function, attrib, val);
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attr,
                                            int value, int device) {
  return cuKernelSetAttribute((CUfunction_attribute)attr, value, kernel, device);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice dev) {
  rt_function *function;
  RT_TRY(function_on(kernel, dev, &function));
  return (unsigned)config > CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel) {
  RT_TRY(check_kernel(kernel));
  return cudaGetFuncBySymbol(pFunc, kernel);
}

CUresult cuKernelGetLibrary(CUlibrary *pLib, CUkernel kernel) {
  RT_TRY(check_kernel(kernel));
  return CUDA_GIVE(pLib, kernel->library);
}

CUresult cuKernelGetName(const char **name, CUkernel hfunc) {
  RT_TRY(check_kernel(hfunc));
  return CUDA_GIVE(name, hfunc->name);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t paramIndex, size_t *paramOffset,
                              size_t *paramSize) {
  RT_TRY(check_kernel(kernel));
  RT_TRY(rt_library_open(kernel->library));
  const ptx_module *source = kernel->library->source;
  int index = ptx_module_find(source, kernel->name);
  if (index < 0) return CUDA_ERROR_NOT_FOUND;
  return give_parameter(&ptx_module_symbols(source)->symbols.items[index].kernel, paramIndex,
                        paramOffset, paramSize);
}
