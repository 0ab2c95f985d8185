// What each instruction does to shapes. Where a result is exact, its lane 0 is the instruction
// applied to its sources' lane 0, so a code generator needs no rule of its own for it.
#include "ir/analysis/shape.h"

#include "ir/execute.h"
#include "ir/opcode.h"

// Offsets beyond this do not come from indexing, and are not worth believing in.
enum { LARGEST_LIKELY_OFFSET = 1 << 24 };

static const ir_shape VARYING = {.spread = IR_VARYING};

typedef struct rule {
  const ir_shapes *shapes;
  const ir_instr *instr;
  unsigned bits; // of the instruction's first type
  ir_shape a, b;
  uint64_t offsets[IR_WARP_SIZE]; // of the result, being worked out
} rule;

#define EACH_LANE(lane, r) for (unsigned lane = 0; (lane) < (r)->shapes->lanes; (lane)++)

static uint64_t offset_of(ir_shape shape, unsigned lane) {
  return (uint64_t)ir_lane_offset(shape, lane);
}

static bool is_constant(ir_shape shape, unsigned bits) {
  return ir_is_uniform(shape) && shape.known_bits >= bits;
}

static unsigned known_zeros(ir_shape shape) {
  return (unsigned)MIN_OF(shape.known ? __builtin_ctzll(shape.known) : 64, shape.known_bits);
}

static bool has_likely_offsets(const rule *r, ir_shape shape) {
  EACH_LANE(lane, r) {
    if (offset_of(shape, lane) + LARGEST_LIKELY_OFFSET > 2ULL * LARGEST_LIKELY_OFFSET) return false;
  }
  return true;
}

static ir_shape guess(const rule *r, ir_shape like) {
  if (like.spread == IR_VARYING || !has_likely_offsets(r, like)) return VARYING;
  return (ir_shape){IR_PATTERN, IR_GUESSED, .offsets = like.offsets};
}

// The shape with r->offsets, for sources r->a and r->b.
static ir_shape result(const rule *r, unsigned known_bits, uint64_t known) {
  ir_shape shape = {.spread = MAX_OF(r->a.spread, r->b.spread),
                    .certainty = MAX_OF(r->a.certainty, r->b.certainty)};
  if (shape.certainty == IR_EXACT) {
    shape.known_bits = (uint8_t)MIN_OF(known_bits, r->bits);
    shape.known = zero_extend(known, shape.known_bits);
  }
  if (shape.spread != IR_PATTERN) return shape;
  int64_t *offsets = ARENA_ARRAY(r->shapes->arena, int64_t, r->shapes->lanes);
  EACH_LANE(lane, r) {
    offsets[lane] = sign_extend(r->offsets[lane] - r->offsets[0], r->bits);
    if (offsets[lane]) shape.offsets = offsets;
  }
  if (!shape.offsets && shape.certainty == IR_EXACT) shape.spread = IR_VECTOR_UNIFORM;
  return shape;
}

static ir_shape add(rule *r, uint64_t sign) {
  EACH_LANE(lane, r) r->offsets[lane] = offset_of(r->a, lane) + sign * offset_of(r->b, lane);
  return result(r, MIN_OF(r->a.known_bits, r->b.known_bits), r->a.known + sign * r->b.known);
}

static ir_shape multiply(rule *r) {
  ir_shape a = r->a, b = r->b;
  if ((a.offsets && !is_constant(b, r->bits)) || (b.offsets && !is_constant(a, r->bits)))
    return VARYING;
  EACH_LANE(lane, r) r->offsets[lane] = offset_of(a, lane) * b.known + offset_of(b, lane) * a.known;
  ir_shape shape = result(r, MIN_OF(a.known_bits + known_zeros(b), b.known_bits + known_zeros(a)),
                          a.known * b.known);
  bool is_scaling = is_constant(a, r->bits) || is_constant(b, r->bits);
  return shape.certainty == IR_AS_ADDRESS && !is_scaling ? guess(r, shape) : shape;
}

static ir_shape shift_left(rule *r) {
  if (!is_constant(r->b, 32)) {
    if (r->a.offsets || r->b.offsets) return VARYING;
    ir_shape shape = result(r, known_zeros(r->a), 0);
    return ir_is_exact(shape) ? shape : guess(r, shape);
  }
  uint64_t amount = zero_extend(r->b.known, 32);
  r->b.known = amount < 64 ? 1ULL << amount : 0;
  r->b.known_bits = 64;
  return multiply(r);
}

