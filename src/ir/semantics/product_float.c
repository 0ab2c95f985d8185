// Matrix products of narrow floats, rounded as an H100 rounds them.
//
// A tensor core adds a run of exact products and the sum so far in one step. It lines them all up
// under the largest exponent, where a product's exponent is the sum of its factors', and cuts each
// off towards zero KEPT_BITS below that. It adds what is left exactly, and rounds once: towards
// zero for f32, and to nearest for f16. A zero result is always positive.
//
// fused_sum is that rule for one element. fast_step gives the same bits for whole rows in vectors,
// and applies where no value is infinite, NaN or near the ends of the range of f32.
#include <stdlib.h>

#include "ir/semantics/formats.h"
#include "ir/semantics/product.h"

enum {
  KEPT_BITS = 25,
  LEAST_EXPONENT = -133, // that terms are lined up under
  ZERO_EXPONENT = -1000,
  ORDINARY_SUM = 100, // the largest exponent, either way, that fast_step takes
  ORDINARY_FACTOR = ORDINARY_SUM / 2,
  LARGEST_MATRIX = 1024, // elements
  LONGEST_STEP = 32,
  CHUNK = 32, // divides the size of every matrix, which tells the compiler that loops have no tail
  WIDTH = 8,  // a row of sums is this long, or twice
};

typedef struct numbers {
  _Alignas(64) float value[LARGEST_MATRIX];
  _Alignas(64) int32_t exponent[LARGEST_MATRIX];
  bool is_ordinary;
} numbers;

// Sums are rows by columns, the left factor is rows by depth, and the right is depth by columns.
typedef struct job {
  numbers left, right, sums;
  size_t rows, columns, depth;
  const uint64_t *present;
  bool to_half;
} job;

IR_INLINE float widen_half(uint32_t x) {
  uint32_t magnitude = (x & 0x7fff) << 13;
  uint32_t scaled = ir_f32_bits(ir_as_f32(magnitude) * 0x1p112F);
  uint32_t is_special = -(uint32_t)((int32_t)magnitude >= 0x7c00 << 13);
  return ir_as_f32(scaled | (is_special & 0x7f800000) | (x & 0x8000) << 16);
}

// For values that f16 holds exactly.
IR_INLINE uint16_t narrow_half(float x) {
  uint32_t magnitude = ir_f32_bits(fabsf(x) * 0x1p-112F) >> 13;
  return isnan(x) ? ir_f16.nan : MIN_OF(magnitude, 0x7c00) | (ir_f32_bits(x) >> 16 & 0x8000);
}

// Adding a number whose last place is that of f16 rounds away the rest.
IR_INLINE float round_to_half(double x) {
  double binade = ir_as_f64(ir_f64_bits(x) & ir_f64.infinity);
  double rounder = MIN_OF(MAX_OF(binade, 0x1p-14), 0x1p16) * 0x1.8p42;
  return (float)(x + rounder - rounder) * 0x1p112F * 0x1p-112F; // overflows where f16 does
}

IR_INLINE float element_value(ir_type type, const uint8_t *bytes, size_t i) {
  uint32_t word = 0;
  uint16_t half = 0;
  if (type == IR_F16 || type == IR_BF16) memcpy(&half, bytes + 2 * i, sizeof half);
  if (type == IR_F32 || type == IR_TF32) memcpy(&word, bytes + 4 * i, sizeof word);
  switch (type) {
  case IR_F16: return widen_half(half);
  case IR_BF16: return ir_as_f32((uint32_t)half << 16);
  case IR_TF32: return ir_as_f32(word & 0xffffe000);
  case IR_F32: return ir_as_f32(word);
  case IR_E5M2: return widen_half((uint32_t)bytes[i] << 8);
  default: return (float)ir_decode(&ir_e4m3, bytes[i]);
  }
}

IR_INLINE void read_as(ir_type type, float *restrict to, const uint8_t *restrict bytes,
                       size_t count) {
  for (size_t first = 0; first < count; first += CHUNK)
    for (size_t i = 0; i < CHUNK; i++) to[first + i] = element_value(type, bytes, first + i);
}

