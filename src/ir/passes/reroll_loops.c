// nvcc unrolls `for (i = start; i < end; i += step)` four times, and does what is left over first:
//
//   if (trips & 3) do { body } while (--left);                 the opening, then `few`
//   if (trips > 3) do { body; body; body; body } while (i < end);      the middle, then `many`
//
// Where threads have different counts, they reach `many` with different values of i, so its
// accesses are no longer known to be side by side; and a lone thread mispredicts two exits. This
// pass checks that the code is all of that, and has `few` do every iteration.
#include "ir/analysis/fingerprint.h"
#include "ir/opcode.h"
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

enum { FACTOR = 4, MOST_BLOCKS = 16, FARTHEST_GUARD = 4, MOST_SHIFT = 1 << 20 };

typedef struct nest {
  const ir_shapes *shapes;
  arena scratch;
  ir_block *opening, *few, *middle, *many;
  const ir_block *after;                // NULL where the thread exits
  const ir_instr *left, *skip, *repeat; // `trips & 3`, and the tests of the middle and of `many`
  const ir_block *blocks[MOST_BLOCKS];  // all between the opening and `after`
  unsigned block_count;
} nest;

static bool is_self_loop(const ir_block *block) {
  return block->ending == IR_BRANCH && block->succs.items[0] == block;
}

// The test of a block that branches on `a how b`, or NULL.
static const ir_instr *test_of(const nest *n, const ir_block *block, ir_word how) {
  const ir_instr *test = ir_def_of(&n->shapes->defs, block->condition);
  bool matches = block->ending == IR_BRANCH && test && test->form.op == IR_OP_SETP &&
                 test->form.src_count == 2 && test->form.dst_count == 1 &&
                 ir_has(&test->form, how) && ir_type_is_integer(test->form.types[0]);
  return matches ? test : NULL;
}

// Goes on through blocks that only this path enters. NULL if it exits.
static ir_block *pass_through(nest *n, ir_block *block) {
  for (; block->preds.count == 1 && block->ending == IR_JUMP && n->block_count < MOST_BLOCKS - 3;
       block = block->succs.items[0])
    n->blocks[n->block_count++] = block;
  return ir_is_bare_exit(block) ? NULL : block;
}

static bool find_nest(nest *n) {
  const ir_instr *none = test_of(n, n->opening, IR_W_EQ);
  if (!none || !ir_same_operand(none->src[1], ir_imm(0))) return false;
  n->left = ir_match(&n->shapes->defs, none->src[0], IR_OP_AND);
  if (!n->left || !ir_same_operand(n->left->src[1], ir_imm(FACTOR - 1))) return false;
  n->middle = n->opening->succs.items[0];
  n->few = pass_through(n, n->opening->succs.items[1]);
  if (!n->few || !is_self_loop(n->few) || n->few->preds.count != 2 ||
      !test_of(n, n->few, IR_W_NE) || pass_through(n, n->few->succs.items[1]) != n->middle ||
      n->middle->preds.count != 2)
    return false;
  n->skip = test_of(n, n->middle, IR_W_LT);
  if (!n->skip || ir_type_is_signed(n->skip->form.types[0])) return false;
  n->after = pass_through(n, n->middle->succs.items[0]);
  n->many = pass_through(n, n->middle->succs.items[1]);
  if (!n->many || !is_self_loop(n->many) || n->many->preds.count != 2) return false;
  n->repeat = test_of(n, n->many, IR_W_LT);
  if (!n->repeat || pass_through(n, n->many->succs.items[1]) != n->after) return false;
  n->blocks[n->block_count++] = n->few;
  n->blocks[n->block_count++] = n->middle;
  n->blocks[n->block_count++] = n->many;
  return true;
}

static bool is_inside(const nest *n, const ir_block *block) {
  for (unsigned i = 0; i < n->block_count; i++)
    if (n->blocks[i] == block) return true;
  return false;
}

static bool is_made_inside(const nest *n, ir_operand operand) {
  const ir_instr *def = ir_def_of(&n->shapes->defs, operand);
  return def && is_inside(n, def->block);
}

