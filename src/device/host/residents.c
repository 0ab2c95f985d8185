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

static host_slot *parked_from(const host_residents *r, host_slot *unit) {
  while (!unit || !unit->is_parked) unit = unit ? unit->next : r->first;
  return unit;
}

// Units take turns. But when one has ended, it is usually the earliest that can go on, so that gets
// extra turns, at growing intervals. Otherwise a chain of blocks would cost a pass for each link.
static host_slot *choose(host_residents *r) {
  if (is_power_of_two(++r->takes)) return parked_from(r, r->first);
  host_slot *unit = parked_from(r, r->cursor);
  r->cursor = unit->next;
  return unit;
}

host_slot *host_residents_take(host_residents *r, bool could_admit) {
  if (!r->parked) return NULL;
  pthread_mutex_lock(&r->lock);
  host_slot *unit = NULL;
  if (could_admit && r->admissions) {
    r->admissions--;
  } else if (r->parked) {
    unit = choose(r);
    unit->is_parked = false;
    r->parked--;
  }
  pthread_mutex_unlock(&r->lock);
  return unit;
}

static void park(host_residents *r, host_slot *unit) {
  unit->is_parked = true;
  r->parked++;
}

static void insert(host_residents *r, host_slot *unit) {
  host_slot *before = r->last;
  while (before && before->index > unit->index) before = before->previous;
  unit->previous = before;
  unit->next = before ? before->next : r->first;
  *(before ? &before->next : &r->first) = unit;
  *(unit->next ? &unit->next->previous : &r->last) = unit;
}

static void note_change(host_residents *r, uint64_t now) {
  r->last_change = r->last_busy = now;
  r->vain_resumes = 0;
}

void host_residents_add(host_residents *r, host_slot *unit) {
  uint64_t now = host_nanoseconds();
  pthread_mutex_lock(&r->lock);
  r->count++;
  insert(r, unit);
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

void host_residents_remove(host_residents *r, host_slot *unit) {
  uint64_t now = host_nanoseconds();
  pthread_mutex_lock(&r->lock);
  r->count--;
  r->takes = 0;
  if (r->cursor == unit) r->cursor = unit->next;
  *(unit->previous ? &unit->previous->next : &r->first) = unit->next;
  *(unit->next ? &unit->next->previous : &r->last) = unit->previous;
  note_change(r, now);
  pthread_mutex_unlock(&r->lock);
}
