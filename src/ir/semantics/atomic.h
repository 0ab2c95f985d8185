// The read-modify-write of one element, for atom, red and the asynchronous reductions.
#pragma once

#include "ir/semantics/address.h"

typedef struct ir_update {
  ir_cta *cta;
  ir_word operation; // IR_W_ADD, IR_W_CAS and so on
  ir_type type;
  unsigned bytes;
  bool flushes_f32; // sums of f32 outside shared memory lose their subnormals
} ir_update;

ir_update ir_update_of(const ir_step *step);
// Atomic against the host and other workers. Returns the old value. Only cas uses `c`.
uint64_t ir_apply_update(const ir_update *update, void *at, uint64_t b, uint64_t c);
