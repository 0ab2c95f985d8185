// Memory that is freed all at once. An arena belongs to one thread at a time.
#pragma once

#include <stddef.h>

typedef struct arena_chunk arena_chunk;

// A zeroed arena is empty and ready.
typedef struct arena {
  arena_chunk *chunks;
  char *next, *end;
} arena;

// Zeroed memory, aligned to 16 bytes. Never NULL: readers limit the size of their input, so a
// failure here means that the process is out of memory, and it aborts.
void *arena_alloc(arena *a, size_t bytes) __attribute__((returns_nonnull));
void *arena_copy(arena *a, const void *data, size_t bytes) __attribute__((returns_nonnull));
// A copy of `length` characters with a terminator added.
char *arena_string(arena *a, const char *text, size_t length) __attribute__((returns_nonnull));
// Frees everything and leaves the arena empty and ready.
void arena_free(arena *a);

#define ARENA_ARRAY(a, type, count) ((type *)arena_alloc(a, sizeof(type) * (size_t)(count)))
#define ARENA_NEW(a, type) ARENA_ARRAY(a, type, 1)
