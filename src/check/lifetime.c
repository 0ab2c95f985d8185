#include "check/lifetime.h"

#include <inttypes.h>
#include <string.h>

#include "check/shield.h"

void *check_add_allocation(const rt_allocation *allocation) {
  static const check_region_kind kinds[] = {[RT_MEMORY_DEVICE] = CHECK_DEVICE_MEMORY,
                                            [RT_MEMORY_MANAGED] = CHECK_MANAGED_MEMORY,
                                            [RT_MEMORY_PINNED] = CHECK_PINNED_MEMORY,
                                            [RT_MEMORY_REGISTERED] = CHECK_REGISTERED_MEMORY};
  const rt_memory_source *source = allocation->source;
  check_region region = {allocation->address,
                         allocation->size,
                         kinds[allocation->kind],
                         check_keep_string(allocation->name),
                         .must_be_freed = source->must_be_freed,
                         .is_isolated = source->is_fresh,
                         .joins_neighbours = source->joins_neighbours};
  if (!region.name) region.made.stack = check_this_stack();
  // The host's own stores are not seen, so memory that it can reach counts as written.
  bool is_private = region.kind == CHECK_DEVICE_MEMORY;
  check_shadow_start(&region.shadow, region.address, region.bytes,
                     is_private && (source->is_fresh || region.name));
  region.shadow.host_reads = !is_private;
  if (region.name && region.shadow.states)
    memset(region.shadow.states, CHECK_DEFINED, region.shadow.words * CHECK_WORD);
  check_region *added = check_region_add(&region);
  if (is_private && source->is_fresh) check_shield_hide(added);
  return added;
}

void check_expose_allocation(void *record) {
  check_region *region = record;
  region->shadow.is_trusted = true;
  check_shield_reveal(region);
}

// The program's own memory is ordinary again once it is unregistered.
void check_remove_allocation(void *record, const void *caller) {
  check_region *region = record;
  check_shield_reveal(region);
  if (caller && region->is_isolated)
    check_region_free(region, &(check_place){.stack = caller});
  else
    check_region_forget(region);
}

static void report_bad_free(uint64_t address, const check_place *here) {
  const check_region *region = check_region_at(address);
  bool is_ours = region && (here->kernel ? region->kind == CHECK_HEAP_MEMORY : region->is_isolated);
  // After a stream-ordered free the region lives until the stream gets there.
  bool is_again = is_ours && region->address == address;
  check_finding f;
  if (!check_finding_start(&f,
                           is_again ? CHECK_USE_AFTER_FREE
                           : region ? CHECK_OUT_OF_BOUNDS
                                    : CHECK_HOST_POINTER,
                           check_place_key(here), 0))
    return;
  if (is_again)
    check_say(&f, here, "second free of a %s of %" PRIu64 " bytes", check_region_noun(region),
              region->bytes);
  else if (region)
    check_say(&f, here, "free of %s, which this function did not allocate",
              check_region_describe(region, address).text);
  else
    check_say(&f, here, "free of address 0x%" PRIx64 ", which CUDA did not allocate", address);
  check_say_history(&f, region);
  check_finding_send(&f);
}

void check_refuse_free(uint64_t address) {
  report_bad_free(address, &(check_place){.stack = check_this_stack()});
}

void check_lend(ir_cta *cta, uint32_t thread, device_loan loan, uint64_t address, uint64_t bytes) {
  const check_block *b = cta->watcher;
  bool is_heap = loan == DEVICE_LOAN_HEAP;
  check_region region = {address, bytes, is_heap ? CHECK_HEAP_MEMORY : CHECK_PARAMETER_MEMORY,
                         .must_be_freed = is_heap, .made = check_place_of(b, thread, b->call_site)};
  if (is_heap) check_shadow_start(&region.shadow, address, bytes, true);
  check_region_add(&region);
}

void check_take_back(ir_cta *cta, uint32_t thread, uint64_t address) {
  const check_block *b = cta->watcher;
  check_place here = check_place_of(b, thread, b->call_site);
  check_region *region = check_region_at(address);
  if (region && region->kind == CHECK_HEAP_MEMORY && region->address == address &&
      !region->shadow.is_freed)
    check_region_free(region, &here);
  else
    report_bad_free(address, &here);
}

// What was allocated at one place.
typedef struct leak {
  uint64_t key;
  const check_region *first;
  uint64_t count, bytes;
} leak;

typedef struct leaks {
  arena arena;
  map by_place;
  VEC(leak *) all;
} leaks;

static void add_leak(check_region *region, void *context) {
  leaks *l = context;
  if (!region->must_be_freed) return;
  leak *own = ARENA_NEW(&l->arena, leak);
  *own = (leak){check_place_key(&region->made), region, 0, 0};
  uintptr_t *known = map_insert(&l->arena, &l->by_place, &own->key, sizeof own->key);
  if (!*known) {
    *known = (uintptr_t)own;
    VEC_PUSH(&l->arena, &l->all, own);
  }
  ((leak *)*known)->count++;
  ((leak *)*known)->bytes += region->bytes;
}

void check_report_leaks(void) {
  leaks l = {0};
  check_regions_visit(add_leak, &l);
  VEC_EACH (item, &l.all) {
    const leak *own = *item;
    check_finding f;
    if (!check_finding_start(&f, CHECK_LEAK, own->key, 0)) continue;
    const char *noun = check_region_noun(own->first);
    if (own->count == 1)
      check_say(&f, &own->first->made, "a %s of %" PRIu64 " bytes is never freed", noun,
                own->bytes);
    else
      check_say(&f, &own->first->made,
                "%" PRIu64 " %ss, of %" PRIu64 " bytes in all, are never freed", own->count, noun,
                own->bytes);
    check_finding_send(&f);
  }
  arena_free(&l.arena);
}
