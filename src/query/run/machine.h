// The executor as queries use it: a statement is one of its jobs, and a failure ends the statement.
#pragma once

#include "plan/run/scan.h"
#include "query/column.h"
#include "query/query.h"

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
  plan_executor executor; // which is dry for EXPLAIN
  plan_scanner scanner;
  bool shares_memory; // kernels read a table's columns where they are

  // Of the present statement:
  arena *arena;        // the statement's, or that of a round of a recursion
  VEC(arena *) rounds; // of the recursions that have begun
  VEC(query_kernel) kernels;
  VEC(query_pairing) pairings;
} query_machine;

// machine.c
query_machine *query_open_machine(query *q);
void query_end_statement(query *q);
void query_close_machine(query *q);
// Compiles the code unless it has been.
CUfunction query_function_of(query *q, const char *code, const char *name);
// Fails if the user has had enough.
void query_heed_interrupt(query *q);
// Waits for the device, and then does the same.
void query_finish(query *q);
// Returns the number of the kernel, which is new unless the key and the story are known.
uint32_t query_note_kernel(query *q, const void *key, const char *story);

// memory.c
// For a table's column; NULL if there is no room.
void *query_pinned(query *q, size_t bytes);
void query_free_vector(query *q, query_vector *v);
plan_area *query_allocate(query *q, uint64_t bytes);
plan_area *query_zeros(query *q, uint64_t bytes);
plan_area *query_upload(query *q, const void *data, uint64_t bytes);
bool query_is_away(const query *q, const query_vector *v);
plan_address query_address(query *q, const query_vector *v);
// The host's copy of some elements, which lasts as long as the machine's arena.
const void *query_download(query *q, const query_vector *v, uint64_t from, uint64_t count);
