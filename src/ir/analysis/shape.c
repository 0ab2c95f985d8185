// The fixed point: shapes start at their best and widen, and branches that become divergent make
// joins, which widen phis.
#include "ir/analysis/shape.h"

static const ir_shape VARYING = {.spread = IR_VARYING};

ir_shape ir_shape_of(const ir_shapes *shapes, ir_operand operand) {
  switch (operand.kind) {
  case IR_REG: return operand.id < shapes->count ? shapes->of[operand.id] : VARYING;
  case IR_IMM:
    return (ir_shape){.spread = IR_FIXED, .known_bits = 64, .known = (uint64_t)operand.value};
  default: return (ir_shape){.spread = IR_FIXED};
  }
}

bool ir_has_stride(const ir_shapes *shapes, ir_shape shape, int64_t stride) {
  if (shape.spread == IR_VARYING) return false;
  for (unsigned lane = 0; lane < shapes->lanes; lane++)
    if (ir_lane_offset(shape, lane) != stride * lane) return false;
  return true;
}

static bool same_offsets(const ir_shapes *shapes, ir_shape a, ir_shape b) {
  if (a.offsets == b.offsets) return true;
  for (unsigned lane = 0; lane < shapes->lanes; lane++)
    if (ir_lane_offset(a, lane) != ir_lane_offset(b, lane)) return false;
  return true;
}

ir_shape ir_shape_meet(const ir_shapes *shapes, ir_shape a, ir_shape b) {
  if (a.spread == IR_UNSEEN) return b;
  if (b.spread == IR_UNSEEN) return a;
  if (a.spread == IR_VARYING || b.spread == IR_VARYING || !same_offsets(shapes, a, b))
    return VARYING;
  unsigned agree = a.known == b.known ? 64 : (unsigned)__builtin_ctzll(a.known ^ b.known);
  unsigned bits = MIN_OF(agree, (unsigned)MIN_OF(a.known_bits, b.known_bits));
  return (ir_shape){MAX_OF(a.spread, b.spread), MAX_OF(a.certainty, b.certainty), (uint8_t)bits,
                    zero_extend(a.known, bits), a.offsets ? a.offsets : b.offsets};
}

static ir_shape phi_shape(const ir_shapes *shapes, const ir_instr *phi) {
  ir_shape shape = shapes->of[phi->dst[0].id];
  for (unsigned i = 0; i < phi->form.src_count; i++)
    shape = ir_shape_meet(shapes, shape, ir_shape_of(shapes, phi->src[i]));
  if (shapes->by_lane.is_join[phi->block->index]) {
    // Neighbouring lanes often come the same way, but uniform values meet here because they differ.
    if (shape.spread != IR_PATTERN) return VARYING;
    return (ir_shape){IR_PATTERN, IR_GUESSED, .offsets = shape.offsets};
  }
  if (shapes->by_block.is_join[phi->block->index] && shape.spread < IR_VECTOR_UNIFORM)
    shape.spread = IR_VECTOR_UNIFORM;
  return shape;
}

static bool update_instr(ir_shapes *shapes, const ir_instr *instr) {
  if (!instr->form.dst_count) return false;
  ir_shape shape =
      instr->form.op == IR_OP_PHI ? phi_shape(shapes, instr) : ir_shape_rule(shapes, instr);
  if (shapes->lanes == 1 && !ir_is_uniform(shape)) shape = (ir_shape){.spread = IR_VECTOR_UNIFORM};
  bool changed = false;
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    if (instr->dst[i].kind != IR_REG) continue;
    ir_shape *old = &shapes->of[instr->dst[i].id];
    changed |= old->spread != shape.spread || old->certainty != shape.certainty ||
               old->known_bits != shape.known_bits || !same_offsets(shapes, *old, shape);
    *old = shape;
  }
  return changed;
}

static bool mark_divergent(const ir_shapes *shapes, ir_frontiers *frontiers, ir_spread widest) {
  bool changed = false;
  VEC_EACH (block, &shapes->function->blocks) {
    bool *divergent = &frontiers->divergent[(*block)->index];
    if (*divergent || ir_shape_of(shapes, (*block)->condition).spread <= widest) continue;
    *divergent = changed = true;
  }
  if (changed) ir_frontiers_update(frontiers, shapes->function);
  return changed;
}

ir_shapes *ir_find_shapes(arena *scratch, ir_program *program, ir_function *function,
                          unsigned lanes, bool has_huge_memory) {
  ir_shapes *shapes = ARENA_NEW(scratch, ir_shapes);
  *shapes = (ir_shapes){scratch, function, lanes, has_huge_memory,
                        .cfg = ir_order_blocks(scratch, program, function)};
  shapes->defs = ir_find_defs(scratch, function);
  shapes->count = function->registers.count;
  shapes->of = ARENA_ARRAY(scratch, ir_shape, shapes->count);
  shapes->by_lane = ir_frontiers_new(scratch, function);
  shapes->by_block = ir_frontiers_new(scratch, function);
  VEC_EACH (param, &function->params) {
    if (param->kind == IR_REG) shapes->of[param->id] = VARYING;
  }
  for (bool changed = true; changed;) {
    changed = false;
    IR_EACH_IN_FUNCTION (instr, function) changed |= update_instr(shapes, instr);
    changed |= mark_divergent(shapes, &shapes->by_lane, IR_VECTOR_UNIFORM);
    changed |= mark_divergent(shapes, &shapes->by_block, IR_BLOCK_UNIFORM);
  }
  return shapes;
}
