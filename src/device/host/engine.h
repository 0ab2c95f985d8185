// How the host's scheduler runs one block of a kernel. `ref` and `cpu` are two engines under the
// same scheduler, memory and built-in functions.
#pragma once

#include <sys/queue.h>

#include "base/shuffle.h"
#include "device/device.h"
#include "device/host/barrier.h"

// A place for one resident block. The scheduler reuses it for block after block.
typedef struct host_block {
  ir_cta cta;   // first, so that a meaning's `cta` is also the block
  bool started; // false on the first run of each block
  // False before each run. An engine may set it with HOST_WAITING when the run did nothing but
  // repeat polls that failed, which lets the scheduler sleep.
  bool idle;
  // host_code.scratch_bytes for the engine: page-aligned, committed only when touched, and with
  // arbitrary contents at the start of a block. An engine keeps all of a block's state here or in
  // host_block_allocate's memory, so a block can be abandoned at any point.
  uint8_t *scratch;
  LIST_HEAD(, host_extra) extras;
  host_barriers barriers;        // the engine calls host_barriers_start if it uses them
  uint64_t order;                // 0, or the state of host_warp_at
  const device_monitor *monitor; // that owns `cta.watcher`
} host_block;

// Memory that is freed with the block, should that be abandoned. NULL if there is none.
void *host_block_allocate(host_block *block, size_t bytes);
void host_block_free(void *memory);

// Which of the block's warps goes at place `turn` of a round. Every round starts at place 0.
static inline uint32_t host_warp_at(host_block *block, uint32_t turn, uint32_t warps) {
  if (!block->order) return turn;
  if (!turn) block->order = mix_bits(block->order) | 1;
  return (uint32_t)shuffle_index(turn, warps, block->order);
}

typedef enum host_outcome {
  HOST_DONE,
  HOST_WAITING, // for another block, the host or time: run it again later, perhaps on another
                // thread
} host_outcome;

// A kernel ready for one shape of launch. Immutable, and owned by the engine's kernel state.
typedef struct host_code {
  // A fault leaves through ir_grid.fault or a signal, perhaps from a stack inside `scratch`.
  host_outcome (*run)(const struct host_code *code, host_block *block);
  size_t scratch_bytes;
  uint32_t stack_bytes; // the least ir_grid.stack_bytes that it needs
  // Or NULL. Once this is true, `prepare` has quicker code for the blocks that have not started.
  const _Atomic bool *is_outdated;
} host_code;

// What an engine is told about a kernel. It lives as long as the module.
typedef struct host_kernel {
  const ptx_module *source;
  uint32_t symbol;
  // Lowered, and whatever it calls exists. An engine that changes IR loads its own copy.
  const ir_program *program;
  const device_options *options;
} host_kernel;

typedef struct host_request {
  const ir_grid *grid;   // sizes and limits only
  uint64_t largest_span; // the largest allocation or mapping that the device has had, in bytes
  // 256 bytes on each side of all that a kernel can address are readable, until the device has had
  // memory without such margins: the program's own, or virtual memory.
  bool has_bare_memory;
} host_request;

typedef struct host_engine {
  // Called for every launch, one call at a time for a kernel, so the usual case must be quick.
  // `*state` is the engine's own for this kernel, and is NULL at first.
  const host_code *(*prepare)(const host_kernel *kernel, void **state, const host_request *request,
                              diag *error);
  void (*forget)(void *state);
} host_engine;

extern const host_engine ref_engine, cpu_engine;

// A function that kernels call and no module defines, such as vprintf; NULL if there is none of
// that name. Sources are the 32-bit words of the arguments (the callee is not among them), and
// results are the words of what it returns. It never waits, and `form` is NULL.
ir_meaning *host_builtin(const char *name);
