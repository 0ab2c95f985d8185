// Block order, loops, irreducible graphs and SSA.
#include "thread.h"

#define INPUT "ld.global.u32 r0, [0];"

static ir_cfg order(sample *s) {
  return ir_order_blocks(&s->scratch, s->program, s->kernel);
}

static unsigned phis_in(const ir_block *block) {
  unsigned count = 0;
  IR_EACH_PHI (phi, block) count++;
  return count;
}

static void a_loop_is_ordered_whole_before_its_exits(void **state) {
  (void)state;
  sample *s = sample_of("bra outer; dead: trap; done: ret;"
                        "outer: @p bra inner; leave: mov.b32 r0, 1; bra done;"
                        "latch: bra outer;"
                        "inner: @q bra inner; bra latch;");
  ir_cfg cfg = order(s);
  assert_int_equal(count_of(s, IR_OP_TRAP), 0);
  assert_int_equal(cfg.loops.count, 2);
  const ir_loop *outer = cfg.loops.items[0], *inner = cfg.loops.items[1];
  assert_ptr_equal(inner->parent, outer);
  assert_int_equal(outer->first, labelled(s, "outer")->index);
  assert_int_equal(outer->last, labelled(s, "latch")->index);
  assert_int_equal(inner->first, labelled(s, "inner")->index);
  assert_int_equal(inner->last, inner->first);
  assert_int_equal(nth(s, IR_OP_MOV, 0)->block->index, outer->last + 1);
}

static void neither_arm_dominates_a_join(void **state) {
  (void)state;
  sample *s =
      sample_of("@p bra right; add.u32 r0, r0, 1; bra join; right: mov.b32 r0, 1; join: ret;");
  ir_cfg cfg = order(s);
  ir_block *top = s->kernel->blocks.items[0], *left = nth(s, IR_OP_ADD, 0)->block,
           *right = labelled(s, "right");
  ir_block *join = labelled(s, "join");
  assert_ptr_equal(cfg.idom[join->index], top);
  assert_ptr_equal(ir_common_dominator(&cfg, left, right), top);
  assert_true(ir_dominates(&cfg, top, join) && ir_dominates(&cfg, join, join));
  assert_false(ir_dominates(&cfg, left, join) || ir_dominates(&cfg, right, join));
  assert_false(ir_dominates(&cfg, join, top) || ir_dominates(&cfg, left, right));
}

static void a_cycle_with_two_entries_gets_one(void **state) {
  (void)state;
  sample *s = sample_of(INPUT "mov.b32 r1, 0; setp.gt.u32 p, r0, 2; @p bra ten;"
                              "one: add.u32 r1, r1, 1;"
                              "ten: mul.lo.u32 r1, r1, 10; sub.u32 r0, r0, 1;"
                              "setp.ne.u32 p, r0, 0; @p bra one; st.global.u32 [0], r1;");
  assert_false(order(s).is_reducible);
  convert_to_ssa(s);
  assert_int_equal(order(s).loops.count, 1);
  assert_int_equal(count_of(s, IR_OP_MUL), 1);
  assert_int_equal(result_for(s, 2), 110);
  assert_int_equal(result_for(s, 4), 1110);
}

// Each block mixes its number into r0, spends fuel, and goes to any two others.
static void write_random_graph(FILE *text, uint64_t seed) {
  uint32_t count = 2 + random_below(&seed, 9);
  fputs(INPUT "mov.b32 r1, 40; mov.b32 r2, 0; mov.b32 r3, 0;", text);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t kept = 2 + random_below(&seed, 2), first = random_below(&seed, count + 1);
    fprintf(text,
            "b%u: mad.lo.u32 r0, r0, 77, %u; sub.u32 r1, r1, 1; setp.eq.u32 q, r1, 0; @q bra b%u;"
            "and.b32 r4, r0, 64; setp.eq.u32 p, r4, 0; @p add.u32 r%u, r%u, r0;"
            "@p bra b%u; bra b%u;\n",
            i, i, count, kept, 5 - kept, first, random_below(&seed, count));
  }
  fprintf(text, "b%u: xor.b32 r0, r0, r2; st.global.v2.u32 [0], {r0, r3};", count);
}

static void random_graphs_keep_their_results(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 200; seed++) {
    char body[4096];
    FILE *text = fmemopen(body, sizeof body, "w");
    write_random_graph(text, seed);
    fclose(text);
    sample *s = sample_of(body);
    uint64_t expected[4];
    for (unsigned i = 0; i < COUNT_OF(expected); i++) expected[i] = result_for(s, i);
    s = sample_in_ssa(body);
    assert_true(order(s).is_reducible);
    for (unsigned i = 0; i < COUNT_OF(expected); i++)
      assert_int_equal(result_for(s, i), expected[i]);
  }
}

