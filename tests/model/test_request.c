// Coalescing and banks. The passes are those that ncu counted on an H100.
#include "model/pattern.h"
#include "support.h"

static int64_t offsets[IR_WARP_SIZE];

// Lane l is at element `l / share * stride`.
static model_access strided(unsigned bytes, unsigned stride, unsigned share) {
  for (unsigned l = 0; l < IR_WARP_SIZE; l++) offsets[l] = l / share * stride * bytes;
  return (model_access){1 << 20, offsets, UINT32_MAX, bytes};
}

TEST(passes_are_the_hardwares) {
  static const unsigned rows[][5] = {
      // bytes, stride, share; passes in shared memory and in the L1
      {4, 0, 1, 1, 1}, {4, 1, 1, 1, 1},  {4, 2, 1, 2, 2},  {4, 32, 1, 32, 32}, {8, 1, 1, 2, 2},
      {8, 1, 2, 1, 2}, {8, 1, 32, 1, 2}, {16, 1, 2, 2, 4}, {16, 1, 32, 2, 4},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    model_access access = strided(rows[i][0], rows[i][1], rows[i][2]);
    assert_int_equal(model_bank_passes(&access, MODEL_SHARED_ACCESS).taken, rows[i][3]);
    assert_int_equal(model_bank_passes(&access, MODEL_GLOBAL_ACCESS).taken, rows[i][4]);
  }
  model_access fours = strided(4, 1, 4);
  assert_int_equal(model_bank_passes(&fours, MODEL_SHARED_UPDATE).taken, 4);
}

TEST(sectors_follow_alignment_and_active_lanes) {
  model_request r;
  model_access access = strided(4, 1, 1);
  access.base += 4;
  model_coalesce(&access, false, &r);
  assert_int_equal(r.line_count, 2);
  assert_int_equal(r.sector_count, 5);
  assert_int_equal(r.least_sectors, 4);
  assert_int_equal(r.sectors[1], 1);
  access = strided(4, 8, 3);
  access.active = 0xfe;
  model_coalesce(&access, true, &r);
  assert_int_equal(r.sector_count, 3);
  assert_int_equal(r.most_repeats, 3);
}

// Whether a shape is remembered depends on what ran before, so it must change nothing.
TEST(a_remembered_shape_gives_the_same_request) {
  static model_patterns patterns;
  unsigned quick = 0;
  for (unsigned i = 0; i < 3000; i++) {
    model_access access =
        strided(1U << random_below(5), (unsigned)random_below(40), 1 + (unsigned)random_below(9));
    unsigned period = 1 + (unsigned)random_below(40);
    for (unsigned l = period; l < IR_WARP_SIZE; l++) offsets[l] = offsets[l - period];
    if (!random_below(3))
      offsets[random_below(IR_WARP_SIZE)] = ((int64_t)random_below(99) - 9) * access.bytes;
    if (random_below(2)) access.active = (uint32_t)random_below(UINT32_MAX) + 1;
    for (unsigned turn = 0; turn < 14; turn++, access.base += random_below(64) * access.bytes) {
      const model_pattern *p = model_recall(&patterns, &access);
      if (!p) continue;
      model_request slow, fast;
      model_coalesce(&access, true, &slow);
      assert_int_equal(p->addresses, slow.addresses);
      assert_int_equal(p->shared_passes.taken,
                       model_bank_passes(&access, MODEL_SHARED_ACCESS).taken);
      if (!p->run_count) continue;
      model_coalesce_runs(p, &access, &fast);
      assert_memory_equal(&fast, &slow, offsetof(model_request, addresses));
      assert_memory_equal(fast.lines, slow.lines, slow.line_count * sizeof *slow.lines);
      assert_memory_equal(fast.sectors, slow.sectors, slow.line_count);
      quick++;
    }
  }
  assert_true(quick > 5000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(passes_are_the_hardwares),
      cmocka_unit_test(sectors_follow_alignment_and_active_lanes),
      cmocka_unit_test(a_remembered_shape_gives_the_same_request),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
