// Where the lanes of a memory access point.
#pragma once

#include "device/cpu/compiler/emit.h"

// Lane l is at base + offsets[l] if there is no `index`, else at base + index[l] * scale.
typedef struct emit_address {
  value base;             // a pointer
  const int64_t *offsets; // NULL for none
  value index;            // a vector of signed i32 or i64
  int64_t scale;
} emit_address;

typedef struct emit_access {
  const ir_instr *instr;
  ir_reach reach;
  ir_type type;
  unsigned count, bytes; // elements, and their size together, for one lane
  bool is_volatile;
  emit_address at;
} emit_access;

// Whether the address, source 0, goes through emit_describe_access.
bool cpu_is_inlined_access(const ir_instr *instr);

// The address has an index unless its shape is certain.
emit_access emit_describe_access(emitter *e, const ir_instr *instr, unsigned count);

static inline bool emit_is_uniform_address(const emit_address *at) {
  return !at->index && !at->offsets;
}

// Whether the lanes' bytes follow each other.
bool emit_is_dense(const emitter *e, const emit_access *access, const emit_address *at);
// Whether all lanes may be read, and for private memory written back, whichever are active.
bool emit_may_touch_all(const emitter *e, const emit_access *access, const emit_address *at);
// Whether bytes just past an active lane's may be read.
bool emit_has_margin(const emitter *e, const emit_access *access);

// If the analysis has a guess that is worth testing: the address by that guess, and whether it
// holds.
bool emit_guess_address(emitter *e, const emit_access *access, emit_address *guess, value *holds);
// The same address, with an index.
emit_address emit_with_index(emitter *e, const emit_address *at);
value emit_lane_pointer(emitter *e, const emit_address *at, unsigned lane);
value emit_lane_pointers(emitter *e, const emit_address *at);

// For a loop over lanes: made before it, and asked inside it.
value emit_spill_index(emitter *e, const emit_address *at);
value emit_pointer_in_loop(emitter *e, const emit_address *at, value spilled, value lane);

// Orders an acquiring or releasing access with the others. The host's processor already does.
void emit_order(emitter *e, const ir_form *form, ir_word side);
void emit_prefetch(emitter *e, const ir_instr *instr);

// The rows are 4 elements of 32 bits, one for each lane; the columns are 4 vectors.
void emit_rows_to_columns(emitter *e, const value *rows, value *columns);
void emit_columns_to_rows(emitter *e, const value *columns, value *rows);

// For a scatter in a loop. Sorts and compactions write runs, which later threads carry on.
void emit_prefetch_past(emitter *e, const emit_access *access);
