// Matrix products of narrow floats, rounded as an H100 rounds them.
//
// A tensor core adds a run of exact products and the sum so far in one step. It lines them all up
// under the largest exponent, where a product's exponent is the sum of its factors', and cuts each
// off towards zero KEPT_BITS below that. It adds what is left exactly, and rounds once: towards
// zero for f32, and to nearest for f16.
#include "ir/semantics/formats.h"
#include "ir/semantics/product.h"

enum { KEPT_BITS = 25, LEAST_EXPONENT = -133, NO_EXPONENT = -1000 };

typedef struct term {
  double value;
  int exponent;
} term;

static term term_of(const ir_format *f, uint64_t x) {
  uint64_t magnitude = ir_magnitude(f, x);
  int exponent = MAX_OF((int)(magnitude >> f->fraction_bits), 1) - f->bias;
  return (term){ir_decode(f, x), magnitude ? exponent : NO_EXPONENT};
}

static uint64_t bits_at(const ir_tile *tile, size_t line, size_t index) {
  uint64_t bits = 0;
  size_t size = tile->element_bits / 8;
  memcpy(&bits, tile->bytes + line * tile->line_bytes + index * size, size);
  return tile->element == IR_TF32 ? bits & 0xffffe000 : bits;
}

static uint64_t fused_sum(const ir_format *f, const term *terms, size_t count) {
  int top = LEAST_EXPONENT;
  double rough = 0;
  for (size_t i = 0; i < count; i++) {
    top = MAX_OF(top, terms[i].exponent);
    rough += terms[i].value;
  }
  if (!isfinite(rough)) return ir_encode(f, IR_TO_NEAREST, rough);
  int64_t sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += (int64_t)(terms[i].value * ir_power_of_two(KEPT_BITS - top));
  double value = (double)sum * ir_power_of_two(top - KEPT_BITS);
  bool truncates = f->bits == 32 && fabs(value) < 0x1p128;
  return ir_encode(f, truncates ? IR_TO_ZERO : IR_TO_NEAREST, value);
}

void ir_multiply_floats(const ir_product *p) {
  const ir_format *left = ir_format_of(p->left->element);
  const ir_format *right = ir_format_of(p->right->element);
  const ir_format *result = ir_format_of(p->d->element);
  size_t size = result->bits / 8;
  for (size_t i = 0; i < p->d->lines; i++)
    for (size_t j = 0; j < p->d->length; j++) {
      term terms[65] = {term_of(ir_format_of(p->c->element), bits_at(p->c, i, j))};
      for (size_t k = 0; k < p->left->length; k++) {
        term a = term_of(left, bits_at(p->left, i, k));
        term b = term_of(right, bits_at(p->right, j, k));
        terms[1 + k] = (term){a.value * b.value, a.exponent + b.exponent};
      }
      uint64_t sum = fused_sum(result, terms, 1 + p->left->length);
      memcpy(p->d->bytes + i * p->d->line_bytes + j * size, &sum, size);
    }
}
