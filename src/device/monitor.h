// How a tool watches a device at work. The device puts the tool's probes in every kernel, spaces
// allocations far apart, and lets a freed address rest long before it is used again.
//
// Any thread may call these, and several at once, but only one for each block or cluster.
#pragma once

#include "ir/probe.h"

typedef struct device_transfer device_transfer;

// Memory that the device itself hands to a kernel.
typedef enum device_loan {
  DEVICE_LOAN_HEAP,       // from malloc
  DEVICE_LOAN_PARAMETERS, // for a child launch; it is taken back without notice
} device_loan;

typedef struct device_monitor {
  unsigned probes; // ir_probes
  void (*listen)(ir_event *event);

  // `tag` is that of the launch, or of the launch that it descends from. `*kernel` is the tool's
  // own for this kernel, NULL at first. The result becomes `grid->watcher`.
  void *(*start_launch)(void *tag, const ir_program *program, void **kernel, const ir_grid *grid);
  void (*end_launch)(void *watcher);
  // Sets `cta->skips` and `cta->watcher`, which is NULL or what it was for an earlier block.
  void (*start_block)(ir_cta *cta);
  void (*end_block)(ir_cta *cta);
  void (*drop_block_watcher)(void *watcher);
  // The block's launch is ending. Called on the thread that was running it.
  void (*fault)(ir_cta *cta, ir_fault fault);

  // Before the bytes move.
  void (*transfer)(void *tag, const device_transfer *transfer);
  void (*lend)(ir_cta *cta, uint32_t thread, device_loan loan, uint64_t address, uint64_t bytes);
  // Before a kernel frees heap memory, or tries to.
  void (*take_back)(ir_cta *cta, uint32_t thread, uint64_t address);
  // The heap has been emptied.
  void (*reset)(void);
} device_monitor;
