// Decides which representations each register has, and where they are kept between blocks.
#include "device/cpu/compiler/address.h"

typedef struct usage {
  bool in_other_block, in_other_region;
  uint64_t last; // the position of the latest read
  uint64_t defined;
} usage;

typedef struct planner {
  emitter *e;
  usage *of; // by register
  uint64_t position;
} planner;

static const ir_block *head_of(const emitter *e, const ir_block *block) {
  return e->fn->regions.head_of[block->index];
}

const ir_block *emit_restart_point(const emitter *e, const ir_block *block) {
  const ir_loop *loop = e->shapes->cfg.loop_of[block->index];
  if (loop && loop->first == block->index) loop = loop->parent;
  const ir_block *head = head_of(e, block);
  return loop && loop->first > head->index ? e->fn->function->blocks.items[loop->first] : head;
}

LLVMTypeRef emit_part_type(const emitter *e, uint32_t id, bool is_vector) {
  unsigned bits = e->fn->function->registers.items[id].bits;
  if (bits == 1 && !ir_is_uniform(e->shapes->of[id])) return e->m->i32;
  LLVMTypeRef type =
      e->registers[id].is_float ? ll_type(e, bits == 32 ? IR_F32 : IR_F64) : ll_int(e, bits);
  return is_vector ? LLVMVectorType(type, e->lanes) : type;
}

uint32_t emit_reserve_context(emitter *e, uint32_t bytes) {
  uint32_t offset = (uint32_t)align_up(e->context_bytes, MIN_OF(bytes, 64U));
  e->context_bytes = offset + bytes;
  return offset;
}

value emit_in_context(emitter *e, uint32_t offset) {
  return ll_offset(e, e->vector_context, ll_i64(e, offset));
}

// With many regions, a phi for each variable at each head would take LLVM minutes. It leaves an
// array in memory.
value emit_block_variable(emitter *e, LLVMTypeRef type) {
  enum { MANY_REGIONS = 24 };
  return ll_variable(e, e->fn->regions.count < MANY_REGIONS ? type : LLVMArrayType2(type, 1));
}

static bool is_real(unsigned type) {
  return type == IR_F32 || type == IR_F64;
}

static void describe(emitter *e, ir_operand reg, const ir_block *home, bool is_float) {
  if (reg.kind != IR_REG) return;
  emit_register *r = &e->registers[reg.id];
  unsigned bits = ir_register_bits(e->fn->function, reg);
  ir_shape shape = emit_shape(e, reg);
  r->home = home;
  r->is_float = is_float && bits >= 32 && shape.spread != IR_PATTERN;
  r->scalar.exists = ir_has_base(shape) || bits == 1;
  r->vector.exists = !r->scalar.exists;
}

static void describe_all(emitter *e) {
  const ir_function *function = e->fn->function;
  VEC_EACH (param, &function->params) describe(e, *param, function->blocks.items[0], false);
  IR_EACH_IN_FUNCTION (instr, function) {
    for (unsigned i = 0; i < instr->form.dst_count; i++)
      describe(e, instr->dst[i], instr->block, is_real(instr->form.types[0]));
  }
  for (unsigned round = 0; round < 2; round++) {
    IR_EACH_IN_FUNCTION (phi, function) {
      for (unsigned i = 0; phi->form.op == IR_OP_PHI && i < phi->form.src_count; i++)
        if (phi->src[i].kind == IR_REG && e->registers[phi->src[i].id].is_float)
          describe(e, phi->dst[0], phi->block, true);
    }
  }
}

static bool reads_lane_zero_only(const emitter *e, const ir_instr *instr, unsigned index) {
  if (index == 0 && cpu_is_inlined_access(instr)) return true;
  if (instr->form.dst_count != 1 || instr->dst[0].kind != IR_REG) return false;
  ir_shape shape = emit_shape(e, instr->dst[0]);
  return shape.spread == IR_PATTERN && shape.certainty == IR_AS_ADDRESS &&
         !e->registers[instr->dst[0].id].vector.exists;
}

// Values that are affine only as addresses get their true vectors where anything else reads them.
static void demand_vectors(emitter *e) {
  for (bool changed = true; changed;) {
    changed = false;
    IR_EACH_IN_FUNCTION (instr, e->fn->function) {
      for (unsigned i = 0; i < instr->form.src_count; i++) {
        ir_operand source = instr->src[i];
        if (source.kind != IR_REG || ir_is_exact(emit_shape(e, source)) ||
            ir_register_bits(e->fn->function, source) == 1)
          continue;
        emit_part *vector = &e->registers[source.id].vector;
        if (!vector->exists && !reads_lane_zero_only(e, instr, i)) vector->exists = changed = true;
      }
    }
    VEC_EACH (result, &e->fn->function->results) {
      if (result->kind != IR_REG || ir_is_exact(emit_shape(e, *result))) continue;
      changed |= !e->registers[result->id].vector.exists;
      e->registers[result->id].vector.exists = true;
    }
  }
}

static void note_use(planner *p, ir_operand operand, const ir_block *block) {
  if (operand.kind != IR_REG) return;
  const ir_block *home = p->e->registers[operand.id].home;
  usage *u = &p->of[operand.id];
  u->last = p->position;
  if (head_of(p->e, home) != head_of(p->e, block))
    u->in_other_region = true;
  else if (home != block)
    u->in_other_block = true;
}

