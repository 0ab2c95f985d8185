// Runs a kernel through whichever libcuda.so.1 the process finds: NVIDIA's or Margay's.
#include <cuda.h>
#include <dlfcn.h>

#include "conformance.h"

#define DRIVER_FUNCTIONS(X)                                                                        \
  X(cuInit)                                                                                        \
  X(cuDevicePrimaryCtxRetain)                                                                      \
  X(cuCtxSetCurrent)                                                                               \
  X(cuCtxSynchronize)                                                                              \
  X(cuModuleLoadDataEx)                                                                            \
  X(cuModuleGetFunction)                                                                           \
  X(cuModuleUnload)                                                                                \
  X(cuMemAlloc_v2)                                                                                 \
  X(cuMemFree_v2)                                                                                  \
  X(cuMemsetD8_v2)                                                                                 \
  X(cuMemcpyHtoD_v2)                                                                               \
  X(cuMemcpyDtoH_v2)                                                                               \
  X(cuMemcpy3D_v2)                                                                                 \
  X(cuArray3DCreate_v2)                                                                            \
  X(cuArrayDestroy)                                                                                \
  X(cuTexObjectCreate)                                                                             \
  X(cuTexObjectDestroy)                                                                            \
  X(cuSurfObjectCreate)                                                                            \
  X(cuSurfObjectDestroy)                                                                           \
  X(cuLaunchKernel)

#define DECLARE(name) __typeof__(name) *name;
static struct {
  DRIVER_FUNCTIONS(DECLARE)
} driver;

static bool succeeded(const char *name, int status) {
  if (status) fprintf(stderr, "%s failed with CUDA error %d\n", name, status);
  return !status;
}

#define CALL(name, ...) succeeded(#name, driver.name(__VA_ARGS__))

