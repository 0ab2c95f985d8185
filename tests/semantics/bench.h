// Runs one instruction on one warp, without a device.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/execute.h"

enum { BENCH_LEAVES = 12, BENCH_SHARED_BYTES = 2048, BENCH_STACK_BYTES = 16 };

typedef struct bench {
  ir_cta cta; // first, so that a fault can find the bench
  ir_grid grid;
  ir_form form;
  uint32_t active;
  uint64_t dst[BENCH_LEAVES][IR_WARP_SIZE], src[BENCH_LEAVES][IR_WARP_SIZE];
  _Alignas(64) uint8_t shared[BENCH_SHARED_BYTES];
  _Alignas(64) uint8_t local[IR_WARP_SIZE * BENCH_STACK_BYTES];
  jmp_buf on_fault;
} bench;

// Fails the test unless the mnemonic parses.
ir_form bench_form(const char *mnemonic, unsigned results, unsigned sources);
// A block of one warp with every lane active and everything zero.
void bench_start(bench *b, const char *mnemonic, unsigned results, unsigned sources);
ir_fault bench_run(bench *b);
