#include "../../harness/portable.h"

PORTABLE unsigned rotate_left(unsigned x, int bits) {
  return x << bits | x >> (32 - bits);
}

PORTABLE unsigned sha1_first_word(unsigned high, unsigned low) {
  unsigned w[16] = {high, low, 0x80000000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 64};
  unsigned a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476, e = 0xc3d2e1f0;
  UNROLL
  for (int i = 0; i < 80; i++) {
    if (i >= 16)
      w[i % 16] = rotate_left(w[(i - 3) % 16] ^ w[(i - 8) % 16] ^ w[(i - 14) % 16] ^ w[i % 16], 1);
    unsigned mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                     : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                     : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                              : (b ^ c ^ d) + 0xca62c1d6;
    unsigned next = rotate_left(a, 5) + mixed + e + w[i % 16];
    e = d, d = c, c = rotate_left(b, 30), b = a, a = next;
  }
  return a + 0x67452301;
}
