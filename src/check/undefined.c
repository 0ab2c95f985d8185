// Unwritten memory. Reading it is no error, as libraries copy padding and unused items about. A
// read is noted, the value is followed through registers and memory, and the read is reported once
// the value decides a branch or an address, or goes into a result.
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "check/access.h"

// The first unwritten read at a site, or the first shuffle from a lane that was not there.
// Its number is the state of the bytes that come from it.
typedef struct origin {
  const ir_site *site;
  check_place place, made;
  check_words where;
  bool is_shared;
} origin;

enum { FIRST_ORIGIN = CHECK_UNWRITTEN + 1, LAST_ORIGIN = CHECK_DEFINED - 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static origin origins[LAST_ORIGIN + 1];
static uint8_t latest;

// Old numbers are given out again, which is right unless what came from them is still about.
static uint8_t number_of(const check_run *run, uint32_t thread, uint64_t address) {
  check_block *b = run->block;
  if (b->last_origin && origins[b->last_origin].site == run->site) return b->last_origin;
  pthread_mutex_lock(&lock);
  unsigned number = FIRST_ORIGIN;
  while (number <= LAST_ORIGIN && origins[number].site != run->site) number++;
  if (number > LAST_ORIGIN) {
    number = latest = latest % LAST_ORIGIN + 1;
    origin *o = &origins[number];
    *o = (origin){run->site, .place = check_place_of(b, thread, run->event->site)};
    const check_region *region =
        run->shadow && !run->shadow->is_shared ? check_region_at(address) : NULL;
    o->is_shared = run->shadow && run->shadow->is_shared;
    if (region) o->made = region->made;
    if (run->shadow) o->where = check_describe(b, run->shadow, address);
  }
  pthread_mutex_unlock(&lock);
  return (uint8_t)number;
}

static void report(uint8_t number, const check_place *use, const char *what) {
  const origin *o = &origins[number];
  check_finding f;
  if (!number) return;
  bool is_read = o->site->point == IR_AT_ACCESS;
  if (!check_finding_start(&f, is_read ? CHECK_UNINITIALIZED : CHECK_BARRIER,
                           check_place_key(&o->place), 0))
    return;
  if (is_read)
    check_say(&f, &o->place, "read of memory that nothing has written, at %s", o->where.text);
  else
    check_say(&f, &o->place,
              "shuffle from a lane that does not take part, whose value is undefined");
  check_say(&f, use, "the value %s", what);
  if (o->made.kernel || o->made.stack) check_say(&f, &o->made, "allocated here");
  check_finding_send(&f);
}

// A shuffle may have brought the value from another thread.
static uint8_t origin_in(const check_block *b, uint32_t thread) {
  return b->origins[thread] ? b->origins[thread] : b->last_origin;
}

void check_absent_lane(check_block *b, ir_event *event, const ir_site *site) {
  IR_EACH_LANE (lane, event->active) {
    uint32_t thread = event->first_thread + lane;
    b->last_origin = b->origins[thread] =
        number_of(&(check_run){b, event, .site = site}, thread, 0);
  }
}

void check_use(check_block *b, const ir_event *event, const ir_site *site) {
  uint32_t thread = event->first_thread + (uint32_t)__builtin_ctz(event->active);
  check_place use = check_place_of(b, thread, event->site);
  report(origin_in(b, thread), &use,
         site->point == IR_AT_BRANCH ? "decides a branch here" : "is used in an address here");
}

// An element is undefined if all its bytes are. Returns the number of its origin, or 0.
static uint8_t read_element(const check_run *run, uint32_t lane, uint64_t address, uint64_t bytes) {
  const uint8_t *states = run->shadow->states + (address - run->shadow->first);
  if (memchr(states, CHECK_DEFINED, bytes)) return 0;
  uint32_t thread = run->event->first_thread + lane;
  uint8_t number = *states ? *states : number_of(run, thread, address);
  return run->block->last_origin = run->block->origins[thread] = number;
}

// Unwritten global memory that is only moved may be padding or spare capacity. Whatever else a
// kernel leaves in global memory is its result.
static void check_stored(const check_run *run, uint32_t thread, uint8_t state) {
  if (run->shadow->is_shared || state == CHECK_UNWRITTEN || state == CHECK_DEFINED) return;
  if (run->site->only_moves && !origins[state].is_shared && !run->shadow->host_reads) return;
  check_place use = check_place_of(run->block, thread, run->event->site);
  report(state, &use, "goes into a result here");
}

static void visit_lane(const check_run *run, uint32_t lane, uint64_t address) {
  const ir_site *site = run->site;
  ir_event *event = run->event;
  uint64_t bytes = run->lane_bytes / site->elements;
  uint32_t thread = event->first_thread + lane;
  unsigned marked = 0;
  for (unsigned i = 0; i < site->mark_count; i++) marked += event->marks[i] >> lane & 1;
  // Beside good elements it is likely padding, which may go to the host.
  uint8_t stored = marked == site->elements ? origin_in(run->block, thread) : CHECK_UNWRITTEN;
  if (!check_has_states(run->shadow)) {
    check_stored(run, thread, stored);
    return;
  }
  for (unsigned i = 0; i < site->elements; i++, address += bytes) {
    uint8_t old = site->reads ? read_element(run, lane, address, bytes) : 0, state = CHECK_DEFINED;
    event->results[i] |= (uint32_t)(old != 0) << lane;
    if (site->mark_count && event->marks[i] >> lane & 1) state = stored;
    if (site->accumulates && old) state = old;
    if (!site->writes) continue;
    memset(run->shadow->states + (address - run->shadow->first), state, bytes);
    check_stored(run, thread, state);
  }
}

void check_undefined(const check_run *run) {
  const ir_site *site = run->site;
  uint32_t marks = 0;
  for (unsigned i = 0; i < site->mark_count; i++) marks |= run->event->marks[i];
  if (!(marks >> run->lane & low_mask(run->lanes))) {
    if (!check_has_states(run->shadow)) return;
    if (check_are_defined(run->shadow, run->address, run->bytes)) return;
    if (!site->reads) {
      memset(run->shadow->states + (run->address - run->shadow->first), CHECK_DEFINED, run->bytes);
      return;
    }
  }
  for (uint32_t lane = run->lane; lane < run->lane + run->lanes; lane++)
    visit_lane(run, lane,
               run->address + (check_run_repeats(run) ? 0 : (lane - run->lane) * run->lane_bytes));
}

static void report_unwritten_copy(uint64_t address, const check_place *copy) {
  const check_region *region = check_region_at(address);
  check_finding f;
  if (!region || !check_finding_start(&f, CHECK_UNINITIALIZED, check_place_key(copy), 0)) return;
  check_say(&f, copy, "copy to the host of memory that nothing has written, at %s",
            check_region_describe(region, address).text);
  check_say_history(&f, region);
  check_finding_send(&f);
}

void check_result(const check_shadow *shadow, uint64_t address, uint64_t bytes,
                  const check_place *copy) {
  const uint8_t *states = shadow->states + (address - shadow->first);
  if (check_are_defined(shadow, address, bytes)) return;
  bool is_seen[CHECK_DEFINED + 1] = {[CHECK_DEFINED] = true};
  for (uint64_t i = 0; i < bytes; i++) {
    if (is_seen[states[i]]) continue;
    is_seen[states[i]] = true;
    report(states[i], copy, "reaches the host in this copy");
    if (states[i] == CHECK_UNWRITTEN && (check_options & CHECK_STRICT))
      report_unwritten_copy(address + i, copy);
  }
}
