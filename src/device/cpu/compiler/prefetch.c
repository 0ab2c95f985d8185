#include "device/cpu/compiler/prefetch.h"

#include <stdlib.h>

#include "device/cpu/compiler/strides.h"
#include "ir/passes/integer.h"

enum { SEARCH_DEPTH = 14, CACHE_LINE = 64, THREADS_AHEAD = 1024 };

// Works out how much a value will have grown, treating what it cannot follow as constant: a wrong
// prefetch is harmless.
typedef struct forecast {
  ir_builder b;
  const ir_shapes *shapes;
  const ir_loop *loop;       // look ahead in this loop; or if NULL, to a later block
  uint32_t distance;         // in iterations or blocks
  ir_operand block_steps[3]; // how far the later block's index is from this one's
} forecast;

static const ir_operand ZERO = {.kind = IR_IMM};

static bool is_zero(ir_operand x) {
  return x.kind == IR_IMM && !x.value;
}

static ir_operand growth(forecast *f, ir_operand value, unsigned depth);

// Whether a value can be used at the access, and is the same for all of its lanes.
static bool is_usable(const forecast *f, ir_operand value) {
  const ir_instr *def = ir_def_of(&f->shapes->defs, value);
  return ir_is_uniform(ir_shape_of(f->shapes, value)) &&
         (!def || ir_dominates(&f->shapes->cfg, def->block, f->b.block));
}

static ir_operand phi_growth(forecast *f, const ir_instr *phi, unsigned depth) {
  unsigned first = phi->form.src_count > 1 &&
                   phi->block->preds.items[1]->index < phi->block->preds.items[0]->index;
  if (!f->loop) return growth(f, phi->src[first], depth);
  if (phi->block->index != f->loop->first) return ZERO;
  unsigned bits = ir_type_bits(phi->form.types[0]);
  ir_operand sum = ZERO, next = phi->src[!first];
  for (const ir_instr *add = NULL;
       depth-- && (add = ir_match(&f->shapes->defs, next, IR_OP_ADD));) {
    const ir_instr *right = ir_def_of(&f->shapes->defs, add->src[1]);
    unsigned side = right && ir_loop_contains(f->loop, right->block) ? 0 : 1;
    const ir_instr *step = ir_def_of(&f->shapes->defs, add->src[side]);
    if (!is_usable(f, add->src[side]) || (step && ir_loop_contains(f->loop, step->block)))
      return ZERO;
    sum = ir_binary(&f->b, IR_OP_ADD, bits, sum, add->src[side]);
    next = add->src[!side];
  }
  return ir_same_operand(next, phi->dst[0])
             ? ir_binary(&f->b, IR_OP_MUL, bits, sum, ir_imm(f->distance))
             : ZERO;
}

static ir_operand growth(forecast *f, ir_operand value, unsigned depth) {
  const ir_instr *def = ir_def_of(&f->shapes->defs, value);
  if (!def || !depth-- || !def->form.src_count || !ir_loop_contains(f->loop, def->block))
    return ZERO;
  ir_op op = def->form.op;
  if (op == IR_OP_PHI) return phi_growth(f, def, depth);
  if (!ir_is_plain(def, op) || !ir_is_pure(def)) return ZERO;
  if (def->src[0].kind == IR_SPECIAL) {
    uint32_t dimension = def->src[0].id - IR_SR_CTAID_X;
    return !f->loop && dimension < 3 ? f->block_steps[dimension] : ZERO;
  }
  unsigned bits = ir_type_bits(def->form.types[0]);
  ir_operand a = growth(f, def->src[0], depth);
  if (op == IR_OP_CVT)
    return is_zero(a) ? a : ir_resize(&f->b, a, ir_type_bits(def->form.types[1]), bits, true);
  ir_operand b = def->form.src_count > 1 ? growth(f, def->src[1], depth) : ZERO;
  if (is_zero(a) && is_zero(b)) return ZERO;
  switch (op) {
  case IR_OP_ADD:
  case IR_OP_SUB: return ir_binary(&f->b, op, bits, a, b);
  case IR_OP_MUL:
    if (is_zero(a))
      return is_usable(f, def->src[0]) ? ir_binary(&f->b, op, bits, b, def->src[0]) : ZERO;
    // fall through
  case IR_OP_SHL:
    return is_usable(f, def->src[1]) ? ir_binary(&f->b, op, bits, a, def->src[1]) : ZERO;
  case IR_OP_OR:
  case IR_OP_MIN:
  case IR_OP_MAX:
  case IR_OP_SELP: return is_zero(a) ? b : a;
  default: return ZERO;
  }
}

