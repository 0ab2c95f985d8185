// nvcc keeps a pointer for each thread and advances it. As a vector that is four registers or more
// and hides the index that it came from; split, the loop carries one scalar.
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

enum { LONGEST_CHAIN = 16 };

// The terms that one iteration adds to `phi` to make `next`, if they are all shared. Or -1.
static int find_steps(const ir_shapes *shapes, const ir_instr *phi, ir_operand next,
                      ir_operand *steps) {
  int count = 0;
  while (!ir_same_operand(next, phi->dst[0])) {
    const ir_instr *add = ir_match(&shapes->defs, next, IR_OP_ADD);
    if (!add || count == LONGEST_CHAIN) return -1;
    unsigned side = ir_shape_of(shapes, add->src[1]).spread <= IR_BLOCK_UNIFORM ? 1 : 0;
    if (ir_shape_of(shapes, add->src[side]).spread > IR_BLOCK_UNIFORM) return -1;
    steps[count++] = add->src[side];
    next = add->src[1 - side];
  }
  return count;
}

static void split(ir_program *program, ir_function *function, const ir_shapes *shapes,
                  ir_instr *phi) {
  ir_block *header = phi->block;
  unsigned back = header->preds.items[0]->index >= header->index ? 0 : 1;
  ir_operand steps[LONGEST_CHAIN], result = phi->dst[0], start = phi->src[1 - back];
  if (ir_shape_of(shapes, result).spread <= IR_BLOCK_UNIFORM) return;
  int count = find_steps(shapes, phi, phi->src[back], steps);
  if (count <= 0) return;

  unsigned bits = ir_register_bits(function, result);
  ir_operand sum = phi->dst[0] = ir_new_register(program, function, bits);
  ir_instr *body = header->first;
  while (body && body->form.op == IR_OP_PHI) body = body->next;
  ir_builder top = {program, function, header, body, phi->place};
  ir_emit_move(&top, result, ir_binary(&top, IR_OP_ADD, bits, start, sum));
  ir_builder bottom = ir_builder_at_end(program, function, header->preds.items[back]);
  for (int i = 0; i < count; i++) sum = ir_binary(&bottom, IR_OP_ADD, bits, sum, steps[i]);
  phi->src[1 - back] = ir_imm(0);
  phi->src[back] = sum;
}

void ir_split_inductions(ir_program *program, ir_function *function, const ir_shapes *shapes) {
  VEC_EACH (loop, &shapes->cfg.loops) {
    IR_EACH_PHI (phi, function->blocks.items[(*loop)->first]) split(program, function, shapes, phi);
  }
}
