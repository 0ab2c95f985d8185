// The device's functions. All but the submitting of work is left to the home device, with a note of
// the memory that results.
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/auto/buffers.h"
#include "device/auto/modules.h"
#include "device/auto/open.h"

void *auto_alloc(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) fatal_no_memory();
  return memory;
}

void auto_tickets_add(auto_tickets *list, device_ticket ticket) {
  if (list->count == list->capacity) {
    list->capacity = MAX_OF(2 * list->capacity, 3U);
    device_ticket *items = reallocarray(list->items, list->capacity, sizeof ticket);
    if (!items) fatal_no_memory();
    list->items = items;
  }
  list->items[list->count++] = ticket;
}

void auto_log(const auto_device *a, const char *format, ...) {
  if (!a->options.log) return;
  diag line;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line.text, sizeof line.text, format, arguments);
  va_end(arguments);
  a->options.log(line.text);
}

static device *home_of(device *d) {
  return auto_of(d)->places[AUTO_HOME];
}

static device *away_of(device *d) {
  return auto_of(d)->places[AUTO_AWAY];
}

// Passes a call on to the home device: AT_HOME(d, mapping->protect, address, ...).
#define AT_HOME(d, function, ...) home_of(d)->ops->function(home_of(d), ##__VA_ARGS__)

static bool is_idle(void *context) {
  auto_device *a = context;
  pthread_mutex_lock(&a->lock);
  bool idle = a->oldest == a->next && !a->is_reporting;
  pthread_mutex_unlock(&a->lock);
  return idle;
}

static void close_device(device *d) {
  while (!is_idle(d)) sched_yield();
  away_of(d)->ops->close(away_of(d));
  AT_HOME(d, close);
  free((void *)auto_of(d)->ring);
  free(auto_of(d)->untracked.items);
  free(d);
}

static void memory_info(device *d, uint64_t *free_bytes, uint64_t *total_bytes) {
  AT_HOME(d, memory_info, free_bytes, total_bytes);
}

static bool set_limit(device *d, device_limit limit, uint64_t bytes) {
  if (limit == DEVICE_LIMIT_STACK) away_of(d)->ops->set_limit(away_of(d), limit, bytes);
  return AT_HOME(d, set_limit, limit, bytes);
}

static uint64_t get_limit(device *d, device_limit limit) {
  return AT_HOME(d, get_limit, limit);
}

static void reset(device *d) {
  away_of(d)->ops->reset(away_of(d));
  AT_HOME(d, reset);
}

// Memory

// Returns `address`, which may be 0 for none.
static uint64_t note(device *d, uint64_t address, uint64_t bytes, auto_buffer_kind kind,
                     bool is_owned) {
  auto_device *a = auto_of(d);
  if (!address) return 0;
  if (kind == AUTO_PINNED || kind == AUTO_MANAGED)
    away_of(d)->ops->mapping->expose(away_of(d), address, bytes);
  pthread_mutex_lock(&a->lock);
  auto_buffer_add(a, address, bytes, kind)->is_owned = is_owned;
  pthread_mutex_unlock(&a->lock);
  return address;
}

static void forget(device *d, uint64_t address) {
  auto_device *a = auto_of(d);
  pthread_mutex_lock(&a->lock);
  auto_buffer *buffer = auto_buffer_find(a, address);
  if (buffer && buffer->address == address) auto_buffer_remove(a, buffer);
  pthread_mutex_unlock(&a->lock);
}

static uint64_t allocate(device *d, uint64_t bytes, device_memory_kind kind) {
  static const auto_buffer_kind kinds[] = {[DEVICE_MEMORY_PRIVATE] = AUTO_PRIVATE,
                                           [DEVICE_MEMORY_MANAGED] = AUTO_MANAGED,
                                           [DEVICE_MEMORY_PINNED] = AUTO_PINNED};
  if (bytes > UINT64_MAX - AUTO_PADDING) return 0;
  bytes = MAX_OF(bytes, 1);
  uint64_t address = AT_HOME(d, allocate, bytes + AUTO_PADDING, kind);
  if (!address) {
    pthread_mutex_lock(&auto_of(d)->lock);
    auto_drop_spare_copies(auto_of(d));
    pthread_mutex_unlock(&auto_of(d)->lock);
    address = AT_HOME(d, allocate, bytes + AUTO_PADDING, kind);
  }
  return note(d, address, bytes, kinds[kind], true);
}

static void release(device *d, uint64_t address, uint64_t bytes) {
  (void)bytes;
  forget(d, address);
}

static bool expose(device *d, uint64_t address, uint64_t bytes) {
  return AT_HOME(d, mapping->expose, address, bytes) && note(d, address, bytes, AUTO_PINNED, false);
}

static void withdraw(device *d, uint64_t address) {
  forget(d, address);
  AT_HOME(d, mapping->withdraw, address);
}

static uint64_t reserve(device *d, uint64_t bytes, uint64_t alignment, uint64_t wanted) {
  return note(d, AT_HOME(d, mapping->reserve, bytes, alignment, wanted), bytes, AUTO_OPAQUE, false);
}

