#include "ir/passes/passes.h"

#include "ir/build.h"

typedef struct marker {
  arena scratch;
  ir_defs defs;
  bool *used;
  VEC(const ir_instr *) work;
} marker;

static void use(marker *m, ir_operand operand) {
  if (operand.kind != IR_REG || m->used[operand.id]) return;
  m->used[operand.id] = true;
  if (m->defs.of[operand.id]) VEC_PUSH(&m->scratch, &m->work, m->defs.of[operand.id]);
}

// Unused results of an instruction that stays become `_`.
static void sweep(const marker *m, ir_instr *instr) {
  bool is_needed = !ir_is_removable(instr);
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    if (instr->dst[i].kind == IR_REG && m->used[instr->dst[i].id])
      is_needed = true;
    else
      instr->dst[i] = (ir_operand){0};
  }
  if (!is_needed) ir_remove(instr);
}

void ir_remove_dead_code(ir_program *program, ir_function *function) {
  (void)program;
  marker m = {0};
  m.defs = ir_find_defs(&m.scratch, function);
  m.used = ARENA_ARRAY(&m.scratch, bool, function->registers.count);
  VEC_EACH (result, &function->results) use(&m, *result);
  VEC_EACH (block, &function->blocks) use(&m, (*block)->condition);
  IR_EACH_IN_FUNCTION (instr, function) {
    if (!ir_is_removable(instr)) VEC_PUSH(&m.scratch, &m.work, instr);
  }
  while (m.work.count) {
    const ir_instr *instr = m.work.items[--m.work.count];
    for (unsigned i = 0; i < instr->form.src_count; i++) use(&m, instr->src[i]);
  }
  IR_EACH_IN_FUNCTION (instr, function) sweep(&m, instr);
  arena_free(&m.scratch);
}
