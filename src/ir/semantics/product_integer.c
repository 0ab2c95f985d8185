// Matrix products of integers and bits.
#include <string.h>

#include "ir/semantics/product.h"
#include "ir/semantics/transpose.h"

enum { LARGEST_FACTOR = 2048, LARGEST_SUM = 256, WIDTH = 8, HEIGHT = 4 }; // elements

IR_INLINE void widen(int16_t *restrict to, const ir_tile *tile) {
  const uint8_t *restrict bytes = tile->bytes;
  int sign = (int)ir_width_of(tile->element).sign;
  size_t count = tile->lines * tile->line_bytes;
  if (tile->element_bits == 8) {
    for (size_t i = 0; i < count; i++) to[i] = (int16_t)((bytes[i] ^ sign) - sign);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    to[2 * i] = (int16_t)(((bytes[i] & 15) ^ sign) - sign);
    to[2 * i + 1] = (int16_t)(((bytes[i] >> 4) ^ sign) - sign);
  }
}

typedef float floats IR_VECTOR(WIDTH * sizeof(float));
typedef int32_t integers IR_VECTOR(WIDTH * sizeof(int32_t));

// Four rows of eight sums.
IR_INLINE void sum_block(int32_t *sums, const float *left, const float *right, size_t depth,
                         size_t width) {
  floats totals[HEIGHT] = {{0}, {0}, {0}, {0}};
  for (size_t k = 0; k < depth; k++) {
#pragma GCC unroll 4
    for (size_t i = 0; i < HEIGHT; i++)
      totals[i] += left[i * depth + k] * *(const floats *)(right + k * width);
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < HEIGHT; i++)
    *(integers *)(sums + i * width) = __builtin_convertvector(totals[i], integers);
}

// No dot product reaches 2^24, so floats hold them exactly, and are what hosts multiply fastest.
IR_VECTORISED static void sum_integers(const ir_product *p, int32_t *restrict sums) {
  _Alignas(64) int16_t lines[LARGEST_FACTOR];
  _Alignas(64) int16_t turned[LARGEST_FACTOR / 2];
  _Alignas(64) float left[LARGEST_FACTOR];
  _Alignas(64) float right[LARGEST_FACTOR / 2];
  size_t depth = p->left->length;
  size_t width = p->right->lines;
  widen(lines, p->left);
  for (size_t i = 0; i < p->left->lines * depth; i++) left[i] = lines[i];
  widen(lines, p->right);
  ir_transpose(turned, width * sizeof *turned, lines, depth * sizeof *lines, width, depth,
               sizeof *lines);
  for (size_t i = 0; i < depth * width; i++) right[i] = turned[i];
  for (size_t i = 0; i < p->left->lines; i += HEIGHT)
    for (size_t j = 0; j < width; j += WIDTH)
      sum_block(sums + i * width + j, left + i * depth, right + j, depth, width);
}

IR_VECTORISED static void count_bits(const ir_product *p, int32_t *restrict sums) {
  bool is_xor = ir_has(p->form, IR_W_XOR);
  size_t depth = p->left->line_bytes;
  for (size_t i = 0; i < p->left->lines; i++)
    for (size_t j = 0; j < p->right->lines; j++) {
      int32_t sum = 0;
      for (size_t k = 0; k < depth; k += sizeof(uint64_t)) {
        uint64_t a = 0;
        uint64_t b = 0;
        memcpy(&a, p->left->bytes + i * depth + k, sizeof a);
        memcpy(&b, p->right->bytes + j * depth + k, sizeof b);
        sum += __builtin_popcountll(is_xor ? a ^ b : a & b);
      }
      *sums++ = sum;
    }
}

IR_VECTORISED static void add_sums(const ir_product *p, const int32_t *restrict sums) {
  const uint8_t *restrict from = p->c->bytes;
  uint8_t *restrict to = p->d->bytes;
  bool saturates = ir_has(p->form, IR_W_SATFINITE);
  for (size_t i = 0, count = p->d->lines * p->d->length; i < count; i++) {
    int32_t c = 0;
    memcpy(&c, from + i * sizeof c, sizeof c);
    int32_t d = (int32_t)((uint32_t)c + (uint32_t)sums[i]);
    bool overflows = ((d ^ c) & (d ^ sums[i])) < 0;
    if (saturates && overflows) d = c < 0 ? INT32_MIN : INT32_MAX;
    memcpy(to + i * sizeof d, &d, sizeof d);
  }
}

void ir_multiply_integers(const ir_product *p) {
  int32_t sums[LARGEST_SUM];
  if (p->left->element == IR_B1)
    count_bits(p, sums);
  else
    sum_integers(p, sums);
  add_sums(p, sums);
}
