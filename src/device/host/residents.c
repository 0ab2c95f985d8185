#include "device/host/residents.h"

#include <limits.h>

#include "base/bits.h"
#include "device/host/machine.h"
#include "device/host/thread.h"

// In nanoseconds.
enum { ADMISSION_DELAY = 20000, IDLE_DELAY = 1000000 };

void host_residents_start(host_residents *r, unsigned limit, bool is_cooperative) {
  *r = (host_residents){.limit = is_cooperative ? UINT_MAX : limit,
                        .admissions = is_cooperative ? UINT_MAX : 0};
  host_short_lock_init(&r->lock);
}

host_slot *host_residents_take(host_residents *r, bool could_admit) {
  if (!r->parked) return NULL;
  pthread_mutex_lock(&r->lock);
  host_slot *unit = NULL;
  if (could_admit && r->admissions) {
    r->admissions--;
  } else if (r->first) {
    unit = r->first;
    r->first = unit->next;
    r->parked--;
  }
  pthread_mutex_unlock(&r->lock);
  return unit;
}

static void park(host_residents *r, host_slot *unit) {
  unit->next = NULL;
  *(r->first ? &r->last->next : &r->first) = unit;
  r->last = unit;
  r->parked++;
}

static void note_change(host_residents *r, uint64_t now) {
  r->last_change = r->last_busy = now;
  r->vain_resumes = 0;
}

void host_residents_add(host_residents *r, host_slot *unit) {
  uint64_t now = host_nanoseconds();
  pthread_mutex_lock(&r->lock);
  r->count++;
  park(r, unit);
  note_change(r, now);
  pthread_mutex_unlock(&r->lock);
}

// Every resident has been resumed, and none has ended.
static host_progress end_vain_pass(host_residents *r, bool was_busy) {
  uint64_t now = host_nanoseconds();
  r->vain_resumes = 0;
  if (was_busy) r->last_busy = now;
  if (!r->admissions && r->count < r->limit && now > r->last_change + ADMISSION_DELAY)
    r->admissions = MIN_OF(r->count, r->limit - r->count);
  return now > r->last_busy + IDLE_DELAY ? HOST_IDLE : HOST_STALLED;
}

host_progress host_residents_put_back(host_residents *r, host_slot *unit, bool was_idle) {
  host_progress progress = HOST_ADVANCED;
  pthread_mutex_lock(&r->lock);
  park(r, unit);
  r->pass_was_busy |= !was_idle;
  if (++r->vain_resumes >= r->count) {
    progress = end_vain_pass(r, r->pass_was_busy);
    r->pass_was_busy = false;
  }
  pthread_mutex_unlock(&r->lock);
  return progress;
}

void host_residents_remove(host_residents *r) {
  uint64_t now = host_nanoseconds();
  pthread_mutex_lock(&r->lock);
  r->count--;
  note_change(r, now);
  pthread_mutex_unlock(&r->lock);
}
