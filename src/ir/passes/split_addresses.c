// A gather takes one base and 32-bit indices. Keeping addresses in that shape halves the vectors
// that they need, and moves the rest of the sum to scalar registers.
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

enum { MOST_TERMS = 8 };

typedef struct term {
  ir_operand value;
  uint64_t scale;
} term;

typedef struct sum {
  term uniform[MOST_TERMS];
  unsigned count;
  term varying;
} sum;

// Follows the one path of varying values down a tree of 64-bit sums and constant products.
static sum take_apart(const ir_shapes *shapes, ir_operand address) {
  sum s = {.varying = {ir_address_base(address), 1}};
  for (;;) {
    const ir_instr *def = ir_def_of(&shapes->defs, s.varying.value);
    if (!def || !ir_is_plain(def, def->form.op) || def->form.src_count != 2) return s;
    ir_op op = def->form.op;
    unsigned side = ir_is_uniform(ir_shape_of(shapes, def->src[1])) ? 1 : 0;
    uint64_t constant = (uint64_t)def->src[1].value;
    if (op == IR_OP_ADD && s.count < MOST_TERMS &&
        ir_is_uniform(ir_shape_of(shapes, def->src[side])))
      s.uniform[s.count++] = (term){def->src[side], s.varying.scale};
    else if (op == IR_OP_MUL && def->src[1].kind == IR_IMM)
      s.varying.scale *= constant;
    else if (op == IR_OP_SHL && def->src[1].kind == IR_IMM && constant < 64)
      s.varying.scale <<= constant;
    else
      return s;
    s.varying.value = def->src[1 - side];
  }
}

static ir_operand scaled(ir_builder *b, term t) {
  return t.scale == 1 ? t.value : ir_binary(b, IR_OP_MUL, 64, t.value, ir_imm((int64_t)t.scale));
}

static void split(ir_program *program, ir_function *function, const ir_shapes *shapes,
                  ir_instr *access) {
  ir_operand *address = &access->src[0];
  if (ir_has_base(ir_shape_of(shapes, *address)) || ir_register_bits(function, *address) != 64)
    return;
  sum s = take_apart(shapes, *address);
  ir_builder b = ir_builder_before(program, function, access);
  ir_operand base = ir_imm(0);
  for (unsigned i = s.count; i-- > 0;) {
    ir_operand next = scaled(&b, s.uniform[i]);
    base = i + 1 == s.count ? next : ir_binary(&b, IR_OP_ADD, 64, base, next);
  }
  const ir_instr *widen = ir_match(&shapes->defs, s.varying.value, IR_OP_CVT);
  if (widen) s.varying.value = IR_VALUE(&b, widen->form, 64, widen->src[0]);
  *address = ir_address(ir_binary(&b, IR_OP_ADD, 64, base, scaled(&b, s.varying)), address->value);
}

void ir_split_addresses(ir_program *program, ir_function *function, const ir_shapes *shapes) {
  IR_EACH_IN_FUNCTION (instr, function) {
    ir_op op = instr->form.op;
    if ((ir_is_simple_access(instr) || op == IR_OP_ATOM || op == IR_OP_RED ||
         op == IR_OP_PREFETCH || (op == IR_OP_PROBE && instr->src[0].is_address)) &&
        !ir_reach_is_private(ir_reach_of(&instr->form)))
      split(program, function, shapes, instr);
  }
}
