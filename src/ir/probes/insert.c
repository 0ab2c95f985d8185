// The order in which probes go in.
#include "ir/lower/lower.h"
#include "ir/probes/prober.h"

void ir_emit_probe(ir_builder *b, ir_site site, const ir_probe_operands *operands) {
  ir_program *program = b->program;
  site.place = b->place;
  site.block = b->block;
  site.function = b->function;
  VEC_PUSH(&program->arena, &program->sites, site);
  ir_form form = IR_FORM(PROBE, IR_B32, operands->space);
  form.dst_count = (uint16_t)operands->result_count;
  form.src_count = IR_PROBE_WORDS + site.word_count + site.mark_count;
  ir_instr *probe = ir_emit(b, &form);
  probe->src[IR_PROBE_ADDRESS] = operands->address.kind ? operands->address : ir_imm(0);
  probe->src[IR_PROBE_SITE] = ir_imm(program->sites.count - 1);
  ir_operand *next = probe->src + IR_PROBE_WORDS;
  for (unsigned i = 0; i < site.word_count; i++) *next++ = operands->words[i];
  for (unsigned i = 0; i < site.mark_count; i++) *next++ = operands->marks[i];
  for (unsigned i = 0; i < form.dst_count; i++) probe->dst[i] = operands->results[i];
}

bool ir_has_used_result(const ir_prober *p, const ir_instr *instr) {
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    if (instr->dst[i].kind == IR_REG && p->is_used[instr->dst[i].id]) return true;
  return false;
}

static bool note_use(ir_prober *p, ir_operand operand) {
  if (operand.kind != IR_REG || p->is_used[operand.id]) return false;
  return p->is_used[operand.id] = true;
}

static void find_uses(ir_prober *p) {
  const ir_function *function = p->function;
  p->is_used = ARENA_ARRAY(&p->scratch, bool, p->register_count);
  VEC_EACH (result, &function->results) note_use(p, *result);
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t index = function->blocks.count; index-- > 0;) {
      changed |= note_use(p, function->blocks.items[index]->condition);
      for (const ir_instr *instr = function->blocks.items[index]->last; instr;
           instr = instr->previous) {
        if (!ir_has_used_result(p, instr) && instr->form.op != IR_OP_LD && ir_is_pure(instr))
          continue;
        for (unsigned i = 0; i < instr->form.src_count; i++) changed |= note_use(p, instr->src[i]);
      }
    }
  }
}

static void probe_block(ir_prober *p, ir_block *block) {
  // The next instruction is taken before any is added after this one.
  IR_EACH_INSTR (instr, block) {
    ir_probe_ordering(p, instr);
    if (!ir_probe_accesses(p, instr)) ir_follow_undefs(p, instr);
  }
  if (p->program->probes & IR_PROBE_BLOCKS) ir_probe_block_end(p, block);
  if (block->ending != IR_BRANCH) return;
  ir_builder end = ir_builder_at_end(p->program, p->function, block);
  end.place =
      block->ending_place.ptx_line || !block->last ? block->ending_place : block->last->place;
  ir_probe_use(p, &end, IR_AT_BRANCH, block->condition);
}

static void probe_function(ir_program *program, ir_function *function) {
  ir_prober p = {program, function, .register_count = function->registers.count};
  if (program->probes & IR_PROBE_BLOCKS) ir_split_at_stops(program, function);
  ir_order_blocks(&p.scratch, program, function);
  find_uses(&p);
  ir_find_origins(&p);
  ir_find_swap_operands(&p);
  ir_find_undefs(&p);
  VEC_EACH (block, &function->blocks) probe_block(&p, *block);
  ir_forget_origins(&p);
  ir_find_preds(program, function);
  arena_free(&p.scratch);
}

// Inlining comes first, so that arrays and undefined values can be followed into callees, and a
// library function's probes know the line that called it.
bool ir_lower_with_probes(ir_program *program, unsigned probes, diag *error) {
  program->probes = probes;
  if (!ir_lower(program, error)) return false;
  if (!probes) return true;
  VEC_EACH (function, &program->functions) {
    ir_find_frame_objects(program, *function);
    ir_remove_guards(program, *function);
    ir_fit_widths(program, *function);
  }
  ir_inline(program, IR_INLINE_LIMIT);
  VEC_EACH (function, &program->functions) probe_function(program, *function);
  ir_lowering l = {.program = program, .error = error};
  bool fits = ir_lower_call_graph(&l);
  arena_free(&l.scratch);
  return fits;
}
