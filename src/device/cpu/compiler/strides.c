#include "device/cpu/compiler/strides.h"

#include <math.h>

enum { SEARCH_DEPTH = 12, NEAR_BYTES = 128 };

// Steps are doubles so that "unknown but regular" can be infinity, and "irregular" NaN.
typedef struct walk {
  const ir_shapes *shapes;
  const ir_loop *loop;
} walk;

static double constant_of(const ir_instr *instr, unsigned index) {
  ir_operand operand = instr->src[index];
  if (operand.kind != IR_IMM) return INFINITY;
  return fabs((double)sign_extend((uint64_t)operand.value, ir_source_bits(instr, index)));
}

// What an iteration adds to a phi of the header.
static double induction_step(const walk *w, const ir_instr *phi) {
  ir_operand next = phi->src[ir_loop_contains(w->loop, phi->block->preds.items[0]) ? 0 : 1];
  double step = 0;
  for (unsigned depth = 0; depth < SEARCH_DEPTH; depth++) {
    if (ir_same_operand(next, phi->dst[0])) return step;
    const ir_instr *add = ir_match(&w->shapes->defs, next, IR_OP_ADD);
    if (!add) break;
    const ir_instr *left = ir_def_of(&w->shapes->defs, add->src[0]);
    unsigned onward = left && ir_loop_contains(w->loop, left->block) ? 0 : 1;
    step += constant_of(add, 1 - onward);
    next = add->src[onward];
  }
  return NAN;
}

static double times(double step, double factor) {
  return step == 0 ? 0 : step * factor;
}

static double step_of(const walk *w, ir_operand value, unsigned depth) {
  const ir_instr *def = ir_def_of(&w->shapes->defs, value);
  if (!def || !ir_loop_contains(w->loop, def->block) || !def->form.src_count) return 0;
  if (depth == SEARCH_DEPTH) return NAN;
  if (def->form.op == IR_OP_PHI)
    return def->block->index == w->loop->first ? induction_step(w, def) : NAN;
  if (!ir_is_pure(def)) return NAN;
  double a = step_of(w, def->src[0], depth + 1);
  double b = def->form.src_count > 1 ? step_of(w, def->src[1], depth + 1) : 0;
  if (ir_is_plain(def, IR_OP_MUL))
    return times(a, constant_of(def, 1)) + times(b, constant_of(def, 0));
  if (ir_is_plain(def, IR_OP_SHL)) return times(a, exp2(constant_of(def, 1))) + b;
  return a + b;
}

cpu_stride cpu_stride_in_loop(const ir_shapes *shapes, const ir_loop *loop, ir_operand address) {
  double step = step_of(&(walk){shapes, loop}, address, 0);
  if (isnan(step)) return CPU_STRIDE_WILD;
  if (step == 0) return CPU_STRIDE_NONE;
  return step <= NEAR_BYTES ? CPU_STRIDE_NEAR : CPU_STRIDE_FAR;
}

bool cpu_is_global_access(const ir_instr *instr) {
  ir_op op = instr->form.op;
  ir_reach reach = ir_reach_of(&instr->form);
  return (op == IR_OP_LD || op == IR_OP_ST || op == IR_OP_ATOM || op == IR_OP_RED) &&
         (reach == IR_REACH_GLOBAL || reach == IR_REACH_GENERIC);
}
