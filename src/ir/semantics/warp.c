// Exchanges between the lanes of a warp.
#include <stddef.h>

#include "ir/semantics/meanings.h"

// The member masks, or NULL for the old instructions that work with whichever lanes are active.
static const uint64_t *masks_of(const ir_step *step) {
  return ir_has(step->form, IR_W_SYNC) ? step->src[step->form->src_count - 1] : NULL;
}

// The living lanes that this lane works with.
static uint32_t members(const ir_step *step, const uint64_t *masks, unsigned lane) {
  return masks ? (uint32_t)masks[lane] & step->active : step->active;
}

// The lane to read from, or -1 where that would be outside the lane's segment.
static int shuffle_source(ir_word mode, int lane, uint64_t b, uint64_t c) {
  int distance = (int)(b & 31);
  int segment = (int)(c >> 8 & 31);
  int limit = (lane & segment) | ((int)(c & 31) & ~segment);
  int source = 0;
  switch (mode) {
  case IR_W_UP: return lane - distance >= limit ? lane - distance : -1;
  case IR_W_DOWN: source = lane + distance; break;
  case IR_W_BFLY: source = lane ^ distance; break;
  default: source = (lane & segment) | (distance & ~segment); break;
  }
  return source <= limit ? source : -1;
}

// A lane that is not there gives zero.
void ir_do_shfl(const ir_step *step) {
  ir_word mode = IR_WHICH(step->form, IR_W_UP, IR_W_DOWN, IR_W_BFLY, IR_W_IDX);
  IR_EACH_LANE (lane, step->active) {
    int source = shuffle_source(mode, (int)lane, step->src[1][lane], step->src[2][lane]);
    unsigned from = source < 0 ? lane : (unsigned)source;
    step->dst[0][lane] = step->active >> from & 1 ? (uint32_t)step->src[0][from] : 0;
    if (step->form->dst_count == 2) step->dst[1][lane] = source >= 0;
  }
}

static uint32_t tally(ir_word mode, uint32_t ayes, uint32_t voters) {
  switch (mode) {
  case IR_W_ALL: return ayes == voters;
  case IR_W_ANY: return ayes != 0;
  case IR_W_UNI: return ayes == voters || !ayes;
  default: return ayes;
  }
}

void ir_do_vote(const ir_step *step) {
  ir_word mode = IR_WHICH(step->form, IR_W_ALL, IR_W_ANY, IR_W_UNI, IR_W_BALLOT);
  const uint64_t *masks = masks_of(step);
  uint32_t ayes = 0;
  IR_EACH_LANE (lane, step->active) ayes |= (uint32_t)step->src[0][lane] << lane;
  if (step->form->negated) ayes = ~ayes;
  IR_EACH_LANE (lane, step->active) {
    uint32_t voters = members(step, masks, lane);
    step->dst[0][lane] = tally(mode, ayes & voters, voters);
  }
}

void ir_do_match(const ir_step *step) {
  ir_width w = ir_step_width(step);
  bool needs_all = ir_has(step->form, IR_W_ALL);
  const uint64_t *values = step->src[0];
  IR_EACH_LANE (lane, step->active) {
    uint32_t group = members(step, step->src[1], lane);
    uint32_t same = 0;
    IR_EACH_LANE (other, group)
      same |= (uint32_t)!((values[other] ^ values[lane]) & w.mask) << other;
    step->dst[0][lane] = needs_all && same != group ? 0 : same;
    if (step->form->dst_count == 2) step->dst[1][lane] = same == group;
  }
}

static uint64_t fold(ir_word operation, ir_width w, uint64_t a, uint64_t b) {
  switch (operation) {
  case IR_W_ADD: return a + b;
  case IR_W_MIN: return ir_rank(w, a) < ir_rank(w, b) ? a : b;
  case IR_W_MAX: return ir_rank(w, a) > ir_rank(w, b) ? a : b;
  case IR_W_AND: return a & b;
  case IR_W_OR: return a | b;
  default: return a ^ b;
  }
}

void ir_do_redux(const ir_step *step) {
  ir_word operation =
      IR_WHICH(step->form, IR_W_ADD, IR_W_MIN, IR_W_MAX, IR_W_AND, IR_W_OR, IR_W_XOR);
  ir_width w = ir_step_width(step);
  for (uint32_t left = step->active; left;) {
    unsigned first = __builtin_ctz(left);
    uint32_t others = members(step, step->src[1], first) & ~(1U << first);
    uint64_t total = step->src[0][first];
    IR_EACH_LANE (lane, others) total = fold(operation, w, total, step->src[0][lane]);
    uint32_t group = others | 1U << first;
    IR_EACH_LANE (lane, group & left) step->dst[0][lane] = ir_fit(w, total);
    left &= ~group;
  }
}

// The lowest member is the leader.
void ir_do_elect(const ir_step *step) {
  IR_EACH_LANE (lane, step->active) {
    unsigned leader = __builtin_ctz(members(step, step->src[0], lane) | 1U << lane);
    step->dst[0][lane] = leader;
    if (step->form->dst_count == 2) step->dst[1][lane] = lane == leader;
  }
}

void ir_do_activemask(const ir_step *step) {
  IR_EACH_LANE (lane, step->active) step->dst[0][lane] = step->active;
}
