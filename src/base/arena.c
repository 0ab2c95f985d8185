#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"

enum { ALIGNMENT = 16, CHUNK_BYTES = 64 * 1024 };

struct arena_chunk {
  arena_chunk *previous;
  _Alignas(ALIGNMENT) char data[];
};

static char *add_chunk(arena *a, size_t bytes) {
  arena_chunk *chunk = calloc(1, sizeof *chunk + bytes);
  if (!chunk) fatal_no_memory();
  chunk->previous = a->chunks;
  a->chunks = chunk;
  return chunk->data;
}

void *arena_alloc(arena *a, size_t bytes) {
  bytes = align_up(bytes ? bytes : 1, ALIGNMENT);
  if (bytes > CHUNK_BYTES / 4) return add_chunk(a, bytes);
  if (!a->next || (size_t)(a->end - a->next) < bytes) {
    a->next = add_chunk(a, CHUNK_BYTES);
    a->end = a->next + CHUNK_BYTES;
  }
  void *memory = a->next;
  a->next += bytes;
  return memory;
}

void *arena_copy(arena *a, const void *data, size_t bytes) {
  void *copy = arena_alloc(a, bytes);
  if (bytes) memcpy(copy, data, bytes);
  return copy;
}

char *arena_string(arena *a, const char *text, size_t length) {
  char *copy = arena_alloc(a, length + 1);
  if (length) memcpy(copy, text, length);
  return copy;
}

void arena_free(arena *a) {
  while (a->chunks) {
    arena_chunk *previous = a->chunks->previous;
    free(a->chunks);
    a->chunks = previous;
  }
  *a = (arena){0};
}
