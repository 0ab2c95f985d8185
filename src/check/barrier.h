// Barriers and warp instructions: whether they are used rightly, and what they put in order.
#pragma once

#include "check/block.h"

void check_arrival(check_block *b, const ir_event *event, const ir_site *site);
void check_departure(check_block *b, const ir_event *event, const ir_site *site);
void check_warp_mask(check_block *b, const ir_event *event);
void check_warp_sync(check_block *b, const ir_event *event);
// The block's threads wait for each other for good.
void check_deadlock(check_block *b);
