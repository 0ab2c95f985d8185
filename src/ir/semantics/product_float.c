// Matrix products of narrow floats, rounded as an H100 rounds them.
//
// A tensor core adds a run of exact products and the sum so far in one step. It lines them all up
// under the largest exponent, where a product's exponent is the sum of its factors', and cuts each
// off towards zero KEPT_BITS below that. It adds what is left exactly, and rounds once: towards
// zero for f32, and to nearest for f16. A zero result is always positive.
//
// fused_sum is that rule for one element. fast_step gives the same bits for whole rows in vectors,
// and applies where no value is infinite, NaN or near the ends of the range of f32.
#include "ir/semantics/formats.h"
#include "ir/semantics/product.h"
#include "ir/semantics/transpose.h"

enum {
  KEPT_BITS = 25,
  LEAST_EXPONENT = -133, // that terms are lined up under
  ZERO_EXPONENT = -1000,
  ORDINARY_SUM = 100, // the largest exponent, either way, that fast_step takes
  ORDINARY_FACTOR = ORDINARY_SUM / 2,
  LARGEST_MATRIX = 1024, // elements
  LARGEST_SUM = 256,
  SHORTEST_STEP = 4,
  LONGEST_STEP = 32,
  WIDTH = 8, // a row of sums is this long, or twice
};

typedef struct numbers {
  _Alignas(64) float value[LARGEST_MATRIX];
  _Alignas(64) int16_t exponent[LARGEST_MATRIX];
  bool is_ordinary;
} numbers;

// Sums are rows by columns, the left factor is rows by depth, and the right is depth by columns.
typedef struct job {
  numbers left, right, sums;
  size_t rows, columns, depth;
  bool to_half, is_sparse;
  uint64_t present[IR_SPARSE_LINES];
} job;

IR_INLINE float widen_half(uint32_t x) {
  uint32_t magnitude = (x & 0x7fff) << 13;
  uint32_t scaled = ir_f32_bits(ir_as_f32(magnitude) * 0x1p112F);
  uint32_t is_special = -(uint32_t)((int32_t)magnitude >= 0x7c00 << 13);
  return ir_as_f32(scaled | (is_special & 0x7f800000) | (x & 0x8000) << 16);
}

IR_INLINE float widen_e4m3(uint32_t x) {
  uint32_t as_half = (x & 0x7f) << 7 | (x & 0x80) << 8;
  return widen_half((x & 0x7f) == ir_e4m3.nan ? ir_f16.nan : as_half) * 0x1p8F;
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
  default: return widen_e4m3(bytes[i]);
  }
}

IR_INLINE void read_as(ir_type type, float *restrict to, const uint8_t *restrict bytes,
                       size_t count) {
  for (size_t i = 0; i < count; i++) to[i] = element_value(type, bytes, i);
}

IR_VECTORISED static void read_values(float *to, const ir_tile *tile, const uint8_t *bytes) {
  size_t count = tile->lines * tile->length;
  switch (tile->element) {
  case IR_F16: read_as(IR_F16, to, bytes, count); break;
  case IR_BF16: read_as(IR_BF16, to, bytes, count); break;
  case IR_TF32: read_as(IR_TF32, to, bytes, count); break;
  case IR_F32: read_as(IR_F32, to, bytes, count); break;
  case IR_E5M2: read_as(IR_E5M2, to, bytes, count); break;
  default: read_as(IR_E4M3, to, bytes, count); break;
  }
}