// Whether all that it computes leaves through the phis of `after`.
static bool is_sealed(const nest *n) {
  VEC_EACH (block, &n->shapes->function->blocks) {
    if (is_inside(n, *block)) continue;
    if (is_made_inside(n, (*block)->condition)) return false;
    IR_EACH_INSTR (instr, *block) {
      for (unsigned i = 0; i < instr->form.src_count; i++) {
        bool is_way_out = *block == n->after && instr->form.op == IR_OP_PHI &&
                          is_inside(n, (*block)->preds.items[i]);
        if (!is_way_out && is_made_inside(n, instr->src[i])) return false;
      }
    }
  }
  VEC_EACH (result, &n->shapes->function->results) {
    if (is_made_inside(n, *result)) return false;
  }
  return true;
}

// The fingerprints after so many rounds of each loop, with `left` as the opening's `trips & 3`.
// `memory` also takes in the results.
static ir_prints run(nest *n, unsigned left, unsigned few, unsigned many) {
  ir_prints prints = ir_prints_new(&n->scratch, &n->shapes->defs);
  ir_prints_set(&prints, n->left->dst[0], left);
  const ir_block *from = n->opening, *block = from->succs.items[few > 0];
  while (is_inside(n, block)) {
    ir_prints_run(&prints, from, block);
    from = block;
    unsigned way = block == n->few    ? !--few
                   : block == n->many ? !--many
                                      : block == n->middle && many;
    block = block->succs.items[way];
  }
  IR_EACH_PHI (phi, block) {
    ir_print result = ir_print_of(&prints, phi->src[ir_pred_index(block, from)], 64);
    prints.memory = ir_print_binary(IR_OP_PHI, IR_NO_TYPE, prints.memory, result);
  }
  return prints;
}

static ir_print source_after(nest *n, const ir_instr *instr, unsigned index, unsigned left,
                             unsigned few, unsigned many) {
  ir_prints prints = run(n, left, few, many);
  return ir_print_of(&prints, instr->src[index], ir_source_bits(instr, index));
}

// Two rounds of `many` show both how it is entered and how it goes round.
static bool bodies_agree(nest *n) {
  for (unsigned left = 0; left < FACTOR; left++) {
    unsigned many = 1 + left % 2;
    if (run(n, left, left, many).memory != run(n, left, left + FACTOR * many, 0).memory)
      return false;
  }
  const ir_instr *counts_down = test_of(n, n->few, IR_W_NE);
  return ir_same_operand(counts_down->src[1], ir_imm(0)) &&
         source_after(n, counts_down, 0, 3, 1, 0) == 2 &&
         source_after(n, counts_down, 0, 3, 2, 0) == 1 &&
         source_after(n, counts_down, 0, 2, 2, 0) == 0;
}

// Where its test fails.
static bool proves_positive(const nest *n, ir_prints *prints, const ir_block *guard,
                            ir_print distance) {
  static const struct {
    ir_word how;
    int sign, slack;
  } tests[] = {{IR_W_GE, 1, 0}, {IR_W_GT, 1, 1}, {IR_W_LE, -1, 0}, {IR_W_LT, -1, 1}};
  for (size_t i = 0; i < COUNT_OF(tests); i++) {
    const ir_instr *test = test_of(n, guard, tests[i].how);
    if (!test || test->form.types[0] != n->repeat->form.types[0]) continue;
    unsigned bits = ir_type_bits(test->form.types[0]);
    ir_print rise =
        ir_print_of(prints, test->src[1], bits) - ir_print_of(prints, test->src[0], bits);
    return (ir_print)tests[i].sign * rise + (ir_print)tests[i].slack == distance;
  }
  return false;
}

// Whether the opening is reached only where `distance` is above 0.
static bool is_guarded(const nest *n, ir_prints *prints, ir_print distance) {
  const ir_block *block = n->opening;
  for (unsigned i = 0; i < FARTHEST_GUARD && block->preds.count == 1; i++) {
    const ir_block *guard = block->preds.items[0];
    if (guard->succs.items[1] == block && proves_positive(n, prints, guard, distance)) return true;
    block = guard;
  }
  return false;
}

