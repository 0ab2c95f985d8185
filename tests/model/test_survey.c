// What is found out about a launch before it runs.
#include <string.h>

#include "model/guess.h"
#include "ptx/ptx.h"
#include "support.h"

// `a` is the address of the thread's float, `t` its number in the grid, and `n` a parameter.
#define KERNEL(body)                                                                               \
  ".version 8.8\n.target sm_90\n.address_size 64\n"                                                \
  ".entry k(.param .u64 x, .param .u32 count) {\n"                                                 \
  ".reg .pred p; .reg .b32 t, n, i, j; .reg .b64 a; .reg .f32 f, g;\n"                             \
  "ld.param.u64 a, [x]; ld.param.u32 n, [count];\n"                                                \
  "mov.u32 i, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 t, i, 256, t; mad.wide.u32 a, t, 4, a;\n"    \
  "mov.u32 i, 0;\n" body "\nst.global.f32 [a], f; }"

static model_metrics survey(const char *text, uint32_t blocks, uint32_t n) {
  diag error;
  ptx_module *module = ptx_module_open(&(ptx_text){"k.ptx", text, strlen(text), false}, 1, &error);
  ir_program *program =
      module ? ptx_load_kernel(module, (uint32_t)ptx_module_find(module, "k"), &error) : NULL;
  if (!program || !ir_lower(program, &error)) fail_msg("%s", error.text);
  uint64_t params[] = {1ULL << 40, n};
  model_metrics m = model_survey(
      program, &(model_launch){{blocks, 1, 1}, {256, 1, 1}, .params = n ? params : NULL});
  ir_program_free(program);
  ptx_module_close(module);
  return m;
}

static const char counted[] =
    KERNEL("L: fma.rn.f32 f, f, f, f; add.u32 i, i, 2; setp.lt.u32 p, i, n; @p bra L;");

TEST(a_loop_counts_by_its_parameter) {
  for (uint32_t n = 1; n < 2000000000; n = 3 * n + n % 2)
    assert_int_equal(survey(counted, 1, n).kinds[MODEL_IS_FLOAT], (n + 1) / 2);
}

TEST(loops_multiply) {
  static const char triangle[] =
      KERNEL("O: mov.u32 j, 0; I: fma.rn.f32 f, f, f, f; add.u32 j, j, 1; setp.le.u32 p, j, i;"
             "@p bra I; add.u32 i, i, 1; setp.lt.u32 p, i, n; @p bra O;");
  assert_float_equal(survey(triangle, 1, 1000).kinds[MODEL_IS_FLOAT], 500500, 2000);
}

TEST(a_loop_that_halves_is_followed) {
  static const char halving[] =
      KERNEL("L: fma.rn.f32 f, f, f, f; shr.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra L;");
  assert_int_equal(survey(halving, 1, 1024).kinds[MODEL_IS_FLOAT], 11);
}

TEST(loops_with_no_known_end_get_a_few_turns) {
  static const char chase[] = KERNEL("L: ld.global.u64 a, [a]; setp.ne.u64 p, a, 0; @p bra L;");
  static const char endless[] = KERNEL("L: fma.rn.f32 f, f, f, f; bra L;");
  assert_in_range(survey(chase, 1, 1).waits, 2, 50);
  assert_in_range(survey(endless, 1, 1).kinds[MODEL_IS_FLOAT], 2, 50);
  assert_in_range(survey(counted, 1, 0).kinds[MODEL_IS_FLOAT], 2, 50);
}

TEST(a_branch_on_data_goes_each_way_half_of_the_time) {
  static const char coin[] = KERNEL("ld.global.u32 j, [a]; setp.eq.u32 p, j, 0; @p bra E;"
                                    "fma.rn.f32 f, f, f, f; fma.rn.f32 f, f, f, f; E:");
  assert_float_equal(survey(coin, 1, 1).kinds[MODEL_IS_FLOAT], 1, 0);
}

TEST(an_array_counts_once_however_often_it_is_read) {
  static const char neighbours[] =
      KERNEL("ld.global.f32 f, [a]; ld.global.f32 g, [a+4]; add.f32 f, f, g;");
  model_metrics m = survey(neighbours, 4096, 1);
  assert_float_equal(m.bytes, 4096 * 256 * 4, 8);
  assert_int_equal(m.sectors, 4 + 5 + 4);
  assert_int_equal(m.waits, 1);
}

TEST(the_cpu_wins_only_small_launches) {
  model_machine cpu = model_machine_load(NULL, 4);
  model_metrics small = survey(counted, 1, 2), large = survey(counted, 4096, 10000);
  model_times brief = model_guess(&small, &cpu, model_gpu_like("h100"));
  model_times slow = model_guess(&large, &cpu, model_gpu_like("h100"));
  assert_true(brief.cpu_seconds < 1e-5 && brief.gpu_seconds > 1e-6 && brief.gpu_seconds < 5e-6);
  assert_true(slow.cpu_seconds > 20 * slow.gpu_seconds);
  // 5,000 turns of four instructions for each warp, at one a cycle in each of 528 schedulers.
  double least = 5000.0 * 4 * 4096 * 8 / 528 / 1.98e9;
  assert_true(slow.gpu_seconds > least * 0.7 && slow.gpu_seconds < least * 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_loop_counts_by_its_parameter),
      cmocka_unit_test(loops_multiply),
      cmocka_unit_test(a_loop_that_halves_is_followed),
      cmocka_unit_test(loops_with_no_known_end_get_a_few_turns),
      cmocka_unit_test(a_branch_on_data_goes_each_way_half_of_the_time),
      cmocka_unit_test(an_array_counts_once_however_often_it_is_read),
      cmocka_unit_test(the_cpu_wins_only_small_launches),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
