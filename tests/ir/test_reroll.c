// A loop as nvcc unrolls it, and loops that only look like that.
#include <string.h>

#include "thread.h"

// for (i = laneid; i < n; i += 2) sum = 3 * sum + word[i];
static const char unrolled[] =
    "ld.global.u32 r0, [0]; mov.u32 r1, %laneid; mov.u32 r2, 7;"
    "setp.ge.s32 p, r1, r0; @p bra done;"
    "not.b32 r3, r1; add.s32 r3, r3, r0; shr.u32 r4, r3, 1; add.s32 r4, r4, 1; and.b32 r4, r4, 3;"
    "setp.eq.s32 p, r4, 0; @p bra middle;"
    "mul.wide.s32 d0, r1, 4;"
    "few: ld.global.u32 r5, [d0]; mad.lo.s32 r2, r2, 3, r5; add.s64 d0, d0, 8; add.s32 r1, r1, 2;"
    "add.s32 r4, r4, -1; setp.ne.s32 p, r4, 0; @p bra few;"
    "middle: setp.lt.u32 p, r3, 6; @p bra done;"
    "mul.wide.s32 d1, r1, 4; add.s64 d1, d1, 16;"
    "many: ld.global.u32 r5, [d1+-16]; mad.lo.s32 r2, r2, 3, r5;"
    "ld.global.u32 r5, [d1+-8]; mad.lo.s32 r2, r2, 3, r5;"
    "ld.global.u32 r5, [d1]; mad.lo.s32 r2, r2, 3, r5;"
    "ld.global.u32 r5, [d1+8]; mad.lo.s32 r2, r2, 3, r5;"
    "add.s64 d1, d1, 32; add.s32 r1, r1, 8; setp.lt.s32 p, r1, r0; @p bra many;"
    "done: st.global.u32 [0], r2;";

static uint32_t sum_for(sample *s, uint32_t lane, uint32_t count) {
  thread t = {.specials[IR_SR_LANEID] = lane};
  for (uint64_t i = 0; i < THREAD_WORDS; i++) t.memory[i] = (i + 5) * 0x9e3779b97f4a7c15;
  t.memory[0] = count;
  thread_run(s, &t);
  return (uint32_t)t.memory[0];
}

// Whether the text is rerolled with its first `old` changed. Either way its results must stay.
static bool is_rerolled(const char *old, const char *new) {
  enum { LANES = 3, COUNTS = 40 };
  char text[2 * sizeof unrolled];
  const char *at = strstr(unrolled, old);
  assert_non_null(at);
  snprintf(text, sizeof text, "%.*s%s%s", (int)(at - unrolled), unrolled, new, at + strlen(old));
  sample *s = sample_in_ssa(text);
  apply(s, ir_expand);
  uint32_t before[LANES * COUNTS];
  for (uint32_t i = 0; i < COUNT_OF(before); i++) before[i] = sum_for(s, i % LANES, i / LANES);
  bool has_changed = ir_reroll_loops(s->program, s->kernel, find_shapes(s, 16, false));
  apply(s, ir_simplify);
  for (uint32_t i = 0; i < COUNT_OF(before); i++)
    assert_int_equal(sum_for(s, i % LANES, i / LANES), before[i]);
  assert_true(!has_changed || count_of(s, IR_OP_LD) == 2);
  return has_changed;
}

static void an_unrolled_loop_is_rolled_up(void **state) {
  (void)state;
  assert_true(is_rerolled("", ""));
  assert_true(is_rerolled("shr.u32 r4, r3, 1", "div.u32 r4, r3, 2"));
  assert_true(is_rerolled("setp.ge.s32 p, r1, r0", "setp.le.s32 p, r0, r1"));
}

static void one_that_all_threads_run_alike_is_left(void **state) {
  (void)state;
  assert_false(is_rerolled("%laneid", "1"));
}

static void other_loops_are_left(void **state) {
  (void)state;
  static const char *const changes[][2] = {
      {"[d1+8]", "[d1+4]"},
      {"[d1]; mad.lo.s32 r2, r2, 3", "[d1]; mad.lo.s32 r2, r2, 5"},
      {"add.s64 d1, d1, 32", "add.s64 d1, d1, 24"},
      {"add.s64 d0, d0, 8", "add.s64 d0, d0, 8; st.global.u32 [8], r4"},
      {"add.s64 d0, d0, 8", "add.s64 d0, d0, 8; add.s32 r2, r2, r4"},
      {"add.s32 r1, r1, 8", "add.s32 r1, r1, 6"},
      {"setp.lt.s32 p, r1, r0", "setp.lt.s32 p, r1, 20"},
      {"setp.lt.u32 p, r3, 6", "setp.lt.u32 p, r3, 8"},
      {"add.s32 r4, r4, 1", "add.s32 r4, r4, 2"},
      {"setp.ge.s32 p, r1, r0", "setp.ge.s32 p, r1, 9"},
      {"middle:", "middle: add.s32 r2, r2, r2;"},
  };
  for (size_t i = 0; i < COUNT_OF(changes); i++)
    if (is_rerolled(changes[i][0], changes[i][1])) fail_msg("%s", changes[i][1]);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(an_unrolled_loop_is_rolled_up),
                                     cmocka_unit_test(one_that_all_threads_run_alike_is_left),
                                     cmocka_unit_test(other_loops_are_left)};
  return cmocka_run_group_tests(tests, NULL, sample_free);
}
