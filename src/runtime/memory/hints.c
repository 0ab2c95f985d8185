#include "runtime/memory/hints.h"

#include <string.h>

enum { PAGE = 4096 };

// Pages that are alike, up to the next run's first.
typedef struct run {
  uint64_t first_page;
  rt_hints hints;
} run;

// In order, and the first starts at page 0.
struct rt_hint_runs {
  size_t count;
  run runs[];
};

// A change that is not one of CUmem_advise.
enum { PREFETCH = 0 };

rt_allocation *rt_hints_allocation(uint64_t address, uint64_t size) {
  rt_allocation *found = rt_memory_find(address);
  bool holds = found && found->kind == RT_MEMORY_MANAGED && size &&
               size <= found->address + found->size - address;
  return holds ? found : NULL;
}

static size_t run_of(const rt_hint_runs *all, uint64_t page) {
  size_t low = 0, high = all->count;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    *(all->runs[middle].first_page <= page ? &low : &high) = middle;
  }
  return low;
}

// Makes a run start at a page, and returns its index. There is room for one more.
static size_t split(rt_hint_runs *all, uint64_t page) {
  size_t i = run_of(all, page);
  if (all->runs[i].first_page == page) return i;
  memmove(&all->runs[i + 1], &all->runs[i], (all->count++ - i) * sizeof(run));
  all->runs[i + 1].first_page = page;
  return i + 1;
}

static bool are_alike(const rt_hints *a, const rt_hints *b) {
  return a->read_mostly == b->read_mostly && a->accessed_by == b->accessed_by &&
         rt_location_equals(a->preferred, b->preferred) &&
         rt_location_equals(a->prefetched, b->prefetched);
}

// Joins each of the runs from `first` to `last` to the one before it, if they are alike.
static void join(rt_hint_runs *all, size_t first, size_t last) {
  size_t kept = first ? first : 1;
  for (size_t i = kept; i <= last; i++)
    if (!are_alike(&all->runs[kept - 1].hints, &all->runs[i].hints))
      all->runs[kept++] = all->runs[i];
  size_t rest = all->count - (last + 1);
  memmove(&all->runs[kept], &all->runs[last + 1], rest * sizeof(run));
  all->count = kept + rest;
}

static void apply(rt_hints *hints, int change, CUmemLocation location) {
  unsigned place = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? (unsigned)location.id : RT_HOST;
  switch (change) {
  case PREFETCH: hints->prefetched = location; break;
  case CU_MEM_ADVISE_SET_READ_MOSTLY: hints->read_mostly = true; break;
  case CU_MEM_ADVISE_UNSET_READ_MOSTLY: hints->read_mostly = false; break;
  case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: hints->preferred = location; break;
  case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: hints->preferred = (CUmemLocation){0}; break;
  case CU_MEM_ADVISE_SET_ACCESSED_BY: hints->accessed_by |= 1U << place; break;
  case CU_MEM_ADVISE_UNSET_ACCESSED_BY: hints->accessed_by &= ~(1U << place); break;
  }
}

static void change_pages(rt_allocation *managed, uint64_t address, uint64_t size, int change,
                         CUmemLocation location) {
  size_t count = managed->hints ? managed->hints->count : 1;
  rt_hint_runs *all = rt_resize(managed->hints, 1, sizeof *all + (count + 2) * sizeof(run));
  if (!managed->hints) all->runs[0] = (run){0};
  all->count = count;
  managed->hints = all;
  size_t first = split(all, address / PAGE), end = split(all, (address + size - 1) / PAGE + 1);
  location = rt_location_plain(location);
  for (size_t i = first; i < end; i++) apply(&all->runs[i].hints, change, location);
  join(all, first, end);
}

void rt_hints_advise(rt_allocation *managed, uint64_t address, uint64_t size, CUmem_advise advice,
                     CUmemLocation location) {
  change_pages(managed, address, size, advice, location);
}

void rt_hints_prefetch(rt_allocation *managed, uint64_t address, uint64_t size,
                       CUmemLocation location) {
  change_pages(managed, address, size, PREFETCH, location);
}

rt_hints rt_hints_common(const rt_allocation *managed, uint64_t address, uint64_t size) {
  const rt_hint_runs *all = managed->hints;
  if (!all) return (rt_hints){0};
  size_t first = run_of(all, address / PAGE), last = run_of(all, (address + size - 1) / PAGE);
  rt_hints common = all->runs[first].hints;
  for (size_t i = first + 1; i <= last; i++) {
    const rt_hints *hints = &all->runs[i].hints;
    common.read_mostly &= hints->read_mostly;
    common.accessed_by &= hints->accessed_by;
    if (!rt_location_equals(common.preferred, hints->preferred))
      common.preferred = (CUmemLocation){0};
    if (!rt_location_equals(common.prefetched, hints->prefetched))
      common.prefetched = (CUmemLocation){0};
  }
  return common;
}
