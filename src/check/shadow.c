#include "check/shadow.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check/finding.h"

// Smaller arrays come from malloc, and are cleared by hand.
enum { LEAST_MAPPED = 2 << 20, STATE_SLACK = 32 };

static void *take(size_t bytes) {
  void *array = NULL;
  if (bytes < LEAST_MAPPED) {
    array = calloc(1, bytes);
  } else {
    array = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0);
    if (array == MAP_FAILED) array = NULL;
    if (array) madvise(array, bytes, MADV_HUGEPAGE);
  }
  if (!array)
    check_notice("there is no memory to follow an allocation, so only its bounds are checked");
  return array;
}

static void wipe(void *array, size_t bytes) {
  if (array && bytes < LEAST_MAPPED) memset(array, 0, bytes);
  if (array && bytes >= LEAST_MAPPED) madvise(array, bytes, MADV_DONTNEED);
}

static void give_back(void *array, size_t bytes) {
  if (bytes < LEAST_MAPPED) free(array);
  if (array && bytes >= LEAST_MAPPED) munmap(array, bytes);
}

static size_t state_bytes(const check_shadow *s) {
  return s->words * CHECK_WORD + STATE_SLACK;
}

static size_t cell_bytes(const check_shadow *s) {
  return CHECK_PLANES * check_plane_size(s) * sizeof(check_cell);
}

void check_shadow_start(check_shadow *s, uint64_t address, uint64_t bytes, bool has_states) {
  *s = (check_shadow){.first = address - address % CHECK_WORD};
  s->words = divide_up(address - s->first + bytes, CHECK_WORD);
  if (has_states && check_wants(CHECK_UNINITIALIZED)) s->states = take(state_bytes(s));
  if (check_wants(CHECK_RACE)) s->cells = take(cell_bytes(s));
}

void check_shadow_clear_cells(check_shadow *s) {
  wipe(s->cells, cell_bytes(s));
}

void check_shadow_clear(check_shadow *s) {
  wipe(s->states, state_bytes(s));
  check_shadow_clear_cells(s);
}

void check_shadow_end(check_shadow *s) {
  give_back(s->states, state_bytes(s));
  give_back(s->cells, cell_bytes(s));
  s->states = NULL;
  s->cells = NULL;
}
