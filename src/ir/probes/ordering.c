// Probes of barriers, warp instructions and fences.
#include "ir/opcode.h"
#include "ir/probes/prober.h"

ir_scope ir_scope_of(const ir_form *form) {
  return ir_has(form, IR_W_CTA) ? IR_SCOPE_BLOCK : IR_SCOPE_DEVICE;
}

// A source that will still have its value after the instruction.
static ir_operand kept(ir_builder *before, ir_operand x) {
  return x.kind == IR_REG ? IR_VALUE(before, IR_FORM(MOV, IR_B32), 32, x) : x;
}

static void probe_barrier(ir_prober *p, ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_builder before = ir_builder_before(p->program, p->function, instr);
  ir_builder after = ir_builder_after(p->program, p->function, instr);
  bool is_cluster = form->op == IR_OP_BARRIER_CLUSTER, waits = !ir_has(form, IR_W_ARRIVE);
  ir_site site = {IR_AT_ARRIVAL, .word_count = 1, .is_cluster_barrier = is_cluster, .waits = waits};
  site.is_whole_barrier = !is_cluster && waits && form->src_count == 1U + ir_has(form, IR_W_RED);
  site.must_converge = site.is_whole_barrier && ir_has(form, IR_W_ALIGNED);
  ir_probe_operands operands = {.words = {is_cluster ? ir_imm(0) : kept(&before, instr->src[0])}};
  if (!is_cluster || !waits) ir_emit_probe(&before, site, &operands);
  site.point = IR_AT_DEPARTURE;
  if (waits) ir_emit_probe(&after, site, &operands);
}

static void probe_warp_instr(ir_prober *p, ir_instr *instr) {
  ir_builder before = ir_builder_before(p->program, p->function, instr);
  ir_builder after = ir_builder_after(p->program, p->function, instr);
  int index = ir_member_mask_source(&instr->form);
  ir_probe_operands operands = {
      .words = {index < 0 ? ir_imm(UINT32_MAX) : kept(&before, instr->src[index])}};
  if (index >= 0 && (p->program->probes & IR_PROBE_BARRIERS))
    ir_emit_probe(&before, (ir_site){IR_AT_WARP_MASK, .word_count = 1}, &operands);
  ir_emit_probe(&after, (ir_site){IR_AT_WARP_SYNC, .word_count = 1}, &operands);
}

static bool is_releasing_fence(const ir_form *form) {
  return (form->op == IR_OP_MEMBAR || form->op == IR_OP_FENCE) &&
         !IR_WHICH(form, IR_W_PROXY, IR_W_ACQUIRE);
}

void ir_probe_ordering(ir_prober *p, ir_instr *instr) {
  const ir_form *form = &instr->form;
  unsigned probes = p->program->probes;
  if (form->op == IR_OP_CALL || !(probes & (IR_PROBE_BARRIERS | IR_PROBE_ORDER))) return;
  unsigned effects = ir_effects(form);
  if (effects & IR_BLOCK_SYNC) {
    probe_barrier(p, instr);
  } else if (effects & IR_WARP_SYNC) {
    probe_warp_instr(p, instr);
  } else if (is_releasing_fence(form) && (probes & IR_PROBE_ORDER)) {
    ir_builder b = ir_builder_before(p->program, p->function, instr);
    ir_emit_probe(&b, (ir_site){IR_AT_FENCE, .scope = ir_scope_of(form)}, &(ir_probe_operands){0});
  }
}
