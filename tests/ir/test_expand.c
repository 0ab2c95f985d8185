// What ir_expand makes of an instruction must compute what the instruction's own meaning does.
#include "thread.h"

enum { TRIALS = 300, INPUTS = 5 };

typedef struct expansion {
  ir_op op; // of which none is left
  const char *text;
} expansion;

// Sources are numbered from 1 and results are numbered 0, 6 and 7. Of the predicates, s is a
// source.
static const expansion expansions[] = {
    {IR_OP_MAD, "mad.lo.s32 r0, r1, r2, r3; mad.hi.u32 r6, r1, r2, r3; mad.hi.s64 d0, d1, d2, d3;"},
    {IR_OP_MAD, "mad.wide.s32 d0, r1, r2, d3; mad.wide.u32 d6, r1, -3, d3;"},
    {IR_OP_MAD, "mad.wide.s16 r0, h1, -5, r3; mad.wide.u16 r6, h1, h2, r3;"},
    {IR_OP_ADDC, "add.cc.u32 r0, r1, r2; addc.cc.u32 r6, r3, r4; addc.u32 r7, 0, 0;"},
    {IR_OP_ADDC, "add.cc.s64 d0, d1, d2; addc.cc.s64 d6, d3, -1; addc.s64 d7, d4, 0;"},
    {IR_OP_SUBC, "sub.cc.u32 r0, r1, r2; subc.cc.u32 r6, r3, r4; subc.u32 r7, 0, 0;"},
    {IR_OP_SUBC, "sub.cc.u64 d0, d1, 0; subc.cc.u64 d6, 0, d2; subc.u64 d7, d3, d3;"},
    {IR_OP_SUBC, "add.cc.u32 r0, r1, r2; subc.cc.u32 r6, r3, r4; addc.u32 r7, 0, 0;"},
    {IR_OP_MADC, "mad.lo.cc.u32 r0, r1, r2, r3; madc.hi.cc.u32 r6, r1, r2, r4;"
                 "madc.hi.s32 r7, r1, r2, 0;"},
    {IR_OP_NEG, "neg.s16 h0, h1; neg.s32 r0, r1; neg.s64 d0, d1;"},
    {IR_OP_NOT, "not.b16 h0, h1; not.b32 r0, r1; not.b64 d0, d1; not.pred p, s;"},
    {IR_OP_CNOT, "cnot.b16 h0, h1; cnot.b32 r0, r1; cnot.b64 d0, d1;"},
    {IR_OP_SAD, "sad.s16 h0, h1, h2, h3; sad.u32 r0, r1, r2, r3; sad.s64 d0, d1, d2, d3;"},
    {IR_OP_MUL24, "mul24.lo.s32 r0, r1, r2; mul24.lo.u32 r6, r1, r2;"},
    {IR_OP_MAD24, "mad24.lo.s32 r0, r1, r2, r3; mad24.lo.u32 r6, r1, r2, r3;"},
    {IR_OP_DP4A, "dp4a.u32.u32 r0, r1, r2, r3; dp4a.s32.u32 r6, r1, r2, r3;"
                 "dp4a.s32.s32 r7, r1, r2, r3;"},
    {IR_OP_BFE, "bfe.u32 r0, r1, r2, r3; bfe.s32 r6, r1, r2, r3;"},
    {IR_OP_BFE, "shr.u32 r2, r2, 26; shr.u32 r3, r3, 26; bfe.s32 r0, r1, r2, r3;"},
    {IR_OP_BFE, "bfe.s64 d0, d1, 60, 9; bfe.u64 d6, d1, 3, 64; bfe.s64 d7, d1, 70, 1;"},
    {IR_OP_BFI,
     "bfi.b32 r0, r1, r2, r3, r4; bfi.b64 d0, d1, d2, 60, 9; bfi.b64 d6, d1, d2, 0, 64;"},
    {IR_OP_SHF, "shf.l.wrap.b32 r0, r1, r2, r3; shf.r.wrap.b32 r6, r1, r2, r3;"},
    {IR_OP_SHF, "shf.l.clamp.b32 r0, r1, r2, r3; shf.r.clamp.b32 r6, r1, r2, r3;"},
};

