// The function of margay/ptx_run.h. Its kernels run one at a time, in a context of their own.
#include "margay/ptx_run.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cuda/code/load.h"

// Callers send the text again with every launch, and never say that they are done with it.
enum { KEPT_KERNELS = 1024 };

typedef struct kept_kernel {
  XXH128_hash_t hash;
  rt_function *function; // NULL in an empty place
} kept_kernel;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static rt_context *own_context;
static kept_kernel kept[KEPT_KERNELS];

__attribute__((noreturn, format(printf, 1, 2))) static void give_up(const char *format, ...) {
  char line[sizeof(diag)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  cuda_say("ptx_run: %s", line);
  abort();
}

static void require(CUresult status, const char *step) {
  const char *name = "an unknown error";
  if (status == CUDA_SUCCESS) return;
  cuGetErrorName(status, &name);
  give_up("cannot %s: %s", step, name);
}

static void enter_context(void) {
  require(cuInit(0), "start");
  if (own_context) {
    require(cuCtxPushCurrent(own_context), "start");
    return;
  }
  require(cuCtxCreate(&own_context, NULL, 0, 0), "start");
  own_context->allows_misaligned = true; // as Ocelot does, and tinygrad's tests count on
  device *backend = rt_backend(own_context);
  if (backend->ops->mark) give_up("it works on the devices cpu and ref, not on %s", backend->name);
  backend->ops->mapping->expose(backend, 0, UINT64_MAX);
}

static rt_function *load(const char *ptx) {
  rt_module *module;
  require(cuModuleLoadData(&module, ptx), "load the PTX");
  VEC_EACH (symbol, &ptx_module_symbols(module->library->source)->symbols) {
    if (symbol->kind != IR_IS_KERNEL || !symbol->is_defined) continue;
    rt_function *function;
    require(cuModuleGetFunction(&function, module, symbol->name), "load the kernel");
    return function;
  }
  give_up("the PTX has no kernel (.entry)");
}

// Each run starts from the variables' initial values, so such a module cannot be kept.
static bool has_variables(const rt_module *module) {
  VEC_EACH (symbol, &ptx_module_symbols(module->library->source)->symbols) {
    if (symbol->kind == IR_IS_VARIABLE && symbol->variable.space == IR_SPACE_GLOBAL) return true;
  }
  return false;
}

static rt_function *kernel_of(const char *ptx) {
  XXH128_hash_t hash = XXH3_128bits(ptx, strlen(ptx));
  kept_kernel *place = &kept[hash.low64 % KEPT_KERNELS];
  if (place->function) {
    if (XXH128_isEqual(place->hash, hash) && !has_variables(place->function->module))
      return place->function;
    require(cuModuleUnload(place->function->module), "unload an earlier kernel");
  }
  *place = (kept_kernel){hash, load(ptx)};
  return place->function;
}

// The host is little-endian, so the address of a word is that of any narrower value in it.
static void **point_to_arguments(const rt_function *kernel, int count, void **values) {
  const ir_kernel *declared = kernel->declared;
  if (count != (int)declared->params.count || (count && !values))
    give_up("%s takes %u arguments, and got %d", kernel->name, declared->params.count,
            values ? count : 0);
  void **pointers = (void **)rt_alloc((count + 1) * sizeof *pointers);
  for (int i = 0; i < count; i++) {
    if (declared->params.items[i].size > sizeof *values)
      give_up("argument %d of %s has %u bytes, which do not fit in a pointer", i, kernel->name,
              declared->params.items[i].size);
    pointers[i] = (void *)&values[i];
  }
  return pointers;
}

void ptx_run(const char *ptx, int n_args, void **args, int bx, int by, int bz, int gx, int gy,
             int gz, int shared) {
  if (!ptx) give_up("the PTX is a null pointer");
  pthread_mutex_lock(&turn);
  rt_lock();
  enter_context();
  rt_function *kernel = kernel_of(ptx);
  void **pointers = point_to_arguments(kernel, n_args, args);
  if (cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared))
    give_up("%s cannot have %d bytes of dynamic shared memory", kernel->name, shared);
  CUresult status = cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared, NULL, pointers, NULL);
  free((void *)pointers);
  if (status == CUDA_ERROR_INVALID_VALUE)
    give_up("%s cannot have blocks of %dx%dx%d threads on a grid of %dx%dx%d", kernel->name, bx, by,
            bz, gx, gy, gz);
  require(status, "launch the kernel");
  require(cuCtxSynchronize(), "run the kernel");
  cuCtxPopCurrent(NULL);
  rt_unlock();
  pthread_mutex_unlock(&turn);
}