// Blocks run in order, so the later one is further along x, or else in the next row or plane.
static void find_block_steps(forecast *f) {
  ir_builder *b = &f->b;
  ir_operand step = ir_imm(f->distance);
  for (unsigned d = 0; d < 2; d++) {
    ir_operand size = ir_read_special(b, IR_SR_NCTAID_X + d);
    ir_operand later = ir_binary(b, IR_OP_ADD, 32, ir_read_special(b, IR_SR_CTAID_X + d), step);
    ir_operand wraps = ir_compare(b, IR_W_GE, IR_U32, later, size);
    f->block_steps[d] = ir_binary(b, IR_OP_SUB, 32, step, ir_select(b, 32, wraps, size, ZERO));
    step = ir_select(b, 32, wraps, ir_imm(1), ZERO);
  }
  f->block_steps[2] = step;
}

static bool is_worth_prefetching(const ir_shapes *shapes, const ir_instr *instr) {
  return cpu_is_global_access(instr) && instr->form.op != IR_OP_PREFETCH &&
         instr->src[0].kind == IR_REG && ir_register_bits(shapes->function, instr->src[0]) == 64 &&
         ir_shape_of(shapes, instr->src[0]).spread <= IR_PATTERN;
}

// Short steps are a problem only when each row of the block makes a stream of its own.
static bool outruns_hardware(const ir_shapes *shapes, const ir_loop *loop, const ir_instr *access,
                             bool has_rows) {
  cpu_stride stride = cpu_stride_in_loop(shapes, loop, access->src[0]);
  if (stride == CPU_STRIDE_NEAR) return has_rows && ir_shape_of(shapes, access->src[0]).offsets;
  return stride == CPU_STRIDE_FAR;
}

typedef VEC(const ir_instr *) accesses;

static bool is_covered(const ir_shapes *shapes, const accesses *earlier, const ir_instr *access) {
  VEC_EACH (other, earlier) {
    ir_operand address = (*other)->src[0];
    if (address.id == access->src[0].id &&
        llabs(address.value - access->src[0].value) < CACHE_LINE &&
        ir_dominates(&shapes->cfg, (*other)->block, access->block))
      return true;
  }
  return false;
}

void cpu_insert_prefetches(ir_program *program, ir_function *function, const ir_shapes *shapes,
                           const ir_layout *layout) {

  forecast f = {ir_builder_at_start(program, function, function->blocks.items[0]), shapes,
                .distance = (uint32_t)divide_up(THREADS_AHEAD, ir_layout_threads(layout))};
  find_block_steps(&f);
  bool has_rows = layout->block[1] * layout->block[2] > 1;
  accesses done = {0};
  IR_EACH_IN_FUNCTION (instr, function) {
    if (!is_worth_prefetching(shapes, instr) || is_covered(shapes, &done, instr)) continue;
    f.loop = shapes->cfg.loop_of[instr->block->index];
    if (f.loop ? !outruns_hardware(shapes, f.loop, instr, has_rows) : !has_rows) continue;
    f.b = ir_builder_before(program, function, instr);
    ir_operand ahead = growth(&f, instr->src[0], SEARCH_DEPTH);
    if (is_zero(ahead)) continue;
    ir_operand target = ir_binary(&f.b, IR_OP_ADD, 64, ir_address_base(instr->src[0]), ahead);
    ir_form form = IR_FORM(PREFETCH, IR_NO_TYPE, IR_W_GLOBAL, IR_W_L1);
    form.src_count = 1;
    ir_emit(&f.b, &form)->src[0] = ir_address(target, instr->src[0].value);
    VEC_PUSH(shapes->arena, &done, instr);
  }
}
