#include "device/host/host.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/launch.h"
#include "device/host/machine.h"
#include "device/host/mapping.h"
#include "device/host/transfer.h"

// The defaults and bounds are an H100's.
enum {
  DEFAULT_STACK_BYTES = 1024,
  MAX_STACK_BYTES = 512 * 1024,
  DEFAULT_HEAP_BYTES = 8 << 20,
  DEFAULT_PRINTF_BYTES = 8650752,
  DEFAULT_CHILD_LAUNCHES = 2048,
  MAX_THREADS = 4096,
};

static void close_device(device *d) {
  host_device *host = host_of(d);
  host_scheduler_close(host->scheduler);
  for (unsigned i = 0; i < d->threads; i++) {
    if (host->seats[i].slot) host_slot_give(&host->slots, host->seats[i].slot);
  }
  host_slots_end(&host->slots);
  host_heap_end(&host->heap);
  host_memory_close(host->memory);
  free((char *)host->options.cache_folder);
  free((char *)host->options.plugin_folder);
  free(host);
}

static void memory_info(device *d, uint64_t *free_bytes, uint64_t *total_bytes) {
  uint64_t unwanted = 0;
  host_memory_info(host_of(d)->memory, free_bytes ? free_bytes : &unwanted, total_bytes);
}

static bool set_limit(device *d, device_limit limit, uint64_t bytes) {
  host_device *host = host_of(d);
  switch (limit) {
  case DEVICE_LIMIT_STACK:
    if (bytes > MAX_STACK_BYTES) return false;
    host->stack_limit = align_up(bytes, 16);
    return true;
  case DEVICE_LIMIT_HEAP: return host_heap_resize(&host->heap, bytes);
  case DEVICE_LIMIT_PRINTF: host->printf_limit = bytes; return true;
  case DEVICE_LIMIT_CHILD_LAUNCHES: host->child_limit = bytes; return true;
  default: return false;
  }
}

static uint64_t get_limit(device *d, device_limit limit) {
  host_device *host = host_of(d);
  switch (limit) {
  case DEVICE_LIMIT_STACK: return host->stack_limit;
  case DEVICE_LIMIT_HEAP: return host->heap.bytes;
  case DEVICE_LIMIT_PRINTF: return host->printf_limit;
  case DEVICE_LIMIT_CHILD_LAUNCHES: return host->child_limit;
  default: return 0;
  }
}

static void start_limits(host_device *host) {
  host->stack_limit = DEFAULT_STACK_BYTES;
  host->printf_limit = DEFAULT_PRINTF_BYTES;
  host->child_limit = DEFAULT_CHILD_LAUNCHES;
  host_heap_start(&host->heap, host->memory, DEFAULT_HEAP_BYTES);
}

static void reset(device *d) {
  if (host_of(d)->options.monitor) host_of(d)->options.monitor->reset();
  host_heap_end(&host_of(d)->heap);
  start_limits(host_of(d));
}

// The host can reach all memory, so the kinds do not differ.
static uint64_t allocate(device *d, uint64_t bytes, device_memory_kind kind) {
  (void)kind;
  return host_memory_allocate(host_of(d)->memory, bytes);
}

static void release(device *d, uint64_t address, uint64_t bytes) {
  host_memory_release(host_of(d)->memory, address, bytes);
}

static void wait_until(device *d, bool (*ready)(void *context), void *context) {
  host_scheduler_wait(host_of(d)->scheduler, ready, context);
}

static void wake(device *d) {
  host_scheduler_wake(host_of(d)->scheduler);
}

static const device_ops host_ops = {
    .close = close_device,
    .memory_info = memory_info,
    .set_limit = set_limit,
    .get_limit = get_limit,
    .reset = reset,
    .allocate = allocate,
    .release = release,
    .mapping = &host_mapping_ops,
    .load = host_module_load,
    .unload = host_module_unload,
    .share_managed = host_module_share_managed,
    .variable_address = host_module_address,
    .kernel = host_module_kernel,
    .launch = host_launch_submit,
    .transfer = host_transfer_submit,
    .wait = wait_until,
    .wake = wake,
};

static const char *copy_of(const char *text) {
  char *copy = text ? strdup(text) : NULL;
  if (text && !copy) fatal_no_memory();
  return copy;
}

device *host_open(const char *name, const host_engine *engine, const device_options *options,
                  diag *error) {
  unsigned threads = options->threads ? options->threads : host_processor_count();
  if (options->threads > MAX_THREADS) {
    diag_fail(error, "a device can have at most %d threads, not %u", MAX_THREADS, threads);
    return NULL;
  }
  host_memory *memory = host_memory_open(options->monitor, error);
  if (!memory) return NULL;
  host_device *host = calloc(1, sizeof *host + threads * sizeof(host_seat));
  if (!host) fatal_no_memory();
  host->base = (device){.ops = &host_ops, .name = name, .threads = threads};
  host->engine = engine;
  host->options = *options;
  host->options.cache_folder = copy_of(options->cache_folder);
  host->options.plugin_folder = copy_of(options->plugin_folder);
  host->memory = memory;
  host->scheduler = host_scheduler_open(threads);
  start_limits(host);
  host_slots_start(&host->slots);
  return &host->base;
}
