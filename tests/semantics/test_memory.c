// What the conformance test cannot record: faults, and atomics against other host threads.
#include <pthread.h>

#include "base/bits.h"
#include "bench.h"

static void bad_accesses_fault(void **state) {
  (void)state;
  enum { SHARED_END = BENCH_SHARED_BYTES, LOCAL_END = IR_WARP_SIZE * BENCH_STACK_BYTES };
  static const struct {
    const char *mnemonic;
    unsigned results, sources;
    uint64_t address;
    ir_fault fault;
  } cases[] = {
      {"ld.shared.u32", 1, 1, SHARED_END - 4, IR_FAULT_NONE},
      {"ld.shared.u32", 1, 1, 0xabc00000000 + 16, IR_FAULT_NONE},
      {"ld.shared.u32", 1, 1, SHARED_END, IR_FAULT_ADDRESS},
      {"ld.shared.u32", 1, 1, 0xfffffffc, IR_FAULT_ADDRESS},
      {"ld.shared.u32", 1, 1, 2, IR_FAULT_MISALIGNED},
      {"ld.shared.v4.u32", 4, 1, 8, IR_FAULT_MISALIGNED},
      {"ld.shared::cluster.u8", 1, 1, 2 << 24, IR_FAULT_ADDRESS},
      {"st.local.u8", 0, 2, LOCAL_END - 1, IR_FAULT_NONE},
      {"st.local.u8", 0, 2, LOCAL_END, IR_FAULT_ADDRESS},
      {"atom.shared.add.u64", 1, 2, 4, IR_FAULT_MISALIGNED},
      {"red.shared.add.u32", 0, 2, SHARED_END, IR_FAULT_ADDRESS},
      {"mbarrier.init.shared.b64", 0, 2, 4, IR_FAULT_MISALIGNED},
      {"ldmatrix.sync.aligned.m8n8.x4.shared.b16", 4, 1, 8, IR_FAULT_MISALIGNED},
      {"wmma.load.a.sync.aligned.row.m16n16k16.shared.f16", 8, 1, SHARED_END - 32,
       IR_FAULT_ADDRESS},
      {"trap", 0, 0, 0, IR_FAULT_TRAP},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    bench b;
    bench_start(&b, cases[i].mnemonic, cases[i].results, cases[i].sources);
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) b.src[0][lane] = cases[i].address;
    if (bench_run(&b) != cases[i].fault) fail_msg("case %zu, %s", i, cases[i].mnemonic);
  }
}

static void idle_lanes_touch_nothing(void **state) {
  (void)state;
  bench b;
  bench_start(&b, "st.shared.u32", 0, 2);
  for (unsigned lane = 1; lane < IR_WARP_SIZE; lane++) b.src[0][lane] = 0xffffffff;
  b.src[1][0] = 7;
  b.active = 1;
  assert_int_equal(bench_run(&b), IR_FAULT_NONE);
  assert_int_equal(b.shared[0], 7);
}

enum { THREADS = 2, ROUNDS = 2000 };

static void *repeat(void *b) {
  for (unsigned i = 0; i < ROUNDS; i++) bench_run(b);
  return NULL;
}

static void update_from_threads(const char *mnemonic, void *total, uint64_t operand) {
  bench benches[THREADS];
  pthread_t threads[THREADS];
  for (unsigned t = 0; t < THREADS; t++) {
    bench_start(&benches[t], mnemonic, 0, 2);
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) {
      benches[t].src[0][lane] = (uintptr_t)total;
      benches[t].src[1][lane] = operand;
    }
    assert_int_equal(pthread_create(&threads[t], NULL, repeat, &benches[t]), 0);
  }
  for (unsigned t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
}

static void atomics_lose_no_update(void **state) {
  (void)state;
  uint32_t count = 0;
  float sum = 0;
  update_from_threads("red.global.inc.u32", &count, UINT32_MAX);
  update_from_threads("red.global.add.f32", &sum, 0x3f800000);
  assert_int_equal(count, THREADS * ROUNDS * IR_WARP_SIZE);
  assert_true(sum == THREADS * ROUNDS * IR_WARP_SIZE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bad_accesses_fault),
      cmocka_unit_test(idle_lanes_touch_nothing),
      cmocka_unit_test(atomics_lose_no_update),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
