// The passes of ir_lower_with_probes, and what they share. Each is in the file of its name.
#pragma once

#include "ir/passes/integer.h"
#include "ir/passes/passes.h"
#include "ir/probe.h"

// The areas from which a register's value may have been derived.
typedef struct ir_origin {
  uint16_t areas[IR_MAX_SITE_AREAS];
  bool is_mixed; // it may also be something else
} ir_origin;

// Probes go into one function at a time.
typedef struct ir_prober {
  ir_program *program;
  ir_function *function;
  arena scratch;
  uint32_t register_count; // before any probe; the tables below are this long
  bool *is_used;           // by more than instructions whose own results are not
  ir_origin *origins;
  bool *feeds_swap;   // its value is what a compare-and-swap expects
  bool *is_computed;  // from an undefined value, by more than moves
  ir_operand *undefs; // the predicate that says where it is undefined, if it can be
} ir_prober;

// What a probe is given, and gives back.
typedef struct ir_probe_operands {
  ir_operand address; // or none
  ir_word space;      // IR_W_SHARED for a shared address
  ir_operand words[IR_MAX_PROBE_WORDS], marks[IR_MAX_PROBE_MARKS];
  ir_operand results[IR_MAX_PROBE_MARKS];
  unsigned result_count;
} ir_probe_operands;

void ir_emit_probe(ir_builder *b, ir_site site, const ir_probe_operands *operands);

bool ir_has_used_result(const ir_prober *p, const ir_instr *instr);

// origins.c
// Before inlining: makes an area of each object that the compiler has packed into a frame.
void ir_find_frame_objects(ir_program *program, ir_function *function);
void ir_find_origins(ir_prober *p);
ir_origin ir_origin_of(ir_prober *p, ir_operand operand);
// Takes the areas' numbers off the operands again.
void ir_forget_origins(ir_prober *p);

// accesses.c
void ir_find_swap_operands(ir_prober *p);
// Returns whether the instruction's results have been given their `undefs`.
bool ir_probe_accesses(ir_prober *p, ir_instr *instr);

// blocks.c
// Before the other probes: ends a block after each barrier and each call of a function with a body.
void ir_split_at_stops(ir_program *program, ir_function *function);
// After them.
void ir_probe_block_end(ir_prober *p, ir_block *block);

// ordering.c
void ir_probe_ordering(ir_prober *p, ir_instr *instr);
ir_scope ir_scope_of(const ir_form *form);

// undefined.c
void ir_find_undefs(ir_prober *p);
// The predicate for a value, which is the immediate 0 if it is always defined.
ir_operand ir_undef_of(const ir_prober *p, ir_operand operand);
void ir_follow_undefs(ir_prober *p, ir_instr *instr);
// Reports the lanes in which `operand` is undefined.
void ir_probe_use(const ir_prober *p, ir_builder *b, ir_point point, ir_operand operand);
