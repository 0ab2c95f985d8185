#include "device/host/bypass.h"

#ifdef __SSE2__

#include <emmintrin.h>

void host_bypass_pieces(uint8_t *to, const uint8_t *from, size_t from_step, size_t count) {
  for (; count; count--, to += HOST_BYPASS_PIECE, from += from_step) {
    __m128i parts[HOST_BYPASS_PIECE / sizeof(__m128i)];
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) parts[i] = _mm_loadu_si128((const __m128i *)from + i);
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) _mm_stream_si128((__m128i *)to + i, parts[i]);
  }
}

void host_bypass_fence(void) {
  _mm_sfence();
}

#else

#include <string.h>

void host_bypass_pieces(uint8_t *to, const uint8_t *from, size_t from_step, size_t count) {
  for (; count; count--, to += HOST_BYPASS_PIECE, from += from_step)
    memcpy(to, from, HOST_BYPASS_PIECE);
}

void host_bypass_fence(void) {}

#endif