// Subnormals are not normalised, so they have the least exponent of their format.
IR_VECTORISED static void find_exponents(numbers *n, size_t count, bool are_halves, int ordinary) {
  int16_t least = (int16_t)(1 - (are_halves ? ir_f16.bias : ir_f32.bias));
  int16_t outside = 0; // negative once an exponent is not ordinary
  for (size_t i = 0; i < count; i++) {
    uint32_t magnitude = ir_f32_bits(n->value[i]) << 1;
    int16_t is_zero = (int16_t)-(magnitude == 0);
    int16_t unbiased = (int16_t)((magnitude >> 24) - ir_f32.bias);
    int16_t exponent = (int16_t)(MAX_OF(unbiased, least) & ~is_zero);
    outside |= (int16_t)((ordinary - exponent) | (ordinary + exponent));
    n->exponent[i] = (int16_t)(exponent | (ZERO_EXPONENT & is_zero));
  }
  n->is_ordinary = outside >= 0;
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
    if (j->is_sparse && !(j->present[row] >> k & 1)) continue;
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

typedef float floats IR_VECTOR(WIDTH * sizeof(float));
typedef int32_t integers IR_VECTOR(WIDTH * sizeof(int32_t));

IR_INLINE void find_tops(const job *j, size_t first, size_t end, size_t width,
                         int16_t *restrict tops) {
  for (size_t i = 0; i < j->rows * width; i++)
    tops[i] = MAX_OF(j->sums.exponent[i], (int16_t)-ORDINARY_SUM);
  for (size_t row = 0; row < j->rows; row++, tops += width)
    for (size_t k = first; k < end; k += SHORTEST_STEP) {
      const int16_t *left = j->left.exponent + row * j->depth + k;
      const int16_t *right = j->right.exponent + k * width;
#pragma GCC unroll 1
      for (size_t i = 0; i < width; i++) {
        int16_t top = tops[i];
        for (size_t n = 0; n < SHORTEST_STEP; n++)
          top = MAX_OF(top, (int16_t)(left[n] + right[n * width + i]));
        tops[i] = top;
      }
    }
}

// Adds the scaled products of four vectors of sums, the first of which is at `at`. Each is below
// 2^(KEPT_BITS + 2), so 16 fit in a total, and a sparse step has no more that are not zero.
IR_INLINE void total_products(const job *j, size_t first, size_t end, size_t width, size_t at,
                              const float *scales, int32_t *totals) {
  enum { VECTORS = 4 };
  const floats *scale = (const floats *)(scales + at);
  integers total[VECTORS] = {{0}, {0}, {0}, {0}};
  const float *left = j->left.value + at / width * j->depth;
#pragma GCC unroll 2
  for (size_t k = first; k < end; k++)
#pragma GCC unroll 4
    for (size_t v = 0; v < VECTORS; v++) {
      floats right = *(const floats *)(j->right.value + k * width + v * WIDTH % width);
      total[v] += __builtin_convertvector(left[v * WIDTH / width * j->depth + k] * right * scale[v],
                                          integers);
    }
#pragma GCC unroll 4
  for (size_t v = 0; v < VECTORS; v++) *(integers *)(totals + at + v * WIDTH) = total[v];
}

IR_INLINE void fast_step_of_width(job *j, size_t first, size_t end, size_t width) {
  _Alignas(64) int16_t tops[LARGEST_SUM];
  _Alignas(64) float scales[LARGEST_SUM];
  _Alignas(64) int32_t totals[LARGEST_SUM];
  size_t count = j->rows * width;
  bool to_half = j->to_half;
  find_tops(j, first, end, width, tops);
  for (size_t i = 0; i < count; i++)
    scales[i] = ir_as_f32((uint32_t)(127 + KEPT_BITS - tops[i]) << 23);
  for (size_t at = 0; at < count; at += 4 * WIDTH)
    total_products(j, first, end, width, at, scales, totals);
  for (size_t i = 0; i < count; i++) {
    double total = (double)totals[i] + (int32_t)(j->sums.value[i] * scales[i]);
    float unit = ir_as_f32((254U << 23) - ir_f32_bits(scales[i]));
    float truncated = (float)ir_as_f64(ir_f64_bits(total) & ~low_mask(52 - 23));
    j->sums.value[i] = to_half ? round_to_half(total * unit) : truncated * unit;
  }
}

IR_VECTORISED static void fast_step(job *j, size_t first, size_t end) {
  if (j->columns == WIDTH)
    fast_step_of_width(j, first, end, WIDTH);
  else
    fast_step_of_width(j, first, end, 2 * WIDTH);
}

static void add_products(job *j, bool of_halves, size_t step_depth) {
  find_exponents(&j->left, j->rows * j->depth, of_halves, ORDINARY_FACTOR);
  find_exponents(&j->right, j->depth * j->columns, of_halves, ORDINARY_FACTOR);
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

// Puts the even runs of `run` elements in a line before the odd ones.
IR_INLINE void deal(float *line, size_t length, size_t run) {
  float old[LARGEST_MATRIX / 2];
  memcpy(old, line, length * sizeof *line);
  for (size_t i = 0; i < length / 2; i += run) {
    memcpy(line + i, old + 2 * i, run * sizeof *line);
    memcpy(line + length / 2 + i, old + 2 * i + run, run * sizeof *line);
  }
}

static uint64_t deal_nibbles(uint64_t bits) {
  uint64_t dealt = 0;
  for (unsigned i = 0; i < 16; i++) dealt |= (bits >> 4 * i & 15) << (i % 2 * 32 + i / 2 * 4);
  return dealt;
}

// Eight-bit factors are widened to f16 and summed from zero in two steps, one for the low and one
// for the high half of each register of A. C is added afterwards by ordinary arithmetic.
static void add_byte_products(job *j, const ir_tile *c) {
  for (size_t row = 0; row < j->rows; row++) {
    float *line = j->left.value + row * j->depth;
    j->is_sparse ? deal(line, j->depth, 4) : deal(line, j->depth, 2);
    if (j->is_sparse) j->present[row] = deal_nibbles(j->present[row]);
  }
  deal(j->right.value, j->depth * WIDTH, (j->is_sparse ? 4 : 2) * WIDTH);
  memset(j->sums.value, 0, j->rows * WIDTH * sizeof(float));
  add_products(j, true, j->depth / 2);
  float addends[LARGEST_SUM];
  read_values(addends, c, c->bytes);
  for (size_t i = 0; i < j->rows * WIDTH; i++) j->sums.value[i] += addends[i];
}

IR_VECTORISED static void write_sums(ir_tile *restrict d, const job *restrict j) {
  size_t count = j->rows * j->columns;
  if (d->element == IR_F32) {
    for (size_t i = 0; i < count; i++) {
      uint32_t bits = ir_f32_result(j->sums.value[i]);
      memcpy(d->bytes + i * sizeof bits, &bits, sizeof bits);
    }
    return;
  }
  for (size_t i = 0; i < count; i++) {
    uint16_t bits = (uint16_t)ir_encode_nearest(&ir_f16, j->sums.value[i]);
    memcpy(d->bytes + i * sizeof bits, &bits, sizeof bits);
  }
}

void ir_multiply_floats(const ir_product *p) {
  job j; // too large to clear
  j.rows = p->d->lines;
  j.columns = p->d->length;
  j.depth = p->left->length;
  j.to_half = p->c->element == IR_F16 && p->d->element == IR_F16;
  j.is_sparse = p->present != NULL;
  if (j.is_sparse) memcpy(j.present, p->present, sizeof j.present);

  _Alignas(64) uint8_t turned[IR_LARGEST_TILE];
  size_t size = p->right->element_bits / 8;
  ir_transpose(turned, j.columns * size, p->right->bytes, p->right->line_bytes, j.columns, j.depth,
               size);
  read_values(j.left.value, p->left, p->left->bytes);
  read_values(j.right.value, p->right, turned);
  if (size == 1) {
    add_byte_products(&j, p->c);
  } else {
    read_values(j.sums.value, p->c, p->c->bytes);
    bool takes_two_steps = ir_has(p->form, IR_W_M16N16K8);
    add_products(&j, p->left->element == IR_F16, takes_two_steps ? j.depth / 2 : j.depth);
  }
  write_sums(p->d, &j);
}
