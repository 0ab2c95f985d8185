// Asynchronous copies, stores and reductions. Each is complete when its instruction ends, which is
// one of the orders that a GPU may choose.
#include <string.h>

#include "ir/semantics/atomic.h"
#include "ir/semantics/mbarrier.h"

enum { BULK_ALIGNMENT = 16, LARGEST_CLUSTER = 16 };

// How much of the source to read. The rest of the destination becomes zero.
static uint32_t source_bytes(const ir_step *step, unsigned lane, uint32_t bytes) {
  uint32_t operand = (uint32_t)step->src[3][lane];
  if (step->form->predicates) return operand ? 0 : bytes;
  return MIN_OF(operand, bytes);
}

IR_INLINE void copy_small(const ir_step *step, uint32_t bytes) {
  const ir_window shared = {step->cta, IR_W_SHARED, step->cta->shared, step->cta->shared_end};
  const ir_window global = {.cta = step->cta};
  const uint64_t *targets = step->src[0];
  const uint64_t *sources = step->src[1];
  bool is_partial = step->form->src_count > 3 + ir_has(step->form, IR_W_L2_CACHE_HINT);
  IR_EACH_LANE (lane, step->active) {
    uint32_t read = is_partial ? source_bytes(step, lane, bytes) : bytes;
    uint8_t *to = ir_locate(&shared, targets[lane], bytes);
    if (read == bytes) {
      memcpy(to, ir_locate(&global, sources[lane], bytes), bytes);
      continue;
    }
    memset(to, 0, bytes);
    if (read) memcpy(to, ir_locate(&global, sources[lane], bytes), read);
  }
}

// The size is an immediate, so any lane has it.
void ir_do_cp_async(const ir_step *step) {
  if (!step->active) return;
  switch ((uint32_t)step->src[2][__builtin_ctz(step->active)]) {
  case 4: copy_small(step, 4); break;
  case 8: copy_small(step, 8); break;
  case 16: copy_small(step, 16); break;
  default: step->cta->grid->fault(step->cta, IR_FAULT_INSTRUCTION);
  }
}

static void signal_bytes(const ir_window *window, uint64_t barrier, uint32_t bytes) {
  ir_mbarrier_complete(ir_locate(window, barrier, sizeof(uint64_t)), bytes);
}

static void reduce(const ir_step *step, uint8_t *to, const uint8_t *from, uint32_t bytes) {
  ir_update update = ir_update_of(step);
  update.flushes_f32 = false;
  for (uint32_t done = 0; done + update.bytes <= bytes; done += update.bytes) {
    uint64_t element = 0;
    memcpy(&element, from + done, update.bytes);
    ir_apply_update(&update, to + done, element, 0);
  }
}

static void deliver(const ir_step *step, unsigned lane, const ir_window *window, uint64_t address,
                    uint64_t barrier) {
  bool from_global = window->space && ir_has(step->form, IR_W_GLOBAL);
  ir_window source = ir_window_of(step->cta, from_global ? IR_W_GLOBAL : IR_W_SHARED);
  uint32_t bytes = (uint32_t)step->src[2][lane];
  const uint8_t *from = ir_locate_range(&source, step->src[1][lane], bytes, BULK_ALIGNMENT);
  uint8_t *to = ir_locate_range(window, address, bytes, BULK_ALIGNMENT);
  if (step->form->op == IR_OP_CP_REDUCE_BULK)
    reduce(step, to, from, bytes);
  else if (bytes)
    memmove(to, from, bytes);
  if (window->space) signal_bytes(window, barrier, bytes);
}

// Each block in the mask gets the data and the signal at the same offsets.
static void multicast(const ir_step *step, unsigned lane) {
  IR_EACH_LANE (rank, (uint32_t)zero_extend(step->src[4][lane], LARGEST_CLUSTER)) {
    ir_window window = ir_window_of(ir_peer(step->cta, rank), IR_W_SHARED);
    window.cta = step->cta;
    deliver(step, lane, &window, zero_extend(step->src[0][lane], IR_CLUSTER_SHIFT),
            zero_extend(step->src[3][lane], IR_CLUSTER_SHIFT));
  }
}

// cp.async.bulk and cp.reduce.async.bulk. Those that write shared memory signal an mbarrier.
void ir_do_cp_bulk(const ir_step *step) {
  bool signals = ir_has(step->form, IR_W_COMPLETE_TX);
  bool is_multicast = ir_has(step->form, IR_W_MULTICAST);
  ir_window window = ir_window_of(step->cta, signals ? IR_W_SHARED : IR_W_GLOBAL);
  IR_EACH_LANE (lane, step->active) {
    if (is_multicast)
      multicast(step, lane);
    else
      deliver(step, lane, &window, step->src[0][lane], signals ? step->src[3][lane] : 0);
  }
}

void ir_do_st_async(const ir_step *step) {
  ir_window window = ir_step_window(step);
  unsigned size = ir_leaf_bytes(step->form->types[0]);
  unsigned count = step->form->src_count - 2U;
  IR_EACH_LANE (lane, step->active) {
    uint8_t *to = ir_locate(&window, step->src[0][lane], size * count);
    for (size_t i = 0; i < count; i++) memcpy(to + i * size, &step->src[1 + i][lane], size);
    signal_bytes(&window, step->src[1 + count][lane], size * count);
  }
}

void ir_do_red_async(const ir_step *step) {
  ir_window window = ir_step_window(step);
  ir_update update = ir_update_of(step);
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = ir_locate(&window, step->src[0][lane], update.bytes);
    ir_apply_update(&update, at, step->src[1][lane], 0);
    signal_bytes(&window, step->src[2][lane], update.bytes);
  }
}
