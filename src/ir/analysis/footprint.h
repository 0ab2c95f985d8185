// Which buffers a launch reads and writes, found by following its pointer parameters and the
// addresses of variables to the accesses that use them.
//
// A footprint is *closed* if it accounts for every access, and nothing that the kernel stores or
// decides depends on where the buffers are. The launch can then be given copies at other addresses.
#pragma once

#include "ir/ir.h"

// What a launch has in each 8 bytes of its parameters.
typedef enum ir_word_kind {
  IR_WORD_SMALL,   // too near zero to be an address
  IR_WORD_LARGE,   // may be the address of something unknown
  IR_WORD_POINTER, // into a known buffer
} ir_word_kind;

typedef struct ir_use {
  bool is_symbol;
  uint32_t index; // of the symbol, or of the word of the parameters
  bool reads, writes;
  bool is_related; // compared with or subtracted from another: all such must be in one buffer
} ir_use;

typedef struct ir_footprint {
  const char *open_reason; // completes "it ..."; NULL if it is closed
  bool prints;
  bool may_wait; // for something that other work or the host does
  VEC(ir_use) uses;
} ir_footprint;

typedef struct ir_footprints ir_footprints;

// Takes over a parsed program, in whose arena the result lives. NULL if it cannot be lowered.
ir_footprints *ir_footprints_of(ir_program *program);
// `words` has an ir_word_kind for each word of the parameters. The answer is remembered.
const ir_footprint *ir_find_footprint(ir_footprints *all, const uint8_t *words, uint32_t count);
