// The passes of ir_lower, and what they share. Each is in the file of its name.
#pragma once

#include "ir/analysis/values.h"
#include "ir/build.h"

typedef struct ir_lowering {
  ir_program *program;
  arena scratch; // freed after the last pass
  diag *error;
} ir_lowering;

bool ir_lower_arguments(ir_lowering *l, ir_function *function);
bool ir_lower_indirect_calls(ir_lowering *l, ir_function *function);
bool ir_lower_switches(ir_lowering *l, ir_function *function);
bool ir_lower_specials(ir_lowering *l, ir_function *function);
bool ir_lower_allocas(ir_lowering *l, ir_function *function);
bool ir_lower_frame(ir_lowering *l, ir_function *function);
bool ir_lower_generic_names(ir_lowering *l, ir_function *function);
bool ir_lower_fusion(ir_lowering *l, ir_function *function);
// These two see the whole program.
bool ir_lower_symbols(ir_lowering *l);
bool ir_lower_call_graph(ir_lowering *l);

// Fails with "FILE:LINE: " in front.
bool ir_lower_fail(ir_lowering *l, const ir_function *function, ir_place place, const char *format,
                   ...) __attribute__((format(printf, 4, 5)));

// The variable that an operand names, or NULL.
const ir_variable *ir_named_variable(const ir_program *program, const ir_function *function,
                                     ir_operand operand);

static inline void ir_copy_guard(ir_instr *to, const ir_instr *from) {
  to->guard = from->guard;
  to->guard_negated = from->guard_negated;
}

// An instruction whose one result goes to a given register.
ir_instr *ir_emit_assignment(ir_builder *b, ir_form form, ir_operand to, unsigned count,
                             const ir_operand *sources);
#define IR_ASSIGN(b, form, to, ...)                                                                \
  ir_emit_assignment(b, form, to, sizeof((ir_operand[]){__VA_ARGS__}) / sizeof(ir_operand),        \
                     (ir_operand[]){__VA_ARGS__})

// Copies between registers of any widths, cutting or extending.
ir_instr *ir_emit_resize(ir_builder *b, ir_operand to, ir_operand from, bool is_signed);
