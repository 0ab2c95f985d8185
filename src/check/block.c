#include "check/block.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "check/order.h"
#include "check/shield.h"

static void start_stamps(check_block *b) {
  const check_work *work = b->work;
  b->has_stamps = work->count;
  b->now = b->synced = b->range_first = work->first + (uint32_t)b->index * work->stride;
  b->range_end = b->range_first + work->stride;
  b->stamps_used = 1;
  b->is_dirty = false;
  b->last_span = NULL;
}

static void start_sites(check_block *b) {
  uint32_t count = b->work->kernel->site_count;
  if (count > b->site_capacity || !b->views) {
    b->views = rt_resize(b->views, count, sizeof *b->views);
    b->skips = rt_resize(b->skips, count, sizeof *b->skips);
    b->site_capacity = count;
  }
  memset(b->views, 0, count * sizeof *b->views);
  memset(b->skips, 0, count * sizeof *b->skips);
  b->work_id = b->work->id;
}

static void start_shared(check_block *b) {
  const ir_cta *cta = b->cta;
  check_shadow *shadow = &b->shared;
  if (shadow->words != divide_up(cta->shared_end, CHECK_WORD)) {
    check_shadow_end(shadow);
    check_shadow_start(shadow, 0, cta->shared_end, true);
  } else if (cta->shared_end > IR_SHARED_START) {
    check_shadow_clear(shadow);
  }
  shadow->first = (uintptr_t)cta->shared;
  shadow->is_shared = true;
}

// What a block that faulted left behind goes here too.
static void forget_knowledge(check_block *b) {
  for (uint32_t i = 0; i < divide_up(b->threads, IR_WARP_SIZE); i++) {
    check_warp *w = &b->warps[i];
    check_knowledge_clear(&w->knowledge);
    w->synced = w->cached_first = w->cached_end = w->waiting = w->stopped_in[0] = w->stopped_in[1] =
        0;
    w->has_pairs = w->has_agreements = false;
  }
  check_knowledge_clear(&b->arrived);
  check_signals_clear(&b->signals);
}

void check_block_start(ir_cta *cta) {
  check_shield_admit(true);
  if (!cta->watcher) cta->watcher = RT_NEW(check_block);
  check_block *b = cta->watcher;
  const ir_grid *grid = cta->grid;
  forget_knowledge(b);
  if (b->last_origin) memset(b->origins, 0, sizeof b->origins);
  b->last_origin = 0;
  b->is_gathering = b->has_diverged = false;
  b->work = grid->watcher;
  b->cta = cta;
  b->index = ((uint64_t)cta->id[2] * grid->size[1] + cta->id[1]) * grid->size[0] + cta->id[0];
  b->threads = grid->block[0] * grid->block[1] * grid->block[2];
  if (b->work_id != b->work->id || cta->peers) start_sites(b);
  cta->skips = b->skips;
  start_shared(b);
  start_stamps(b);
}

void check_block_end(ir_cta *cta) {
  const check_block *b = cta->watcher;
  check_kernel *kernel = b->work->kernel;
  if (b->stamps_used > kernel->most_stamps) kernel->most_stamps = b->stamps_used;
}

void check_block_drop(void *watcher) {
  check_block *b = watcher;
  forget_knowledge(b);
  for (unsigned i = 0; i < CHECK_MOST_WARPS; i++) free((void *)b->warps[i].pairs);
  check_shadow_end(&b->shared);
  free(b->views);
  free(b->skips);
  free(b);
}

void check_block_start_transfer(check_block *b, check_work *work) {
  b->work = work;
  b->threads = 1;
  start_stamps(b);
}

check_place check_place_in(const check_work *work, uint64_t block, uint32_t thread, uint32_t site) {
  const check_kernel *kernel = work->kernel;
  if (!kernel) return (check_place){.stack = work->task.caller};
  check_place place = {kernel, .code = site < kernel->site_count ? kernel->sites[site].place
                                                                 : (ir_place){0}};
  check_unflatten(block, work->grid, place.block);
  check_unflatten(thread, work->block, place.thread);
  return place;
}

uint32_t check_area_bytes(const check_block *b, const ir_area *area) {
  return area->bytes ? area->bytes : b->cta->grid->dynamic_shared;
}

check_words check_describe_area(const check_block *b, const ir_area *area, uint64_t address) {
  check_words words;
  int64_t offset = (int64_t)(address - area->start);
  uint32_t bytes = check_area_bytes(b, area);
  if (area->space == IR_SPACE_LOCAL)
    snprintf(words.text, sizeof words.text, "offset %" PRId64 " of a local array of %u bytes",
             offset, bytes);
  else
    snprintf(words.text, sizeof words.text,
             "offset %" PRId64 " of the %sshared variable `%.1000s` of %u bytes", offset,
             area->bytes ? "" : "dynamic ", area->name, bytes);
  return words;
}

check_words check_describe(const check_block *b, const check_shadow *shadow, uint64_t address) {
  check_words words;
  if (!shadow->is_shared) {
    const check_region *region = check_region_at(address);
    if (region) return check_region_describe(region, address);
    snprintf(words.text, sizeof words.text, "address 0x%" PRIx64, address);
    return words;
  }
  address -= shadow->first;
  VEC_EACH (area, &b->work->program->areas) {
    if (area->space == IR_SPACE_SHARED && address - area->start < check_area_bytes(b, area))
      return check_describe_area(b, area, address);
  }
  snprintf(words.text, sizeof words.text, "shared address %" PRId64, (int64_t)address);
  return words;
}
