// Split loops run a block's threads in thread-frontier order and never wait. That is right at a
// barrier or a warp instruction if the threads that are elsewhere can only be on their way out.
#include "device/cpu/compiler/plan.h"

#include "ir/opcode.h"
#include "ir/probe.h"

bool cpu_is_whole_barrier(const cpu_plan *plan, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op != IR_OP_BAR || ir_has(form, IR_W_ARRIVE) || instr->src[0].kind != IR_IMM)
    return false;
  bool reduces = ir_has(form, IR_W_RED);
  if (form->src_count == 1U + reduces) return true;
  const uint32_t *block = plan->variant->block;
  return !reduces && instr->src[1].kind == IR_IMM &&
         instr->src[1].value == (int64_t)block[0] * block[1] * block[2];
}

static unsigned effects_of(const ir_instr *instr) {
  if (instr->form.op == IR_OP_PHI || instr->form.op == IR_OP_CALL) return 0;
  return ir_effects(&instr->form);
}

// Something that threads at a barrier may be counting on.
static bool concerns_block(const ir_instr *instr) {
  ir_reach reach = ir_reach_of(&instr->form);
  if (instr->form.op == IR_OP_PROBE) return false;
  return (effects_of(instr) & IR_BLOCK_SYNC) ||
         ((effects_of(instr) & IR_WRITES) && instr->form.src_count && instr->src[0].is_address &&
          reach != IR_REACH_LOCAL);
}

static bool concerns_warp(const ir_instr *instr) {
  return effects_of(instr) & IR_WARP_SYNC;
}

static bool is_any_wait(const ir_instr *instr) {
  return effects_of(instr) & (IR_WARP_SYNC | IR_BLOCK_SYNC);
}

// The blocks from which an instruction of a kind can be reached without passing a barrier.
static bitset find_reaching(arena *scratch, const ir_function *function,
                            bool (*is_of_kind)(const ir_instr *)) {
  bitset reaching = bitset_new(scratch, function->blocks.count);
  ir_blocks work = {0};
  IR_EACH_IN_FUNCTION (instr, function) {
    if (is_of_kind(instr)) VEC_PUSH(scratch, &work, instr->block);
  }
  while (work.count) {
    const ir_block *block = work.items[--work.count];
    if (bitset_has(reaching, block->index)) continue;
    bitset_add(reaching, block->index);
    VEC_EACH (pred, &block->preds) {
      if (!(*pred)->last || (*pred)->last->form.op != IR_OP_BAR) VEC_PUSH(scratch, &work, *pred);
    }
  }
  return reaching;
}

// Where lanes may be that a warp instruction has to wait for. It would wait in vain for those that
// go to a barrier, which is worth finding out only if a tool is watching.
static bitset find_warp_wide(const cpu_plan *plan, const ir_shapes *shapes) {
  return find_reaching(shapes->arena, shapes->function,
                       plan->program->probes & IR_PROBE_BARRIERS ? is_any_wait : concerns_warp);
}

static bool overlap(bitset a, bitset b) {
  for (uint32_t i = 0; i < a.word_count; i++)
    if (a.words[i] & b.words[i]) return true;
  return false;
}

static bool names_only_active_lanes(const ir_shapes *shapes, const ir_instr *instr) {
  int index = ir_member_mask_source(&instr->form);
  const ir_instr *def = index < 0 ? NULL : ir_def_of(&shapes->defs, instr->src[index]);
  return def && def->form.op == IR_OP_ACTIVEMASK && def->block == instr->block;
}

static bool may_wait_for_lanes(const ir_shapes *shapes, const ir_instr *instr, bitset warp_wide) {
  return concerns_warp(instr) && overlap(shapes->by_lane.waiting[instr->block->index], warp_wide) &&
         !names_only_active_lanes(shapes, instr);
}

bool cpu_runs_in_lockstep(const cpu_plan *plan, const ir_shapes *shapes) {
  bitset block_wide = find_reaching(shapes->arena, shapes->function, concerns_block);
  bitset warp_wide = find_warp_wide(plan, shapes);
  IR_EACH_IN_FUNCTION (instr, shapes->function) {
    if (instr->form.op == IR_OP_BAR &&
        overlap(shapes->by_block.waiting[instr->block->index], block_wide))
      return false;
    if (may_wait_for_lanes(shapes, instr, warp_wide)) return false;
  }
  return true;
}

// The address of the stores to shared memory since the last barrier: IR_NONE if there are none, and
// IR_SPECIAL if they have several. Returns whether it changed.
static bool note_store(ir_operand *stored, ir_operand address) {
  if (!address.kind || stored->kind == IR_SPECIAL || ir_same_operand(*stored, address))
    return false;
  *stored = stored->kind ? (ir_operand){.kind = IR_SPECIAL} : address;
  return true;
}

bool cpu_may_share_unsynchronised(arena *scratch, const ir_function *function) {
  ir_operand *at_start = ARENA_ARRAY(scratch, ir_operand, function->blocks.count);
  for (bool changed = true; changed;) {
    changed = false;
    VEC_EACH (block, &function->blocks) {
      ir_operand stored = at_start[(*block)->index];
      IR_EACH_INSTR (instr, *block) {
        if (effects_of(instr) & IR_BLOCK_SYNC) stored = (ir_operand){0};
        if (!ir_is_simple_access(instr) || ir_reach_of(&instr->form) != IR_REACH_SHARED) continue;
        if (instr->form.op == IR_OP_ST) note_store(&stored, instr->src[0]);
        if (instr->form.op == IR_OP_LD && stored.kind && !ir_same_operand(stored, instr->src[0]))
          return true;
      }
      VEC_EACH (succ, &(*block)->succs) changed |= note_store(&at_start[(*succ)->index], stored);
    }
  }
  return false;
}

static bool can_split(const cpu_plan *plan, const cpu_function_plan *fn, const ir_block *block,
                      bitset warp_wide) {
  const ir_shapes *shapes = fn->shapes;
  bool is_apart = !bitset_is_empty(shapes->by_lane.waiting[block->index]);
  if (!block->index && fn != plan->functions) return true;
  if (is_apart && ir_is_header(&shapes->cfg, block) &&
      fn->waits[shapes->cfg.loop_of[block->index]->index])
    return true;
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op == IR_OP_CALL && ir_find_function(plan->program, instr->src[0].id))
      return true;
    if ((is_apart && (effects_of(instr) & IR_BLOCK_SYNC)) ||
        may_wait_for_lanes(shapes, instr, warp_wide))
      return true;
  }
  return false;
}

bitset cpu_find_splits(const cpu_plan *plan, const cpu_function_plan *fn) {
  const ir_shapes *shapes = fn->shapes;
  const ir_blocks *blocks = &fn->function->blocks;
  bitset split = bitset_new(shapes->arena, blocks->count);
  if (!plan->uses_fibres) return split;
  bitset warp_wide = find_warp_wide(plan, shapes);
  ir_blocks work = {0};
  VEC_EACH (block, blocks) {
    if (can_split(plan, fn, *block, warp_wide)) VEC_PUSH(shapes->arena, &work, *block);
  }
  while (work.count) {
    const ir_block *block = work.items[--work.count];
    if (bitset_has(split, block->index)) continue;
    bitset_add(split, block->index);
    VEC_EACH (succ, &block->succs) VEC_PUSH(shapes->arena, &work, *succ);
    BITSET_EACH (waiting, shapes->by_lane.waiting[block->index])
      VEC_PUSH(shapes->arena, &work, blocks->items[waiting]);
  }
  return split;
}
