// atom and red.
#include "ir/semantics/atomic.h"

#include "ir/semantics/formats.h"

ir_update ir_update_of(const ir_step *step) {
  const ir_form *form = step->form;
  ir_word operation = IR_WHICH(form, IR_W_ADD, IR_W_CAS, IR_W_EXCH, IR_W_MIN, IR_W_MAX, IR_W_AND,
                               IR_W_OR, IR_W_XOR, IR_W_INC, IR_W_DEC);
  return (ir_update){step->cta, operation, form->types[0], ir_leaf_bytes(form->types[0]), true};
}

static uint64_t combine_integers(const ir_update *update, uint64_t old, uint64_t b, uint64_t c) {
  ir_width w = ir_width_of(update->type);
  b &= w.mask;
  switch (update->operation) {
  case IR_W_ADD: return old + b;
  case IR_W_CAS: return old == b ? c : old;
  case IR_W_MIN: return ir_rank(w, b) < ir_rank(w, old) ? b : old;
  case IR_W_MAX: return ir_rank(w, b) > ir_rank(w, old) ? b : old;
  case IR_W_AND: return old & b;
  case IR_W_OR: return old | b;
  case IR_W_XOR: return old ^ b;
  case IR_W_INC: return old >= b ? 0 : old + 1;
  case IR_W_DEC: return old == 0 || old > b ? b : old - 1;
  default: return b;
  }
}

static uint64_t combine_halves(const ir_update *update, uint16_t old, uint16_t b) {
  const ir_format *f = ir_format_of(update->type);
  if (update->operation != IR_W_ADD)
    return ir_float_extreme(f, update->operation == IR_W_MAX, old, b);
  return ir_encode(f, IR_TO_NEAREST, ir_decode(f, old) + ir_decode(f, b));
}

static uint64_t add_f32(const ir_update *update, const void *at, uint64_t old, uint64_t b) {
  bool ftz = update->flushes_f32 && !ir_is_shared(update->cta, at);
  return ir_flush(&ir_f32, ftz, ir_f32_result(ir_f32_source(ftz, old) + ir_f32_source(ftz, b)));
}

// Global memory has adders of its own, which pass a NaN on without making it quiet.
static uint64_t add_f64(const ir_update *update, const void *at, uint64_t old, uint64_t b) {
  double sum = ir_as_f64(old) + ir_as_f64(b);
  if (!isnan(sum) || ir_is_shared(update->cta, at)) return ir_f64_result(sum, old, b, 0);
  if (ir_is_nan(&ir_f64, b)) return b;
  return ir_is_nan(&ir_f64, old) ? old : IR_F64_NAN;
}

static uint64_t combine(const ir_update *update, const void *at, uint64_t old, uint64_t b,
                        uint64_t c) {
  switch (update->type) {
  case IR_F32: return add_f32(update, at, old, b);
  case IR_F64: return add_f64(update, at, old, b);
  case IR_F16:
  case IR_BF16: return combine_halves(update, old, b);
  case IR_F16X2:
  case IR_BF16X2:
    return combine_halves(update, old, b) | combine_halves(update, old >> 16, b >> 16) << 16;
  default: return combine_integers(update, old, b, c);
  }
}

#define DEFINE_UPDATE(name, word)                                                                  \
  static word name(const ir_update *update, void *at, uint64_t b, uint64_t c) {                    \
    if (update->operation == IR_W_ADD && ir_types[update->type].kind != IR_KIND_FLOAT)             \
      return __atomic_fetch_add((word *)at, (word)b, __ATOMIC_SEQ_CST);                            \
    word old = __atomic_load_n((word *)at, __ATOMIC_RELAXED);                                      \
    while (!__atomic_compare_exchange_n((word *)at, &old, (word)combine(update, at, old, b, c),    \
                                        true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {               \
    }                                                                                              \
    return old;                                                                                    \
  }

DEFINE_UPDATE(update_16, uint16_t)
DEFINE_UPDATE(update_32, uint32_t)
DEFINE_UPDATE(update_64, uint64_t)

uint64_t ir_apply_update(const ir_update *update, void *at, uint64_t b, uint64_t c) {
  if (update->bytes == 2) return update_16(update, at, b, c);
  return update->bytes == 4 ? update_32(update, at, b, c) : update_64(update, at, b, c);
}

typedef unsigned __int128 b128;

#ifdef __x86_64__
__attribute__((target("cx16")))
#endif
static b128
compare_and_swap_128(void *at, b128 expected, b128 desired) {
  return __sync_val_compare_and_swap((b128 *)at, expected, desired);
}

static b128 exchange_128(void *at, b128 desired) {
  for (b128 expected = 0;;) {
    b128 old = compare_and_swap_128(at, expected, desired);
    if (old == expected) return old;
    expected = old;
  }
}

static b128 source_128(const ir_step *step, unsigned index, unsigned lane) {
  return (b128)step->src[index + 1][lane] << 64 | step->src[index][lane];
}

static void update_128(const ir_step *step) {
  ir_window window = ir_step_window(step);
  bool compares = ir_has(step->form, IR_W_CAS);
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = ir_locate(&window, step->src[0][lane], sizeof(b128));
    b128 b = source_128(step, 1, lane);
    b128 old =
        compares ? compare_and_swap_128(at, b, source_128(step, 3, lane)) : exchange_128(at, b);
    step->dst[0][lane] = (uint64_t)old;
    step->dst[1][lane] = (uint64_t)(old >> 64);
  }
}

// A vector is atomic element by element.
void ir_do_atom(const ir_step *step) {
  const ir_form *form = step->form;
  if (form->types[0] == IR_B128) {
    update_128(step);
    return;
  }
  ir_window window = ir_step_window(step);
  ir_update update = ir_update_of(step);
  ir_width w = ir_step_width(step);
  bool compares = update.operation == IR_W_CAS;
  unsigned count = compares ? 1 : form->src_count - 1 - ir_has(form, IR_W_L2_CACHE_HINT);
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = ir_locate(&window, step->src[0][lane], count * update.bytes);
    uint64_t c = compares ? step->src[2][lane] : 0;
    for (unsigned i = 0; i < count; i++, at += update.bytes) {
      uint64_t old = ir_apply_update(&update, at, step->src[1 + i][lane], c);
      if (form->dst_count) step->dst[i][lane] = ir_fit(w, old);
    }
  }
}
