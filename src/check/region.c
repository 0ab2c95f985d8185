#include "check/region.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "base/fatal.h"

enum {
  MOST_FREED = 1 << 14,
  // How far an access can be from an allocation and still be told as an offset in it. The program's
  // own memory has innocent neighbours.
  FARTHEST_STRAY = 1 << 30,
  FARTHEST_FROM_REGISTERED = 64,
};

typedef TAILQ_HEAD(region_queue, check_region) region_queue;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *by_address; // a search tree
static region_queue live = TAILQ_HEAD_INITIALIZER(live), freed = TAILQ_HEAD_INITIALIZER(freed);
// Those that have been freed and still have a shadow, and those that are no longer listed.
static region_queue unburied = TAILQ_HEAD_INITIALIZER(unburied),
                    unlisted = TAILQ_HEAD_INITIALIZER(unlisted);
static unsigned freed_count;

// Regions never overlap, so a range is "equal" to whichever one it touches.
static int compare(const void *left, const void *right) {
  const check_region *a = left, *b = right;
  if (a->address < b->address) return b->address - a->address < MAX_OF(a->bytes, 1) ? 0 : -1;
  return a->address - b->address < MAX_OF(b->bytes, 1) ? 0 : 1;
}

static check_region *touching(uint64_t address, uint64_t bytes) {
  check_region key;
  key.address = address;
  key.bytes = bytes;
  check_region **found = (check_region **)tfind(&key, &by_address, compare);
  return found ? *found : NULL;
}

static void mark_freed(check_region *region) {
  region->shadow.is_freed = true;
  TAILQ_REMOVE(&live, region, link);
  TAILQ_INSERT_TAIL(&freed, region, link);
  TAILQ_INSERT_TAIL(&unburied, region, burial_link);
  freed_count++;
}

static void unlist(check_region *region) {
  if (!region->shadow.is_freed) mark_freed(region);
  tdelete(region, &by_address, compare);
  TAILQ_REMOVE(&freed, region, link);
  TAILQ_INSERT_TAIL(&unlisted, region, link);
  freed_count--;
}

check_region *check_region_add(const check_region *description) {
  check_region *region = rt_duplicate(description, sizeof *region);
  pthread_rwlock_wrlock(&lock);
  for (check_region *old = NULL; (old = touching(region->address, region->bytes));) unlist(old);
  if (!tsearch(region, &by_address, compare)) fatal_no_memory();
  TAILQ_INSERT_TAIL(&live, region, link);
  pthread_rwlock_unlock(&lock);
  return region;
}

void check_region_free(check_region *region, const check_place *place) {
  pthread_rwlock_wrlock(&lock);
  region->freed = *place;
  if (!region->shadow.is_freed) mark_freed(region);
  while (freed_count > MOST_FREED) unlist(TAILQ_FIRST(&freed));
  pthread_rwlock_unlock(&lock);
}

void check_region_forget(check_region *region) {
  pthread_rwlock_wrlock(&lock);
  unlist(region);
  pthread_rwlock_unlock(&lock);
}

void check_regions_forget_heap(void) {
  pthread_rwlock_wrlock(&lock);
  for (check_region *region = TAILQ_FIRST(&live), *next = NULL; region; region = next) {
    next = TAILQ_NEXT(region, link);
    if (region->kind == CHECK_HEAP_MEMORY) unlist(region);
  }
  pthread_rwlock_unlock(&lock);
}

void check_regions_bury(void) {
  pthread_rwlock_wrlock(&lock);
  check_region *region = NULL;
  TAILQ_FOREACH(region, &unburied, burial_link) check_shadow_end(&region->shadow);
  TAILQ_INIT(&unburied);
  while ((region = TAILQ_FIRST(&unlisted))) {
    TAILQ_REMOVE(&unlisted, region, link);
    free(region);
  }
  pthread_rwlock_unlock(&lock);
}

check_region *check_region_at(uint64_t address) {
  pthread_rwlock_rdlock(&lock);
  check_region *region = touching(address, 1);
  pthread_rwlock_unlock(&lock);
  return region;
}

// Looks ever farther, behind before ahead, as overruns are commoner than underruns.
check_region *check_region_near(uint64_t address) {
  check_region *region = NULL;
  uint64_t reach = 4;
  pthread_rwlock_rdlock(&lock);
  for (; !region && reach <= MIN_OF(address, FARTHEST_STRAY); reach *= 2) {
    region = touching(address - reach, reach);
    if (!region && address + reach > address) region = touching(address, reach);
  }
  pthread_rwlock_unlock(&lock);
  bool is_foreign =
      region && (region->kind == CHECK_REGISTERED_MEMORY || region->kind == CHECK_PARAMETER_MEMORY);
  return is_foreign && reach > 2 * FARTHEST_FROM_REGISTERED ? NULL : region;
}

void check_regions_visit(void (*visit)(check_region *region, void *context), void *context) {
  pthread_rwlock_rdlock(&lock);
  check_region *region = NULL;
  TAILQ_FOREACH(region, &live, link) visit(region, context);
  pthread_rwlock_unlock(&lock);
}

const char *check_region_noun(const check_region *region) {
  static const char *const nouns[] = {[CHECK_DEVICE_MEMORY] = "device allocation",
                                      [CHECK_MANAGED_MEMORY] = "managed allocation",
                                      [CHECK_PINNED_MEMORY] = "pinned allocation",
                                      [CHECK_REGISTERED_MEMORY] = "registered range",
                                      [CHECK_HEAP_MEMORY] = "device heap allocation",
                                      [CHECK_PARAMETER_MEMORY] = "parameter buffer"};
  return nouns[region->kind];
}

check_words check_region_describe(const check_region *region, uint64_t address) {
  check_words words;
  int64_t offset = (int64_t)(address - region->address);
  if (region->name)
    snprintf(words.text, sizeof words.text,
             "offset %" PRId64 " of the variable `%.1000s` of %" PRIu64 " bytes", offset,
             region->name, region->bytes);
  else
    snprintf(words.text, sizeof words.text, "offset %" PRId64 " of a %s%s of %" PRIu64 " bytes",
             offset, region->shadow.is_freed ? "freed " : "", check_region_noun(region),
             region->bytes);
  return words;
}

void check_say_history(check_finding *f, const check_region *region) {
  if (!region || region->name) return;
  if (region->shadow.is_freed) check_say(f, &region->freed, "freed here");
  check_say(f, &region->made,
            region->kind == CHECK_REGISTERED_MEMORY ? "registered here" : "allocated here");
}
