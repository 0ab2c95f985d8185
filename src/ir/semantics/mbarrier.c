#include "ir/semantics/mbarrier.h"

#include <string.h>

#include "ir/semantics/address.h"

// The contents are opaque to programs. An arrival's token is the state from just before it.
typedef struct mbarrier {
  uint64_t pending : 21;  // arrivals that this phase still needs
  uint64_t expected : 20; // arrivals that each later phase needs
  int64_t bytes : 22;     // still to come; negative where they came before they were announced
  uint64_t parity : 1;    // of the phase in progress
} mbarrier;

_Static_assert(sizeof(mbarrier) == sizeof(uint64_t), "an mbarrier is one b64");

static mbarrier read_state(const void *at) {
  mbarrier state;
  memcpy(&state, at, sizeof state);
  return state;
}

// Starts the next phase if this one has nothing left to wait for.
static void write_state(uint8_t *at, mbarrier state) {
  if (!state.pending && !state.bytes) {
    state.parity ^= 1;
    state.pending = state.expected;
  }
  memcpy(at, &state, sizeof state);
}

static void expect_bytes(uint8_t *at, int64_t bytes) {
  mbarrier state = read_state(at);
  state.bytes += bytes;
  write_state(at, state);
}

unsigned ir_mbarrier_parity(const void *barrier) {
  return read_state(barrier).parity;
}

void ir_mbarrier_complete(uint8_t *barrier, uint32_t bytes) {
  expect_bytes(barrier, -(int64_t)bytes);
}

static uint8_t *barrier_of(const ir_step *step, const ir_window *window, unsigned lane) {
  return ir_locate(window, step->src[0][lane], sizeof(mbarrier));
}

void ir_do_mbarrier_init(const ir_step *step) {
  ir_window window = ir_step_window(step);
  IR_EACH_LANE (lane, step->active) {
    mbarrier state = {.pending = step->src[1][lane], .expected = step->src[1][lane]};
    memcpy(barrier_of(step, &window, lane), &state, sizeof state);
  }
}

// expect_tx and complete_tx.
void ir_do_mbarrier_tx(const ir_step *step) {
  ir_window window = ir_step_window(step);
  int64_t direction = step->form->op == IR_OP_MBARRIER_EXPECT_TX ? 1 : -1;
  IR_EACH_LANE (lane, step->active)
    expect_bytes(barrier_of(step, &window, lane), direction * (uint32_t)step->src[1][lane]);
}

// arrive and arrive_drop. The second source is bytes to expect, or else a number of arrivals.
void ir_do_mbarrier_arrive(const ir_step *step) {
  ir_window window = ir_step_window(step);
  bool expects = ir_has(step->form, IR_W_EXPECT_TX);
  bool counts = !expects && step->form->src_count > 1;
  bool drops = step->form->op == IR_OP_MBARRIER_ARRIVE_DROP;
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = barrier_of(step, &window, lane);
    memcpy(&step->dst[0][lane], at, sizeof(mbarrier));
    mbarrier state = read_state(at);
    uint32_t arrivals = counts ? (uint32_t)step->src[1][lane] : 1;
    if (expects) state.bytes += (int64_t)(uint32_t)step->src[1][lane];
    if (drops) state.expected -= (uint64_t)arrivals;
    state.pending -= (uint64_t)arrivals;
    write_state(at, state);
  }
}

// Without .noinc the instruction adds an arrival to wait for and then, its copies done, makes it.
void ir_do_cp_async_arrive(const ir_step *step) {
  if (!ir_has(step->form, IR_W_NOINC)) return;
  ir_window window = ir_step_window(step);
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = barrier_of(step, &window, lane);
    mbarrier state = read_state(at);
    state.pending--;
    write_state(at, state);
  }
}

// test_wait and try_wait.
void ir_do_mbarrier_test(const ir_step *step) {
  ir_window window = ir_step_window(step);
  bool by_parity = ir_has(step->form, IR_W_PARITY);
  IR_EACH_LANE (lane, step->active) {
    const uint64_t *token = &step->src[1][lane];
    uint64_t parity = by_parity ? *token & 1 : (uint64_t)read_state(token).parity;
    step->dst[0][lane] = read_state(barrier_of(step, &window, lane)).parity != parity;
  }
}

void ir_do_mbarrier_pending_count(const ir_step *step) {
  IR_MAP(step, read_state(&a).pending);
}