// How many low bits hold all the differences between the lanes, if lane 0's are known and no lane
// carries out of them: then each lane is those bits beside upper bits that all share. Or -1.
static int low_field(const rule *r, ir_shape shape, unsigned bits) {
  if (!ir_is_exact(shape)) return -1;
  uint64_t differing = 0;
  EACH_LANE(lane, r) differing |= shape.known ^ (shape.known + offset_of(shape, lane));
  differing = zero_extend(differing, bits);
  int width = differing ? 64 - __builtin_clzll(differing) : 0;
  return width <= shape.known_bits ? width : -1;
}

bool ir_never_wraps(const ir_shapes *shapes, ir_shape shape, unsigned bits) {
  int field = low_field(&(rule){.shapes = shapes}, shape, bits);
  return field >= 0 && (unsigned)field < bits;
}

static uint64_t apply_logic(ir_op op, uint64_t a, uint64_t b) {
  if (op == IR_OP_AND) return a & b;
  return op == IR_OP_OR ? a | b : a ^ b;
}

// Each source's low `width` bits are known in every lane, and the rest of the result is shared.
static ir_shape logic_on_low_bits(rule *r, ir_op op, unsigned width) {
  EACH_LANE(lane, r) {
    uint64_t a = r->a.known + offset_of(r->a, lane), b = r->b.known + offset_of(r->b, lane);
    r->offsets[lane] = zero_extend(apply_logic(op, a, b), width);
  }
  unsigned known_bits = MIN_OF(r->a.known_bits, r->b.known_bits);
  if (op == IR_OP_AND && is_constant(r->b, r->bits) &&
      zero_extend(r->b.known, r->bits) <= low_mask(known_bits))
    known_bits = r->bits;
  uint64_t known = apply_logic(op, r->a.known, r->b.known);
  if (op == IR_OP_AND)
    known_bits = MAX_OF(known_bits, MAX_OF(known_zeros(r->a), known_zeros(r->b)));
  return result(r, known_bits, known);
}

static ir_shape logic(rule *r, ir_op op) {
  ir_shape a = r->a, b = r->b;
  unsigned known_bits = MIN_OF(a.known_bits, b.known_bits);
  int field_a = low_field(r, a, r->bits), field_b = low_field(r, b, r->bits);
  if (field_a >= 0 && field_b >= 0 && (unsigned)MAX_OF(field_a, field_b) <= known_bits)
    return logic_on_low_bits(r, op, (unsigned)MAX_OF(field_a, field_b));
  uint64_t mask = zero_extend(b.known, r->bits);
  if (op == IR_OP_AND && ir_is_exact(a) && is_constant(b, r->bits) && mask <= low_mask(known_bits))
    return logic_on_low_bits(r, op, known_bits);
  if (a.offsets && b.offsets) return op == IR_OP_AND ? VARYING : guess(r, add(r, 1));
  if (op == IR_OP_AND && is_constant(b, r->bits) && a.offsets) {
    // A mask that cuts through the pattern leaves a sawtooth that starts anywhere.
    uint64_t span = offset_of(a, r->shapes->lanes - 1);
    if (mask < 2 * span) return VARYING;
    if ((mask & -mask) > span) return guess(r, b);
    if (((mask & -mask) - 1) & offset_of(a, 1)) return VARYING;
  }
  return guess(r, a.offsets ? a : b);
}

static ir_shape shift_right(rule *r) {
  ir_shape a = r->a;
  if (r->b.offsets) return VARYING;
  if (!is_constant(r->b, 32))
    return ir_is_uniform(a) && ir_is_uniform(r->b) ? result(r, 0, 0) : guess(r, (ir_shape){0});
  uint64_t amount = zero_extend(r->b.known, 32);
  if (amount >= r->bits) return ir_is_uniform(a) ? result(r, 0, 0) : VARYING;
  bool is_signed = ir_type_is_signed(r->instr->form.types[0]);
  int field = low_field(r, a, r->bits);
  bool is_exact = field >= 0 && (unsigned)field + is_signed <= r->bits;
  EACH_LANE(lane, r) {
    r->offsets[lane] = is_exact ? zero_extend(a.known + offset_of(a, lane), r->bits) >> amount
                                : (uint64_t)(ir_lane_offset(a, lane) >> amount);
  }
  if (!is_exact) return has_likely_offsets(r, a) ? guess(r, result(r, 0, 0)) : VARYING;
  if (a.known_bits >= r->bits && !is_signed) return result(r, r->bits, r->offsets[0]);
  unsigned known_bits = MIN_OF(a.known_bits, r->bits);
  return result(r, known_bits > amount ? known_bits - (unsigned)amount : 0, a.known >> amount);
}

