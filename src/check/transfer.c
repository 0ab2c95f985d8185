// Copies and fills.
#include <inttypes.h>
#include <string.h>

#include "check/access.h"
#include "check/shield.h"

static const ir_site reading = {.reads = true}, writing = {.writes = true};

static uint64_t extent_of(const device_transfer *t, const device_box *box) {
  return (t->depth - 1) * box->slice_pitch + (t->height - 1) * box->row_pitch + t->width;
}

static void report(check_kind kind, const check_region *region, const char *what, uint64_t address,
                   uint64_t bytes) {
  check_place here = {.stack = check_this_stack()};
  check_finding f;
  if (!check_finding_start(&f, kind, check_place_key(&here), 0)) return;
  check_say(&f, &here, "%s %" PRIu64 " bytes at %s", what, bytes,
            check_region_describe(region, address).text);
  check_say_history(&f, region);
  check_finding_send(&f);
}

void check_refuse_part(uint64_t variable, uint64_t offset, uint64_t bytes) {
  const check_region *region = check_region_at(variable);
  if (region) report(CHECK_OUT_OF_BOUNDS, region, "copy of", variable + offset, bytes);
}

static void check_side(const device_transfer *t, const device_box *box, const char *what) {
  uint64_t bytes = extent_of(t, box);
  const check_region *region = check_region_at(box->address);
  if (!region) {
    // Only the gap around an allocation is surely not the program's own memory.
    enum { GAP = 128 << 10 };
    region = check_region_near(box->address);
    if (!region || !region->is_isolated ||
        box->address - region->address + GAP > region->bytes + 2ULL * GAP)
      return;
  }
  bool is_freed = region->shadow.is_freed && region->is_isolated;
  uint64_t offset = box->address - region->address;
  bool fits = offset < region->bytes && bytes <= region->bytes - offset;
  if (!is_freed && (fits || region->shadow.is_freed || region->joins_neighbours)) return;
  report(is_freed ? CHECK_USE_AFTER_FREE : CHECK_OUT_OF_BOUNDS, region, what, box->address, bytes);
}

void check_request(const device_transfer *transfer) {
  check_side(transfer, &transfer->to, transfer->fill_size ? "fill of" : "copy that writes");
  if (!transfer->fill_size) check_side(transfer, &transfer->from, "copy that reads");
}

// The shadow of the memory at an address, or NULL. Cuts `bytes` down to what is in it.
static check_shadow *shadow_at(check_region **last, uint64_t address, uint64_t *bytes) {
  if (!*last || address - (*last)->address >= (*last)->bytes) *last = check_region_at(address);
  if (!*last || (*last)->shadow.is_freed || !(*last)->bytes) return NULL;
  *bytes = MIN_OF(*bytes, (*last)->address + (*last)->bytes - address);
  return &(*last)->shadow;
}

typedef struct mover {
  check_block block;
  check_region *regions[2]; // of the latest row: written, and read
  bool fills;
} mover;

static void move_states(const mover *m, check_shadow *const shadows[2], const uint64_t at[2],
                        uint64_t bytes) {
  const check_shadow *to = shadows[0],
                     *from = shadows[1] && check_has_states(shadows[1]) ? shadows[1] : NULL;
  if (to && check_has_states(to) && from)
    memmove(to->states + (at[0] - to->first), from->states + (at[1] - from->first), bytes);
  else if (to && check_has_states(to))
    memset(to->states + (at[0] - to->first), CHECK_DEFINED, bytes);
  else if (from && (!to || to->host_reads))
    check_result(from, at[1], bytes, &(check_place){.stack = m->block.work->task.caller});
}

static void move_row(mover *m, uint64_t at[2], uint64_t width) {
  for (uint64_t bytes = 0; width; width -= bytes, at[0] += bytes, at[1] += bytes) {
    check_shadow *shadows[2] = {0};
    bytes = width;
    for (unsigned i = 0; i < 2U - m->fills; i++)
      shadows[i] = shadow_at(&m->regions[i], at[i], &bytes);
    move_states(m, shadows, at, bytes);
    for (unsigned i = 0; i < 2 && m->block.has_stamps; i++)
      if (shadows[i] && shadows[i]->cells)
        check_races(&(check_run){&m->block, NULL, i ? &reading : &writing, shadows[i], at[i], bytes,
                                 bytes, 0, 1});
  }
}

static uint64_t row_of(const device_box *box, uint64_t y, uint64_t z) {
  return box->address + y * box->row_pitch + z * box->slice_pitch;
}

void check_transfer(void *tag, const device_transfer *transfer) {
  check_shield_admit(true);
  if (!check_wants(CHECK_RACE) && !check_wants(CHECK_UNINITIALIZED)) return;
  mover m = {.fills = transfer->fill_size};
  check_block_start_transfer(
      &m.block,
      check_work_start(&(check_work){*(check_task *)tag, .grid = {1, 1, 1}, .block = {1, 1, 1}}));
  for (uint64_t z = 0; z < transfer->depth; z++)
    for (uint64_t y = 0; y < transfer->height; y++)
      move_row(&m, (uint64_t[]){row_of(&transfer->to, y, z), row_of(&transfer->from, y, z)},
               transfer->width);
  check_work_end(m.block.work);
}
