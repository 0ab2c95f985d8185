// Hides device memory from the host, so that touching it faults as it does with a GPU.
//
// With protection keys it is hidden from every thread but Margay's own, all the time. Without them
// it is hidden only while the device has no work.
#pragma once

#include "check/region.h"

void check_shield_start(void);
// These three are called with the runtime's lock held. The region's pages are its own.
void check_shield_hide(check_region *region);
void check_shield_reveal(check_region *region);
void check_shield_set_busy(bool is_busy);
// Whether the calling thread is working for Margay.
void check_shield_admit(bool is_ours);
