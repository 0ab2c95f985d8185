// Modules and libraries.
#include "cuda/code/load.h"
#include "runtime/counts.h"

static const cuda_jit_options no_options;

static bool is_kernel(const ir_symbol *symbol) {
  return symbol->kind == IR_IS_KERNEL && symbol->is_defined;
}

// The name of the first kernel at or after a symbol, which moves past it. NULL at the end.
static const char *next_kernel(const rt_library *library, uint32_t *symbol) {
  const ir_module *symbols = ptx_module_symbols(library->source);
  while (*symbol < symbols->symbols.count && !is_kernel(&symbols->symbols.items[*symbol]))
    ++*symbol;
  return *symbol < symbols->symbols.count ? symbols->symbols.items[(*symbol)++].name : NULL;
}

static unsigned count_kernels(const rt_library *library) {
  unsigned count = 0;
  for (uint32_t symbol = 0; next_kernel(library, &symbol);) count++;
  return count;
}

static CUresult give_variable(const rt_module *module, const char *name, bool must_be_managed,
                              CUdeviceptr *address, size_t *size) {
  if (!name || (!address && !size)) return CUDA_ERROR_INVALID_VALUE;
  rt_variable variable;
  RT_TRY(rt_module_variable(module, name, &variable));
  if (must_be_managed && !variable.is_managed) return CUDA_ERROR_NOT_FOUND;
  if (address) *address = variable.address;
  if (size) *size = variable.size;
  return CUDA_SUCCESS;
}

// Modules

