// Instructions that compute nothing.
#include "ir/semantics/meanings.h"

void ir_do_nothing(const ir_step *step) {
  (void)step;
}

void ir_do_trap(const ir_step *step) {
  if (step->active) step->cta->grid->fault(step->cta, IR_FAULT_TRAP);
}

// The threads of a block share a host thread, so they already see each other's accesses in order.
void ir_do_fence(const ir_step *step) {
  if (!ir_has(step->form, IR_W_CTA)) __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

// A cache policy is opaque, and nothing here reads one.
void ir_do_createpolicy(const ir_step *step) {
  IR_EACH_LANE (lane, step->active) step->dst[0][lane] = 0;
}
