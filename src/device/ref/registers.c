#include "device/ref/registers.h"

typedef struct survey {
  const ir_block **written_in; // the block that last wrote it without a guard
  bool *is_read, *needs_zero;
} survey;

static void note_read(survey *s, const ir_block *block, ir_operand operand) {
  if (operand.kind != IR_REG) return;
  s->is_read[operand.id] = true;
  s->needs_zero[operand.id] |= s->written_in[operand.id] != block;
}

static void survey_block(survey *s, const ir_function *function, const ir_block *block) {
  IR_EACH_INSTR (instr, block) {
    note_read(s, block, instr->guard);
    for (unsigned i = 0; i < instr->form.src_count; i++) note_read(s, block, instr->src[i]);
    for (unsigned i = 0; i < instr->form.dst_count; i++) {
      if (instr->dst[i].kind == IR_REG && instr->guard.kind == IR_NONE)
        s->written_in[instr->dst[i].id] = block;
    }
  }
  note_read(s, block, block->condition);
  if (block->ending != IR_RETURN) return;
  VEC_EACH (result, &function->results) note_read(s, block, *result);
}

ref_registers ref_place_registers(arena *a, const ir_function *function) {
  uint32_t count = function->registers.count;
  survey s = {ARENA_ARRAY(a, const ir_block *, count), ARENA_ARRAY(a, bool, count),
              ARENA_ARRAY(a, bool, count)};
  VEC_EACH (block, &function->blocks) survey_block(&s, function, *block);

  ref_registers r = {ARENA_ARRAY(a, ref_operand, count), s.is_read, 0, REF_FIRST_REGISTER};
  for (uint32_t i = 0; i < count; i++)
    if (s.needs_zero[i]) r.place[i] = r.end++;
  r.zeroed_end = r.end;
  for (uint32_t i = 0; i < count; i++)
    if (!s.needs_zero[i]) r.place[i] = r.end++;
  return r;
}
