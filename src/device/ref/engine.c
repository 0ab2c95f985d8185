// The interpreter as an engine: a block's warps take turns.
#include <stdio.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/engine.h"
#include "device/ref/warp.h"

enum {
  // Rounds of useful work in polling loops before other blocks get a turn.
  MAX_POLLING_ROUNDS = 8,
  // A call takes at least this much of a GPU's stack, which bounds the depth of recursion.
  LEAST_CALL_BYTES = 8,
  MAX_RECURSION_REGISTERS = 1 << 20,
};

// The program for one number of warps and size of stack.
typedef struct variant {
  host_code code; // first
  const ref_program *program;
  uint32_t warp_count, register_capacity;
  struct variant *next;
} variant;

typedef struct kernel_state {
  ref_program program;
  variant *variants;
} kernel_state;

// A block's scratch is this, and then a home for each warp: a ref_warp and its registers.
typedef struct block_state {
  ref_warp *warps[HOST_MAX_WARPS];
  uint32_t unfinished; // a bit for each warp
} block_state;

enum { HEADER_BYTES = 512, WARP_BYTES = (sizeof(ref_warp) + 63) / 64 * 64 };
_Static_assert(sizeof(block_state) <= HEADER_BYTES, "a block's state comes before its warps");

static size_t home_bytes(const variant *v) {
  return WARP_BYTES + v->register_capacity * sizeof(ref_lanes);
}

// What one turn for every warp has done.
typedef struct round_outcome {
  bool has_run, has_worked, has_yielded;
} round_outcome;

static void take_turn(block_state *state, uint32_t index, round_outcome *outcome) {
  ref_warp *warp = state->warps[index];
  ref_warp_run(warp);
  outcome->has_run |= warp->has_run;
  outcome->has_worked |= warp->has_worked;
  outcome->has_yielded |= warp->yielded != 0;
  if (!warp->alive) state->unfinished &= ~(1U << index);
}

// A warp that ends in its first turn leaves its home, warm in the cache, to the next.
static round_outcome start_warps(const variant *v, host_block *block) {
  block_state *state = (block_state *)block->scratch;
  uint8_t *home = block->scratch + HEADER_BYTES;
  round_outcome outcome = {0};
  host_barriers_start(&block->cta);
  state->unfinished = (uint32_t)low_mask(v->warp_count);
  for (uint32_t turn = 0; turn < v->warp_count; turn++) {
    uint32_t i = host_warp_at(block, turn, v->warp_count);
    ref_warp *warp = state->warps[i] = (ref_warp *)home;
    warp->program = v->program;
    warp->cta = &block->cta;
    warp->first_thread = i * IR_WARP_SIZE;
    warp->registers = (ref_lanes *)(home + WARP_BYTES);
    warp->register_capacity = v->register_capacity;
    ref_warp_start(warp, block->barriers.alive[i]);
    take_turn(state, i, &outcome);
    if (warp->alive) home += home_bytes(v);
  }
  return outcome;
}

static round_outcome resume_warps(const variant *v, host_block *block) {
  block_state *state = (block_state *)block->scratch;
  round_outcome outcome = {0};
  for (uint32_t turn = 0; turn < v->warp_count; turn++) {
    uint32_t index = host_warp_at(block, turn, v->warp_count);
    if (state->unfinished >> index & 1) take_turn(state, index, &outcome);
  }
  return outcome;
}

static bool waits_for_other_blocks(const block_state *state) {
  IR_EACH_LANE (index, state->unfinished) {
    const ref_warp *warp = state->warps[index];
    IR_EACH_LANE (lane, warp->at_barrier) {
      if (host_ticket_is_remote(warp->tickets[lane])) return true;
    }
  }
  return false;
}

static host_outcome run(const host_code *code, host_block *block) {
  block_state *state = (block_state *)block->scratch;
  const variant *v = (const variant *)code;
  round_outcome last = block->started ? resume_warps(v, block) : start_warps(v, block);
  bool has_worked = false;
  for (unsigned polling_rounds = 0; state->unfinished; last = resume_warps(v, block)) {
    has_worked |= last.has_worked;
    if (!last.has_run && !(block->cta.peers && waits_for_other_blocks(state)))
      block->cta.grid->fault(&block->cta, IR_FAULT_DEADLOCK);
    if (!last.has_run ||
        (last.has_yielded && (!last.has_worked || ++polling_rounds == MAX_POLLING_ROUNDS))) {
      block->idle = !has_worked;
      return HOST_WAITING;
    }
  }
  return HOST_DONE;
}

static uint32_t register_capacity(const ref_program *program, uint32_t recursion_bytes) {
  uint64_t all = program->functions[0].register_count, largest = 0;
  for (uint32_t i = 1; i < program->function_count; i++) {
    all += program->functions[i].register_count;
    largest = MAX_OF(largest, program->functions[i].register_count);
  }
  return (uint32_t)(all + MIN_OF(largest * (recursion_bytes / LEAST_CALL_BYTES),
                                 MAX_RECURSION_REGISTERS));
}

static void forget(void *state) {
  arena_free(&((kernel_state *)state)->program.arena);
  free(state);
}

static kernel_state *decode(const host_kernel *kernel, diag *error) {
  kernel_state *state = calloc(1, sizeof *state);
  if (!state) fatal_no_memory();
  if (!ref_decode(&state->program, kernel->program, error)) {
    forget(state);
    return NULL;
  }
  if (kernel->options->log) {
    char line[1024];
    snprintf(line, sizeof line, "%.900s: interpreted, %u operations",
             kernel->program->module->symbols.items[kernel->symbol].name, state->program.ops.count);
    kernel->options->log(line);
  }
  return state;
}

static const host_code *prepare(const host_kernel *kernel, void **opaque,
                                const host_request *request, diag *error) {
  if (!*opaque) *opaque = decode(kernel, error);
  kernel_state *state = *opaque;
  if (!state) return NULL;
  const uint32_t *shape = request->grid->block;
  variant wanted = {
      .code = {.run = run, .stack_bytes = kernel->program->stack_bytes},
      .program = &state->program,
      .warp_count = (uint32_t)divide_up(shape[0] * shape[1] * shape[2], IR_WARP_SIZE),
      .register_capacity = register_capacity(
          &state->program, kernel->program->is_recursive ? request->grid->stack_bytes : 0),
      .next = state->variants};
  for (const variant *v = state->variants; v; v = v->next)
    if (v->warp_count == wanted.warp_count && v->register_capacity == wanted.register_capacity)
      return &v->code;
  wanted.code.scratch_bytes = HEADER_BYTES + wanted.warp_count * home_bytes(&wanted);
  state->variants = arena_copy(&state->program.arena, &wanted, sizeof wanted);
  return &state->variants->code;
}

const host_engine ref_engine = {prepare, forget};
