// Matrix products of integers, bits and f64.
#include "ir/semantics/product.h"

#include "ir/semantics/formats.h"

enum { LONGEST_SIDE = 32, LARGEST_FACTOR = 2048 }; // elements

IR_INLINE void widen_integers(int16_t *restrict to, const ir_tile *tile) {
  const uint8_t *restrict bytes = tile->bytes;
  int sign = (int)ir_width_of(tile->element).sign;
  for (size_t i = 0; i < tile->lines * tile->line_bytes; i += 32) {
    if (tile->element_bits == 8) {
      for (size_t j = 0; j < 32; j++) to[i + j] = (int16_t)((bytes[i + j] ^ sign) - sign);
      continue;
    }
    for (size_t j = 0; j < 32; j++) {
      to[2 * (i + j)] = (int16_t)(((bytes[i + j] & 15) ^ sign) - sign);
      to[2 * (i + j) + 1] = (int16_t)(((bytes[i + j] >> 4) ^ sign) - sign);
    }
  }
}

// Works on pairs along k, which vector units multiply and add in one instruction.
IR_VECTORISED static void sum_integers(const ir_product *p, int32_t *restrict sums) {
  _Alignas(64) int16_t left[LARGEST_FACTOR];
  _Alignas(64) int16_t right[LARGEST_FACTOR];
  widen_integers(left, p->left);
  widen_integers(right, p->right);
  size_t depth = p->left->length;
  size_t width = p->right->lines;
  for (size_t i = 0; i < p->left->lines; i++)
    for (size_t j = 0; j < width; j++) {
      int32_t sum = 0;
      for (size_t k = 0; k < depth; k += 16)
        for (size_t n = 0; n < 16; n++) sum += left[i * depth + k + n] * right[j * depth + k + n];
      sums[i * width + j] = sum;
    }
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

void ir_multiply_integers(const ir_product *p) {
  int32_t sums[LONGEST_SIDE * 8];
  if (p->left->element == IR_B1)
    count_bits(p, sums);
  else
    sum_integers(p, sums);
  bool saturates = ir_has(p->form, IR_W_SATFINITE);
  for (size_t i = 0; i < p->d->lines * p->d->length; i++) {
    int32_t c = 0;
    int32_t d = 0;
    memcpy(&c, p->c->bytes + i * sizeof c, sizeof c);
    if (__builtin_add_overflow(c, sums[i], &d) && saturates) d = c < 0 ? INT32_MIN : INT32_MAX;
    memcpy(p->d->bytes + i * sizeof d, &d, sizeof d);
  }
}

static uint64_t word_at(const ir_tile *tile, size_t line, size_t index) {
  uint64_t word = 0;
  memcpy(&word, tile->bytes + line * tile->line_bytes + index * sizeof word, sizeof word);
  return word;
}

// The slow way, which gets the payload of a NaN right.
static uint64_t chain_with_nans(const ir_product *p, size_t i, size_t j) {
  uint64_t sum = word_at(p->c, i, j);
  for (size_t k = 0; k < p->left->length; k++) {
    uint64_t a = word_at(p->left, i, k);
    uint64_t b = word_at(p->right, j, k);
    sum = ir_f64_result(fma(ir_as_f64(a), ir_as_f64(b), ir_as_f64(sum)), b, sum, a);
  }
  return sum;
}

// Each element is a chain of fused multiply-adds in the order of k. There are always 8 columns.
IR_VECTORISED static void chain_doubles(const ir_product *p) {
  enum { WIDTH = 8, DEEPEST = 16 };
  double right[DEEPEST][WIDTH];
  size_t depth = p->left->length;
  for (size_t k = 0; k < depth; k++)
    for (size_t j = 0; j < WIDTH; j++) right[k][j] = ir_as_f64(word_at(p->right, j, k));
  for (size_t i = 0; i < p->left->lines; i++) {
    double sums[WIDTH];
    memcpy(sums, p->c->bytes + i * sizeof sums, sizeof sums);
    for (size_t k = 0; k < depth; k++) {
      double a = ir_as_f64(word_at(p->left, i, k));
      for (size_t j = 0; j < WIDTH; j++) sums[j] = fma(a, right[k][j], sums[j]);
    }
    for (size_t j = 0; j < WIDTH; j++)
      if (isnan(sums[j])) sums[j] = ir_as_f64(chain_with_nans(p, i, j));
    memcpy(p->d->bytes + i * sizeof sums, sums, sizeof sums);
  }
}

void ir_multiply_doubles(const ir_product *p) {
  ir_rounding rounding = ir_float_mode_of(p->form).rounding;
  ir_begin_rounding(rounding);
  chain_doubles(p);
  ir_end_rounding(rounding);
}
