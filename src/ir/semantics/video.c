// The video instructions: arithmetic on selected bytes and halves of words.
//
// An H100 has no scalar video instructions, and the code that stands in for them departs from the
// PTX manual in several corners. These meanings follow the GPU, and their comments say where.
#include <stdlib.h>
#include <string.h>

#include "ir/opcode.h"
#include "ir/semantics/compare.h"
#include "ir/semantics/meanings.h"

enum { OPERAND_D, OPERAND_A, OPERAND_B, OPERAND_C };

// A byte, a half or all of a word.
typedef struct field {
  ir_width width;
  unsigned shift;
} field;

typedef struct video_mode {
  ir_op op;
  ir_word second; // what is done with c, if anything
  unsigned outcomes;
  bool saturates, clamps;
} video_mode;

static video_mode mode_of(const ir_form *form) {
  return (video_mode){form->op, IR_WHICH(form, IR_W_ADD, IR_W_MIN, IR_W_MAX),
                      ir_true_outcomes(form), ir_has(form, IR_W_SAT), ir_has(form, IR_W_CLAMP)};
}

// Comparisons name only the types of a and b, and their result has that of a.
static bool is_signed(const ir_form *form, unsigned operand) {
  if (form->types[2]) return form->types[operand] == IR_S32;
  return form->types[operand == OPERAND_B] == IR_S32;
}

static field field_of(const ir_form *form, unsigned operand) {
  const char *selector = form->selectors[operand];
  if (!selector[0]) return (field){ir_make_width(32, is_signed(form, operand)), 0};
  unsigned bits = selector[0] == 'b' ? 8 : 16;
  return (field){ir_make_width(bits, is_signed(form, operand)), (selector[1] - '0') * bits % 32};
}

static int64_t read_field(field f, uint64_t word) {
  return (int64_t)ir_fit(f.width, word >> f.shift);
}

static uint32_t write_field(field f, uint64_t word, int64_t value) {
  return (uint32_t)((word & ~(f.width.mask << f.shift)) | (value & f.width.mask) << f.shift);
}

static int64_t operate(const video_mode *mode, int64_t a, int64_t b) {
  unsigned shift = mode->clamps ? (unsigned)MIN_OF(b, 32) : b & 31;
  switch (mode->op) {
  case IR_OP_VADD:
  case IR_OP_VADD2:
  case IR_OP_VADD4: return a + b;
  case IR_OP_VSUB:
  case IR_OP_VSUB2:
  case IR_OP_VSUB4: return a - b;
  case IR_OP_VABSDIFF:
  case IR_OP_VABSDIFF2:
  case IR_OP_VABSDIFF4: return labs(a - b);
  case IR_OP_VMIN:
  case IR_OP_VMIN2:
  case IR_OP_VMIN4: return MIN_OF(a, b);
  case IR_OP_VMAX:
  case IR_OP_VMAX2:
  case IR_OP_VMAX4: return MAX_OF(a, b);
  case IR_OP_VAVRG2:
  case IR_OP_VAVRG4: return (a + b + (a + b >= 0)) >> 1;
  case IR_OP_VSHL: return (int64_t)((uint64_t)a << shift);
  case IR_OP_VSHR: return a >> shift;
  default: return !!(IR_OUTCOME(a, b) & mode->outcomes);
  }
}

static bool is_sum(const video_mode *mode) {
  return mode->op == IR_OP_VADD || mode->op == IR_OP_VSUB;
}

// Shifts saturate 34 bits to a whole word, whatever part of it they write. Other results that go to
// a part take the largest value for negative ones too. Unsigned sums and differences wrap at the
// top.
static int64_t saturate(const video_mode *mode, ir_width w, int64_t value) {
  if (mode->op == IR_OP_VSHL || mode->op == IR_OP_VSHR)
    return (int32_t)ir_clamp(ir_make_width(32, w.sign), sign_extend(value, 34));
  if (w.bits < 32) return (int64_t)MIN_OF((uint64_t)value, w.mask - w.sign);
  if (mode->op == IR_OP_VABSDIFF && !w.sign) return value;
  return is_sum(mode) && !w.sign ? MAX_OF(value, 0) : ir_clamp(w, value);
}

