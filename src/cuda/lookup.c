// Finding the driver's functions by name, and the private tables that Margay does not have.
#include <dlfcn.h>
#include <errno.h>

#include <string.h>

#include "base/bits.h"
#include "cuda/api.h"
#include "cuda/takeover/binary.h"

// A symbol means the function `name` from CUDA version `since` on. Sorted by symbol and version.
static const struct {
  const char *symbol;
  int since;
  const char *name;
} versions[] = {
#define VERSION(symbol, since, name) {symbol, since, name},
#include "versions.def"
#undef VERSION
};

static const char *choose(const char *symbol, int version, bool per_thread, bool *exists) {
  const char *chosen = NULL;
  for (size_t i = 0; i < COUNT_OF(versions); i++) {
    if (strcmp(versions[i].symbol, symbol) != 0) continue;
    *exists = true;
    bool is_per_thread = strstr(versions[i].name, "_pt");
    if (versions[i].since <= version && is_per_thread == per_thread) chosen = versions[i].name;
  }
  return chosen;
}

static void *exported(const char *name) {

  rt_unlock(); // a thread that holds the loader's lock may be waiting for ours
  void *library = cuda_open_own_driver();
  void *function = library ? dlsym(library, name) : NULL;
  rt_lock();
  return function;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus) {
  if (!symbol || !pfn || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
    return CUDA_ERROR_INVALID_VALUE;
  *pfn = NULL;
  if (cudaVersion > CUDA_VERSION) return CUDA_ERROR_INVALID_VALUE;
  bool per_thread = flags ? flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                          : cuda_this_thread.call.per_thread_stream;
  bool exists = false;
  const char *name = per_thread ? choose(symbol, cudaVersion, true, &exists) : NULL;
  if (!name) name = choose(symbol, cudaVersion, false, &exists);
  if (strcmp(symbol, "margayRunOn") == 0) name = symbol;
  if (name) *pfn = exported(name);
  if (symbolStatus)
    *symbolStatus = *pfn     ? CU_GET_PROC_ADDRESS_SUCCESS
                    : exists ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                             : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGetDriverEntryPointByVersion, cuGetProcAddress_v2);

cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *driverStatus) {
  int version;
  RT_TRY(cudaRuntimeGetVersion(&version));
  return cuGetProcAddress(symbol, funcPtr, version, flags,
                          (CUdriverProcAddressQueryResult *)driverStatus);
}

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags) {
  RT_TRY(cuGetProcAddress_v2(symbol, pfn, cudaVersion, flags, NULL));
  return *pfn ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

// A copy of the runtime may also come without kernels, as in Python's cuda.bindings.
static bool hides_runtime(const cuda_binary *binary) {
  static const char mark[] = "cudaErrorMissingConfiguration";
  ptx_bytes constants = cuda_binary_find(binary, ".rodata").records;
  return !cuda_binary_find(binary, ".symtab").records.data && constants.data &&
         memmem(constants.data, constants.size, mark, sizeof mark);
}

static bool is_stripped(const char *path) {
  cuda_binary binary;
  if (strncmp(basename(path), "libnv", strlen("libnv")) == 0) return false; // a compiler
  if (!cuda_binary_open(path == program_invocation_name ? "/proc/self/exe" : path, &binary))
    return false;
  bool stripped = cuda_binary_is_stripped(&binary) || hides_runtime(&binary);
  cuda_binary_close(&binary);
  return stripped;
}

// Only NVIDIA's own code asks: a closed library, a runtime that could not be taken over, or one of
// the compilers, which do without.
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId) {
  static bool explained;
  (void)pExportTableId;
  RT_TRY(CUDA_GIVE(ppExportTable, NULL));
  const char *caller = cuda_file_of(cuda_this_thread.call.caller);
  const char *closed = cuda_closed_library(caller);
  if (explained || !(closed || is_stripped(caller))) return CUDA_ERROR_NOT_SUPPORTED;
  explained = true;
  if (closed)
    cuda_say(CUDA_CLOSED_MESSAGE, program_invocation_name, closed);
  else
    cuda_say(CUDA_STRIPPED_MESSAGE, caller);
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUDA_ALIAS(cudaGetExportTable, cuGetExportTable);
