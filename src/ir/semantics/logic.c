// Moves, logic, shifts and bit fields.
#include "ir/semantics/meanings.h"

// Parts are in order from the lowest.
static void pack(const ir_step *step) {
  ir_width whole = ir_step_width(step);
  unsigned bits = whole.bits / step->form->src_count;
  ir_width part = ir_make_width(bits, false);
  if (step->form->src_count == 2)
    IR_MAP(step, ir_fit(whole, (a & part.mask) | b << bits));
  else
    IR_MAP(step, ir_fit(whole, (a & part.mask) | (b & part.mask) << bits |
                                   (c & part.mask) << 2 * bits | d << 3 * bits));
}

static void unpack(const ir_step *step) {
  unsigned bits = ir_step_width(step).bits / step->form->dst_count;
  for (unsigned i = 0; i < step->form->dst_count; i++)
    IR_EACH_LANE (lane, step->active)
      step->dst[i][lane] = zero_extend(step->src[0][lane] >> i * bits, bits);
}

// The parser splits moves of vectors and of b128 into these three kinds.
void ir_do_mov(const ir_step *step) {
  ir_width w = ir_step_width(step);
  if (step->form->src_count > 1)
    pack(step);
  else if (step->form->dst_count > 1)
    unpack(step);
  else
    IR_MAP(step, ir_fit(w, a));
}

void ir_do_and(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, (a & b)));
}

void ir_do_or(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, a | b));
}

void ir_do_xor(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, a ^ b));
}

void ir_do_not(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, ~a));
}

void ir_do_cnot(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, !(a & w.mask));
}

static uint32_t look_up_bits(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; row++)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return (uint32_t)result;
}

void ir_do_lop3(const ir_step *step) {
  IR_MAP(step, look_up_bits(a, b, c, d));
  if (step->form->dst_count == 1) return;
  bool is_and = ir_has(step->form, IR_W_AND);
  IR_EACH_LANE (lane, step->active) {
    uint64_t any = step->dst[0][lane] != 0;
    step->dst[1][lane] = is_and ? any & step->src[4][lane] : any | step->src[4][lane];
  }
}

void ir_do_shl(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, (uint32_t)b < 64 ? ir_fit(w, a << (uint32_t)b) : 0);
}

void ir_do_shr(const ir_step *step) {
  ir_width w = ir_step_width(step);
  if (w.sign)
    IR_MAP(step, (int64_t)ir_fit(w, a) >> MIN_OF((uint32_t)b, 63U));
  else
    IR_MAP(step, (uint32_t)b < 64 ? (a & w.mask) >> (uint32_t)b : 0);
}

// A position or length under .clamp or .wrap.
static inline unsigned bit_count(bool clamps, uint64_t x) {
  return clamps ? MIN_OF((uint32_t)x, 32U) : x & 31;
}

static inline uint64_t join_words(uint64_t low, uint64_t high) {
  return (uint32_t)low | high << 32;
}

void ir_do_shf(const ir_step *step) {
  bool clamps = ir_has(step->form, IR_W_CLAMP);
  if (ir_has(step->form, IR_W_L))
    IR_MAP(step, join_words(a, b) << bit_count(clamps, c) >> 32);
  else
    IR_MAP(step, (uint32_t)(join_words(a, b) >> bit_count(clamps, c)));
}

void ir_do_popc(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, __builtin_popcountll(a & w.mask));
}

static inline unsigned bit_length(uint64_t x) {
  return x ? 64 - __builtin_clzll(x) : 0;
}

void ir_do_clz(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, w.bits - bit_length(a & w.mask));
}

static uint64_t reverse_bits(uint64_t x) {
  x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
  x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
  x = (x >> 4 & 0x0f0f0f0f0f0f0f0f) | (x & 0x0f0f0f0f0f0f0f0f) << 4;
  return __builtin_bswap64(x);
}

void ir_do_brev(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, reverse_bits(a) >> (64 - w.bits)));
}

static uint32_t find_top_bit(ir_width w, bool as_shift, uint64_t a) {
  unsigned length = bit_length((a & w.sign ? ~a : a) & w.mask);
  return as_shift && length ? w.bits - length : length - 1;
}

void ir_do_bfind(const ir_step *step) {
  ir_width w = ir_step_width(step);
  bool as_shift = ir_has(step->form, IR_W_SHIFTAMT);
  IR_MAP(step, find_top_bit(w, as_shift, a));
}

// The position or length of a field.
static inline unsigned field_count(ir_width w, uint64_t x) {
  return w.bits == 64 ? MIN_OF((uint32_t)x, 64U) : x & 0xff;
}

static uint64_t extract_field(ir_width w, uint64_t a, unsigned start, unsigned length) {
  if (!length) return 0;
  if (w.sign) return sign_extend((int64_t)ir_fit(w, a) >> MIN_OF(start, 63U), MIN_OF(length, 64U));
  return start < 64 ? zero_extend((a & w.mask) >> start, length) : 0;
}

void ir_do_bfe(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, extract_field(w, a, field_count(w, b), field_count(w, c)));
}

static uint64_t insert_field(uint64_t field, uint64_t base, unsigned start, unsigned length) {
  if (start >= 64) return base;
  uint64_t mask = low_mask(length) << start;
  return (base & ~mask) | (field << start & mask);
}

void ir_do_bfi(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, insert_field(a, b, field_count(w, c), field_count(w, d))));
}

void ir_do_bmsk(const ir_step *step) {
  bool clamps = ir_has(step->form, IR_W_CLAMP);
  IR_MAP(step, (uint32_t)(low_mask(bit_count(clamps, b)) << bit_count(clamps, a)));
}

void ir_do_szext(const ir_step *step) {
  ir_width w = ir_step_width(step);
  bool clamps = ir_has(step->form, IR_W_CLAMP);
  IR_MAP(step, extract_field(w, a, 0, bit_count(clamps, b)));
}

// The position of the set bit that is `offset` set bits from `base`, which itself counts as one.
static uint32_t find_nth_set(uint32_t mask, uint32_t base, int32_t offset) {
  if (!offset) return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
  int direction = offset > 0 ? 1 : -1;
  for (uint32_t position = base; position < 32; position += direction) {
    if (mask >> position & 1) offset -= direction;
    if (!offset) return position;
  }
  return UINT32_MAX;
}

void ir_do_fns(const ir_step *step) {
  IR_MAP(step, find_nth_set(a, b, c));
}

// Each nibble of the selector picks a byte, or with its top bit that byte's sign.
static uint32_t permute(uint64_t bytes, uint64_t selector) {
  uint32_t result = 0;
  for (unsigned i = 0; i < 4; i++, selector >>= 4) {
    uint32_t byte = bytes >> 8 * (selector & 7) & 0xff;
    result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

void ir_do_prmt(const ir_step *step) {
  static const uint16_t selectors[IR_WORD_COUNT][4] = {
      [IR_W_F4E] = {0x3210, 0x4321, 0x5432, 0x6543}, [IR_W_B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
      [IR_W_RC8] = {0x0000, 0x1111, 0x2222, 0x3333}, [IR_W_ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
      [IR_W_ECR] = {0x0000, 0x1110, 0x2210, 0x3210}, [IR_W_RC16] = {0x1010, 0x3232, 0x1010, 0x3232},
  };
  ir_word mode = step->form->words[0];
  IR_MAP(step, permute(join_words(a, b), mode ? selectors[mode][c & 3] : c));
}
