// What the checker knows of each byte of an allocation, or of a block's shared memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// One access to a word; see race.h. 0 is none.
typedef int64_t check_cell;

enum { CHECK_WORD = 4, CHECK_PLANES = 3 };

// The state of a byte. Any other says that it was computed from the unwritten read with that
// number.
enum { CHECK_UNWRITTEN = 0, CHECK_DEFINED = 255 };

typedef struct check_shadow {
  uint64_t first; // the address of the first word
  size_t words;
  uint8_t *states;   // by byte; or NULL
  check_cell *cells; // by plane and then by word; or NULL
  bool is_trusted;   // every byte counts as defined, whatever `states` says
  bool host_reads;   // what is stored here is a result
  bool is_shared, is_freed;
} check_shadow;

// Makes the arrays that the wanted kinds need. Their pages cost nothing until they are written.
void check_shadow_start(check_shadow *s, uint64_t address, uint64_t bytes, bool has_states);
// Back to unwritten bytes that nobody has touched; or only the latter.
void check_shadow_clear(check_shadow *s);
void check_shadow_clear_cells(check_shadow *s);
void check_shadow_end(check_shadow *s);

static inline bool check_has_states(const check_shadow *s) {
  return s->states && !s->is_trusted;
}

static inline bool check_are_defined(const check_shadow *s, uint64_t address, uint64_t bytes) {
  const uint8_t *states = s->states + (address - s->first);
  uint64_t all = UINT64_MAX, word = 0, i = 0;
  for (; i + sizeof word <= bytes; i += sizeof word) {
    memcpy(&word, states + i, sizeof word);
    all &= word;
  }
  memcpy(&word, states + i, sizeof word); // the array has slack
  return (all & (word | UINT64_MAX << 8 * (bytes - i))) == UINT64_MAX;
}

// Planes are whole vectors, and start in different cache sets.
static inline size_t check_plane_size(const check_shadow *s) {
  return (s->words + 7) / 8 * 8 + 136;
}
