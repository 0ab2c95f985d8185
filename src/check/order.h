// Happens-before, inside and between kernels: barriers, warp instructions, fences and flags.
#pragma once

#include "check/block.h"

// Whether a thread comes after the access that another made with this stamp.
bool check_follows(check_block *b, uint32_t thread, uint32_t stamp, uint32_t other);
// Which launch and block a stamp belongs to.
const check_span *check_owner_of(check_block *b, uint32_t stamp, uint64_t *block);

// The barrier for the whole block.
void check_order_arrive(check_block *b, check_warp *w);
void check_order_open(check_block *b);
// Any other barrier: IR_AT_ARRIVAL and IR_AT_DEPARTURE.
void check_order_barrier(check_block *b, const ir_event *event, const ir_site *site);
// `lanes` of the warp that starts at `first_thread` have met all of `members`.
void check_order_lanes(check_block *b, uint32_t first_thread, uint32_t lanes, uint32_t members);
void check_order_fence(check_block *b, uint32_t first_thread, ir_scope scope);
// Before a strong write or IR_AT_RELEASE; after a strong read.
void check_order_release(check_block *b, const ir_event *event, const ir_site *site);
void check_order_acquire(check_block *b, const ir_event *event, const ir_site *site);

// Nothing is in flight, and what is starting follows all that came before.
void check_order_forget(void);
void check_knowledge_clear(check_knowledge *k);

// The block of the cluster whose shared memory has an address, or NULL.
check_block *check_holder_of(check_block *b, uint64_t address);