static CUresult check_module(CUmodule handle) {
  RT_TRY(cuda_ready());
  return rt_object_is(handle, &rt_module_class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult adopt(rt_library *library, rt_context *context, CUmodule *made) {
  rt_module *module;
  CUresult status = made ? rt_module_get(library, context, &module) : CUDA_ERROR_INVALID_VALUE;
  if (status != CUDA_SUCCESS) {
    rt_library_destroy(library);
    return status;
  }
  module->owns_library = true;
  *made = module;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues) {
  rt_context *context;
  rt_library *library;
  RT_TRY(cuda_context(&context));
  RT_TRY(cuda_load_image(image, (cuda_jit_options){numOptions, options, optionValues}, &library));
  return adopt(library, context, module);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}
CUDA_ALIAS(cuModuleLoadFatBinary, cuModuleLoadData);

CUresult cuModuleLoad(CUmodule *module, const char *fname) {
  rt_context *context;
  rt_library *library;
  RT_TRY(cuda_context(&context));
  RT_TRY(cuda_load_file(fname, no_options, &library));
  return adopt(library, context, module);
}

CUresult cuModuleUnload(CUmodule hmod) {
  RT_TRY(check_module(hmod));
  if (!hmod->owns_library) return CUDA_ERROR_NOT_PERMITTED;
  rt_context_synchronize(hmod->object.context);
  rt_counts_collect();
  RT_TRY(check_module(hmod));
  rt_module_destroy(hmod);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
  return CUDA_GIVE(mode, CU_MODULE_LAZY_LOADING);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
  RT_TRY(check_module(hmod));
  return hfunc && name ? rt_module_function(hmod, name, hfunc) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule mod) {
  RT_TRY(check_module(mod));
  return CUDA_GIVE(count, count_kernels(mod->library));
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned numFunctions, CUmodule mod) {
  RT_TRY(check_module(mod));
  if (!functions) return CUDA_ERROR_INVALID_VALUE;
  const char *name;
  for (uint32_t i = 0, symbol = 0; i < numFunctions && (name = next_kernel(mod->library, &symbol));
       i++)
    RT_TRY(rt_module_function(mod, name, &functions[i]));
  return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
  RT_TRY(check_module(hmod));
  return give_variable(hmod, name, false, dptr, bytes);
}

// Libraries. Their options only say how long the image lasts, and Margay has copied it by then.

static CUresult open_library(CUlibrary handle) {
  RT_TRY(cuda_ready());
  if (!rt_object_is(handle, &rt_library_class)) return CUDA_ERROR_INVALID_HANDLE;
  return rt_library_open(handle);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions,
                           void **jitOptionsValues, unsigned numJitOptions,
                           CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned numLibraryOptions) {
  RT_TRY(cuda_ready());
  if (!library || (numLibraryOptions && (!libraryOptions || !libraryOptionValues)))
    return CUDA_ERROR_INVALID_VALUE;
  return cuda_load_image(code, (cuda_jit_options){numJitOptions, jitOptions, jitOptionsValues},
                         library);
}
CUDA_ALIAS(cudaLibraryLoadData, cuLibraryLoadData);

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *fileName, CUjit_option *jitOptions,
                               void **jitOptionsValues, unsigned numJitOptions,
                               CUlibraryOption *libraryOptions, void **libraryOptionValues,
                               unsigned numLibraryOptions) {
  RT_TRY(cuda_ready());
  if (!library || (numLibraryOptions && (!libraryOptions || !libraryOptionValues)))
    return CUDA_ERROR_INVALID_VALUE;
  return cuda_load_file(fileName, (cuda_jit_options){numJitOptions, jitOptions, jitOptionsValues},
                        library);
}
CUDA_ALIAS(cudaLibraryLoadFromFile, cuLibraryLoadFromFile);

CUresult cuLibraryUnload(CUlibrary library) {
  for (;;) {
    RT_TRY(open_library(library));
    if (library->is_registered) return CUDA_ERROR_NOT_PERMITTED;
    rt_module *module = LIST_FIRST(&library->modules);
    if (!module) break;
    rt_context_synchronize(module->object.context);
    rt_counts_collect();
    if (!rt_object_is(module, &rt_module_class)) continue;
    module->owns_library = false;
    rt_module_destroy(module);
  }
  rt_library_destroy(library);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaLibraryUnload, cuLibraryUnload);

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name) {
  RT_TRY(open_library(library));
  if (!name) return CUDA_ERROR_INVALID_VALUE;
  int index = ptx_module_find(library->source, name);
  if (index < 0 || !is_kernel(&ptx_module_symbols(library->source)->symbols.items[index]))
    return CUDA_ERROR_NOT_FOUND;
  return CUDA_GIVE(pKernel, rt_library_kernel(library, name));
}
CUDA_ALIAS(cudaLibraryGetKernel, cuLibraryGetKernel);

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary lib) {
  RT_TRY(open_library(lib));
  return CUDA_GIVE(count, count_kernels(lib));
}
CUDA_ALIAS(cudaLibraryGetKernelCount, cuLibraryGetKernelCount);

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned numKernels, CUlibrary lib) {
  RT_TRY(open_library(lib));
  if (!kernels) return CUDA_ERROR_INVALID_VALUE;
  const char *name;
  for (uint32_t i = 0, symbol = 0; i < numKernels && (name = next_kernel(lib, &symbol)); i++)
    kernels[i] = rt_library_kernel(lib, name);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaLibraryEnumerateKernels, cuLibraryEnumerateKernels);

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  RT_TRY(open_library(library));
  return pMod ? rt_module_get(library, context, pMod) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name) {
  rt_module *module;
  RT_TRY(cuLibraryGetModule(&module, library));
  return give_variable(module, name, false, dptr, bytes);
}
CUDA_ALIAS(cudaLibraryGetGlobal, cuLibraryGetGlobal);

CUresult cuLibraryGetManaged(CUdeviceptr *dptr, size_t *bytes, CUlibrary library,
                             const char *name) {
  rt_module *module;
  RT_TRY(cuLibraryGetModule(&module, library));
  return give_variable(module, name, true, dptr, bytes);
}
CUDA_ALIAS(cudaLibraryGetManaged, cuLibraryGetManaged);
