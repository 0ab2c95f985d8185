// The device as queries use it: its memory, its streams and the kernels that it has loaded.
#pragma once

#include "query/column.h"
#include "query/query.h"

enum { QUERY_MOST_SEGMENTS = 32 };

typedef enum query_life {
  QUERY_SPARE,     // waits to be used again
  QUERY_TEMPORARY, // until it is released
  QUERY_KEPT,      // until the statement ends
  QUERY_RESIDENT,  // a copy of a table's column, until its room is needed
} query_life;

typedef struct query_block {
  CUdeviceptr at; // 0 if it has no memory
  uint64_t bytes;
  query_life life;
  uint64_t birth;      // counts blocks; of a resident one, the last statement to use it
  query_vector *owner; // of a resident one
} query_block;

// What EXPLAIN says of a kernel.
typedef struct query_kernel {
  const void *key;
  const char *story;
  uint64_t launches, rows, segments;
  double seconds;
} query_kernel;

// The union of two dictionaries, or the codes in the second of the texts of the first.
typedef struct query_pairing {
  const query_dictionary *one, *other, *both;
  query_vector *codes;
} query_pairing;

typedef struct query_machine {
  plan_device device;
  CUstream work, copies;
  CUevent events[QUERY_MOST_SEGMENTS];
  bool shares_memory; // kernels read a table's columns where they are
  uint64_t limit, held, births;
  VEC(query_block *) blocks;
  CUdeviceptr status;
  int64_t *told; // the host's copy of that

  arena loaded;
  map functions; // by their code
  VEC(CUmodule) modules;

  // Of the present statement:
  bool is_dry;         // nothing is compiled or run, for EXPLAIN
  arena *arena;        // the statement's, or that of a round of a recursion
  VEC(arena *) rounds; // of the recursions that have begun
  VEC(query_kernel) kernels;
  VEC(query_pairing) pairings;
} query_machine;

#define QUERY_DRIVER(q, ...)                                                                       \
  (PLAN_CALL_DRIVER(&(q)->machine->device, (q)->error, __VA_ARGS__) ? (void)0 : query_give_up(q))

// machine.c
query_machine *query_open_machine(query *q);
void query_end_statement(query *q);
void query_close_machine(query *q);
// Compiles the code unless it has been.
CUfunction query_function_of(query *q, const char *code, const char *name);
// Waits for the device, and fails if the user has had enough.
void query_finish(query *q);
// Returns the number of the kernel, which is new unless the key and the story are known.
uint32_t query_note_kernel(query *q, const void *key, const char *story);

// memory.c
// For a table's column; NULL if there is no room.
void *query_pinned(query *q, size_t bytes);
void query_free_vector(query *q, query_vector *v);
query_block *query_allocate(query *q, uint64_t bytes);
query_block *query_zeros(query *q, uint64_t bytes);
query_block *query_upload(query *q, const void *data, uint64_t bytes);
// `block` may be NULL.
void query_discard(query_block *block);
// Gives the temporary blocks of those births that life.
void query_settle(query *q, uint64_t from, uint64_t to, query_life life);
// Whether that many more bytes of tables can stay on the device.
bool query_has_room(query *q, uint64_t bytes);
// Makes the block the device's copy of a table's column.
void query_make_resident(query *q, query_vector *v, query_block *block);
bool query_is_away(const query *q, const query_vector *v);
CUdeviceptr query_address(query *q, const query_vector *v);
// The host's copy of some elements, which lasts as long as the machine's arena.
const void *query_download(query *q, const query_vector *v, uint64_t from, uint64_t count);
