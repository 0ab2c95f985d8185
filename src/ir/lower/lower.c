#include "ir/lower/lower.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/bits.h"

bool ir_lower_fail(ir_lowering *l, const ir_function *function, ir_place place, const char *format,
                   ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(l->error->text, sizeof l->error->text, format, arguments);
  va_end(arguments);
  const ir_symbol *symbol = &l->program->module->symbols.items[function->symbol];
  return diag_prefix(l->error, "%s:%u", symbol->file,
                     place.ptx_line ? place.ptx_line : symbol->line);
}

const ir_variable *ir_named_variable(const ir_program *program, const ir_function *function,
                                     ir_operand operand) {
  if (operand.kind == IR_VARIABLE) return &function->variables.items[operand.id];
  if (operand.kind != IR_SYMBOL) return NULL;
  const ir_symbol *symbol = &program->module->symbols.items[operand.id];
  return symbol->kind == IR_IS_VARIABLE ? &symbol->variable : NULL;
}

ir_instr *ir_emit_assignment(ir_builder *b, ir_form form, ir_operand to, unsigned count,
                             const ir_operand *sources) {
  form.dst_count = 1;
  form.src_count = (uint16_t)count;
  ir_instr *instr = ir_emit(b, &form);
  instr->dst[0] = to;
  for (unsigned i = 0; i < count; i++) instr->src[i] = sources[i];
  return instr;
}

ir_instr *ir_emit_resize(ir_builder *b, ir_operand to, ir_operand from, bool is_signed) {
  unsigned to_bits = ir_register_bits(b->function, to);
  unsigned from_bits = ir_register_bits(b->function, from);
  if (to_bits == from_bits) return ir_emit_move(b, to, from);
  ir_form form = IR_FORM(CVT, ir_integer_type(to_bits, is_signed));
  form.types[1] = ir_integer_type(from_bits, is_signed);
  return IR_ASSIGN(b, form, to, from);
}

static bool lower_functions(ir_lowering *l) {
  static bool (*const passes[])(ir_lowering *, ir_function *) = {
      ir_lower_fusion,        ir_lower_arguments, ir_lower_switches, ir_lower_specials,
      ir_lower_generic_names, ir_lower_allocas,   ir_lower_frame,
  };
  VEC_EACH (function, &l->program->functions) {
    for (size_t i = 0; i < COUNT_OF(passes); i++)
      if (!passes[i](l, *function)) return false;
  }
  // This needs the words of every callee.
  VEC_EACH (function, &l->program->functions) {
    if (!ir_lower_indirect_calls(l, *function)) return false;
  }
  return true;
}

bool ir_lower(ir_program *program, diag *error) {
  ir_lowering l = {.program = program, .error = error};
  bool ok = lower_functions(&l) && ir_lower_symbols(&l) && ir_lower_call_graph(&l);
  arena_free(&l.scratch);
  if (!ok) return false;
  VEC_EACH (function, &program->functions) {
    (*function)->is_lowered = true;
    ir_find_preds(program, *function);
  }
  return true;
}
