// The one runtime of a process, under both CUDA APIs. It speaks the driver API's vocabulary: its
// objects are the driver's handle types and its statuses are CUresults.
//
// One lock guards all of it. Every rt_ function is called with the lock held unless it says
// otherwise; one that "waits" lets go of the lock meanwhile, so objects may die across the call.
#pragma once

#include <cuda.h>

#include "base/clock.h"
#include "device/device.h"

typedef struct CUctx_st rt_context;
typedef struct CUstream_st rt_stream;
typedef struct CUevent_st rt_event;
typedef struct CUlib_st rt_library;
typedef struct CUkern_st rt_kernel;
typedef struct CUmod_st rt_module;
typedef struct CUfunc_st rt_function;
typedef struct CUgraph_st rt_graph;
typedef struct CUgraphNode_st rt_node;
typedef struct CUgraphExec_st rt_executable;
typedef struct rt_capture rt_capture;
typedef struct rt_graph_block rt_graph_block;
typedef struct rt_shared_event rt_shared_event;
typedef struct rt_task rt_task;
typedef struct rt_observer rt_observer;

// Returns from the calling function if `call` fails.
#define RT_TRY(call)                                                                               \
  do {                                                                                             \
    CUresult tried = (CUresult)(call);                                                             \
    if (tried != CUDA_SUCCESS) return tried;                                                       \
  } while (0)

enum { RT_MAX_DEVICES = 16 };

typedef struct rt_options {
  const char *device; // a name for device_open, or one for each device with commas between
  device_options device_options;
  unsigned device_count;
  const char *visible_devices; // as CUDA_VISIBLE_DEVICES, or NULL
  const char *trace_path;      // or NULL
  const char *probes;          // names and files with commas between, or NULL
  const char *counts_path;     // or NULL
  bool blocking_launches;
  const rt_observer *observer; // or NULL
  // Gets the reason for a failure that a status alone does not explain.
  void (*report)(const char *line);
  // Gets what kernels printed, or what their failed assertions said.
  void (*print)(const char *text, size_t length, bool is_error);
} rt_options;

// One of the GPUs that the program sees.
typedef struct rt_device {
  int ordinal;
  int identity; // its number before CUDA_VISIBLE_DEVICES, and so the same in every process
  device *backend;
  rt_context *primary;
  unsigned primary_users;
} rt_device;

// Called without the lock.
void rt_lock(void);
// Starts the work that has become ready, and lets go of the lock.
void rt_unlock(void);

// Opens the devices. Called once; the strings in `options` must last.
CUresult rt_start(const rt_options *options);
// CUDA_ERROR_NOT_INITIALIZED until rt_start has succeeded, and in an orphan.
CUresult rt_status(void);
// Whether this is the child of a process that had made a context, and so has lost its threads.
bool rt_is_orphan(void);
const rt_options *rt_get_options(void);
CUresult rt_device_get(int ordinal, rt_device **found);
// The backends of all devices, each once, and then NULL. A GPU's comes first.
device *const *rt_backends(void);
// NULL if this process does not see it.
rt_device *rt_device_with_identity(int identity);

// Passes a message to `report`, unless it repeats the last one. Returns `status`.
CUresult rt_fail(CUresult status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Keeps what a kernel printed until the next synchronisation, as a GPU does. Takes `text`.
void rt_output_keep(char *text, size_t length, bool is_error);
void rt_output_flush(void);

// Zeroed memory for the runtime's own records, which are small: without it the process aborts.
void *rt_alloc(size_t bytes) __attribute__((returns_nonnull));
void *rt_resize(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
void *rt_duplicate(const void *data, size_t bytes) __attribute__((returns_nonnull));
#define RT_NEW(type) ((type *)rt_alloc(sizeof(type)))
