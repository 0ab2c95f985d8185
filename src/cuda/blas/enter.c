// Finds the function that a stub of libcublas stands for.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/blas/call.h"
#include "cuda/entry/functions.h"
#include "runtime/observer.h"

static const blas_routine routines[] = {
#define ROUTINE(name, family, is_wide, input, output, scalar, ...)                                 \
  {#name, #family, is_wide, input, output, scalar, {__VA_ARGS__}},
#include "blas_routines.def"
#undef ROUTINE
};

#define OTHER(name) extern cuda_code name __attribute__((weak, visibility("hidden")));
#include "blas_others.def"
#undef OTHER

static cuda_code *find_other(const char *wanted) {
#define OTHER(name)                                                                                \
  if (name && strcmp(wanted, #name) == 0) return name;
#include "blas_others.def"
#undef OTHER
  return NULL;
}

static int compare_name(const void *name, const void *routine) {
  return strcmp(name, ((const blas_routine *)routine)->name);
}

// An entry's `original` is what it was found to be.
enum { UNBOUND, IS_ROUTINE, IS_OTHER, IS_REFUSED };

static void bind(cuda_entry *entry) {
  void *routine =
      bsearch(entry->name, routines, COUNT_OF(routines), sizeof *routines, compare_name);
  entry->original = routine ? routine : (void *)find_other(entry->name);
  entry->binding = routine ? IS_ROUTINE : entry->original ? IS_OTHER : IS_REFUSED;
  if (!entry->original) cuda_say("%s is not supported", entry->name);
}

// Words beyond those that a function takes are the caller's own stack.
__attribute__((no_sanitize("address"))) static void gather(const cuda_frame *frame, uint64_t *words,
                                                           size_t count) {
  enum { IN_REGISTERS = COUNT_OF(frame->registers) };
  const volatile uint64_t *stack =
      (const uint64_t *)((uintptr_t)frame + offsetof(cuda_frame, stack));
  for (size_t i = 0; i < count; i++)
    words[i] = i < IN_REGISTERS ? frame->registers[i] : stack[i - IN_REGISTERS];
}

static uint64_t dispatch(const cuda_entry *entry, const cuda_frame *frame) {
  typedef uint64_t other(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                         uint64_t);
  const blas_routine *routine = entry->original;
  uint64_t w[sizeof routine->arguments];
  if (entry->binding == IS_REFUSED) return BLAS_NOT_SUPPORTED;
  if (entry->binding == IS_OTHER) {
    gather(frame, w, 8);
    return ((other *)entry->original)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
  }
  gather(frame, w, 1 + strlen((const char *)routine->arguments));
  return blas_call_routine(routine, w);
}

uint64_t blas_enter(cuda_entry *entry, const cuda_frame *frame) {
  cuda_thread *thread = &cuda_this_thread;
  cuda_call outer = thread->call;
  cuda_api api = entry->api == CUDA_BLAS_12 ? CUDA_RUNTIME_12 : CUDA_RUNTIME_13;
  thread->call = (cuda_call){api, false, frame->caller};
  rt_lock();
  if (entry->binding == UNBOUND) bind(entry);
  if (rt_get_observer()) rt_get_observer()->enter(true);
  uint64_t result = dispatch(entry, frame);
  const rt_observer *observer = rt_get_observer();
  rt_unlock();
  if (observer && !outer.caller) observer->enter(false);
  thread->call = outer;
  return result;
}
