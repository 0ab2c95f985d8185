// Accesses to memory, and the checks of those that are inside it.
#pragma once

#include "check/block.h"

// Neighbouring lanes of one probe, whose bytes follow each other or are all the same bytes.
typedef struct check_run {
  check_block *block;
  ir_event *event; // NULL for a transfer
  const ir_site *site;
  check_shadow *shadow;
  uint64_t address;
  uint64_t lane_bytes, bytes; // of each lane, and of them all
  uint32_t lane, lanes;
} check_run;

static inline uint32_t check_run_site(const check_run *run) {
  return run->event ? run->event->site : 0;
}

static inline uint32_t check_run_thread(const check_run *run) {
  return run->event ? run->event->first_thread + run->lane : 0;
}

static inline bool check_run_repeats(const check_run *run) {
  return run->lanes > 1 && run->bytes == run->lane_bytes;
}

// "read", "atomic update"
const char *check_access_noun(const ir_site *site);

// access.c: IR_AT_ACCESS.
void check_access(check_block *b, ir_event *event, const ir_site *site);

// bounds.c: finds the memory that holds all of a run's bytes, for a site whose view does not. If
// there is none, and the run has one lane, reports it.
bool check_find_view(const check_run *run, check_view *view);
void check_report_misaligned(const check_run *run);

// race_quick.c
void check_races(const check_run *run);

// race.c: IR_AT_ACQUIRE.
void check_observe(check_block *b, const ir_event *event);

// undefined.c
void check_undefined(const check_run *run);
void check_absent_lane(check_block *b, ir_event *event, const ir_site *site);
// IR_AT_BRANCH and IR_AT_ADDRESS.
void check_use(check_block *b, const ir_event *event, const ir_site *site);
// Before a copy takes these bytes to the host.
void check_result(const check_shadow *shadow, uint64_t address, uint64_t bytes,
                  const check_place *copy);

// transfer.c: as in device_monitor and rt_observer.
void check_transfer(void *tag, const device_transfer *transfer);
void check_request(const device_transfer *transfer);
void check_refuse_part(uint64_t variable, uint64_t offset, uint64_t bytes);