static void note_block(planner *p, const ir_block *block) {
  IR_EACH_INSTR (instr, block) {
    p->position++;
    for (unsigned i = 0; instr->form.op != IR_OP_PHI && i < instr->form.src_count; i++)
      note_use(p, instr->src[i], block);
    for (unsigned i = 0; i < instr->form.dst_count; i++)
      if (instr->dst[i].kind == IR_REG) p->of[instr->dst[i].id].defined = p->position;
  }
  p->position++;
  note_use(p, block->condition, block);
  VEC_EACH (succ, &block->succs) {
    IR_EACH_PHI (phi, *succ) note_use(p, phi->src[ir_pred_index(*succ, block)], block);
  }
  if (block->ending == IR_RETURN) {
    VEC_EACH (result, &p->e->fn->function->results) note_use(p, *result, block);
  }
}

static bool is_phi(const emitter *e, uint32_t id) {
  return e->shapes->defs.of[id] && e->shapes->defs.of[id]->form.op == IR_OP_PHI;
}

bool emit_is_at_hand(const emitter *e, uint32_t id) {
  const ir_instr *def = e->shapes->defs.of[id];
  return e->shapes->of[id].known_bits >= e->fn->function->registers.items[id].bits ||
         (def && def->form.op == IR_OP_MOV && def->src[0].kind == IR_SPECIAL &&
          def->src[0].id == IR_SR_WARPID);
}

static bool is_head_phi(const emitter *e, uint32_t id) {
  return is_phi(e, id) && cpu_is_head(&e->fn->regions, e->registers[id].home);
}

static void place(const planner *p, uint32_t id, bool is_vector) {
  emitter *e = p->e;
  emit_part *part = is_vector ? &e->registers[id].vector : &e->registers[id].scalar;
  const usage *u = &p->of[id];
  if (!part->exists || (!is_vector && !is_phi(e, id) && emit_is_at_hand(e, id))) return;
  LLVMTypeRef type = emit_part_type(e, id, is_vector);
  bool is_shared = e->shapes->of[id].spread <= IR_BLOCK_UNIFORM;
  bool crosses = u->in_other_region || is_head_phi(e, id);
  if (crosses && !is_shared && !part->offset) {
    uint32_t bytes = MAX_OF(ll_element_bits(type) / 8, 1U) * (is_vector ? e->lanes : 1);
    part->offset = 1 + emit_reserve_context(e, bytes);
  }
  if (is_head_phi(e, id) && !is_shared) return;
  // The vectors that have not yet run must still see the old value.
  if (is_head_phi(e, id)) part->incoming = emit_block_variable(e, type);
  if (u->in_other_block || is_phi(e, id) || (crosses && is_shared))
    part->variable = (crosses && is_shared ? emit_block_variable : ll_variable)(e, type);
}

// A value that goes round a loop of regions takes its phi's place in the context, if the phi is
// dead by then. That saves a copy in each iteration.
static void share_with_phi(const planner *p, const ir_instr *phi, bool is_vector) {
  emitter *e = p->e;
  uint32_t id = phi->dst[0].id;
  const emit_part *own = is_vector ? &e->registers[id].vector : &e->registers[id].scalar;
  for (unsigned i = 0; own->offset && i < phi->form.src_count; i++) {
    ir_operand next = phi->src[i];
    if (next.kind != IR_REG || phi->block->preds.items[i]->index < phi->block->index) continue;
    emit_register *r = &e->registers[next.id];
    emit_part *part = is_vector ? &r->vector : &r->scalar;
    const usage *u = &p->of[next.id];
    const ir_instr *def = e->shapes->defs.of[next.id];
    if (part->exists && !part->offset && u->in_other_region && !is_head_phi(e, next.id) &&
        e->shapes->of[next.id].spread == e->shapes->of[id].spread &&
        e->shapes->cfg.loop_of[r->home->index] == e->shapes->cfg.loop_of[phi->block->index] &&
        p->of[id].last + (def->form.dst_count > 1 || e->registers[id].scalar.exists) <=
            u->defined &&
        r->has_raw_nan <= e->registers[id].has_raw_nan)
      part->offset = own->offset;
  }
}

static void place_all(const planner *p, bool is_vector) {
  emitter *e = p->e;
  uint32_t count = e->fn->function->registers.count;
  for (uint32_t id = 0; id < count; id++) {
    if (!is_head_phi(e, id)) continue;
    place(p, id, is_vector);
    share_with_phi(p, e->shapes->defs.of[id], is_vector);
  }
  for (uint32_t id = 0; id < count; id++)
    if (!is_head_phi(e, id)) place(p, id, is_vector);
}

void emit_plan_storage(emitter *e) {
  uint32_t count = e->fn->function->registers.count;
  e->registers = ARENA_ARRAY(&e->m->arena, emit_register, count);
  planner p = {e, .of = ARENA_ARRAY(&e->m->arena, usage, count)};
  describe_all(e);
  demand_vectors(e);
  emit_find_raw_nans(e);
  VEC_EACH (block, &e->fn->function->blocks) note_block(&p, *block);
  place_all(&p, false);
  place_all(&p, true);
}
