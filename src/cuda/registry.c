#include "cuda/registry.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/table.h"

typedef struct binary binary;

typedef struct registered {
  binary *owner;
  const void *stand_in;
  const char *name;
  rt_kernel *kernel; // NULL for a variable
  void **pointer;    // for a managed variable: the host's pointer to it
} registered;

// One fat binary.
struct binary {
  LIST_ENTRY(binary) link;
  rt_library *library; // whose arena holds this record
  VEC(registered *) entries;
  const rt_module *managed_home; // the module whose managed variables the host uses, or NULL
  uint64_t managed_home_id;
  // Unregistered: the library is being unloaded or the process is ending. In the second case
  // destructors may still launch its kernels, so it stays until something else is registered.
  atomic_bool retired;
};

static LIST_HEAD(, binary) binaries;
static rt_table by_stand_in;
static atomic_bool any_retired;

// One with probes stays, for its counts.
static bool is_idle(const rt_library *library) {
  if (library->counters) return false;
  const rt_module *module;
  LIST_FOREACH(module, &library->modules, library_link) {
    if (!LIST_EMPTY(&module->object.context->busy_streams)) return false;
  }
  return true;
}

static void remove_retired(void) {
  if (!atomic_exchange(&any_retired, false)) return;
  for (binary *b = LIST_FIRST(&binaries), *next; b; b = next) {
    next = LIST_NEXT(b, link);
    if (!b->retired) continue;
    VEC_EACH (entry, &b->entries) {
      if (rt_table_get(&by_stand_in, (*entry)->stand_in) == *entry)
        rt_table_remove(&by_stand_in, (*entry)->stand_in);
    }
    b->entries.count = 0;
    if (!is_idle(b->library)) {
      any_retired = true;
      continue;
    }
    LIST_REMOVE(b, link);
    rt_library_destroy(b->library);
  }
}

static bool has_managed_home(const binary *b) {
  return rt_object_is(b->managed_home, &rt_module_class) &&
         b->managed_home->object.id == b->managed_home_id;
}

static void point_at_managed_variables(void *argument, rt_module *module) {
  binary *b = argument;
  if (b->retired || has_managed_home(b)) return;
  b->managed_home = module;
  b->managed_home_id = module->object.id;
  VEC_EACH (item, &b->entries) {
    registered *entry = *item;
    rt_variable variable;
    if (!entry->pointer || rt_module_variable(module, entry->name, &variable) != CUDA_SUCCESS)
      continue;
    // To the host's code the variable is now the memory itself, so that is its stand-in too.
    if (entry->stand_in != entry->pointer) rt_table_remove(&by_stand_in, entry->stand_in);
    entry->stand_in = *entry->pointer = cuda_pointer(variable.address);
    rt_table_put(&by_stand_in, entry->stand_in, entry);
  }
}

void cuda_restore_managed_variables(rt_context *context) {
  binary *b;
  LIST_FOREACH(b, &binaries, link) {
    rt_module *module;
    if (b->managed_home && !b->retired && !has_managed_home(b))
      rt_module_get(b->library, context, &module);
  }
}

// What nvcc's start-up code calls. These take the lock themselves.

void **__cudaRegisterFatBinary(void *fatCubin) {
  rt_lock();
  remove_retired();
  rt_library *library = rt_library_defer(cuda_file_of(fatCubin), fatCubin);
  binary *b = ARENA_NEW(&library->arena, binary);
  b->library = library;
  library->is_registered = true;
  LIST_INSERT_HEAD(&binaries, b, link);
  rt_unlock();
  return (void **)b;
}

// Nothing is loaded before its first use, so the end of a registration needs no work.
void __cudaRegisterFatBinaryEnd(void **handle) {
  (void)handle;
}

// Takes no lock: the program may have called exit from a signal handler.
void __cudaUnregisterFatBinary(void **handle) {
  ((binary *)handle)->retired = true;
  any_retired = true;
}

static registered *add(void **handle, const void *stand_in, const char *name) {
  binary *b = (binary *)handle;
  arena *memory = &b->library->arena;
  registered *entry = ARENA_NEW(memory, registered);
  *entry = (registered){.owner = b, .stand_in = stand_in, .name = name};
  VEC_PUSH(memory, &b->entries, entry);
  // A template's kernel is registered by every file that uses it; the linker kept the first's code.
  if (!rt_table_get(&by_stand_in, stand_in)) rt_table_put(&by_stand_in, stand_in, entry);
  return entry;
}