static const char *const comparisons[] = {
    "setp.lt.s32 p|q, r1, r2;",
    "setp.hs.and.u64 p|q, d1, d2, s;",
    "setp.ne.or.b16 p|q, h1, h2, !s;",
    "setp.ltu.xor.ftz.f32 p|q, r1, r2, s;",
};

static void write_body(char *body, size_t size, const char *instructions) {
  FILE *text = fmemopen(body, size, "w");
  for (unsigned i = 1; i <= INPUTS; i++)
    fprintf(text, "ld.u16 h%u, [%u]; ld.u32 r%u, [%u]; ld.u64 d%u, [%u];", i, 8 * i, i, 8 * i, i,
            8 * i);
  fprintf(text, "setp.lt.s32 s, r5, 0;\n%s\n", instructions);
  fputs("st.v4.u32 [64], {r0, r6, r7, r7}; st.v2.u64 [80], {d0, d6}; st.u64 [96], d7;"
        "st.u16 [104], h0; @p st.u8 [112], 1; @q st.u8 [113], 1;",
        text);
  fclose(text);
}

// Returns the expanded sample.
static sample *compare_with_meanings(const char *instructions) {
  static thread before[TRIALS];
  char body[2048];
  write_body(body, sizeof body, instructions);
  sample *s = sample_of(body);
  uint64_t seed = 1;
  for (unsigned trial = 0; trial < TRIALS; trial++) {
    before[trial] = (thread){0};
    for (unsigned i = 1; i <= INPUTS; i++) before[trial].memory[i] = random_operand(&seed);
    thread_run(s, &before[trial]);
  }
  s = sample_in_ssa(body);
  for (unsigned trial = 0; trial < TRIALS; trial++) {
    thread after = {0};
    memcpy(after.memory, before[trial].memory, sizeof(uint64_t) * (1 + INPUTS));
    thread_run(s, &after);
    if (memcmp(after.memory, before[trial].memory, sizeof after.memory) != 0)
      fail_msg("trial %u of %s", trial, instructions);
  }
  return s;
}

static void compound_arithmetic_becomes_plain(void **state) {
  (void)state;
  for (size_t i = 0; i < COUNT_OF(expansions); i++)
    assert_int_equal(count_of(compare_with_meanings(expansions[i].text), expansions[i].op), 0);
}

static void comparisons_get_one_result_and_two_sources(void **state) {
  (void)state;
  for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
    const sample *s = compare_with_meanings(comparisons[i]);
    IR_EACH_IN_FUNCTION (instr, s->kernel) {
      if (instr->form.op != IR_OP_SETP) continue;
      assert_int_equal(instr->form.dst_count, 1);
      assert_int_equal(instr->form.src_count, 2);
    }
  }
}

// With these sources, the result of lop3 is its own table.
static void every_truth_table_becomes_logic(void **state) {
  (void)state;
  for (unsigned table = 0; table < 256; table++) {
    char body[256];
    snprintf(body, sizeof body,
             "ld.u8 r1, [1]; ld.u8 r2, [2]; ld.u8 r3, [3]; lop3.b32 r0, r1, r2, r3, %u;"
             "st.u8 [0], r0;",
             table);
    sample *s = sample_in_ssa(body);
    assert_int_equal(count_of(s, IR_OP_LOP3), 0);
    assert_int_equal(result_for(s, 0xaaccf000), 0xaaccf000 | table);
  }
}

static void saturating_and_high_forms_keep_their_meaning(void **state) {
  (void)state;
  compare_with_meanings("add.sat.s32 r0, r1, r2; mad.hi.sat.s32 r6, r1, r2, r3;"
                        "mul24.hi.s32 r7, r1, r2; bfe.s64 d0, d1, r2, r3;");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(compound_arithmetic_becomes_plain),
      cmocka_unit_test(comparisons_get_one_result_and_two_sources),
      cmocka_unit_test(every_truth_table_becomes_logic),
      cmocka_unit_test(saturating_and_high_forms_keep_their_meaning),
  };
  return cmocka_run_group_tests(tests, NULL, sample_free);
}