IR_VECTORISED static void read_values(float *to, const ir_tile *tile) {
  size_t count = tile->lines * tile->length;
  switch (tile->element) {
  case IR_F16: read_as(IR_F16, to, tile->bytes, count); break;
  case IR_BF16: read_as(IR_BF16, to, tile->bytes, count); break;
  case IR_TF32: read_as(IR_TF32, to, tile->bytes, count); break;
  case IR_F32: read_as(IR_F32, to, tile->bytes, count); break;
  case IR_E5M2: read_as(IR_E5M2, to, tile->bytes, count); break;
  default: read_as(IR_E4M3, to, tile->bytes, count); break;
  }
}

// Subnormals are not normalised, so they have the least exponent of their format.
IR_VECTORISED static void find_exponents(numbers *n, size_t count, bool are_halves, int ordinary) {
  int32_t least = 1 - (are_halves ? ir_f16.bias : ir_f32.bias);
  int32_t farthest = 0;
  for (size_t i = 0; i < count / CHUNK * CHUNK; i++) {
    int32_t magnitude = (int32_t)(ir_f32_bits(n->value[i]) & 0x7fffffff);
    int32_t exponent = MAX_OF((magnitude >> 23) - ir_f32.bias, least);
    int32_t is_zero = -(magnitude == 0);
    farthest = MAX_OF(farthest, abs(exponent) & ~is_zero);
    n->exponent[i] = (exponent & ~is_zero) | (ZERO_EXPONENT & is_zero);
  }
  n->is_ordinary = farthest <= ordinary;
}

static float round_sum(const job *j, double sum) {
  if (j->to_half) return round_to_half(sum);
  ir_rounding rounding = fabs(sum) < 0x1p128 ? IR_TO_ZERO : IR_TO_NEAREST;
  return ir_as_f32(ir_encode(&ir_f32, rounding, sum)) + 0.0F;
}

static float fused_sum(const job *j, size_t row, size_t column, size_t first, size_t end) {
  double terms[1 + LONGEST_STEP] = {j->sums.value[row * j->columns + column]};
  int top = MAX_OF(j->sums.exponent[row * j->columns + column], LEAST_EXPONENT);
  double rough = terms[0];
  size_t count = 1;
  for (size_t k = first; k < end; k++) {
    if (j->present && !(j->present[row] >> k & 1)) continue;
    size_t a = row * j->depth + k;
    size_t b = k * j->columns + column;
    top = MAX_OF(top, j->left.exponent[a] + j->right.exponent[b]);
    terms[count] = (double)j->left.value[a] * j->right.value[b];
    rough += terms[count++];
  }
  if (!isfinite(rough)) return (float)rough;
  int64_t sum = 0;
  for (size_t i = 0; i < count; i++) sum += (int64_t)(terms[i] * ir_power_of_two(KEPT_BITS - top));
  return round_sum(j, (double)sum * ir_power_of_two(top - KEPT_BITS));
}

// Each term is below 2^(KEPT_BITS + 2), so at most 16 products fit a 32-bit total. A step of a
// sparse product has no more than that which are not zero.
IR_INLINE void fast_sums(job *j, size_t row, size_t first, size_t end, size_t width,
                         double *restrict sums) {
  int32_t top[2 * WIDTH];
  int32_t total[2 * WIDTH] = {0};
  float scale[2 * WIDTH];
  size_t at = row * width;
  for (size_t i = 0; i < width; i++) top[i] = MAX_OF(j->sums.exponent[at + i], -ORDINARY_SUM);
  for (size_t k = first; k < end; k++) {
    int32_t a = j->left.exponent[row * j->depth + k];
    const int32_t *b = &j->right.exponent[k * width];
#pragma GCC unroll 2
    for (size_t i = 0; i < width; i++) top[i] = MAX_OF(top[i], a + b[i]);
  }
  for (size_t i = 0; i < width; i++)
    scale[i] = ir_as_f32((uint32_t)(127 + KEPT_BITS - top[i]) << 23);
  for (size_t k = first; k < end; k++) {
    float a = j->left.value[row * j->depth + k];
    const float *b = &j->right.value[k * width];
#pragma GCC unroll 2
    for (size_t i = 0; i < width; i++) total[i] += (int32_t)(a * b[i] * scale[i]);
  }
  for (size_t i = 0; i < width; i++) {
    double whole = (double)total[i] + (int32_t)(j->sums.value[at + i] * scale[i]);
    sums[at + i] = whole * ir_as_f32((uint32_t)(127 - KEPT_BITS + top[i]) << 23);
  }
}

