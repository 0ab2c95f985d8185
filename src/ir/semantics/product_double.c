// Matrix products of f64. Each element is a chain of fused multiply-adds in the order of k.
//
// These need no tiles. A register of A is eight rows of four along k, one of B is eight columns of
// four along k, and two of C are the even and the odd columns of eight rows.
#include "ir/semantics/formats.h"
#include "ir/semantics/product.h"

enum { DEPTH = IR_LANES_PER_LINE }; // of one register

// The sums of the even or odd columns. Returns whether any is NaN.
IR_INLINE bool chain(uint64_t *restrict d, const uint64_t *restrict a, const uint64_t *restrict b,
                     const uint64_t *restrict c, unsigned odd) {
  double columns[DEPTH][IR_LANES_PER_LINE];
  for (size_t k = 0; k < DEPTH; k++)
    for (size_t i = 0; i < IR_LANES_PER_LINE; i++)
      columns[k][i] = ir_as_f64(b[(2 * i + odd) * DEPTH + k]);
  for (size_t first = 0; first < IR_WARP_SIZE; first += IR_LANES_PER_LINE)
#pragma GCC unroll 1
    for (size_t i = 0; i < IR_LANES_PER_LINE; i++) {
      double sum = ir_as_f64(c[first + i]);
      for (size_t k = 0; k < DEPTH; k++) sum = fma(ir_as_f64(a[first + k]), columns[k][i], sum);
      d[first + i] = ir_f64_bits(sum);
    }
  int64_t nans = 0;
#pragma GCC unroll 1
  for (size_t lane = 0; lane < IR_WARP_SIZE; lane++)
    nans |= ir_f64.infinity - ir_magnitude(&ir_f64, d[lane]);
  return nans < 0;
}

// The same, with the payloads that a GPU gives to NaNs.
static void chain_with_nans(uint64_t *d, const uint64_t *a, const uint64_t *b, const uint64_t *c,
                            unsigned odd) {
  for (size_t lane = 0; lane < IR_WARP_SIZE; lane++) {
    d[lane] = c[lane];
    for (size_t k = 0; k < DEPTH; k++) {
      uint64_t x = a[lane / IR_LANES_PER_LINE * DEPTH + k];
      uint64_t y = b[(lane % IR_LANES_PER_LINE * 2 + odd) * DEPTH + k];
      d[lane] = ir_f64_result(fma(ir_as_f64(x), ir_as_f64(y), ir_as_f64(d[lane])), y, d[lane], x);
    }
  }
}

IR_VECTORISED static void multiply(const ir_step *step) {
  unsigned sums = step->form->dst_count;
  unsigned down = sums / 2; // blocks of rows, 1 or 2
  unsigned factors = step->form->src_count - sums;
  unsigned along = down == 1 ? factors / 2 : factors / 3;
  for (unsigned r = 0; r < sums; r++) {
    uint64_t so_far[IR_WARP_SIZE];
    const uint64_t *c = step->src[factors + r];
    for (unsigned block = 0; block < along; block++) {
      if (block) c = memcpy(so_far, step->dst[r], sizeof so_far);
      const uint64_t *a = step->src[block * down + r / 2];
      const uint64_t *b = step->src[along * down + block];
      if (chain(step->dst[r], a, b, c, r % 2)) chain_with_nans(step->dst[r], a, b, c, r % 2);
    }
  }
}

void ir_multiply_doubles(const ir_step *step) {
  ir_rounding rounding = ir_float_mode_of(step->form).rounding;
  ir_begin_rounding(rounding);
  multiply(step);
  ir_end_rounding(rounding);
}
