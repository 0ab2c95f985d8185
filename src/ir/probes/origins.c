// Which shared or local array an address was derived from. Arrays lie side by side, so the address
// alone cannot show that an access has run from one into the next.
#include "ir/probes/prober.h"

static const ir_origin MIXED = {.is_mixed = true};

static uint32_t add_area(ir_program *program, ir_area area) {
  VEC_PUSH(&program->arena, &program->areas, area);
  return program->areas.count;
}

static bool is_named(const ir_function *function, ir_operand operand, const char *name) {
  const char *own = operand.kind == IR_REG ? function->registers.items[operand.id].name : NULL;
  return own && strcmp(own, name) == 0;
}

// LLVM puts all of a function's arrays in one variable, and takes the address of each with an
// unsigned addition to %SPL or, for a generic address, to %SP. Indexing uses signed ones.
static bool takes_object(const ir_function *function, const ir_instr *instr) {
  return ir_is_plain(instr, IR_OP_ADD) && instr->form.types[0] == IR_U64 &&
         instr->src[1].kind == IR_IMM &&
         (is_named(function, instr->src[0], "%SPL") || is_named(function, instr->src[0], "%SP"));
}

void ir_find_frame_objects(ir_program *program, ir_function *function) {
  arena scratch = {0};
  VEC(ir_instr *) takers = {0};
  ir_operand depot = {0};
  IR_EACH_IN_FUNCTION (instr, function) {
    if (takes_object(function, instr)) VEC_PUSH(&scratch, &takers, instr);
    if (ir_is_plain(instr, IR_OP_MOV) && is_named(function, instr->dst[0], "%SPL"))
      depot = instr->src[0];
  }
  for (uint32_t i = 0; depot.kind == IR_FRAME && depot.id && i < takers.count; i++) {
    ir_instr *taker = takers.items[i];
    int64_t start = taker->src[1].value, end = program->areas.items[depot.id - 1].bytes;
    VEC_EACH (other, &takers) {
      if ((*other)->src[1].value > start) end = MIN_OF(end, (*other)->src[1].value);
    }
    if (start < 0 || start >= end) continue;
    ir_operand object = {IR_FRAME, .value = depot.value + start};
    object.id = add_area(program, (ir_area){NULL, IR_SPACE_LOCAL, 0, (uint32_t)(end - start)});
    ir_builder b = ir_builder_before(program, function, taker);
    object = IR_VALUE(&b, IR_FORM(MOV, IR_B64), 64, object);
    if (is_named(function, taker->src[0], "%SP"))
      object = IR_VALUE(&b, IR_FORM(CVTA, IR_U64, IR_W_LOCAL), 64, object);
    ir_instr *move = ir_emit_move(&b, taker->dst[0], object);
    move->guard = taker->guard;
    move->guard_negated = taker->guard_negated;
    ir_remove(taker);
  }
  arena_free(&scratch);
}

// Inlining moves a frame, so each copy of a local array becomes an area of its own.
static uint32_t placed_area(ir_program *program, ir_operand frame) {
  ir_area area = program->areas.items[frame.id - 1];
  area.start = (uint32_t)frame.value;
  for (uint32_t i = 0; i < program->areas.count; i++) {
    const ir_area *known = &program->areas.items[i];
    if (known->space == IR_SPACE_LOCAL && known->start == area.start && known->bytes == area.bytes)
      return i + 1;
  }
  return add_area(program, area);
}

ir_origin ir_origin_of(ir_prober *p, ir_operand operand) {
  if (operand.kind == IR_REG)
    return operand.id < p->register_count ? p->origins[operand.id] : (ir_origin){0};
  if ((operand.kind != IR_IMM && operand.kind != IR_FRAME) || !operand.id) return (ir_origin){0};
  return operand.id > UINT16_MAX ? MIXED : (ir_origin){.areas = {(uint16_t)operand.id}};
}

