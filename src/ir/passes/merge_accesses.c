// One scattered access of 16 bytes costs about as much as one of 4.
#include "ir/opcode.h"
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

enum { MERGED_BYTES = 16, MOST_PARTS = 4, SEARCH_DISTANCE = 96 };

static bool is_candidate(const ir_shapes *shapes, const ir_instr *instr) {
  unsigned bits = ir_type_bits(instr->form.types[0]);
  if (!ir_is_simple_access(instr) || ir_is_ordered(&instr->form) || ir_element_count(instr) != 1 ||
      ir_has(&instr->form, IR_W_L2_CACHE_HINT) || bits < 32 || instr->src[0].kind != IR_REG)
    return false;
  ir_shape shape = ir_shape_of(shapes, instr->src[0]);
  if (shape.spread != IR_PATTERN) return shape.spread == IR_VARYING;
  int64_t stride = ir_lane_offset(shape, 1);
  return ir_has_base(shape) && (stride > bits / 8 || stride < -(int64_t)bits / 8);
}

static bool is_sibling(const ir_instr *a, const ir_instr *b) {
  return a->form.op == b->form.op && a->form.dst_count == b->form.dst_count &&
         a->form.src_count == b->form.src_count && b->src[0].kind == IR_REG &&
         a->src[0].id == b->src[0].id && a->form.types[0] == b->form.types[0] &&
         memcmp(a->form.words, b->form.words, sizeof a->form.words) == 0;
}

static bool overlaps(const ir_instr *access, int64_t start, int64_t end) {
  int64_t own = access->src[0].value;
  return own < end &&
         start < own + ir_element_count(access) * ir_type_bits(access->form.types[0]) / 8;
}

// Whether an access like `access`, to the offsets from `start` to `end`, may not be moved past
// `other`.
static bool conflicts(const ir_instr *access, int64_t start, int64_t end, const ir_instr *other) {
  if (other->form.op == IR_OP_PHI || other->form.op == IR_OP_PREFETCH || ir_is_pure(other))
    return false;
  if (!ir_is_simple_access(other) || ir_is_ordered(&other->form)) return true;
  if (access->form.op == IR_OP_LD && other->form.op == IR_OP_LD) return false;
  if (other->src[0].kind == IR_REG && other->src[0].id == access->src[0].id &&
      ir_reach_of(&other->form) == ir_reach_of(&access->form))
    return overlaps(other, start, end);
  if (ir_has(&access->form, IR_W_NC) || ir_has(&other->form, IR_W_NC)) return false;
  ir_reach a = ir_reach_of(&access->form), b = ir_reach_of(&other->form);
  return a == b || a == IR_REACH_GENERIC || b == IR_REACH_GENERIC;
}

// Whether `access` can go from one end of a stretch of its block to the other.
static bool can_move(const ir_instr *access, const ir_instr *from, const ir_instr *to) {
  int64_t start = access->src[0].value, end = start + ir_type_bits(access->form.types[0]) / 8;
  for (const ir_instr *other = from; other != to; other = other->next)
    if (other != access && conflicts(access, start, end, other)) return false;
  return true;
}

// Replaces `count` accesses at consecutive addresses by one at the place of `at`.
static void merge(ir_program *program, ir_function *function, ir_instr *const *parts,
                  unsigned count, ir_instr *at) {
  ir_form form = IR_FORM(LD, at->form.types[0], count == 2 ? IR_W_V2 : IR_W_V4);
  form.op = at->form.op;
  form.words[1] = IR_WHICH(&at->form, IR_W_GLOBAL, IR_W_SHARED, IR_W_LOCAL, IR_W_CONST, IR_W_PARAM);
  bool loads = form.op == IR_OP_LD;
  form.dst_count = loads ? count : 0;
  form.src_count = loads ? 1 : 1 + count;
  ir_builder b = ir_builder_before(program, function, at);
  ir_instr *merged = ir_emit(&b, &form);
  merged->src[0] = parts[0]->src[0];
  for (unsigned i = 0; i < count; i++) {
    *(loads ? &merged->dst[i] : &merged->src[1 + i]) = loads ? parts[i]->dst[0] : parts[i]->src[1];
    ir_remove(parts[i]);
  }
}

// Looks for neighbours of `first` after it. Loads move up to it, and stores down to the last one.
static bool merge_from(ir_program *program, ir_function *function, ir_instr *first) {
  int64_t size = ir_type_bits(first->form.types[0]) / 8;
  ir_instr *near[2 * MOST_PARTS - 1] = {0};
  unsigned seen_at[2 * MOST_PARTS - 1] = {0}, centre = MOST_PARTS - 1, distance = 1;
  near[centre] = first;
  for (ir_instr *other = first->next; other && distance < SEARCH_DISTANCE; other = other->next) {
    distance++;
    int64_t apart = is_sibling(first, other) ? other->src[0].value - first->src[0].value : 1;
    int64_t slot = apart / size + centre;
    if (apart % size || slot < 0 || slot >= (int64_t)COUNT_OF(near)) continue;
    if (near[slot]) break;
    near[slot] = other;
    seen_at[slot] = distance;
  }
  unsigned low = centre, count = 0;
  while (low > 0 && near[low - 1]) low--;
  while (low + count < COUNT_OF(near) && near[low + count] && count * size < MERGED_BYTES) count++;
  if (count == 3) {
    count = 2;
    low = MAX_OF(low, centre - 1);
  }
  if (count < 2 || low + count <= centre) return false;
  unsigned last = centre;
  for (unsigned i = low; first->form.op == IR_OP_ST && i < low + count; i++)
    if (seen_at[i] > seen_at[last]) last = i;
  for (unsigned i = low; i < low + count; i++) {
    bool moves_down = first->form.op == IR_OP_ST;
    if (!can_move(near[i], moves_down ? near[i] : first, moves_down ? near[last] : near[i]))
      return false;
  }
  merge(program, function, &near[low], count, near[last]);
  return true;
}

void ir_merge_accesses(ir_program *program, ir_function *function, const ir_shapes *shapes) {
  VEC_EACH (block, &function->blocks) {
    for (ir_instr *instr = (*block)->first; instr;) {
      ir_instr *previous = instr->previous;
      if (is_candidate(shapes, instr) && merge_from(program, function, instr))
        instr = previous ? previous->next : (*block)->first;
      else
        instr = instr->next;
    }
  }
}