static ir_shape resize(rule *r) {
  ir_shape a = r->a;
  unsigned from = ir_type_bits(r->instr->form.types[1]);
  bool is_signed = ir_type_is_signed(r->instr->form.types[1]);
  EACH_LANE(lane, r) r->offsets[lane] = offset_of(a, lane);
  if (r->bits <= from) return result(r, a.known_bits, a.known);

  int field = low_field(r, a, from);
  if (field >= 0 && (unsigned)field + is_signed <= from) {
    EACH_LANE(lane, r) r->offsets[lane] = zero_extend(a.known + offset_of(a, lane), from);
    if (a.known_bits < from) return result(r, a.known_bits, a.known);
    return result(r, 64, is_signed ? (uint64_t)sign_extend(a.known, from) : r->offsets[0]);
  }
  if (from != 32 || !ir_is_exact(a) || r->shapes->has_huge_memory || !has_likely_offsets(r, a))
    return guess(r, a);
  return (ir_shape){IR_PATTERN, IR_AS_ADDRESS, .offsets = a.offsets};
}

// `x < limit` is the same in all lanes if they differ only in bits where the limit is zero.
static bool is_uniform_comparison(const rule *r) {
  const ir_form *form = &r->instr->form;
  int field = low_field(r, r->a, r->bits);
  if (!ir_type_is_integer(form->types[0]) || form->src_count != 2 || !ir_is_uniform(r->b) ||
      field < 0 || (unsigned)field >= r->bits || r->b.known_bits < field)
    return false;
  uint64_t low = zero_extend(r->b.known, (unsigned)field);
  if (IR_HAS_ONLY(form, IR_W_LT, IR_W_GE, IR_W_LO, IR_W_HS)) return low == 0;
  return IR_HAS_ONLY(form, IR_W_LE, IR_W_GT, IR_W_LS, IR_W_HI) && low == low_mask((unsigned)field);
}

// A choice between an index and a bound, or between two indices, mostly goes one way.
static ir_shape either(const rule *r) {
  if (r->a.offsets && r->b.offsets) return guess(r, ir_shape_meet(r->shapes, r->a, r->b));
  if (r->a.spread == IR_VARYING || r->b.spread == IR_VARYING) return VARYING;
  return guess(r, r->a.offsets ? r->a : r->b);
}

static ir_shape select_between(const rule *r) {
  ir_shape condition = ir_shape_of(r->shapes, r->instr->src[2]);
  ir_shape shape = ir_shape_meet(r->shapes, r->a, r->b);
  if (!ir_is_uniform(condition) || shape.spread == IR_VARYING) {
    bool is_data = ir_is_uniform(r->a) && ir_is_uniform(r->b);
    return is_data || r->bits == 1 ? VARYING : either(r);
  }
  shape.spread = MAX_OF(shape.spread, condition.spread);
  return shape;
}

static ir_shape special_shape(rule *r, ir_special special) {
  if (special == IR_SR_LANEID) {
    r->a.spread = IR_PATTERN;
    EACH_LANE(lane, r) r->offsets[lane] = lane;
    return result(r, 64, 0);
  }
  bool is_fixed = ir_specials[special].variation == IR_VARIES_BY_BLOCK;
  return (ir_shape){.spread = is_fixed ? IR_FIXED : IR_VECTOR_UNIFORM};
}

static ir_shape load_shape(const rule *r) {
  const ir_form *form = &r->instr->form;
  if (!ir_is_uniform(r->a) || !ir_is_simple_access(r->instr)) return VARYING;
  ir_spread least = IR_BLOCK_UNIFORM;
  if (ir_reach_of(form) == IR_REACH_CONSTANT) least = IR_FIXED;
  if (ir_is_ordered(form) || ir_reach_of(form) == IR_REACH_LOCAL) least = IR_VECTOR_UNIFORM;
  return (ir_shape){.spread = MAX_OF(r->a.spread, least)};
}

static bool has_full_member_mask(const rule *r) {
  int index = ir_member_mask_source(&r->instr->form);
  return index >= 0 && ir_is_uniform(ir_shape_of(r->shapes, r->instr->src[index]));
}

