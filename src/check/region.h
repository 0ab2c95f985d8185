// The memory that kernels may use, and what has been freed of it lately. Any thread may call these.
// A region that has been looked up lasts until no launch or transfer is in flight.
#pragma once

#include <sys/queue.h>

#include "check/finding.h"
#include "check/shadow.h"

typedef enum check_region_kind {
  CHECK_DEVICE_MEMORY,
  CHECK_MANAGED_MEMORY,
  CHECK_PINNED_MEMORY,
  CHECK_REGISTERED_MEMORY,
  CHECK_HEAP_MEMORY,
  CHECK_PARAMETER_MEMORY,
} check_region_kind;

typedef struct check_region {
  uint64_t address, bytes;
  check_region_kind kind;
  const char *name; // of a variable
  bool must_be_freed, joins_neighbours;
  bool is_isolated; // it has gaps around it, and its address is not used again
  bool is_hidden;   // from the host; see shield.h
  check_place made, freed;
  check_shadow shadow;

  TAILQ_ENTRY(check_region) link, burial_link;
} check_region;

// Lists a copy, in place of whatever it overlaps. Its shadow has been started.
check_region *check_region_add(const check_region *description);
void check_region_free(check_region *region, const check_place *place);
// The program is not to hear of it again.
void check_region_forget(check_region *region);
// Nothing is in flight, so freed regions' shadows can go.
void check_regions_bury(void);

// The one that holds an address, or NULL.
check_region *check_region_at(uint64_t address);
// The one from which an access to this address, which none holds, has most likely strayed; or NULL.
check_region *check_region_near(uint64_t address);
// Visits those that have not been freed. `visit` may not call the functions above.
void check_regions_visit(void (*visit)(check_region *region, void *context), void *context);
void check_regions_forget_heap(void);

typedef struct check_words {
  char text[1200];
} check_words;

// "offset 12 of a device allocation of 400 bytes"
check_words check_region_describe(const check_region *region, uint64_t address);
const char *check_region_noun(const check_region *region);
// Notes where it was allocated and freed.
void check_say_history(check_finding *f, const check_region *region);
