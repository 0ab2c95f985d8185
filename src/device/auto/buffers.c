#include "device/auto/buffers.h"

#include <search.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/auto/cost.h"
#include "device/auto/modules.h"

// Buffers never overlap, so a range is "equal" to whichever one it touches.
static int compare(const void *left, const void *right) {
  const auto_buffer *a = left, *b = right;
  return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

static auto_buffer *holding(const auto_device *a, uint64_t address) {
  auto_buffer key;
  key.address = address;
  key.bytes = 1;
  auto_buffer **found = (auto_buffer **)tfind(&key, &a->buffers, compare);
  return found ? *found : NULL;
}

auto_buffer *auto_buffer_find(const auto_device *a, uint64_t address) {
  auto_buffer *buffer = holding(a, address);
  return buffer ? buffer : holding(a, address - 1);
}

auto_buffer *auto_buffer_add(auto_device *a, uint64_t address, uint64_t bytes,
                             auto_buffer_kind kind) {
  auto_buffer *buffer = auto_alloc(sizeof *buffer);
  *buffer = (auto_buffer){address, MAX_OF(bytes, 1), kind,
                          .copies = {{.address = address, .is_current = true}}};
  // One that is in the way went with an earlier context of the GPU's.
  for (auto_buffer **old; (old = (auto_buffer **)tfind(buffer, &a->buffers, compare));) {
    (*old)->is_owned = false;
    auto_buffer_remove(a, *old);
  }
  if (!tsearch(buffer, &a->buffers, compare)) fatal_no_memory();
  return buffer;
}

// A GPU copies pinned memory several times as fast, and without holding up the calling thread.
static device *owner_of(const auto_device *a, auto_place place) {
  return a->places[auto_has_gpu(a) ? AUTO_HOME : place];
}

static bool is_idle(const auto_device *a, auto_copy *copy) {
  auto_tickets_prune(a, &copy->readers);
  return !copy->readers.count && !auto_job_unfinished(a, copy->writer);
}

static void drop_copy(const auto_device *a, const auto_buffer *buffer, auto_copy *copy) {
  device *owner = owner_of(a, copy->place);
  bool is_owned = copy == buffer->copies ? buffer->is_owned : !buffer->module;
  if (copy->address && is_owned)
    owner->ops->release(owner, copy->address, buffer->bytes + AUTO_PADDING);
  free(copy->readers.items);
  *copy = (auto_copy){0};
}

void auto_free_idle_buffers(auto_device *a) {
  for (auto_buffer *buffer = LIST_FIRST(&a->freed), *next; buffer; buffer = next) {
    next = LIST_NEXT(buffer, link);
    bool is_unused = true;
    for (unsigned i = 0; i < AUTO_MOST_COPIES; i++) is_unused &= is_idle(a, &buffer->copies[i]);
    if (!is_unused) continue;
    for (unsigned i = 0; i < AUTO_MOST_COPIES; i++) drop_copy(a, buffer, &buffer->copies[i]);
    LIST_REMOVE(buffer, link);
    free(buffer);
  }
}

void auto_buffer_remove(auto_device *a, auto_buffer *buffer) {
  tdelete(buffer, &a->buffers, compare);
  if (buffer->is_displaced) LIST_REMOVE(buffer, link);
  LIST_INSERT_HEAD(&a->freed, buffer, link);
  auto_free_idle_buffers(a);
}

static void drop_spares(const void *node, VISIT visit, void *context) {
  auto_buffer *buffer = *(auto_buffer *const *)node;
  for (unsigned i = 1; (visit == postorder || visit == leaf) && i < AUTO_MOST_COPIES; i++) {
    auto_copy *copy = &buffer->copies[i];
    bool is_needed = copy->is_current && !buffer->copies[0].is_current;
    if (copy->place == AUTO_HOME && !is_needed && is_idle(context, copy))
      drop_copy(context, buffer, copy);
  }
}

void auto_drop_spare_copies(auto_device *a) {
  twalk_r(a->buffers, drop_spares, a);
}

auto_copy *auto_current_copy(auto_buffer *buffer, auto_place place) {
  for (auto_copy *copy = buffer->copies; copy < buffer->copies + AUTO_MOST_COPIES; copy++)
    if (copy->is_current && copy->place == place) return copy;
  return NULL;
}

auto_copy *auto_nearest_copy(auto_buffer *buffer, auto_place place) {
  auto_copy *copy = auto_current_copy(buffer, place);
  return copy ? copy : auto_current_copy(buffer, place == AUTO_HOME ? AUTO_AWAY : AUTO_HOME);
}

static uint64_t allocate_copy(auto_device *a, auto_buffer *buffer, auto_place place) {
  if (buffer->module) return auto_away_variable(buffer->module, buffer->symbol);
  device *owner = owner_of(a, place), *user = a->places[place];
  uint64_t bytes = buffer->bytes + AUTO_PADDING;
  uint64_t address = owner->ops->allocate(
      owner, bytes, owner == user ? DEVICE_MEMORY_PRIVATE : DEVICE_MEMORY_PINNED);
  if (address && owner != user) user->ops->mapping->expose(user, address, bytes);
  return address;
}

auto_copy *auto_spare_copy(auto_device *a, auto_buffer *buffer, auto_place place, bool wants_idle) {
  auto_copy *spare = NULL, *empty = NULL;
  unsigned count = 0;
  for (auto_copy *copy = buffer->copies; copy < buffer->copies + AUTO_MOST_COPIES; copy++) {
    if (!copy->address) empty = copy;
    if (!copy->address || copy->place != place) continue;
    count++;
    if (copy->is_current) continue;
    if (is_idle(a, copy)) return copy;
    if (!spare || copy->writer < spare->writer) spare = copy;
  }
  unsigned most = buffer->module ? 1 : AUTO_MOST_COPIES / AUTO_PLACES;
  if (!empty || count >= most || (spare && !wants_idle)) return spare;
  empty->address = allocate_copy(a, buffer, place);
  empty->place = place;
  return empty->address ? empty : spare;
}

void auto_read(auto_job *job, auto_copy *copy) {
  auto_job_follow(job, copy->writer);
  if (job->is_untracked) return;
  if (copy->readers.count == copy->readers.capacity)
    auto_tickets_prune(job->device, &copy->readers);
  auto_tickets_add(&copy->readers, job->ticket);
}

static void overwrite(auto_job *job, auto_buffer *buffer, auto_copy *copy) {
  auto_job_follow(job, copy->writer);
  VEC_EACH (reader, &copy->readers) auto_job_follow(job, *reader);
  copy->is_current = true;
  if (!job->is_untracked) {
    copy->writer = job->ticket;
    copy->readers.count = 0;
  }
  if (copy == buffer->copies || buffer->is_displaced) return;
  buffer->is_displaced = true;
  LIST_INSERT_HEAD(&job->device->displaced, buffer, link);
}

void auto_write(auto_job *job, auto_buffer *buffer, auto_copy *copy) {
  for (unsigned i = 0; i < AUTO_MOST_COPIES; i++) buffer->copies[i].is_current = false;
  overwrite(job, buffer, copy);
}

void auto_move(auto_device *a, auto_buffer *buffer, auto_copy *to) {
  auto_copy *from = auto_nearest_copy(buffer, to->place);
  auto_job *job = auto_job_new(a, AUTO_TRANSFER, 0);
  job->transfer = device_copy(to->address, from->address, buffer->bytes);
  job->place = to->place == from->place ? to->place : AUTO_HOME;
  job->name = to->place == from->place ? "rename"
              : to->place == AUTO_HOME ? "move home"
                                       : "move away";
  job->is_timed = a->options.trace;
  job->finish = MAX_OF(auto_now(), auto_job_finish(a, from->writer)) +
                auto_move_seconds(a, buffer->bytes, from->place, to->place);
  VEC_EACH (ticket, &a->untracked) {
    if (from->place == AUTO_HOME) auto_job_follow(job, *ticket);
  }
  auto_read(job, from);
  overwrite(job, buffer, to);
  auto_job_release(job);
}

// A buffer stays on the list until its move is done, since a later job may not follow this one.
void auto_settle_all(auto_job *job) {
  auto_device *a = job->device;
  for (auto_buffer *buffer = LIST_FIRST(&a->displaced), *next; buffer; buffer = next) {
    next = LIST_NEXT(buffer, link);
    auto_copy *own = buffer->copies;
    if (!own->is_current) auto_move(a, buffer, own);
    auto_write(job, buffer, own);
    if (auto_job_unfinished(a, own->writer)) continue;
    buffer->is_displaced = false;
    LIST_REMOVE(buffer, link);
  }
}

double auto_readers_finish(const auto_device *a, const auto_copy *copy, auto_place place,
                           double share) {
  double latest = 0;
  VEC_EACH (ticket, &copy->readers) {
    const auto_job *reader = auto_job_unfinished(a, *ticket);
    if (reader && (reader->place != place || reader->share < share))
      latest = MAX_OF(latest, reader->finish);
  }
  return latest;
}