static void unreserve(device *d, uint64_t address, uint64_t bytes) {
  forget(d, address);
  AT_HOME(d, mapping->unreserve, address, bytes);
}

static int create(device *d, uint64_t bytes) {
  return AT_HOME(d, mapping->create, bytes);
}

static void destroy(device *d, int memory, uint64_t bytes) {
  AT_HOME(d, mapping->destroy, memory, bytes);
}

static bool map_memory(device *d, uint64_t address, uint64_t bytes, int memory, uint64_t offset) {
  return AT_HOME(d, mapping->map, address, bytes, memory, offset);
}

static bool protect(device *d, uint64_t address, uint64_t bytes, device_access access) {
  return AT_HOME(d, mapping->protect, address, bytes, access);
}

static bool unmap(device *d, uint64_t address, uint64_t bytes) {
  return AT_HOME(d, mapping->unmap, address, bytes);
}

static const device_mapping_ops mapping_ops = {.expose = expose,
                                               .withdraw = withdraw,
                                               .reserve = reserve,
                                               .unreserve = unreserve,
                                               .create = create,
                                               .destroy = destroy,
                                               .map = map_memory,
                                               .protect = protect,
                                               .unmap = unmap};

static uint64_t create_array(device *d, const device_array *array) {
  return note(d, AT_HOME(d, textures->create_array, array), array->bytes, AUTO_OPAQUE, true);
}

static CUresult create_texture(device *d, const device_texture *texture, uint64_t *handle) {
  return AT_HOME(d, textures->create, texture, handle);
}

static void destroy_texture(device *d, uint64_t handle, bool is_surface) {
  AT_HOME(d, textures->destroy, handle, is_surface);
}

static const device_texture_ops texture_ops = {create_array, create_texture, destroy_texture};

// Work

static auto_job *begin(device *d, auto_job_kind kind, size_t param_bytes) {
  pthread_mutex_lock(&auto_of(d)->lock);
  return auto_job_new(auto_of(d), kind, param_bytes);
}

static void launch(device *d, const device_launch *request, device_completion completion) {
  size_t bytes = auto_kernel_symbol(request->kernel)->kernel.param_bytes;
  auto_job *job = begin(d, AUTO_LAUNCH, bytes);
  job->launch = *request;
  job->launch.params = bytes ? memcpy(job->params, request->params, bytes) : NULL;
  auto_job_submit(job, completion);
}

static void transfer(device *d, const device_transfer *request, device_completion completion) {
  auto_job *job = begin(d, AUTO_TRANSFER, 0);
  job->transfer = *request;
  auto_job_submit(job, completion);
}

static void mark(device *d, device_completion completion) {
  auto_job_submit(begin(d, AUTO_NOTHING, 0), completion);
}

static void flush(device *d) {
  if (home_of(d)->ops->flush) AT_HOME(d, flush);
}

static bool prefer(device *d, const char *name) {
  auto_device *a = auto_of(d);
  auto_place place = name ? AUTO_HOME : AUTO_ANYWHERE;
  while (name && place < AUTO_PLACES && strcmp(a->places[place]->name, name) != 0) place++;
  if (name && place == AUTO_PLACES) return false;
  pthread_mutex_lock(&a->lock);
  a->preferred = place;
  pthread_mutex_unlock(&a->lock);
  return true;
}

static void wait_until(device *d, bool (*ready)(void *context), void *context) {
  AT_HOME(d, wait, ready, context);
}

static void wake(device *d) {
  AT_HOME(d, wake);
}

#define AUTO_OPS                                                                                   \
  .close = close_device, .memory_info = memory_info, .set_limit = set_limit,                       \
  .get_limit = get_limit, .reset = reset, .allocate = allocate, .release = release,                \
  .mapping = &mapping_ops, .load = auto_load, .unload = auto_unload,                               \
  .variable_address = auto_variable_address, .kernel = auto_kernel, .launch = launch,              \
  .transfer = transfer, .mark = mark, .flush = flush, .prefer = prefer, .wait = wait_until,        \
  .wake = wake

device *auto_open(device *home, device *away, const device_options *options) {
  static const device_ops over_host = {AUTO_OPS}, over_gpu = {AUTO_OPS, .textures = &texture_ops};
  auto_device *a = auto_alloc(sizeof *a);
  *a = (auto_device){{home->ops->textures ? &over_gpu : &over_host, "auto", away->threads,
                      home->gpu_name, home->gpu_attributes},
                     {home, away},
                     *options,
                     PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                     AUTO_ANYWHERE,
                     .cpu = model_machine_load(options->cache_folder, away->threads),
                     .gpu = model_gpu_like(home->gpu_name ? home->gpu_name : ""),
                     .oldest = 1,
                     .next = 1};
  STAILQ_INIT(&a->unplanned);
  STAILQ_INIT(&a->ready);
  STAILQ_INIT(&a->retired);
  return &a->base;
}
