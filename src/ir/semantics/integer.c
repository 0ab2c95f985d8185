// Integer arithmetic.
#include "ir/semantics/meanings.h"

static const ir_width s32 = {0xffffffff, 0x80000000, 32};

static bool is_packed(const ir_step *step) {
  return ir_types[step->form->types[0]].parts == 2;
}

static uint64_t join_halves(ir_width whole, uint64_t low, uint64_t high) {
  return ir_fit(whole, (low & 0xffff) | high << 16);
}

void ir_do_add(const ir_step *step) {
  ir_width w = ir_step_width(step);
  if (is_packed(step))
    IR_MAP(step, join_halves(w, a + b, (a >> 16) + (b >> 16)));
  else if (ir_has(step->form, IR_W_SAT))
    IR_MAP(step, ir_clamp(s32, ir_fit(s32, a) + ir_fit(s32, b)));
  else
    IR_MAP(step, ir_fit(w, a + b));
}

void ir_do_sub(const ir_step *step) {
  ir_width w = ir_step_width(step);
  if (ir_has(step->form, IR_W_SAT))
    IR_MAP(step, ir_clamp(s32, ir_fit(s32, a) - ir_fit(s32, b)));
  else
    IR_MAP(step, ir_fit(w, a - b));
}

static inline uint64_t high_product(ir_width w, uint64_t a, uint64_t b) {
  if (w.bits < 64) return ir_fit(w, ir_fit(w, a) * ir_fit(w, b) >> w.bits);
  if (w.sign) return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> 64);
  return (uint64_t)((unsigned __int128)a * b >> 64);
}

void ir_do_mul(const ir_step *step) {
  ir_width w = ir_step_width(step);
  switch (IR_WHICH(step->form, IR_W_HI, IR_W_WIDE)) {
  case IR_W_HI: IR_MAP(step, high_product(w, a, b)); break;
  case IR_W_WIDE: IR_MAP(step, ir_fit(w, a) * ir_fit(w, b)); break;
  default: IR_MAP(step, ir_fit(w, a * b)); break;
  }
}

void ir_do_mad(const ir_step *step) {
  ir_width w = ir_step_width(step);
  ir_width wide = ir_make_width(2 * w.bits, w.sign);
  if (ir_has(step->form, IR_W_SAT))
    IR_MAP(step, ir_clamp(s32, high_product(s32, a, b) + ir_fit(s32, c)));
  else if (ir_has(step->form, IR_W_HI))
    IR_MAP(step, ir_fit(w, high_product(w, a, b) + c));
  else if (ir_has(step->form, IR_W_WIDE))
    IR_MAP(step, ir_fit(wide, ir_fit(w, a) * ir_fit(w, b) + c));
  else
    IR_MAP(step, ir_fit(w, a * b + c));
}

// add, sub and mad with a carry in, a carry out or both. A subtraction adds the complement, so its
// flag is set where there was no borrow.
void ir_do_carry(const ir_step *step) {
  const ir_form *form = step->form;
  ir_width w = ir_step_width(step);
  bool subtracts = form->op == IR_OP_SUB || form->op == IR_OP_SUBC;
  bool multiplies = form->op == IR_OP_MAD || form->op == IR_OP_MADC;
  bool high = ir_has(form, IR_W_HI);
  bool reads = form->src_count > (multiplies ? 3 : 2);
  IR_EACH_LANE (lane, step->active) {
    uint64_t a = step->src[0][lane];
    uint64_t b = step->src[1][lane];
    if (multiplies) {
      a = high ? high_product(w, a, b) : a * b;
      b = step->src[2][lane];
    }
    uint64_t carry = reads ? step->src[form->src_count - 1][lane] : subtracts;
    unsigned __int128 sum =
        (unsigned __int128)(a & w.mask) + ((subtracts ? ~b : b) & w.mask) + carry;
    step->dst[0][lane] = ir_fit(w, (uint64_t)sum);
    if (form->dst_count > 1) step->dst[1][lane] = (uint64_t)(sum >> w.bits);
  }
}

// mul24 and mad24.
void ir_do_mul24(const ir_step *step) {
  ir_width w = ir_step_width(step);
  ir_width factor = ir_make_width(24, w.sign);
  unsigned shift = ir_has(step->form, IR_W_HI) ? 16 : 0;
  bool adds = step->form->op == IR_OP_MAD24;
  bool saturates = ir_has(step->form, IR_W_SAT);
  IR_EACH_LANE (lane, step->active) {
    uint64_t product = ir_fit(factor, step->src[0][lane]) * ir_fit(factor, step->src[1][lane]);
    uint64_t sum = ir_fit(w, product >> shift) + (adds ? ir_fit(w, step->src[2][lane]) : 0);
    step->dst[0][lane] = saturates ? (uint64_t)ir_clamp(w, (int64_t)sum) : ir_fit(w, sum);
  }
}

// Dividing by zero gives all ones, as quotient and as remainder.
static uint64_t quotient(ir_width w, uint64_t a, uint64_t b) {
  if (!b) return ~0ULL;
  if (!w.sign) return a / b;
  return b == ~0ULL ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t remainder_of(ir_width w, uint64_t a, uint64_t b) {
  return b ? a - quotient(w, a, b) * b : ~0ULL;
}

void ir_do_div(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, quotient(w, ir_fit(w, a), ir_fit(w, b))));
}

void ir_do_rem(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, remainder_of(w, ir_fit(w, a), ir_fit(w, b))));
}

void ir_do_abs(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, a & w.sign ? -a : a));
}

void ir_do_neg(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, -a));
}

static inline uint64_t extreme(ir_width w, bool is_max, bool relu, uint64_t a, uint64_t b) {
  uint64_t chosen = (ir_rank(w, a) < ir_rank(w, b)) == is_max ? b : a;
  return relu && chosen & w.sign ? 0 : ir_fit(w, chosen);
}

// min and max.
void ir_do_extreme(const ir_step *step) {
  ir_width w = ir_step_width(step);
  ir_width half = ir_make_width(16, w.sign);
  bool is_max = step->form->op == IR_OP_MAX;
  bool relu = ir_has(step->form, IR_W_RELU);
  if (is_packed(step))
    IR_MAP(step, join_halves(w, extreme(half, is_max, relu, a, b),
                             extreme(half, is_max, relu, a >> 16, b >> 16)));
  else
    IR_MAP(step, extreme(w, is_max, relu, a, b));
}

void ir_do_sad(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, c + (ir_rank(w, a) < ir_rank(w, b) ? b - a : a - b)));
}

IR_INLINE uint64_t dot(unsigned count, ir_width left, ir_width right, uint64_t a, uint64_t b) {
  uint64_t sum = 0;
  for (unsigned i = 0; i < count; i++)
    sum += ir_fit(left, a >> i * (32 / count)) * ir_fit(right, b >> i * 8);
  return sum;
}

// dp4a and dp2a.
void ir_do_dot(const ir_step *step) {
  const ir_form *form = step->form;
  ir_width left = ir_make_width(form->op == IR_OP_DP4A ? 8 : 16, form->types[0] == IR_S32);
  ir_width right = ir_make_width(8, form->types[1] == IR_S32);
  unsigned shift = ir_has(form, IR_W_HI) ? 16 : 0;
  if (form->op == IR_OP_DP4A)
    IR_MAP(step, (uint32_t)(c + dot(4, left, right, a, b)));
  else
    IR_MAP(step, (uint32_t)(c + dot(2, left, right, a, b >> shift)));
}
