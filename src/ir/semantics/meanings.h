// Declares the function ir_do_NAME for each meaning that the opcode table names, and has what those
// functions share. Each decodes its form once and then loops over the lanes.
#pragma once

#include "base/bits.h"
#include "ir/execute.h"

#define FORM(name, ...) ir_meaning ir_do_##name;
#define OLD FORM
#define IR_OP(id, text, ...) __VA_ARGS__
#include "ir/ops.def"
#undef OLD
#undef FORM

#define IR_INLINE static inline __attribute__((always_inline))

// IR_VECTORISED compiles a function for each generation of vector instructions. IR_INDEPENDENT
// promises that no iteration of the next loop reads what another writes. The sanitizer build
// vectorises nothing, so one copy is enough there, and under ThreadSanitizer choosing one crashes.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) &&                \
    !defined(__SANITIZE_THREAD__)
#define IR_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define IR_INDEPENDENT _Pragma("GCC ivdep")
#else
#define IR_VECTORISED
#define IR_INDEPENDENT
#endif

// For a typedef of a vector that may be read from and written to any bytes.
#define IR_VECTOR(bytes) __attribute__((vector_size(bytes), aligned(1), may_alias))

#define IR_ALL_LANES 0xffffffffU

// Source `index`, or the first where the instruction has fewer.
static inline const uint64_t *ir_source_or_first(const ir_step *step, unsigned index) {
  return step->src[index < step->form->src_count ? index : 0];
}

// Sets the first result of each active lane to `value`, an expression in which a, b, c and d are
// that lane's first four sources.
#define IR_MAP(step, value)                                                                        \
  do {                                                                                             \
    uint64_t *const results = (step)->dst[0];                                                      \
    const uint64_t *const sources[] = {(step)->src[0], ir_source_or_first(step, 1),                \
                                       ir_source_or_first(step, 2), ir_source_or_first(step, 3)};  \
    if ((step)->active == IR_ALL_LANES) {                                                          \
      IR_INDEPENDENT for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) IR_MAP_LANE(value)       \
    } else {                                                                                       \
      IR_EACH_LANE (lane, (step)->active) IR_MAP_LANE(value)                                       \
    }                                                                                              \
  } while (0)

#define IR_MAP_LANE(value)                                                                         \
  {                                                                                                \
    __attribute__((unused)) const uint64_t a = sources[0][lane], b = sources[1][lane],             \
                                           c = sources[2][lane], d = sources[3][lane];             \
    results[lane] = (value);                                                                       \
  }

// An integer type, in the shape that lane loops want.
typedef struct ir_width {
  uint64_t mask;
  uint64_t sign; // the top bit of a signed type, else 0
  unsigned bits;
} ir_width;

static inline ir_width ir_make_width(unsigned bits, bool is_signed) {
  uint64_t mask = low_mask(bits);
  return (ir_width){mask, is_signed ? mask ^ (mask >> 1) : 0, bits};
}

static inline ir_width ir_width_of(ir_type type) {
  return ir_make_width(ir_types[type].bits, ir_types[type].kind == IR_KIND_SIGNED);
}

// Of the first type of the instruction.
static inline ir_width ir_step_width(const ir_step *step) {
  return ir_width_of(step->form->types[0]);
}

// Drops the bits above the type and extends what is left.
static inline uint64_t ir_fit(ir_width w, uint64_t x) {
  return ((x & w.mask) ^ w.sign) - w.sign;
}

// Maps values of the type to unsigned numbers in the same order.
static inline uint64_t ir_rank(ir_width w, uint64_t x) {
  return (x & w.mask) ^ w.sign;
}

// The nearest value of a type of at most 32 bits.
static inline int64_t ir_clamp(ir_width w, int64_t x) {
  int64_t least = -(int64_t)w.sign;
  int64_t most = (int64_t)(w.mask - w.sign);
  return MAX_OF(least, MIN_OF(x, most));
}

// 1 if the last written operand has `!` in front, else 0.
static inline uint64_t ir_last_is_negated(const ir_form *form) {
  return form->negated != 0;
}
