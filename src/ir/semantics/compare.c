// Comparison and selection.
#include "ir/semantics/compare.h"

#include "ir/semantics/formats.h"

unsigned ir_true_outcomes(const ir_form *form) {
  static const uint8_t outcomes[IR_WORD_COUNT] = {
      [IR_W_EQ] = IR_EQUAL,
      [IR_W_NE] = IR_LESS | IR_GREATER,
      [IR_W_LT] = IR_LESS,
      [IR_W_LE] = IR_LESS | IR_EQUAL,
      [IR_W_GT] = IR_GREATER,
      [IR_W_GE] = IR_GREATER | IR_EQUAL,
      [IR_W_LO] = IR_LESS,
      [IR_W_LS] = IR_LESS | IR_EQUAL,
      [IR_W_HI] = IR_GREATER,
      [IR_W_HS] = IR_GREATER | IR_EQUAL,
      [IR_W_EQU] = IR_UNORDERED | IR_EQUAL,
      [IR_W_NEU] = IR_UNORDERED | IR_LESS | IR_GREATER,
      [IR_W_LTU] = IR_UNORDERED | IR_LESS,
      [IR_W_LEU] = IR_UNORDERED | IR_LESS | IR_EQUAL,
      [IR_W_GTU] = IR_UNORDERED | IR_GREATER,
      [IR_W_GEU] = IR_UNORDERED | IR_GREATER | IR_EQUAL,
      [IR_W_NUM] = IR_LESS | IR_EQUAL | IR_GREATER,
      [IR_W_NAN] = IR_UNORDERED,
  };
  unsigned all = 0;
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++) all |= outcomes[form->words[i]];
  return all;
}

static inline int64_t signed_magnitude(const ir_format *f, bool ftz, uint64_t x) {
  int64_t magnitude = (int64_t)ir_magnitude(f, ir_flush(f, ftz, x));
  return x & f->sign ? -magnitude : magnitude;
}

static inline unsigned float_outcome(const ir_format *f, bool ftz, uint64_t a, uint64_t b) {
  int64_t x = signed_magnitude(f, ftz, a);
  int64_t y = signed_magnitude(f, ftz, b);
  return ir_is_nan(f, a) || ir_is_nan(f, b) ? IR_UNORDERED : IR_OUTCOME(x, y);
}

// Leaves the comparison in bit 0 of the first result, and that of the high halves in bit 1.
IR_VECTORISED static void compare(const ir_step *step, ir_type type) {
  unsigned wanted = ir_true_outcomes(step->form);
  if (ir_types[type].kind != IR_KIND_FLOAT) {
    ir_width w = ir_width_of(type);
    IR_MAP(step, !!(IR_OUTCOME(ir_rank(w, a), ir_rank(w, b)) & wanted));
    return;
  }
  const ir_format f = *ir_format_of(type);
  bool ftz = ir_has(step->form, IR_W_FTZ);
  if (ir_types[type].parts == 1)
    IR_MAP(step, !!(float_outcome(&f, ftz, a, b) & wanted));
  else
    IR_MAP(step, !!(float_outcome(&f, ftz, a, b) & wanted) +
                     2 * !!(float_outcome(&f, ftz, a >> 16, b >> 16) & wanted));
}

// Combines both bits of `truths` with the lane's predicate source, if there is one.
static unsigned combine(const ir_step *step, ir_word logic, unsigned lane, uint64_t truths) {
  if (!logic) return truths;
  unsigned other = 3 * (step->src[2][lane] ^ ir_last_is_negated(step->form));
  if (logic == IR_W_AND) return truths & other;
  return logic == IR_W_OR ? truths | other : truths ^ other;
}

// The second result is the comparison of the high halves, or else the opposite of the first.
void ir_do_setp(const ir_step *step) {
  const ir_form *form = step->form;
  compare(step, form->types[0]);
  bool is_packed = ir_types[form->types[0]].parts == 2;
  if (form->src_count == 2 && form->dst_count == 1 && !is_packed) return;
  ir_word logic = IR_WHICH(form, IR_W_AND, IR_W_OR, IR_W_XOR);
  IR_EACH_LANE (lane, step->active) {
    uint64_t compared = step->dst[0][lane];
    unsigned truths = combine(step, logic, lane, is_packed ? compared : 2 - compared);
    step->dst[0][lane] = truths & 1;
    if (form->dst_count == 2) step->dst[1][lane] = truths >> 1;
  }
}

// True is 1.0 in a floating-point result and all ones in an integer.
void ir_do_set(const ir_step *step) {
  const ir_form *form = step->form;
  compare(step, form->types[1]);
  ir_width w = ir_step_width(step);
  const ir_format *f = ir_format_of(form->types[0]);
  bool is_float = ir_types[form->types[0]].kind == IR_KIND_FLOAT;
  bool is_packed = ir_types[form->types[1]].parts == 2;
  uint64_t low = is_float ? (uint64_t)f->bias << f->fraction_bits : low_mask(w.bits >> is_packed);
  uint64_t high = is_packed ? low << 16 : 0;
  ir_word logic = IR_WHICH(form, IR_W_AND, IR_W_OR, IR_W_XOR);
  IR_EACH_LANE (lane, step->active) {
    unsigned truths = combine(step, logic, lane, step->dst[0][lane]);
    step->dst[0][lane] = ir_fit(w, (truths & 1 ? low : 0) | (truths & 2 ? high : 0));
  }
}

void ir_do_selp(const ir_step *step) {
  ir_width w = ir_step_width(step);
  IR_MAP(step, ir_fit(w, b ^ ((a ^ b) & -c)));
}

void ir_do_slct(const ir_step *step) {
  ir_width w = ir_step_width(step);
  bool ftz = ir_has(step->form, IR_W_FTZ);
  if (step->form->types[1] == IR_F32)
    IR_MAP(step, ir_fit(w, ir_f32_source(ftz, c) >= 0 ? a : b));
  else
    IR_MAP(step, ir_fit(w, (int32_t)c >= 0 ? a : b));
}
