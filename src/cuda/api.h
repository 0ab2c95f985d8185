// What the functions of CUDA's runtime and driver APIs are written with.
//
// To build an API function, define it as the toolkit declares it (see entry/functions.h). It is
// called with the runtime's lock held and just returns its status; the two APIs number their
// statuses alike. One API function may call another directly.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "cuda/entry/entry.h"
#include "runtime/stream.h"

// Makes `name` another name of a function defined in the same file, whose arguments are laid out
// alike. Most of the runtime API is the driver API under other names. `name` is not expanded, so
// it can be an old version that the headers hide behind a macro.
#define CUDA_ALIAS(name, function) CUDA_ALIAS_OF(#name, function)
#define CUDA_ALIAS_OF(name, function) CUDA_ALIAS_TEXT(name, function)
#define CUDA_ALIAS_TEXT(name, function)                                                            \
  __asm__(".globl " name "\n.hidden " name "\n.set " name ", " #function)

// Stores through a pointer that the program gave for a result.
#define CUDA_GIVE(pointer, ...)                                                                    \
  ((pointer) ? (*(pointer) = (__VA_ARGS__), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

typedef struct cuda_call {
  cuda_api api;
  bool per_thread_stream; // a null stream is the thread's own, not the legacy one
  void *caller;
} cuda_call;

typedef struct cuda_thread {
  cuda_call call; // the one in progress
  cudaError_t last_error;
  int device;          // the runtime API's choice while no context is current
  rt_context *context; // the current one, or NULL
  rt_context **below;  // the rest of the stack of contexts
  unsigned below_count;
  struct cuda_own_stream *own_streams;
} cuda_thread;

extern _Thread_local cuda_thread cuda_this_thread;

static inline bool cuda_is_runtime_call(void) {
  return cuda_this_thread.call.api != CUDA_DRIVER;
}

static inline void *cuda_pointer(uint64_t address) {
  return (void *)(uintptr_t)address;
}

// Prints "margay: ..." on standard error.
void cuda_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The file of the program or library that holds an address.
const char *cuda_file_of(const void *address);
// The folder of Margay's libraries.
const char *cuda_own_folder(void);
// A handle of Margay's libcuda, or NULL. Takes the loader's lock.
void *cuda_open_own_driver(void);

// Starts the runtime from the MARGAY_* variables, once.
CUresult cuda_start(void);
// Starts the runtime in a call of the runtime API; the driver API must have been started by cuInit.
CUresult cuda_ready(void);
CUresult cuda_device(int ordinal, rt_device **found);
// The current context; in a call of the runtime API, the primary one is made current if need be.
// Fails with the context's sticky error.
CUresult cuda_context(rt_context **found);
// The same for a handle, where NULL means the current context.
CUresult cuda_context_of(CUcontext handle, rt_context **found);
// The device's primary context, which the runtime API keeps active from now on.
rt_context *cuda_primary_context(rt_device *d);
// Has the thread's memory and streams freed when it ends.
void cuda_thread_watch(void);

// The stream that a handle means. Fails with its context's sticky error.
CUresult cuda_stream(CUstream handle, rt_stream **found);
CUresult cuda_submit(CUstream handle, const rt_operation *operation);
CUresult cuda_event(CUevent handle);
