// What the opcode table (ops.def) says about an instruction.
#pragma once

#include <stddef.h>

#include "base/diag.h"
#include "ir/form.h"

// What an instruction does besides computing its results from its sources. With none of these it
// may be moved, repeated, dropped, or run for one lane on behalf of lanes with equal sources.
typedef enum ir_effect {
  IR_READS = 1 << 0,  // memory, or other state that can change
  IR_WRITES = 1 << 1, // memory or other state, or may fault: never dropped
  // The result can change through another thread's work or the passing of time (a volatile, relaxed
  // or acquiring load, an atomic, a test of an mbarrier, a sleep). A loop with one may be a wait.
  IR_POLLS = 1 << 2,
  IR_PER_THREAD = 1 << 3, // lanes with equal sources can get different results
  IR_CROSS_LANE = 1 << 4, // sees other lanes, so it runs on a whole 32-lane warp
  // Waits for the lanes of its member mask (ir_member_mask_source), then runs once for them all.
  IR_WARP_SYNC = 1 << 5,
  IR_BLOCK_SYNC = 1 << 6, // a block or cluster barrier, which the device carries out
} ir_effect;

const char *ir_op_name(ir_op op);
unsigned ir_effects(const ir_form *form);

// The index of the source that is the member mask, or -1 where all 32 lanes are meant.
int ir_member_mask_source(const ir_form *form);

// Fills in op, words and types from a mnemonic such as "ld.global.nc.v2.f32". Synonyms come out as
// one spelling: `.shared::cta` is shared, `.param::entry` and `.param::func` are param, `ldu` is
// ld, `bar` is `barrier.aligned`. Fails, naming the part, for what PTX does not have or Margay does
// not support.
bool ir_form_parse(const char *mnemonic, size_t length, ir_form *form, diag *error);
// Whether a mnemonic that ir_form_parse rejects is PTX that Margay does not support.
bool ir_mnemonic_is_refused(const char *mnemonic, size_t length);
// The reverse of ir_form_parse. Returns `buffer`.
char *ir_form_print(const ir_form *form, char *buffer, size_t size);

// Whether the first written operand is a result.
bool ir_form_has_result(const ir_form *form);
// The carry flag is an ordinary predicate register, an extra last result or last source that is
// never written in PTX and is not counted in `groups`.
bool ir_form_writes_carry(const ir_form *form);
bool ir_form_reads_carry(const ir_form *form);

// Checks the number and grouping of the operands, once the form is complete.
bool ir_form_check(const ir_form *form, diag *error);
// The type as which a leaf is read or written. An address is IR_U64.
ir_type ir_src_type(const ir_form *form, unsigned index);
ir_type ir_dst_type(const ir_form *form, unsigned index);
