// Inlining, and the frames that are left afterwards.
#include "thread.h"

#define FUNCTION(name, body)                                                                       \
  ".func (.reg .b32 out) " name "(.reg .b32 in) {" REGISTERS body " ret; }\n"
#define CALLING(calls) "ld.global.u32 r0, [0];" calls "st.global.u32 [0], r0;"
#define CALL(name) "call (r0), " name ", (r0);"
#define TWICE(text) text text
#define KEEP(bytes) ".local .align 4 .u8 kept[" #bytes "]; st.local.u32 [kept], in;"

static sample *inlined(const char *functions, const char *body, uint32_t limit) {
  sample *s = sample_with_functions(functions, body);
  apply(s, ir_remove_guards);
  ir_inline(s->program, limit);
  verify(s);
  return s;
}

static void nested_calls_with_early_returns_vanish(void **state) {
  (void)state;
  sample *s = inlined(FUNCTION("step", "and.b32 r0, in, 1; setp.eq.u32 p, r0, 0;"
                                       "shr.u32 out, in, 1; @p ret; mad.lo.u32 out, in, 3, 1;")
                          FUNCTION("steps", "call (r0), step, (in); call (out), step, (r0);"),
                      CALLING(TWICE(CALL("steps"))), 1000);
  assert_int_equal(s->program->functions.count, 1);
  assert_int_equal(result_for(s, 7), 17); // by way of 22, 11 and 34
}

static void a_large_function_is_copied_only_within_the_limit(void **state) {
  (void)state;
  const char *large = FUNCTION(
      "large", TWICE(TWICE(TWICE(TWICE(TWICE(TWICE("add.u32 in, in, 1;")))))) "mov.b32 out, in;");
  const char *thrice = CALLING(CALL("large") TWICE(CALL("large")));
  assert_int_equal(count_of(inlined(large, thrice, 50), IR_OP_CALL), 3);
  assert_int_equal(count_of(inlined(large, thrice, 100), IR_OP_CALL), 2);
  assert_int_equal(result_for(inlined(large, thrice, 1000), 0), 3 * 64);
  assert_int_equal(result_for(inlined(large, CALLING(CALL("large")), 50), 0), 64);
}

static void a_tree_of_small_calls_does_not_explode(void **state) {
  enum { LEVELS = 40, LIMIT = 100 };
  (void)state;
  char functions[LEVELS * 200];
  FILE *text = fmemopen(functions, sizeof functions, "w");
  fputs(FUNCTION("f0", "add.u32 out, in, 1;"), text);
  for (unsigned i = 1; i < LEVELS; i++)
    fprintf(text, FUNCTION("f%u", "call (r0), f%u, (in); call (out), f%u, (r0);"), i, i - 1, i - 1);
  fclose(text);
  sample *s = inlined(functions, CALLING(CALL("f39")), LIMIT);
  unsigned size = 0;
  VEC_EACH (function, &s->program->functions) {
    IR_EACH_IN_FUNCTION (instr, *function) size++;
  }
  assert_in_range(size, 1, LEVELS * 4 * LIMIT);
}

static void one_function_of_a_cycle_stays(void **state) {
  (void)state;
  sample *s =
      inlined(".func (.reg .b32 out) even(.reg .b32 in);" FUNCTION("odd", "call (out), even, (in);")
                  FUNCTION("even", "setp.eq.u32 p, in, 0; @p ret; call (out), odd, (in);"),
              CALLING(CALL("even")), 1000);
  assert_int_equal(s->program->functions.count, 2);
  assert_int_equal(s->program->functions.items[1]->symbol, ptx_module_find(s->module, "even"));
}

static void inlined_frames_lie_above_the_callers_and_overlap_each_other(void **state) {
  (void)state;
  sample *s = inlined(
      FUNCTION("inner", KEEP(32) "add.u32 out, in, 1;")
          FUNCTION("outer", KEEP(16) "add.u32 r0, in, 10;" TWICE(
                                CALL("inner")) "ld.local.u32 r1, [kept]; mul.lo.u32 out, r0, r1;"),
      CALLING(CALL("outer")), 1000);
  assert_int_equal(s->kernel->frame_bytes, 16 + 32);
  assert_int_equal(result_for(s, 3), 15 * 3);
}

static void recursion_does_not_carry_the_frames_of_other_callees(void **state) {
  (void)state;
  sample *s = inlined(FUNCTION("leaf", KEEP(512) "mov.b32 out, in;")
                          FUNCTION("deep", "call (r0), leaf, (in); setp.eq.u32 p, r0, 0; @p ret;"
                                           "call (out), deep, (r0);"),
                      CALLING(CALL("leaf") CALL("deep")), 1000);
  assert_int_equal(s->kernel->frame_bytes, 0);
  uint32_t deep = (uint32_t)ptx_module_find(s->module, "deep");
  assert_int_equal(ir_find_function(s->program, deep)->frame_bytes, 0);
}

// The distance between neighbouring lanes at the first store.
static int64_t frame_stride(const char *body) {
  sample *s = sample_in_ssa(body);
  ir_layout layout = specialise(s, 64, 8);
  ir_place_frames(s->program, &layout, s->kernel->frame_bytes, 1);
  ir_shapes *shapes = find_shapes(s, 8, false);
  ir_shape shape = ir_shape_of(shapes, nth(s, IR_OP_ST, 0)->src[0]);
  assert_true(ir_has_base(shape));
  return ir_lane_offset(shape, 1);
}

static void frames_are_interleaved_unless_an_address_escapes(void **state) {
  (void)state;
#define ARRAY ".local .u32 array[12]; st.local.u32 [array + 8], 1; mov.u64 d0, array;"
  assert_int_equal(frame_stride(ARRAY), 4);
  assert_int_equal(frame_stride(ARRAY "cvta.local.u64 d0, d0; st.u32 [d0], 2;"), 4);
  assert_int_equal(frame_stride(ARRAY "cvta.local.u64 d0, d0; st.global.u64 [0], d0;"), 48);
}

static void interleaving_keeps_the_bytes_of_mixed_widths(void **state) {
  (void)state;
  sample *s = sample_in_ssa(".local .align 8 .u8 bytes[16]; ld.global.u64 d0, [0];"
                            "st.local.u64 [bytes + 8], d0; st.local.u8 [bytes + 9], 0xaa;"
                            "st.local.u16 [bytes + 14], 0xbbcc; ld.local.u64 d0, [bytes + 8];"
                            "st.global.u64 [0], d0;");
  ir_layout layout = specialise(s, 8, 8);
  ir_place_frames(s->program, &layout, s->kernel->frame_bytes, 1);
  verify(s);
  assert_int_equal(result_for(s, 0x8877665544332211), 0xbbcc66554433aa11);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(nested_calls_with_early_returns_vanish),
      cmocka_unit_test(a_large_function_is_copied_only_within_the_limit),
      cmocka_unit_test(a_tree_of_small_calls_does_not_explode),
      cmocka_unit_test(one_function_of_a_cycle_stays),
      cmocka_unit_test(inlined_frames_lie_above_the_callers_and_overlap_each_other),
      cmocka_unit_test(recursion_does_not_carry_the_frames_of_other_callees),
      cmocka_unit_test(frames_are_interleaved_unless_an_address_escapes),
      cmocka_unit_test(interleaving_keeps_the_bytes_of_mixed_widths),
  };
  return cmocka_run_group_tests(tests, NULL, sample_free);
}
