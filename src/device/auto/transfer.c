// The program's copies and fills. They take data from where it is, and put it where it was last
// used.
#include "base/bits.h"
#include "device/auto/cost.h"
#include "device/auto/plan.h"

// Smaller fills and copies wait their turn as a wide kernel does, which costs a GPU less.
enum { LEAST_OVERLAPPED_BYTES = 1 << 20 };

// Pageable memory may start where a buffer ends.
static auto_buffer *buffer_of(const auto_device *a, const device_box *box) {
  auto_buffer *buffer = auto_buffer_find(a, box->address);
  return buffer && box->address - buffer->address < buffer->bytes ? buffer : NULL;
}

static bool is_private(const auto_buffer *buffer) {
  return buffer && buffer->kind == AUTO_PRIVATE;
}

static bool needs_home(const auto_buffer *buffer, const auto_copy *copy) {
  return copy ? copy->place == AUTO_HOME : buffer && buffer->kind != AUTO_PINNED;
}

static bool replaces(const device_transfer *t, const auto_buffer *buffer) {
  return t->to.address == buffer->address && t->width == buffer->bytes;
}

static auto_copy *choose_target(auto_job *job, auto_buffer *to, double ready) {
  auto_device *a = job->device;
  if (!auto_may_displace(job)) return auto_bring(a, to, AUTO_HOME);
  job->place = a->preferred == AUTO_ANYWHERE ? to->last_user : a->preferred;
  if (!replaces(&job->transfer, to)) return auto_nearest_copy(to, job->place);
  auto_copy *copy = auto_current_copy(to, job->place);
  if (copy) return auto_rename(job, to, copy, ready);
  copy = auto_spare_copy(a, to, job->place, false);
  return copy ? copy : auto_nearest_copy(to, job->place);
}

void auto_plan_transfer(auto_job *job) {
  auto_device *a = job->device;
  device_transfer *t = &job->transfer;
  auto_buffer *to = buffer_of(a, &t->to), *from = t->fill_size ? NULL : buffer_of(a, &t->from);
  uint64_t bytes = t->width * t->height * t->depth;
  job->is_fence |= !is_private(to);
  job->share = bytes < LEAST_OVERLAPPED_BYTES || t->fill_size || is_private(from) ? 1 : 0;
  double ready = auto_earliest_start(job);

  auto_copy *source = NULL, *target = NULL;
  if (is_private(to))
    target = to == from ? auto_bring(a, to, AUTO_HOME) : choose_target(job, to, ready);
  if (is_private(from)) source = auto_nearest_copy(from, target ? target->place : AUTO_AWAY);
  if (to == from) source = target;
  bool is_away = (source || target) && !needs_home(to, target) && !needs_home(from, source);
  job->place = is_away ? AUTO_AWAY : AUTO_HOME;

  if (source) {
    ready = MAX_OF(ready, auto_job_finish(a, source->writer));
    t->from.address += source->address - from->address;
    auto_read(job, source);
  }
  if (target) {
    ready = MAX_OF(ready, auto_job_finish(a, target->writer));
    t->to.address += target->address - to->address;
    auto_write(job, to, target);
  }
  job->finish = ready + auto_move_seconds(a, bytes,
                                          t->fill_size ? job->place
                                          : source     ? source->place
                                                       : AUTO_AWAY,
                                          target ? target->place : AUTO_AWAY);
}
