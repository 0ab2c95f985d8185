// From the address in an instruction to the bytes that it means.
//
// A shared::cluster address has one more than the rank of its block above IR_CLUSTER_SHIFT, or zero
// there for the running block, whose shared addresses are thus also cluster addresses.
#pragma once

#include <stddef.h>

#include "ir/semantics/meanings.h"

enum { IR_CLUSTER_SHIFT = 24 };

// A state space as one block sees it.
typedef struct ir_window {
  ir_cta *cta;
  ir_word space; // IR_W_SHARED, IR_W_LOCAL, or IR_NO_WORD where addresses are the host's
  uint8_t *base;
  uint64_t size;
} ir_window;

// `space` is any word for a state space, or IR_NO_WORD for generic addresses.
ir_window ir_window_of(ir_cta *cta, ir_word space);
// Of the first state space that the instruction names.
ir_window ir_step_window(const ir_step *step);

// The block of the cluster with this rank. Faults if there is none.
ir_cta *ir_peer(ir_cta *cta, uint32_t rank);
// For an address past the window's end: another block's bytes, or a fault.
uint8_t *ir_locate_far(const ir_window *window, uint32_t address, uint64_t bytes);
// Whether these bytes are shared memory of the block or of its cluster.
bool ir_is_shared(ir_cta *cta, const uint8_t *bytes);

// Faults unless the bytes are aligned and, for shared and local memory, inside the space.
static inline uint8_t *ir_locate_range(const ir_window *window, uint64_t address, uint64_t bytes,
                                       unsigned alignment) {
  if (address & (alignment - 1) && !window->cta->grid->allows_misaligned)
    window->cta->grid->fault(window->cta, IR_FAULT_MISALIGNED);
  if (!window->space) return (uint8_t *)(uintptr_t)address;
  if ((uint32_t)address + bytes <= window->size) return window->base + (uint32_t)address;
  return ir_locate_far(window, (uint32_t)address, bytes);
}

static inline uint8_t *ir_locate(const ir_window *window, uint64_t address, unsigned bytes) {
  return ir_locate_range(window, address, bytes, bytes);
}

// The bytes of one leaf of an operand of this type.
static inline unsigned ir_leaf_bytes(ir_type type) {
  return MIN_OF(ir_types[type].bits / 8U, 8U);
}
