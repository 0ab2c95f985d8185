// Barriers that are eight bytes of shared memory. The blocks of a cluster run on one host thread,
// so nothing here is atomic.
#pragma once

#include <stdint.h>

// Reports that an asynchronous operation has moved this many bytes.
// Of the phase in progress.
unsigned ir_mbarrier_parity(const void *barrier);
void ir_mbarrier_complete(uint8_t *barrier, uint32_t bytes);