// The high half is written from the high half of the value. min and max compare 64 bits with the
// result's signedness, and see a sum cut to a signed word.
static uint32_t finish(const video_mode *mode, field result, int64_t value, uint64_t c) {
  if (mode->saturates) value = saturate(mode, result.width, value);
  if (mode->second == IR_W_ADD) return (uint32_t)(value + c);
  if (!mode->second)
    return write_field(result, c, result.width.bits == 16 ? value >> result.shift : value);
  if (is_sum(mode)) value = (int32_t)value;
  ir_width order = ir_make_width(64, result.width.sign);
  bool is_less = ir_rank(order, value) < ir_rank(order, ir_fit(result.width, c));
  return (uint32_t)(is_less == (mode->second == IR_W_MIN) ? (uint64_t)value : c);
}

void ir_do_video(const ir_step *step) {
  video_mode mode = mode_of(step->form);
  field result = field_of(step->form, OPERAND_D);
  field left = field_of(step->form, OPERAND_A);
  field right = field_of(step->form, OPERAND_B);
  IR_MAP(step, finish(&mode, result, operate(&mode, read_field(left, a), read_field(right, b)), c));
}

// Whole words are read as signed whatever their type, which decides only the shift and saturation.
void ir_do_vmad(const ir_step *step) {
  const ir_form *form = step->form;
  field left = field_of(form, OPERAND_A);
  field right = field_of(form, OPERAND_B);
  bool negates_product = (form->negated >> OPERAND_A ^ form->negated >> OPERAND_B) & 1;
  bool negates_c = form->negated >> OPERAND_C & 1;
  ir_width w =
      ir_make_width(32, left.width.sign || right.width.sign || negates_product || negates_c);
  unsigned shift = 7 * ir_has(form, IR_W_SHR7) + 15 * ir_has(form, IR_W_SHR15);
  bool plus_one = ir_has(form, IR_W_PO);
  bool saturates = ir_has(form, IR_W_SAT);
  IR_EACH_LANE (lane, step->active) {
    int64_t product = (int64_t)(int32_t)read_field(left, step->src[0][lane]) *
                      (int32_t)read_field(right, step->src[1][lane]);
    int64_t c = (int32_t)step->src[2][lane];
    int64_t sum = (negates_product ? -product : product) + (negates_c ? -c : c) + plus_one;
    sum = w.sign ? sum >> shift : (int64_t)((uint64_t)sum >> shift);
    if (saturates) sum = ir_clamp(w, sum);
    step->dst[0][lane] = (uint32_t)sum;
  }
}

static unsigned part_count(ir_op op) {
  const char *name = ir_op_name(op);
  return name[strlen(name) - 1] == '2' ? 2 : 4;
}

// The field of the pair {a, b} that a selector such as "b7362" gives to each part, the lowest last.
static field packed_field(const ir_form *form, unsigned operand, unsigned parts, unsigned part) {
  const char *selector = form->selectors[operand];
  unsigned index = operand == OPERAND_A ? part : parts + part;
  if (strlen(selector) == parts + 1) index = (selector[parts - part] - '0') % (2 * parts);
  return (field){ir_make_width(32 / parts, is_signed(form, operand)), index * 32 / parts};
}

// Each part that the result's selector names is added to c or replaces that part of c.
void ir_do_packed_video(const ir_step *step) {
  const ir_form *form = step->form;
  video_mode mode = mode_of(form);
  unsigned parts = part_count(form->op);
  const char *mask = form->selectors[OPERAND_D];
  uint64_t *results = step->dst[0];
  IR_EACH_LANE (lane, step->active) results[lane] = (uint32_t)step->src[2][lane];
  for (unsigned part = 0; part < parts; part++) {
    if (mask[0] && !strchr(mask, (int)('0' + part))) continue;
    field result = {ir_make_width(32 / parts, is_signed(form, OPERAND_D)), part * 32 / parts};
    field left = packed_field(form, OPERAND_A, parts, part);
    field right = packed_field(form, OPERAND_B, parts, part);
    IR_EACH_LANE (lane, step->active) {
      uint64_t pair = (uint32_t)step->src[0][lane] | step->src[1][lane] << 32;
      int64_t value = operate(&mode, read_field(left, pair), read_field(right, pair));
      if (mode.saturates) value = ir_clamp(result.width, value);
      results[lane] = mode.second ? (uint32_t)(results[lane] + value)
                                  : write_field(result, results[lane], value);
    }
  }
}
