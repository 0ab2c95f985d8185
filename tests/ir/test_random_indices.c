// Random integer arithmetic on a thread's index. Simplifying must keep its results, and whatever
// the analyses claim of a register must be true in every thread.
#include <inttypes.h>

#include "ir/analysis/bound.h"
#include "thread.h"

enum { SEEDS = 1500, STEPS = 14, THREADS = 64, BODY_BYTES = 4096 };

typedef struct width {
  char letter; // of the registers
  unsigned bits;
} width;

static const width widths[] = {{'r', 32}, {'d', 64}, {'h', 16}};

static void write_step(FILE *text, uint64_t *seed) {
  static const char *const arithmetic[] = {"add", "add", "sub", "mul.lo",
                                           "div", "rem", "min", "max"};
  static const char *const logic[] = {"and", "and", "or", "xor"};
  static const char *const orders[] = {"lt", "le", "gt", "ge", "eq", "ne"};
  uint32_t kind = random_below(seed, 3), to = random_below(seed, 3), from = random_below(seed, 3);
  width w = widths[kind], other = widths[(kind + 1 + random_below(seed, 2)) % 3];
  char sign = "su"[random_below(seed, 2)], operands[64];
  int length = snprintf(operands, sizeof operands, "%c%u, ", w.letter, from);
  uint64_t constant = zero_extend(random_operand(seed), random_below(seed, 2) ? w.bits : 7);
  if (random_below(seed, 3))
    snprintf(operands + length, sizeof operands - length, "0x%" PRIx64, constant);
  else
    snprintf(operands + length, sizeof operands - length, "%c%u", w.letter, random_below(seed, 3));
  switch (random_below(seed, 8)) {
  case 0:
    fprintf(text, "cvt.u%u.%c%u %c%u, %c%u;", w.bits, sign, other.bits, w.letter, to, other.letter,
            from);
    break;
  case 1:
    fprintf(text, "shl.b%u %c%u, %c%u, %u;", w.bits, w.letter, to, w.letter, from,
            random_below(seed, w.bits + 2));
    break;
  case 2:
    fprintf(text, "shr.%c%u %c%u, %c%u, %u;", sign, w.bits, w.letter, to, w.letter, from,
            random_below(seed, constant % 2 ? w.bits + 2 : 6));
    break;
  case 3:
    fprintf(text, "setp.%s.%c%u p, %s; selp.b%u %c%u, %s, p;", orders[random_below(seed, 6)], sign,
            w.bits, operands, w.bits, w.letter, to, operands);
    break;
  case 4:
  case 5:
    fprintf(text, "%s.b%u %c%u, %s;", logic[random_below(seed, 4)], w.bits, w.letter, to, operands);
    break;
  default:
    fprintf(text, "%s.%c%u %c%u, %s;", arithmetic[random_below(seed, 8)], sign, w.bits, w.letter,
            to, operands);
  }
  fprintf(text, " xor.b%u %c3, %c3, %c%u;\n", w.bits, w.letter, w.letter, w.letter, to);
}

// Registers 0 start as the index, 1 as an aligned global index and 2 as a shared value. Registers 3
// collect all results.
static void write_body(char *body, uint64_t seed) {
  FILE *text = fmemopen(body, BODY_BYTES, "w");
  fputs("mov.u32 r0, %tid.x; ld.const.u32 r2, [0]; mad.lo.u32 r1, r2, 64, r0;\n", text);
  for (unsigned i = 0; i < 3; i++)
    fprintf(text, "cvt.u64.u32 d%u, r%u; cvt.u16.u32 h%u, r%u;\n", i, i, i, i);
  for (unsigned i = 0; i < STEPS; i++) write_step(text, &seed);
  fputs("st.global.u64 [8], d3; st.global.u32 [16], r3; st.global.u16 [20], h3;", text);
  fclose(text);
}

static bool shape_holds(ir_shape shape, unsigned bits, unsigned lane, uint64_t value,
                        uint64_t lane_zero, uint64_t thread_zero) {
  if (!ir_is_exact(shape)) return true;
  if (shape.spread <= IR_BLOCK_UNIFORM && value != thread_zero) return false;
  return !zero_extend(lane_zero ^ shape.known, MIN_OF(shape.known_bits, bits)) &&
         !zero_extend(value - lane_zero - (uint64_t)ir_lane_offset(shape, lane), bits);
}

static void check_claims(const ir_shapes *shapes, const uint64_t *const *values, const char *body) {
  for (uint32_t id = 0; id < shapes->count; id++) {
    if (!shapes->defs.of[id]) continue;
    unsigned bits = ir_register_bits(shapes->function, ir_reg(id));
    uint64_t bound = ir_upper_bound(&shapes->defs, ir_reg(id), bits);
    for (unsigned t = 0; t < THREADS; t++) {
      unsigned lane = t % shapes->lanes;
      if (values[t][id] > bound || !shape_holds(shapes->of[id], bits, lane, values[t][id],
                                                values[t - lane][id], values[0][id]))
        fail_msg("thread %u, line %u of\n%s", t, shapes->defs.of[id]->place.ptx_line, body);
    }
  }
}

static void try_seed(uint64_t seed) {
  static thread before[THREADS];
  char body[BODY_BYTES];
  write_body(body, seed);
  unsigned lanes = 8U << seed % 3;
  uint64_t input = random_operand(&seed);
  sample *s = sample_of(body);
  for (unsigned t = 0; t < THREADS; t++) {
    before[t] = (thread){.specials = {[IR_SR_TID_X] = t}, .memory = {input}};
    thread_run(s, &before[t]);
  }
  s = sample_in_ssa(body);
  specialise(s, THREADS, lanes);
  const ir_shapes *shapes = find_shapes(s, lanes, false);
  const uint64_t *values[THREADS];
  for (unsigned t = 0; t < THREADS; t++) {
    thread after = {.specials = {[IR_SR_LANEID] = t % lanes, [IR_SR_WARPID] = t / lanes},
                    .memory = {input}};
    values[t] = thread_run(s, &after);
    if (memcmp(after.memory, before[t].memory, sizeof after.memory) != 0)
      fail_msg("thread %u gets another result from\n%s", t, body);
  }
  check_claims(shapes, values, body);
}

static void results_bounds_and_shapes_hold(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < SEEDS; seed++) try_seed(seed);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(results_bounds_and_shapes_hold)};
  return cmocka_run_group_tests(tests, NULL, sample_free);
}