IR_VECTORISED static void fast_step(job *j, size_t first, size_t end) {
  _Alignas(64) double sums[LARGEST_MATRIX / 4];
  for (size_t row = 0; row < j->rows; row++)
    if (j->columns == WIDTH)
      fast_sums(j, row, first, end, WIDTH, sums);
    else
      fast_sums(j, row, first, end, 2 * WIDTH, sums);
  size_t count = j->rows * j->columns / CHUNK * CHUNK;
  if (j->to_half)
    for (size_t i = 0; i < count; i++) j->sums.value[i] = round_to_half(sums[i]);
  else
    for (size_t i = 0; i < count; i++)
      j->sums.value[i] = (float)ir_as_f64(ir_f64_bits(sums[i]) & ~low_mask(52 - 23));
}

static void add_products(job *j, size_t step_depth) {
  size_t count = j->rows * j->columns;
  for (size_t first = 0; first < j->depth; first += step_depth) {
    find_exponents(&j->sums, count, j->to_half, ORDINARY_SUM);
    if (j->left.is_ordinary && j->right.is_ordinary && j->sums.is_ordinary)
      fast_step(j, first, first + step_depth);
    else
      for (size_t i = 0; i < count; i++)
        j->sums.value[i] = fused_sum(j, i / j->columns, i % j->columns, first, first + step_depth);
  }
}

// Eight-bit factors are widened to f16 and summed from zero in two steps, one for the low and one
// for the high half of each register. C is added afterwards by ordinary arithmetic.
static void add_byte_products(job *j) {
  job ordered = *j;
  size_t half = j->present ? 4 : 2; // of a register of A, along k
  uint64_t present[2 * WIDTH] = {0};
  for (size_t k = 0; k < j->depth; k++) {
    size_t to = k / half % 2 * (j->depth / 2) + k / (2 * half) * half + k % half;
    memcpy(&ordered.right.value[to * WIDTH], &j->right.value[k * WIDTH], WIDTH * sizeof(float));
    for (size_t row = 0; row < j->rows; row++) {
      ordered.left.value[row * j->depth + to] = j->left.value[row * j->depth + k];
      present[row] |= (j->present ? j->present[row] >> k & 1 : 1) << to;
    }
  }
  ordered.present = present;
  find_exponents(&ordered.left, j->rows * j->depth, true, ORDINARY_FACTOR);
  find_exponents(&ordered.right, j->depth * j->columns, true, ORDINARY_FACTOR);
  memset(ordered.sums.value, 0, sizeof ordered.sums.value);
  add_products(&ordered, j->depth / 2);
  for (size_t i = 0; i < j->rows * j->columns; i++) j->sums.value[i] += ordered.sums.value[i];
}

IR_VECTORISED static void write_sums(ir_tile *restrict d, const job *restrict j) {
  size_t count = j->rows * j->columns / CHUNK * CHUNK;
  if (d->element == IR_F32) {
    for (size_t i = 0; i < count; i++) {
      uint32_t bits = ir_f32_result(j->sums.value[i]);
      memcpy(d->bytes + i * sizeof bits, &bits, sizeof bits);
    }
    return;
  }
  for (size_t i = 0; i < count; i++) {
    uint16_t bits = narrow_half(copysignf(round_to_half(j->sums.value[i]), j->sums.value[i]));
    memcpy(d->bytes + i * sizeof bits, &bits, sizeof bits);
  }
}

void ir_multiply_floats(const ir_product *p) {
  job j; // too large to clear
  j.rows = p->d->lines;
  j.columns = p->d->length;
  j.depth = p->left->length;
  j.present = p->present;
  j.to_half = p->c->element == IR_F16 && p->d->element == IR_F16;
  ir_tile_transpose(p->right);
  read_values(j.left.value, p->left);
  read_values(j.right.value, p->right);
  read_values(j.sums.value, p->c);
  if (p->left->element_bits == 8) {
    add_byte_products(&j);
  } else {
    bool are_halves = p->left->element == IR_F16;
    find_exponents(&j.left, j.rows * j.depth, are_halves, ORDINARY_FACTOR);
    find_exponents(&j.right, j.depth * j.columns, are_halves, ORDINARY_FACTOR);
    // wmma takes two steps for tf32.
    add_products(&j, ir_has(p->form, IR_W_M16N16K8) ? j.depth / 2 : j.depth);
  }
  write_sums(p->d, &j);
}
