#include "model/order.h"

ir_function *model_ordered_copy(arena *a, const ir_function *function, ir_cfg *cfg) {
  ir_function *copy = arena_copy(a, function, sizeof *function);
  copy->blocks = (ir_blocks){0};
  VEC_EACH (block, &function->blocks)
    VEC_PUSH(a, &copy->blocks, arena_copy(a, *block, sizeof **block));
  VEC_EACH (block, &copy->blocks) {
    ir_blocks succs = (*block)->succs;
    (*block)->succs = (*block)->preds = (ir_blocks){0};
    VEC_EACH (succ, &succs) VEC_PUSH(a, &(*block)->succs, copy->blocks.items[(*succ)->index]);
  }
  ir_program holder = {.arena = *a};
  *cfg = ir_order_blocks(&holder.arena, &holder, copy);
  *a = holder.arena;
  return copy;
}