static bool is_empty(ir_origin origin) {
  return !origin.areas[0] && !origin.is_mixed;
}

// Returns whether `to` grew.
static bool merge(ir_origin *to, ir_origin from) {
  ir_origin old = *to;
  for (unsigned i = 0; i < IR_MAX_SITE_AREAS && from.areas[i]; i++) {
    unsigned at = 0;
    while (at < IR_MAX_SITE_AREAS && to->areas[at] && to->areas[at] != from.areas[i]) at++;
    if (at == IR_MAX_SITE_AREAS)
      to->is_mixed = true;
    else
      to->areas[at] = from.areas[i];
  }
  to->is_mixed |= from.is_mixed;
  return to->is_mixed != old.is_mixed || memcmp(to->areas, old.areas, sizeof old.areas) != 0;
}

// Whether the result is still a pointer into the same area, if this source is one.
static bool keeps_origin(const ir_instr *instr, unsigned index) {
  switch (instr->form.op) {
  case IR_OP_MOV: return ir_is_plain(instr, IR_OP_MOV);
  case IR_OP_CVT:
  case IR_OP_CVTA:
  case IR_OP_ADD:
  case IR_OP_AND:
  case IR_OP_OR:
  case IR_OP_XOR:
  case IR_OP_SELP: return true;
  case IR_OP_SUB: return index == 0;
  case IR_OP_MAD: return index == 2;
  default: return false;
  }
}

static ir_origin origin_of_result(ir_prober *p, const ir_instr *instr, bool knows_pointers) {
  ir_origin result = {0};
  ir_op op = instr->form.op;
  for (unsigned i = 0; i < instr->form.src_count; i++) {
    ir_origin source = ir_origin_of(p, instr->src[i]);
    if (instr->src[i].is_address || op == IR_OP_SETP || op == IR_OP_CALL) continue;
    bool is_other_arm = knows_pointers && op == IR_OP_SELP && i < 2 && is_empty(source);
    if (is_other_arm && !is_empty(ir_origin_of(p, instr->dst[0]))) merge(&result, MIXED);
    if (!is_empty(source)) merge(&result, keeps_origin(instr, i) ? source : MIXED);
  }
  return result;
}

// Once it is known which registers hold pointers to areas, any other value that one of them is
// given is a pointer from elsewhere.
static void spread(ir_prober *p, bool knows_pointers) {
  for (bool changed = true; changed;) {
    changed = false;
    IR_EACH_IN_FUNCTION (instr, p->function) {
      if (!instr->form.dst_count) continue;
      ir_origin result = origin_of_result(p, instr, knows_pointers);
      for (unsigned i = 0; i < instr->form.dst_count; i++) {
        if (instr->dst[i].kind != IR_REG) continue;
        ir_origin *own = &p->origins[instr->dst[i].id];
        changed |=
            merge(own, knows_pointers && is_empty(result) && !is_empty(*own) ? MIXED : result);
      }
    }
  }
}

void ir_find_origins(ir_prober *p) {
  p->origins = ARENA_ARRAY(&p->scratch, ir_origin, p->register_count);
  IR_EACH_IN_FUNCTION (instr, p->function) {
    for (ir_operand *x = instr->src; x < instr->src + instr->form.src_count; x++)
      if (x->kind == IR_FRAME && x->id) x->id = placed_area(p->program, *x);
  }
  spread(p, false);
  VEC_EACH (param, &p->function->params) {
    if (param->kind == IR_REG && !is_empty(p->origins[param->id]))
      p->origins[param->id].is_mixed = true;
  }
  spread(p, true);
}

void ir_forget_origins(ir_prober *p) {
  IR_EACH_IN_FUNCTION (instr, p->function) {
    for (ir_operand *x = instr->src; x < instr->src + instr->form.src_count; x++)
      if (x->kind == IR_IMM || x->kind == IR_FRAME) x->id = 0;
  }
}
