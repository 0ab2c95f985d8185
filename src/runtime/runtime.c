#include "runtime/runtime.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/fatal.h"
#include "runtime/attributes.h"
#include "runtime/context.h"
#include "runtime/counts.h"
#include "runtime/lock.h"
#include "runtime/trace.h"
#include "runtime/visible.h"

// A program that prints much and never synchronises must not fill memory.
enum { MOST_OUTPUT_KEPT = 64 << 20 };

typedef struct output {
  STAILQ_ENTRY(output) link;
  char *text;
  size_t length;
  bool is_error;
} output;

// It is held for well under a microsecond at a time, so spinning first beats sleeping.
pthread_mutex_t rt_mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

static struct {
  rt_options options;
  bool started, forbids_children, is_orphan;
  rt_device devices[RT_MAX_DEVICES];
  device *backends[RT_MAX_DEVICES + 1];
  diag last_report;
  STAILQ_HEAD(, output) outputs;
  size_t output_bytes;
} runtime = {.outputs = STAILQ_HEAD_INITIALIZER(runtime.outputs)};

void rt_lock(void) {
  pthread_mutex_lock(&rt_mutex);
}

static void after_fork_in_parent(void) {
  pthread_mutex_unlock(&rt_mutex);
}

static void after_fork_in_child(void) {
  runtime.is_orphan = runtime.forbids_children;
  pthread_mutex_unlock(&rt_mutex);
}

void rt_forbid_children(void) {
  runtime.forbids_children = true;
}

bool rt_is_orphan(void) {
  return runtime.is_orphan;
}

static void list_backend(device *backend) {
  device **place = runtime.backends;
  while (*place) place++;
  *place = backend;
  if (!backend->gpu_name) return;
  *place = runtime.backends[0];
  runtime.backends[0] = backend;
}

// Devices of one name share a backend, and so an address space and a pool of threads.
static bool open_backends(device *by_identity[RT_MAX_DEVICES], diag *error) {
  rt_options *options = &runtime.options;
  char names[RT_MAX_DEVICES][32];
  const char *next = options->device;
  for (unsigned i = 0; i < options->device_count; i++) {
    size_t length = strcspn(next, ",");
    snprintf(names[i], sizeof names[i], "%.*s", (int)length, next);
    if (next[length]) next += length + 1;
    for (unsigned j = 0; j < i; j++)
      if (strcmp(names[i], names[j]) == 0) by_identity[i] = by_identity[j];
    if (by_identity[i]) continue;
    by_identity[i] = device_open(names[i], &options->device_options, error);
    if (!by_identity[i]) return false;
    list_backend(by_identity[i]);
  }
  return true;
}

static bool open_devices(diag *error) {
  rt_options *options = &runtime.options;
  device *backends[RT_MAX_DEVICES] = {0};
  int identities[RT_MAX_DEVICES];
  if (options->trace_path) options->device_options.trace = rt_trace;
  if (options->device_options.monitor && !device_can_be_monitored(options->device, error))
    return false;
  if (!open_backends(backends, error)) return false;
  const int *gpu_attributes = runtime.backends[0]->gpu_attributes;
  // With a GPU, the driver has used the variable to choose it.
  unsigned count = rt_visible_devices(gpu_attributes ? NULL : options->visible_devices,
                                      options->device_count, identities, error);
  if (gpu_attributes) rt_adopt_limits(gpu_attributes);
  if (!count || (options->trace_path && !rt_trace_start(options->trace_path, error)) ||
      (options->probes && !rt_counts_start(options->probes, options->counts_path, error)))
    return false;
  options->device_count = count;
  for (unsigned i = 0; i < count; i++) {
    rt_device *d = &runtime.devices[i];
    *d = (rt_device){(int)i, identities[i], .backend = backends[identities[i]]};
    d->primary = rt_context_new(d);
  }
  return true;
}

device *const *rt_backends(void) {
  return runtime.backends;
}

CUresult rt_start(const rt_options *options) {
  runtime.options = *options;
  diag error;
  if (!open_devices(&error)) return rt_fail(CUDA_ERROR_NO_DEVICE, "%s", error.text);
  // NVIDIA's driver does not survive a fork, even before it has a context.
  runtime.forbids_children = runtime.backends[0]->gpu_name;
  pthread_atfork(rt_lock, after_fork_in_parent, after_fork_in_child);
  runtime.started = true;
  return CUDA_SUCCESS;
}

CUresult rt_status(void) {
  return runtime.started && !runtime.is_orphan ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

const rt_options *rt_get_options(void) {
  return &runtime.options;
}

CUresult rt_device_get(int ordinal, rt_device **found) {
  RT_TRY(rt_status());
  if (ordinal < 0 || ordinal >= (int)runtime.options.device_count) return CUDA_ERROR_INVALID_DEVICE;
  *found = &runtime.devices[ordinal];
  return CUDA_SUCCESS;
}

rt_device *rt_device_with_identity(int identity) {
  for (unsigned i = 0; i < runtime.options.device_count; i++)
    if (runtime.devices[i].identity == identity) return &runtime.devices[i];
  return NULL;
}

CUresult rt_fail(CUresult status, const char *format, ...) {
  diag message;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message.text, sizeof message.text, format, arguments);
  va_end(arguments);
  if (runtime.options.report && strcmp(message.text, runtime.last_report.text) != 0)
    runtime.options.report(message.text);
  runtime.last_report = message;
  return status;
}

void rt_output_keep(char *text, size_t length, bool is_error) {
  if (!text) return;
  output *kept = RT_NEW(output);
  *kept = (output){.text = text, .length = length, .is_error = is_error};
  STAILQ_INSERT_TAIL(&runtime.outputs, kept, link);
  runtime.output_bytes += length;
  if (runtime.output_bytes > MOST_OUTPUT_KEPT) rt_output_flush();
}

void rt_output_flush(void) {
  for (device **backend = runtime.backends; *backend; backend++)
    if ((*backend)->ops->flush) (*backend)->ops->flush(*backend);
  for (output *kept; (kept = STAILQ_FIRST(&runtime.outputs));) {
    STAILQ_REMOVE_HEAD(&runtime.outputs, link);
    if (runtime.options.print) runtime.options.print(kept->text, kept->length, kept->is_error);
    free(kept->text);
    free(kept);
  }
  runtime.output_bytes = 0;
}

void rt_thread_start(const char *name, void *(*run)(void *)) {
  sigset_t asynchronous, before;
  sigfillset(&asynchronous);
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&asynchronous, faults[i]);
  pthread_sigmask(SIG_BLOCK, &asynchronous, &before);
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, NULL) != 0)
    fatal("cannot start a thread; raise the limit on processes");
  pthread_setname_np(thread, name);
  pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void *rt_alloc(size_t bytes) {
  return memset(rt_resize(NULL, 1, bytes), 0, bytes);
}

void *rt_resize(void *items, size_t count, size_t item_size) {
  void *resized = count && item_size ? reallocarray(items, count, item_size) : realloc(items, 1);
  if (!resized) fatal_no_memory();
  return resized;
}

void *rt_duplicate(const void *data, size_t bytes) {
  void *copy = rt_resize(NULL, 1, bytes);
  return bytes ? memcpy(copy, data, bytes) : copy;
}
