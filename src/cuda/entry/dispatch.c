// What all API functions have in common: the lock, the last error, and the answer of one that is
// not built.
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/api.h"
#include "cuda/blas/blas.h"
#include "cuda/code/watch.h"
#include "cuda/entry/functions.h"
#include "runtime/observer.h"

// A binding is these flags, above which is an index into cuda_exports.
enum { BOUND = 1, PER_THREAD = 2, UNKNOWN = 4, WAS_NAMED = 8, INDEX_SHIFT = 4 };

typedef uint64_t any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                              uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

static int compare_name(const void *name, const void *function) {
  return strcmp(name, ((const cuda_export *)function)->name);
}

static uint32_t bind(cuda_entry *entry) {
  char name[128];
  snprintf(name, sizeof name, "%s", entry->name);
  char *suffix = strrchr(name, '_');
  bool per_thread = suffix && (strcmp(suffix, "_ptsz") == 0 || strcmp(suffix, "_ptds") == 0);
  if (per_thread) *suffix = '\0';
  const cuda_export *found =
      bsearch(name, cuda_exports, cuda_export_count, sizeof *found, compare_name);
  uint32_t binding = BOUND | (per_thread ? PER_THREAD : 0) |
                     (found ? (uint32_t)(found - cuda_exports) << INDEX_SHIFT : UNKNOWN);
  atomic_fetch_or(&entry->binding, binding);
  return binding;
}

static uint64_t refuse(cuda_entry *entry) {
  if (!(atomic_fetch_or(&entry->binding, WAS_NAMED) & WAS_NAMED))
    cuda_say("%s is not supported", entry->name);
  if (entry->api != CUDA_DRIVER) cuda_this_thread.last_error = cudaErrorNotSupported;
  return CUDA_ERROR_NOT_SUPPORTED;
}

// A function ignores the words that it does not take, which here are the caller's own stack.
__attribute__((no_sanitize("address"))) static uint64_t forward(cuda_code *code,
                                                                const cuda_frame *frame) {
  const uint64_t *r = frame->registers, *s = frame->stack;
  return ((any_function *)code)(r[0], r[1], r[2], r[3], r[4], r[5], s[0], s[1], s[2], s[3], s[4],
                                s[5], s[6], s[7]);
}

__attribute__((visibility("default"))) uint64_t margay_call(cuda_entry *entry,
                                                            const cuda_frame *frame) {
  if (entry->api == CUDA_WATCHED) return cuda_watch(entry, frame);
  if (entry->api == CUDA_BLAS_12 || entry->api == CUDA_BLAS_13) return blas_enter(entry, frame);
  uint32_t binding = atomic_load_explicit(&entry->binding, memory_order_relaxed);
  if (!binding) binding = bind(entry);
  if (binding & UNKNOWN) return refuse(entry);
  const cuda_export *function = &cuda_exports[binding >> INDEX_SHIFT];
  cuda_code *code = function->code;
  if (entry->api == CUDA_RUNTIME_12 && function->code_for_12) code = function->code_for_12;
  if (!code) return refuse(entry);
  if (function->kind == CUDA_KIND_PLAIN) return forward(code, frame);

  cuda_thread *thread = &cuda_this_thread;
  cuda_call outer = thread->call;
  thread->call = (cuda_call){entry->api, binding & PER_THREAD, frame->caller};
  rt_lock();
  if (rt_get_observer()) rt_get_observer()->enter(true);
  CUresult status = (CUresult)forward(code, frame);
  const rt_observer *observer = rt_get_observer();
  rt_unlock();
  if (observer && !outer.caller) observer->enter(false);
  thread->call = outer;
  // The caller is probably polling, on a core that the work could use.
  if (status == CUDA_ERROR_NOT_READY) sched_yield();
  if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY && entry->api != CUDA_DRIVER)
    thread->last_error = (cudaError_t)status;
  return status;
}