// The arguments after these are unused.
void __cudaRegisterFunction(void **handle, const char *hostFun, char *deviceFun,
                            const char *deviceName) {
  (void)deviceFun;
  rt_lock();
  registered *entry = add(handle, hostFun, deviceName);
  entry->kernel = rt_library_kernel(entry->owner->library, deviceName);
  entry->kernel->stand_in = hostFun;
  rt_unlock();
}

void __cudaRegisterVar(void **handle, char *hostVar, char *deviceAddress, const char *deviceName) {
  (void)deviceAddress;
  rt_lock();
  add(handle, hostVar, deviceName);
  rt_unlock();
}

void __cudaRegisterManagedVar(void **handle, void **hostVarPtrAddress, char *deviceAddress,
                              const char *deviceName) {
  (void)deviceAddress;
  rt_lock();
  registered *entry = add(handle, (void *)hostVarPtrAddress, deviceName);
  entry->pointer = hostVarPtrAddress;
  entry->owner->library->on_load = point_at_managed_variables;
  entry->owner->library->on_load_argument = entry->owner;
  rt_unlock();
}

// Called before the host first touches a managed variable. Returns whether it may.
char __cudaInitModule(void **handle) {
  cuda_call outer = cuda_this_thread.call;
  cuda_this_thread.call = (cuda_call){.api = CUDA_RUNTIME_13};
  rt_lock();
  rt_context *context;
  rt_module *module;
  bool loaded = cuda_context(&context) == CUDA_SUCCESS &&
                rt_module_get(((binary *)handle)->library, context, &module) == CUDA_SUCCESS;
  rt_unlock();
  cuda_this_thread.call = outer;
  return (char)loaded;
}

// Looking up

static rt_kernel *kernel_of(const void *stand_in) {
  const registered *entry = rt_table_get(&by_stand_in, stand_in);
  return entry ? entry->kernel : NULL;
}

CUresult cuda_function_in(rt_context *context, const void *handle, rt_function **found) {
  if (rt_object_is(handle, &rt_kernel_class))
    return rt_kernel_function((rt_kernel *)handle, context, found);
  if (rt_object_is(handle, &rt_function_class)) {
    *found = (rt_function *)handle;
    return rt_function_prepare(*found);
  }
  if (!cuda_is_runtime_call()) return CUDA_ERROR_INVALID_HANDLE;
  rt_kernel *kernel = kernel_of(handle);
  if (kernel) return rt_kernel_function(kernel, context, found);
  return handle ? CUDA_ERROR_INVALID_HANDLE : (CUresult)cudaErrorInvalidDeviceFunction;
}

CUresult cuda_function(const void *handle, rt_function **found) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return cuda_function_in(context, handle, found);
}

const void *cuda_stand_in(const rt_function *function) {
  const rt_kernel *kernel = rt_library_kernel(function->module->library, function->name);
  return kernel->stand_in ? kernel->stand_in : function;
}

CUresult cuda_variable(const void *stand_in, rt_variable *found) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  const registered *entry = rt_table_get(&by_stand_in, stand_in);
  if (!entry || entry->kernel) return cudaErrorInvalidSymbol;
  rt_module *module;
  RT_TRY(rt_module_get(entry->owner->library, context, &module));
  if (rt_module_variable(module, entry->name, found) != CUDA_SUCCESS) return cudaErrorInvalidSymbol;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetKernel(cudaKernel_t *kernelPtr, const void *entryFuncAddr) {
  rt_kernel *kernel = kernel_of(entryFuncAddr);
  return kernel ? CUDA_GIVE(kernelPtr, kernel) : (CUresult)cudaErrorInvalidDeviceFunction;
}
CUDA_ALIAS(__cudaGetKernel, cudaGetKernel);

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *functionPtr, const void *symbolPtr) {
  return functionPtr ? cuda_function(symbolPtr, functionPtr) : CUDA_ERROR_INVALID_VALUE;
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol) {
  rt_variable variable;
  RT_TRY(cuda_variable(symbol, &variable));
  return CUDA_GIVE(devPtr, cuda_pointer(variable.address));
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
  rt_variable variable;
  RT_TRY(cuda_variable(symbol, &variable));
  return CUDA_GIVE(size, variable.size);
}
