// A context owns memory, modules, streams and events on one device. Its record is never freed,
// because any thread may still have it as its current context.
#pragma once

#include "runtime/object.h"

struct CUctx_st {
  rt_object object;
  rt_device *device;
  bool is_active;
  // The first fault of a kernel. From then on work is dropped, and every call reports it.
  CUresult sticky;
  unsigned flags;
  bool allows_misaligned; // for ptx_run
  unsigned attachments;   // by cuCtxAttach
  CUfunc_cache cache_config;
  size_t limits[CU_LIMIT_MAX];        // those that the backend does not keep
  vector_clock *past, *blocking_past; // of its finished work, and of that in blocking streams
  rt_stream *legacy_stream;
  rt_stream *barrier;                    // hidden from the program: all work follows what is in it
  LIST_HEAD(, CUstream_st) busy_streams; // those with unfinished work
  LIST_HEAD(, rt_object) objects;        // newest first
  LIST_ENTRY(CUctx_st) active_link;
};

extern const rt_class rt_context_class;

static inline device *rt_backend(const rt_context *context) {
  return context->device->backend;
}

// An inactive context.
rt_context *rt_context_new(rt_device *d);
void rt_context_activate(rt_context *context);
// Waits for the context's work, destroys all that it owns and leaves it inactive.
void rt_context_reset(rt_context *context);
// Records an event after the work submitted so far.
void rt_context_record(rt_context *context, rt_event *event);
// Waits for the work submitted so far. Returns the sticky error.
CUresult rt_context_synchronize(rt_context *context);
// The same for every context. Returns whether there was any work.
bool rt_contexts_synchronize(void);

CUresult rt_context_set_limit(rt_context *context, CUlimit limit, size_t value);
CUresult rt_context_get_limit(const rt_context *context, CUlimit limit, size_t *value);