// Whether `trips` is 1 + (end - start - 1) / step, and the middle tests for fewer than four.
static bool counts_agree(nest *n, ir_print start, ir_print end, ir_print step) {
  ir_prints prints = run(n, 0, 0, 1);
  ir_type type = n->repeat->form.types[0];
  unsigned bits = ir_type_bits(type);

  ir_print quotient = ir_print_of(&prints, n->left->src[0], bits) - 1;
  ir_print tested = ir_print_of(&prints, n->skip->src[0], bits);
  ir_print limit = ir_print_of(&prints, n->skip->src[1], bits);
  ir_type plain = ir_integer_type(bits, false);
  ir_print spans[] = {ir_print_binary(IR_OP_MAX, type, end, start + step) - start - 1,
                      ir_print_binary(IR_OP_MAX, type, end - step, start) + step - start - 1,
                      end - start - 1};
  for (unsigned i = 0; i < (is_guarded(n, &prints, end - start) ? 3U : 2U); i++) {
    bool divides =
        (step == 1 && quotient == spans[i]) ||
        quotient == ir_print_binary(IR_OP_DIV, plain, spans[i], step) ||
        (is_power_of_two(step) &&
         quotient == ir_print_binary(IR_OP_SHR, plain, spans[i], (ir_print)__builtin_ctzll(step)));
    if (divides)
      return tested == quotient ? limit == FACTOR - 1
                                : tested == spans[i] && limit == (FACTOR - 1) * step;
  }
  return false;
}

// `many` may test `i - shift < end - shift`, for a small constant.
static bool is_shift(const nest *n, ir_print shift) {
  return !shift ||
         (ir_type_is_signed(n->repeat->form.types[0]) && shift + MOST_SHIFT <= 2 * MOST_SHIFT);
}

static void rewrite(ir_builder *b, const nest *n, ir_operand index, ir_print shift) {
  unsigned bits = ir_type_bits(n->repeat->form.types[0]);
  ir_operand end =
      ir_binary(b, IR_OP_ADD, bits, n->repeat->src[1], ir_imm((int64_t)zero_extend(shift, bits)));
  n->few->condition = IR_VALUE(b, n->repeat->form, 1, index, end);
  n->opening->condition = ir_imm(0);
  n->middle->condition = ir_imm(1);
}

static bool reroll(ir_program *program, ir_function *function, nest *n) {
  if (!find_nest(n) || is_made_inside(n, n->repeat->src[1]) || !is_sealed(n) || !bodies_agree(n))
    return false;
  ir_print first = source_after(n, n->repeat, 0, 0, 0, 1),
           end = source_after(n, n->repeat, 1, 0, 0, 1);
  ir_print step = source_after(n, n->repeat, 0, 1, 1, 1) - first, start = first - FACTOR * step;
  if (source_after(n, n->repeat, 0, 3, 3, 2) != start + (3 + 2 * FACTOR) * step) return false;
  // Look for the value of `few` that is i after each round.
  ir_prints once = run(n, 1, 1, 0), twice = run(n, 2, 2, 0);
  IR_EACH_INSTR (instr, n->few) {
    ir_operand x = instr->form.dst_count ? instr->dst[0] : (ir_operand){0};
    if (x.kind != IR_REG || ir_register_bits(function, x) != ir_type_bits(n->repeat->form.types[0]))
      continue;
    ir_print shift = once.of[x.id] - step - start;
    if (twice.of[x.id] - once.of[x.id] != step || !is_shift(n, shift) ||
        !counts_agree(n, start + shift, end + shift, step))
      continue;
    ir_builder b = ir_builder_at_end(program, function, n->few);
    rewrite(&b, n, x, shift);
    return true;
  }
  return false;
}

bool ir_reroll_loops(ir_program *program, ir_function *function, const ir_shapes *shapes) {
  const ir_frontiers *among = shapes->lanes > 1 ? &shapes->by_lane : &shapes->by_block;
  bool has_changed = false;
  VEC_EACH (block, &function->blocks) {
    nest n = {shapes, .opening = *block};
    if (among->divergent[(*block)->index]) has_changed |= reroll(program, function, &n);
    arena_free(&n.scratch);
  }
  return has_changed;
}
