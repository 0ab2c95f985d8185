// How a kernel will be compiled: its IR after all passes, and the decisions about it.
#pragma once

#include "device/cpu/abi.h"
#include "ir/passes/passes.h"

// What the host's processor offers.
typedef struct cpu_target {
  unsigned vector_bits; // 128, 256 or 512
  unsigned vector_registers;
  bool has_avx2, has_avx512, has_f16c;
} cpu_target;

// A region is a part of the kernel with one way in, its head, that runs for every vector of the
// block before another region does. Barriers end regions. On fibres a function is one region.
typedef struct cpu_regions {
  ir_block **head_of; // by block index
  unsigned count;
} cpu_regions;

typedef struct cpu_function_plan {
  ir_function *function;
  ir_shapes *shapes;
  cpu_regions regions;
  bool *waits;     // by loop index
  bitset split;    // the blocks in which a warp on a fibre may be in several strands
  double spilling; // the share of its time that half the lanes would save in spills
} cpu_function_plan;

typedef struct cpu_plan {
  arena arena;
  ir_program *program;
  const cpu_variant *variant;
  cpu_target target;
  ir_layout layout;
  bool uses_fibres, polls;
  bool has_barriers;
  bool flushes_always;          // the processor is set to flush subnormals while the kernel runs
  bool needs_warps;             // the vectors must be the program's own 32-lane warps
  uint32_t most_lanes;          // where an earlier plan showed that fewer are better; else 0
  uint32_t size;                // instructions
  bool is_large;                // so that short code matters more than quick code
  uint32_t stack_bytes;         // of local memory for a thread
  uint32_t frame_slots;         // see ir_place_frames
  cpu_function_plan *functions; // as in the program
} cpu_plan;

// `plan` starts with `variant` and `target`. cpu_plan_free is needed after a failure too.
bool cpu_plan_kernel(cpu_plan *plan, const ptx_module *source, uint32_t symbol, diag *error);
void cpu_plan_free(cpu_plan *plan);

// Whether this is a barrier for the whole block, as __syncthreads and its reductions make.
bool cpu_is_whole_barrier(const cpu_plan *plan, const ir_instr *instr);
// Whether no barrier or warp instruction can have to wait for lanes that are elsewhere.
bool cpu_runs_in_lockstep(const cpu_plan *plan, const ir_shapes *shapes);
// Whether a thread may read shared memory that another has written with no barrier between, as old
// code does inside a warp.
bool cpu_may_share_unsynchronised(arena *scratch, const ir_function *function);
bitset cpu_find_splits(const cpu_plan *plan, const cpu_function_plan *fn);
// Whether the host's own flushing of subnormals is all that .ftz means for this form.
bool cpu_is_flushed_by_host(const ir_form *form);
// Whether the kernel says .ftz, and nothing in it needs subnormals: what -use_fast_math makes.
bool cpu_can_flush_always(const cpu_plan *plan);
// Whether the block's rows would only repeat the first one's loads and stores.
bool cpu_rows_repeat(const ir_program *program);
// Roughly how many machine instructions the quickest code would have.
uint64_t cpu_code_size(const cpu_plan *plan);
// For a kernel that has been planned with vectors.
bool cpu_prefers_scalars(const cpu_plan *plan, const cpu_function_plan *kernel);
// Each barrier is the last instruction of its block, and the next block has no other way in.
cpu_regions cpu_find_regions(cpu_plan *plan, const ir_shapes *shapes);

static inline bool cpu_is_head(const cpu_regions *regions, const ir_block *block) {
  return regions->head_of[block->index] == block;
}
