// Writing memory past the caches. For more bytes than the caches hold, this saves reading what is
// about to be overwritten; the C library does the same, but only sees a worker's small share.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HOST_BYPASS_PIECE = 64 };

// `to` is aligned to a piece. With a `from_step` of 0, one piece is repeated.
void host_bypass_pieces(uint8_t *to, const uint8_t *from, size_t from_step, size_t count);
// Orders those stores before later ones.
void host_bypass_fence(void);
