// Descriptions of GPUs, occupancy, and the advice on clocks.
#include <string.h>

#include "model/estimate.h"
#include "support.h"

TEST(only_the_h100_is_measured) {
  for (unsigned i = 0; model_gpu_name(i); i++) {
    model_gpu gpu;
    diag error;
    assert_true(model_gpu_read(model_gpu_text(model_gpu_name(i)), "x", &gpu, &error));
    assert_int_equal(gpu.measured, strcmp(model_gpu_name(i), "h100") == 0);
#define FIGURE(name, least, most) assert_true(gpu.name >= (least) && gpu.name <= (most));
#include "model/gpu.def"
  }
}

TEST(a_card_is_known_by_its_name) {
  assert_int_equal(model_gpu_like("NVIDIA GeForce RTX 4090")->processors, 128);
  assert_int_equal(model_gpu_like("NVIDIA A100-SXM4-80GB")->processors, 108);
  assert_int_equal(model_gpu_like("NVIDIA RTX A1000")->processors, 132);
  assert_int_equal(model_gpu_like(NULL)->processors, 132);
}

TEST(a_bad_description_is_refused_at_its_line) {
  static const char *const rows[][2] = {
      {"# fine\nprocessors 4", "own:2: expected NAME = VALUE"},
      {"procesors = 4", "own:1: unknown name 'procesors'"},
      {"processors = 4 x", "own:1: processors must be a number from 1 to 4096, not '4 x'"},
      {"processors = nan", "own:1: processors must be a number from 1 to 4096, not 'nan'"},
      {"processors =", "own:1: processors must be a number from 1 to 4096, not ''"},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    model_gpu gpu;
    diag error;
    assert_false(model_gpu_read(rows[i][0], "own", &gpu, &error));
    assert_string_equal(error.text, rows[i][1]);
  }
}

// The blocks and the sizes of shared memory are those that ncu gave on an H100.
TEST(occupancy_is_the_hardwares) {
  static const uint32_t rows[][6] = {
      // threads, registers, shared bytes; blocks, what limits them, KiB left to the L1
      {256, 16, 0, 8, MODEL_ROOM_THREADS, 224},      {32, 16, 0, 32, MODEL_ROOM_BLOCKS, 224},
      {1024, 32, 0, 2, MODEL_ROOM_THREADS, 248},     {1024, 36, 0, 1, MODEL_ROOM_REGISTERS, 248},
      {256, 32, 2048, 8, MODEL_ROOM_THREADS, 192},   {256, 16, 12288, 8, MODEL_ROOM_THREADS, 124},
      {1024, 25, 32768, 2, MODEL_ROOM_THREADS, 156},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    model_launch launch = {{1000, 1, 1}, {rows[i][0], 1, 1}, rows[i][2], rows[i][1], NULL};
    model_occupancy o = model_occupy(model_gpu_like("h100"), &launch);
    assert_int_equal(o.resident, rows[i][3]);
    assert_int_equal(o.limit, rows[i][4]);
    assert_int_equal(o.l1_lines * MODEL_LINE_BYTES / 1024, rows[i][5]);
  }
}

TEST(only_the_clock_with_slack_is_lowered) {
  const model_gpu *gpu = model_gpu_like("h100");
  static const double rows[][4] = {
      // milliseconds of issue and of memory; the clocks advised, where 0 is a lower one
      {0.1, 1, 0, 2619},
      {1, 0.1, 1950, 1593},
      {1, 1, 1920, 2619}};
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    model_demand d = {
        .seconds = {[MODEL_BY_ISSUE] = rows[i][0] / 1e3, [MODEL_BY_MEMORY] = rows[i][1] / 1e3}};
    model_advice advice = model_advise(gpu, &d, model_seconds(&d, MODEL_FULL_CLOCKS));
    assert_int_equal(advice.core_mhz, rows[i][2] > 0 ? rows[i][2] : gpu->least_core_mhz);
    assert_int_equal(advice.memory_mhz, rows[i][3]);
    assert_true(advice.slowdown <= 0.02 && advice.saving > 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(only_the_h100_is_measured),
      cmocka_unit_test(a_card_is_known_by_its_name),
      cmocka_unit_test(a_bad_description_is_refused_at_its_line),
      cmocka_unit_test(occupancy_is_the_hardwares),
      cmocka_unit_test(only_the_clock_with_slack_is_lowered),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
