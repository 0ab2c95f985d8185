#include "bench.h"

#include <string.h>

#include "ir/opcode.h"

ir_form bench_form(const char *mnemonic, unsigned results, unsigned sources) {
  ir_form form;
  diag error;
  if (!ir_form_parse(mnemonic, strlen(mnemonic), &form, &error)) fail_msg("%s", error.text);
  form.dst_count = (uint16_t)results;
  form.src_count = (uint16_t)sources;
  return form;
}

static _Thread_local ir_fault last_fault;

__attribute__((noreturn)) static void leave(ir_cta *cta, ir_fault fault) {
  last_fault = fault;
  longjmp(((bench *)cta)->on_fault, 1);
}

void bench_start(bench *b, const char *mnemonic, unsigned results, unsigned sources) {
  *b = (bench){.form = bench_form(mnemonic, results, sources), .active = ~0U};
  b->grid = (ir_grid){.size = {1, 1, 1},
                      .block = {IR_WARP_SIZE, 1, 1},
                      .cluster = {1, 1, 1},
                      .stack_bytes = BENCH_STACK_BYTES,
                      .fault = leave};
  b->cta = (ir_cta){
      .grid = &b->grid, .shared = b->shared, .shared_end = BENCH_SHARED_BYTES, .local = b->local};
}

ir_fault bench_run(bench *b) {
  uint64_t *dst[BENCH_LEAVES];
  const uint64_t *src[BENCH_LEAVES];
  for (unsigned i = 0; i < BENCH_LEAVES; i++) {
    dst[i] = b->dst[i];
    src[i] = b->src[i];
  }
  if (setjmp(b->on_fault)) return last_fault;
  ir_meaning_of (&b->form)(&(ir_step){&b->form, &b->cta, 0, b->active, dst, src});
  return IR_FAULT_NONE;
}