static void a_loop_gets_one_way_in_and_one_way_back(void **state) {
  (void)state;
  sample *s = sample_of("@p bra top; mov.b32 r0, 1; top: @q bra top; @s bra top; ret;");
  apply(s, ir_shape_loops);
  ir_cfg cfg = order(s);
  assert_int_equal(cfg.loops.count, 1);
  assert_int_equal(labelled(s, "top")->preds.count, 2);
  VEC_EACH (pred, &labelled(s, "top")->preds) assert_int_equal((*pred)->ending, IR_JUMP);
}

static void nothing_follows_a_trap(void **state) {
  (void)state;
  sample *s = sample_of("@p bra join; trap; mov.b32 r0, 1; join: st.global.u32 [0], r0;");
  convert_to_ssa(s);
  assert_int_equal(nth(s, IR_OP_TRAP, 0)->block->ending, IR_EXIT);
  assert_int_equal(labelled(s, "join")->preds.count, 1);
}

static void only_live_values_that_differ_get_phis(void **state) {
  (void)state;
  sample *s = sample_of(INPUT "mov.b32 r1, 1; mov.b32 r2, 2; setp.eq.u32 p, r0, 0; @p bra join;"
                              "mov.b32 r1, 10; mov.b32 r2, 20;"
                              "join: add.u32 r0, r0, r1; st.global.u32 [0], r0;");
  convert_to_ssa(s);
  assert_int_equal(count_of(s, IR_OP_PHI), 1);
  assert_int_equal(result_for(s, 0), 1);
  assert_int_equal(result_for(s, 5), 15);
}

static void phis_swap_at_once(void **state) {
  (void)state;
  sample *s = sample_in_ssa(INPUT "mov.b32 r1, 1; mov.b32 r2, 2;"
                                  "top: mov.b32 r3, r1; mov.b32 r1, r2; mov.b32 r2, r3;"
                                  "sub.u32 r0, r0, 1; setp.ne.u32 p, r0, 0; @p bra top;"
                                  "st.global.u32 [0], r1;");
  assert_int_equal(result_for(s, 3), 2);
  assert_int_equal(result_for(s, 4), 1);
}

static void a_value_leaves_a_loop_through_a_phi(void **state) {
  (void)state;
  sample *s = sample_of(INPUT "top: shr.u32 r1, r0, 1; mov.b32 r0, r1;"
                              "setp.gt.u32 p, r1, 9; @p bra top; st.global.u32 [0], r1;");
  convert_to_ssa(s);
  assert_int_equal(phis_in(nth(s, IR_OP_ST, 0)->block), 1);
  apply(s, ir_simplify);
  assert_int_equal(phis_in(nth(s, IR_OP_ST, 0)->block), 0);
  apply(s, ir_build_ssa);
  assert_true(ir_same_operand(stored(s, 0), nth(s, IR_OP_ST, 0)->block->first->dst[0]));
  assert_int_equal(phis_in(nth(s, IR_OP_ST, 0)->block), 1);
  assert_int_equal(result_for(s, 100), 6);
}

static void guards_become_selects_or_shared_branches(void **state) {
  (void)state;
  sample *s = sample_of(INPUT "setp.eq.u32 p, r0, 0; @!p add.u32 r0, r0, 5;"
                              "@p ld.global.u32 r0, [8]; @p st.global.u32 [4], 1;"
                              "@p setp.ne.u32 p, r0, 0; @p mov.b32 r0, 99; st.global.u32 [0], r0;");
  unsigned blocks = s->kernel->blocks.count;
  apply(s, ir_remove_guards);
  assert_int_equal(s->kernel->blocks.count, blocks + 2);
  assert_int_equal(result_for(s, 1), 6);
  assert_int_equal(result_for(s, 0), 1ULL << 32);
}

static void a_narrow_load_still_extends_into_a_wide_register(void **state) {
  (void)state;
  sample *s = sample_of("ld.global.s8 r0, [0]; st.global.u16 [0], r0;");
  apply(s, ir_fit_widths);
  assert_int_equal(ir_register_bits(s->kernel, nth(s, IR_OP_LD, 0)->dst[0]), 8);
  assert_int_equal(ir_register_bits(s->kernel, stored(s, 0)), 16);
  assert_int_equal(result_for(s, 0x80), 0xff80);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_loop_is_ordered_whole_before_its_exits),
      cmocka_unit_test(neither_arm_dominates_a_join),
      cmocka_unit_test(a_cycle_with_two_entries_gets_one),
      cmocka_unit_test(random_graphs_keep_their_results),
      cmocka_unit_test(a_loop_gets_one_way_in_and_one_way_back),
      cmocka_unit_test(nothing_follows_a_trap),
      cmocka_unit_test(only_live_values_that_differ_get_phis),
      cmocka_unit_test(phis_swap_at_once),
      cmocka_unit_test(a_value_leaves_a_loop_through_a_phi),
      cmocka_unit_test(guards_become_selects_or_shared_branches),
      cmocka_unit_test(a_narrow_load_still_extends_into_a_wide_register),
  };
  return cmocka_run_group_tests(tests, NULL, sample_free);
}
