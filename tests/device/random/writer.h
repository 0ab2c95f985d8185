// The state of a kernel that is being written, and the statements that it is made of.
//
// Every function has these registers:
//   r0-r7 h0-h3 d0-d3 f0-f3 x0-x3 p0-p3   variables of 32, 16 and 64 bits, f32, f64 and pred
//   u0-u3           variables that are equal in all threads of a block
//   hash            gathers values that would otherwise be overwritten unseen
//   tid, gid, lane  the thread's number in its block, the grid and its warp
//   in, out         the buffers, as global addresses; `in` points to the middle of its buffer
//   iN, nN, mN      the counter, the limit and the member mask of the construct at depth N
//   t0-t3 q0-q1 c0-c1 e0 y0   temporaries, dead between statements
#pragma once

#include <stdio.h>

#include "base/bits.h"
#include "kernel.h"

enum { MAX_DEPTH = 4, MAX_FUNCTIONS = 3, MAX_GRID_THREADS = 2048, GLOBAL_ARRAYS = 3 };

// The parts of the output buffer.
enum {
  RESULT_BYTES = 128, // for each thread, from offset 0
  COUNTERS_AT = MAX_GRID_THREADS * RESULT_BYTES,
  LOCKS_AT = COUNTERS_AT + 4096,
  EXCHANGE_AT = LOCKS_AT + 4096,
  BLOCK_COUNTERS_AT = EXCHANGE_AT + MAX_GRID_THREADS * 4,
  ARRAYS_AT = 512 * 1024,
  ARRAY_BYTES = 512 * 1024,
  ARRAY_ROWS = 4,
};

enum { LOCAL_BYTES = 64, SHARED_COUNTER_WORDS = 64, LOCK_COUNT = 4 };

// Each kernel uses only some features, so that the simple kernels that get a compiler's fastest
// paths are common too.
typedef enum feature {
  USES_WIDE = 1 << 0, // 16 and 64 bits
  USES_FLOAT = 1 << 1,
  USES_DOUBLE = 1 << 2,
  USES_LOADS = 1 << 3,
  USES_ARRAYS = 1 << 4,
  USES_SHARED = 1 << 5,
  USES_LOCAL = 1 << 6,
  USES_ATOMICS = 1 << 7,
  USES_DIVERGENCE = 1 << 8,
  USES_LOOPS = 1 << 9,
  USES_GOTO = 1 << 10,
  USES_EXITS = 1 << 11,
  USES_BARRIERS = 1 << 12,
  USES_WARPS = 1 << 13,
  USES_WAITS = 1 << 14,
  USES_CALLS = 1 << 15,
  USES_SPLIT_SYNC = 1 << 16, // one synchronisation made of instructions in two arms of a branch
} feature;

// An array in which each thread has an element of its own.
typedef struct layout {
  unsigned element_bytes;
  enum { IN_ORDER, REVERSED, SPREAD, SWIZZLED, TRANSPOSED, LAYOUT_KINDS } kind;
} layout;

enum { FULL_MASK = -1, NO_MASK = -2 };

// What is known about the threads that reach a statement.
typedef struct scope {
  unsigned depth, loops;
  bool is_uniform;   // they are all the block's living threads
  int mask;          // N where mN names them in each warp, apart from lanes that have exited
  unsigned counters; // a bit for each iN that counts an enclosing loop
  // Labels for leaving, or 0. Unless `may_leave_alone`, all threads leave or none.
  unsigned break_to, continue_to;
  bool may_leave_alone;
} scope;

typedef struct writer {
  FILE *out;
  uint64_t random;
  const bool *omitted;
  unsigned muted; // the number of omitted statements around this point
  unsigned statement_count, label_count;
  int budget; // of statements

  unsigned features;
  uint32_t threads, grid_threads;
  layout global[GLOBAL_ARRAYS], shared;
  unsigned function_count;               // that are complete, and so may be called
  bool needs_uniform[MAX_FUNCTIONS + 1]; // of its callers
  bool is_in_function;
} writer;

uint64_t next_random(uint64_t *state);
uint32_t special_word(uint64_t *state);

static inline unsigned below(writer *w, unsigned limit) {
  return (unsigned)(next_random(&w->random) % limit);
}

static inline bool one_in(writer *w, unsigned count) {
  return below(w, count) == 0;
}

static inline bool uses(const writer *w, unsigned features) {
  return (w->features & features) == features;
}

#define PICK(w, array) ((array)[below(w, COUNT_OF(array))])

// Writes lines of PTX, which `;` and `:` end. After printf's conversions, these are replaced:
//   <a|b|c>              one of the alternatives
//   $R $H $D $F $X $P $U a variable of that kind
//   $r $h $d $f $x $u    likewise, or an immediate or other source of the type
//   $s $n                a shift count; a number from 1 to 9
void emit(writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Writes text as it is.
void emit_raw(writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Returns false, having written nothing, if the kernel's features or the scope do not allow it.
typedef bool statement(writer *w, scope s);

statement write_arithmetic, write_uniform_arithmetic, write_observation;
statement write_load, write_array_access, write_shared_access, write_local_access, write_atomic;
statement write_branch, write_switch, write_loop, write_irreducible_loop, write_leave, write_exit,
    write_call;
statement write_barrier, write_exchange, write_vote, write_shuffle, write_split_sync, write_lock,
    write_hand_off;

// Writes from 1 to `most` statements.
void write_statements(writer *w, scope s, unsigned most);
// Sets c0.
void write_condition(writer *w, bool is_uniform);
// Sets t0 to a number below 16,000, in one of the ways that programs make indices.
void write_index(writer *w, scope s);
// Sets q0 to the shared address of the thread's own element.
void write_shared_element(writer *w);
// Calls function `index`, or with a negative one the function that q0 points to. t0 is the depth to
// which it may recurse.
void write_call_of(writer *w, int index);
// Replaces a NaN in an f64 variable, whose payload devices may differ on.
void write_clean_double(writer *w, unsigned index);
