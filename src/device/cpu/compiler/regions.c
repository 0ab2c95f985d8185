// Where the loops over a block's vectors begin and end.
#include "device/cpu/compiler/plan.h"

#include "device/cpu/compiler/strides.h"

// A loop whose iterations jump far through memory, while neighbouring threads read neighbouring
// words (a grid-stride loop, a walk down a matrix), is better run one iteration at a time for the
// whole block: that reads runs of bytes, and shares them between the rows of the block.
static bool is_better_across_block(const ir_shapes *shapes, const ir_loop *loop) {
  int votes = 0;
  for (uint32_t i = loop->first; i <= loop->last; i++) {
    IR_EACH_INSTR (instr, shapes->function->blocks.items[i]) {
      if (!cpu_is_global_access(instr)) continue;
      cpu_stride stride = cpu_stride_in_loop(shapes, loop, instr->src[0]);
      bool is_scattered = ir_shape_of(shapes, instr->src[0]).spread == IR_VARYING;
      if (stride == CPU_STRIDE_FAR && !is_scattered) votes++;
      if (stride == CPU_STRIDE_NEAR && is_scattered) votes--;
    }
  }
  return votes > 0;
}

static void seed_heads(const cpu_plan *plan, const ir_shapes *shapes, bool *is_head) {
  const ir_blocks *blocks = &shapes->function->blocks;
  VEC_EACH (block, blocks) {
    const ir_instr *last = (*block)->last;
    if (last && last->form.op == IR_OP_BAR && !ir_is_bare_exit((*block)->succs.items[0]))
      is_head[(*block)->succs.items[0]->index] = true;
  }
  bool shares_frames = plan->stack_bytes && plan->frame_slots == 1;
  if (shares_frames || ir_layout_vectors(&plan->layout) == 1 || plan->layout.lanes == 1) return;
  VEC_EACH (loop, &shapes->cfg.loops)
    is_head[(*loop)->first] |= is_better_across_block(shapes, *loop);
}

// A block heads a region of its own if it is entered from two, or if threads may be left waiting at
// it while another region runs. Returns whether any became a head.
static bool assign_blocks(const ir_shapes *shapes, bool *is_head, ir_block **head_of) {
  const ir_blocks *blocks = &shapes->function->blocks;
  bool changed = false;
  VEC_EACH (block, blocks) {
    uint32_t index = (*block)->index;
    if (ir_is_bare_exit(*block)) continue;
    ir_block *head = is_head[index] ? *block : head_of[shapes->cfg.idom[index]->index];
    head_of[index] = head;
    if (!is_head[index]) continue;
    BITSET_EACH (waiting, shapes->by_block.waiting[index]) {
      changed |= !is_head[waiting];
      is_head[waiting] = true;
    }
  }
  VEC_EACH (block, blocks) {
    uint32_t index = (*block)->index;
    if (is_head[index] || ir_is_bare_exit(*block)) continue;
    VEC_EACH (pred, &(*block)->preds) is_head[index] |= head_of[(*pred)->index] != head_of[index];
    changed |= is_head[index];
  }
  return changed;
}

cpu_regions cpu_find_regions(cpu_plan *plan, const ir_shapes *shapes) {
  uint32_t count = shapes->function->blocks.count;
  cpu_regions regions = {ARENA_ARRAY(&plan->arena, ir_block *, count), 0};
  bool *is_head = ARENA_ARRAY(&plan->arena, bool, count);
  is_head[0] = true;
  if (!plan->uses_fibres) seed_heads(plan, shapes, is_head);
  while (assign_blocks(shapes, is_head, regions.head_of)) continue;
  for (uint32_t i = 0; i < count; i++) regions.count += is_head[i];
  return regions;
}