// A shuffle that sends one lane's value to the whole warp.
static bool is_broadcast(const rule *r) {
  const ir_instr *instr = r->instr;
  return ir_has(&instr->form, IR_W_IDX) && ir_is_uniform(r->b) && instr->src[2].kind == IR_IMM &&
         (instr->src[2].value & 0x1f1f) == 0x1f && has_full_member_mask(r);
}

static ir_shape effect_shape(const rule *r) {
  const ir_shape warp_wide = {.spread = IR_VECTOR_UNIFORM};
  switch (r->instr->form.op) {
  case IR_OP_LD: return load_shape(r);
  case IR_OP_BAR:
    // With a thread count, different warps may take part in different reductions.
    return r->instr->form.src_count == 2 ? (ir_shape){.spread = IR_BLOCK_UNIFORM} : warp_wide;
  case IR_OP_ACTIVEMASK: return warp_wide;
  case IR_OP_VOTE:
  case IR_OP_REDUX: return has_full_member_mask(r) ? warp_wide : VARYING;
  case IR_OP_SHFL: return is_broadcast(r) ? warp_wide : VARYING;
  default: return VARYING;
  }
}

// The rules for integer instructions whose sources are not varying. Returns false if there is none.
static bool integer_shape(rule *r, ir_shape *shape) {
  ir_op op = r->instr->form.op;
  if (!ir_is_plain(r->instr, op) || r->bits == 1) return false;
  switch (op) {
  case IR_OP_ADD: *shape = add(r, 1); return true;
  case IR_OP_SUB: *shape = add(r, ~0ULL); return true;
  case IR_OP_MUL: *shape = multiply(r); return true;
  case IR_OP_SHL: *shape = shift_left(r); return true;
  case IR_OP_SHR: *shape = shift_right(r); return true;
  case IR_OP_CVT: *shape = resize(r); return true;
  case IR_OP_AND:
  case IR_OP_OR:
  case IR_OP_XOR: *shape = logic(r, op); return true;
  default: return false;
  }
}

// For a pure instruction that has no exact rule and a source that is not uniform.
static ir_shape likely_shape(const rule *r) {
  const ir_instr *instr = r->instr;
  if (ir_is_plain(instr, IR_OP_MIN) || ir_is_plain(instr, IR_OP_MAX)) return either(r);
  if (ir_is_plain(instr, IR_OP_ABS)) return guess(r, r->a);
  if (r->b.offsets || !has_likely_offsets(r, r->a)) return VARYING;
  if (ir_is_plain(instr, IR_OP_REM)) return guess(r, r->a);
  // nvcc divides by a constant with the high half of a product.
  bool divides = ir_is_plain(instr, IR_OP_DIV) ||
                 (instr->form.op == IR_OP_MUL && ir_has(&instr->form, IR_W_HI));
  return divides ? guess(r, r->b) : VARYING;
}

ir_shape ir_shape_rule(const ir_shapes *shapes, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  rule r = {shapes, instr, .bits = ir_type_bits(form->types[0])};
  r.a = ir_shape_of(shapes, form->src_count > 0 ? instr->src[0] : ir_imm(0));
  r.b = ir_shape_of(shapes, form->src_count > 1 ? instr->src[1] : ir_imm(0));
  if (form->src_count && instr->src[0].kind == IR_SPECIAL)
    return special_shape(&r, instr->src[0].id);
  if (form->op == IR_OP_LD || !ir_is_pure(instr)) return effect_shape(&r);
  if (ir_is_plain(instr, IR_OP_MOV)) return r.a;
  if (ir_is_plain(instr, IR_OP_SELP)) return select_between(&r);

  ir_spread widest = IR_FIXED;
  for (unsigned i = 0; i < form->src_count; i++)
    widest = MAX_OF(widest, ir_shape_of(shapes, instr->src[i]).spread);
  if (widest == IR_VARYING) return VARYING;
  if (form->op == IR_OP_CVTA) return (ir_shape){r.a.spread, r.a.certainty, .offsets = r.a.offsets};
  ir_shape shape;
  if (integer_shape(&r, &shape)) return shape;
  if (widest <= IR_VECTOR_UNIFORM) return (ir_shape){.spread = (uint8_t)widest};
  if (form->op == IR_OP_SETP && is_uniform_comparison(&r))
    return (ir_shape){.spread = IR_VECTOR_UNIFORM};
  return likely_shape(&r);
}