bool gpu_open(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name) &&(driver.name = (__typeof__(name) *)dlsym(library, #name))
  if (!(library DRIVER_FUNCTIONS(FIND))) {
    fprintf(stderr, "%s\n", dlerror());
    return false;
  }
  CUcontext context = NULL;
  return CALL(cuInit, 0) && CALL(cuDevicePrimaryCtxRetain, &context, 0) &&
         CALL(cuCtxSetCurrent, context);
}

static bool load(const char *ptx, CUmodule *module, CUfunction *kernel) {
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  if (CALL(cuModuleLoadDataEx, module, ptx, COUNT_OF(options), options, values))
    return CALL(cuModuleGetFunction, kernel, *module, "run");
  fprintf(stderr, "%s\n", log);
  return false;
}

typedef struct objects {
  CUDA_RESOURCE_DESC resources[CASES_PER_KERNEL];
  unsigned long long handles[CASES_PER_KERNEL];
} objects;

static CUDA_MEMCPY3D whole(const object *o) {
  return (CUDA_MEMCPY3D){.WidthInBytes = (size_t)o->size[0] * texel_bytes(o),
                         .Height = MAX_OF(o->size[1], 1),
                         .Depth = MAX_OF(o->size[2], 1)};
}

static CUarray_format format_of(const object *o) {
  static const CUarray_format formats[] = {
      [IR_U8] = CU_AD_FORMAT_UNSIGNED_INT8,   [IR_S8] = CU_AD_FORMAT_SIGNED_INT8,
      [IR_U16] = CU_AD_FORMAT_UNSIGNED_INT16, [IR_S16] = CU_AD_FORMAT_SIGNED_INT16,
      [IR_U32] = CU_AD_FORMAT_UNSIGNED_INT32, [IR_S32] = CU_AD_FORMAT_SIGNED_INT32,
      [IR_F16] = CU_AD_FORMAT_HALF,           [IR_F32] = CU_AD_FORMAT_FLOAT};
  return formats[o->channel];
}

static bool make_array(const object *o, const uint8_t *texels, CUDA_RESOURCE_DESC *made) {
  unsigned flags = o->is_layered * CUDA_ARRAY3D_LAYERED | o->is_cube * CUDA_ARRAY3D_CUBEMAP |
                   o->is_surface * CUDA_ARRAY3D_SURFACE_LDST;
  CUDA_ARRAY3D_DESCRIPTOR d = {o->size[0],   o->size[1],  o->size[2],
                               format_of(o), o->channels, flags};
  made->resType = CU_RESOURCE_TYPE_ARRAY;
  if (!CALL(cuArray3DCreate_v2, &made->res.array.hArray, &d)) return false;
  CUDA_MEMCPY3D copy = whole(o);
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = texels;
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = made->res.array.hArray;
  return CALL(cuMemcpy3D_v2, &copy);
}

static bool make_resource(arena *a, const object *o, CUDA_RESOURCE_DESC *made) {
  unsigned count = o->size[0] * MAX_OF(o->size[1], 1) * MAX_OF(o->size[2], 1);
  size_t bytes = (size_t)count * texel_bytes(o);
  uint8_t *texels = arena_alloc(a, bytes);
  fill_column((column){o->channel, FACTORS, 4, texel_bytes(o)}, count, texels);
  if (!o->is_buffer) return make_array(o, texels, made);
  *made = (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_LINEAR,
                               .res.linear = {0, format_of(o), o->channels, bytes}};
  return CALL(cuMemAlloc_v2, &made->res.linear.devPtr, bytes) &&
         CALL(cuMemcpyHtoD_v2, made->res.linear.devPtr, texels, bytes);
}

static bool make_objects(const batch *b, objects *made) {
  for (size_t i = 0; b->family->has_objects && i < b->count; i++) {
    object o = object_of(&b->cases[i]);
    CUDA_RESOURCE_DESC *resource = &made->resources[i];
    CUDA_TEXTURE_DESC reading = {.flags = CU_TRSF_READ_AS_INTEGER |
                                          o.is_cube * CU_TRSF_NORMALIZED_COORDINATES};
    if (!make_resource(b->arena, &o, resource)) return false;
    if (o.is_surface ? !CALL(cuSurfObjectCreate, &made->handles[i], resource)
                     : !CALL(cuTexObjectCreate, &made->handles[i], resource, &reading, NULL))
      return false;
  }
  return true;
}

// Copies the surfaces that were written to their cases' outputs, and destroys all the objects.
static bool collect_objects(const batch *b, const objects *made, uint64_t *outputs) {
  for (size_t i = 0; b->family->has_objects && i < b->count; i++) {
    object o = object_of(&b->cases[i]);
    CUDA_MEMCPY3D copy = whole(&o);
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = made->resources[i].res.array.hArray;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = outputs + b->cases[i].first_output * b->family->threads;
    if (o.is_written && !CALL(cuMemcpy3D_v2, &copy)) return false;
    bool is_gone = o.is_surface ? CALL(cuSurfObjectDestroy, made->handles[i])
                                : CALL(cuTexObjectDestroy, made->handles[i]);
    bool is_freed = o.is_buffer ? CALL(cuMemFree_v2, made->resources[i].res.linear.devPtr)
                                : CALL(cuArrayDestroy, copy.srcArray);
    if (!is_gone || !is_freed) return false;
  }
  return true;
}

bool gpu_run(const char *ptx, const batch *b, const uint8_t *inputs, uint64_t *outputs) {
  const family *f = b->family;
  size_t output_bytes = b->output_columns * f->threads * sizeof *outputs;
  CUmodule module = NULL;
  CUfunction kernel = NULL;
  CUdeviceptr in = 0;
  if (!load(ptx, &module, &kernel) ||
      !CALL(cuMemAlloc_v2, &in, b->input_bytes + output_bytes + scratch_bytes(f)))
    return false;
  CUdeviceptr out = in + b->input_bytes;
  CUdeviceptr scratch = out + output_bytes;
  uint64_t parameters[] = {0xf1e2d3c4b5a69788, 0x0819fa2b3c4d5e6f};
  void *arguments[] = {&in, &out, &scratch, parameters};
  objects made = {0};
  return make_objects(b, &made) &&
         CALL(cuMemcpyHtoD_v2, scratch, made.handles, sizeof made.handles) &&
         CALL(cuMemcpyHtoD_v2, in, inputs, b->input_bytes) &&
         CALL(cuMemsetD8_v2, out, 0, output_bytes) &&
         CALL(cuLaunchKernel, kernel, f->threads / BLOCK_THREADS, 1, 1, BLOCK_THREADS, 1, 1, 0,
              NULL, arguments, NULL) &&
         succeeded("the kernel", driver.cuCtxSynchronize()) &&
         CALL(cuMemcpyDtoH_v2, outputs, out, output_bytes) && collect_objects(b, &made, outputs) &&
         CALL(cuMemFree_v2, in) && CALL(cuModuleUnload, module);
}
