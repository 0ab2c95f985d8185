// Mnemonics, operand shapes and effects, against the PTX manual.
#include <string.h>

#include "base/bits.h"
#include "bench.h"
#include "ir/build.h"
#include "ir/opcode.h"

static void mnemonics_print_back_in_one_spelling(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"ld.global.nc.L2::128B.v2.f32", NULL},
      {"prmt.b32.f4e", NULL},
      {"atom.add.relaxed.gpu.global.u32", NULL},
      {"mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc", NULL},
      {"cp.async.bulk.global.shared::cta.bulk_group", NULL},
      {"bar.sync", NULL},
      {"barrier.sync", NULL},
      {"barrier.sync.aligned", "bar.sync"},
      {"ldu.global.u32", "ld.global.u32"},
      {"ld.param::entry.u64", "ld.param.u64"},
      {"st.shared::cta.u8", "st.shared.u8"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char text[128];
    ir_form form = bench_form(cases[i][0], 0, 0);
    assert_string_equal(ir_form_print(&form, text, sizeof text), cases[i][cases[i][1] != NULL]);
  }
}

static void bad_mnemonics_are_unknown_or_refused_by_name(void **state) {
  (void)state;
  static const struct {
    const char *mnemonic, *message;
    bool is_refused;
  } cases[] = {
      {"", "no such instruction", false},
      {"frobnicate.u32", "unknown instruction 'frobnicate.u32'", false},
      {"phi.b32", "no such instruction", false},
      {"add.global.u32", "add has no modifier '.global'", false},
      {"add..u32", "add has no modifier '.'", false},
      {"add.rn.u32", "no form of add", false},
      {"add.rn.rz.f32", "no form of add", false},
      {"mul.u32", "no form of mul", false},
      {"add.u32.u32.u32.u32.u32.u32", "too many modifiers", false},
      {"wgmma.fence.sync.aligned", "wgmma", true},
      {"cp.async.bulk.tensor.2d.global.shared::cta.bulk_group", "tensor maps", true},
      {"add.rn.f32x2", ".f32x2", true},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ir_form form;
    diag error;
    size_t length = strlen(cases[i].mnemonic);
    assert_false(ir_form_parse(cases[i].mnemonic, length, &form, &error));
    if (!strstr(error.text, cases[i].message)) fail_msg("%s", error.text);
    assert_int_equal(ir_mnemonic_is_refused(cases[i].mnemonic, length), cases[i].is_refused);
  }
}

static void operands_have_the_documented_types(void **state) {
  (void)state;
  static const struct {
    const char *mnemonic;
    ir_type dst[3], src[6];
  } cases[] = {
      {"mad.wide.s16", {IR_S32}, {IR_S16, IR_S16, IR_S32}},
      {"shl.b64", {IR_B64}, {IR_B64, IR_U32}},
      {"cvt.rn.f16x2.f32", {IR_F16X2}, {IR_F32, IR_F32}},
      {"setp.lt.and.f64", {IR_PRED}, {IR_F64, IR_F64, IR_PRED}},
      {"addc.cc.u32", {IR_U32, IR_PRED}, {IR_U32, IR_U32, IR_PRED}},
      {"mov.b64", {IR_B64}, {IR_B16, IR_B16, IR_B16, IR_B16}},
      {"st.global.L2::cache_hint.v2.f32", {0}, {IR_U64, IR_F32, IR_F32, IR_B64}},
      {"atom.cas.b128", {IR_B64, IR_B64}, {IR_U64, IR_B64, IR_B64, IR_B64, IR_B64}},
      {"bar.red.popc.u32", {IR_U32}, {IR_U32, IR_PRED}},
      {"bar.red.popc.u32", {IR_U32}, {IR_U32, IR_U32, IR_PRED}},
      {"mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32",
       {IR_S32, IR_S32},
       {IR_B32, IR_B32, IR_S32, IR_S32}},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ir_form form = bench_form(cases[i].mnemonic, 0, 0);
    while (cases[i].dst[form.dst_count]) form.dst_count++;
    while (cases[i].src[form.src_count]) form.src_count++;
    diag error;
    if (!ir_form_check(&form, &error)) fail_msg("%s", error.text);
    for (unsigned n = 0; n < form.dst_count; n++)
      assert_int_equal(ir_dst_type(&form, n), cases[i].dst[n]);
    for (unsigned n = 0; n < form.src_count; n++)
      assert_int_equal(ir_src_type(&form, n), cases[i].src[n]);
  }
}

static void wrong_operands_are_named(void **state) {
  (void)state;
  static const struct {
    const char *mnemonic;
    uint8_t groups[5], negated, paired;
    const char *message;
  } cases[] = {
      {"add.u32", {1, 1}, 0, 0, "add.u32: needs 3 operands"},
      {"add.u32", {1, 1, 1, 1}, 0, 0, "add.u32: needs 3 operands"},
      {"add.u32", {1, 2}, 0, 0, "add.u32: needs 3 operands"},
      {"add.u32", {2, 1, 1}, 0, 1, "add.u32: the result cannot be a pair"},
      {"add.u32", {1, 1, 1}, 2, 0, "add.u32: operand 2 cannot be negated"},
      {"ld.v4.u32", {2, 1}, 0, 0, "ld.v4.u32: operand 1 needs 4 elements, not 2"},
      {"ld.v4.b128", {8, 1}, 0, 0, "ld.v4.b128: b128 cannot be in a vector"},
      {"mov.b32", {1, 3}, 0, 0, "mov.b32: operand 2 cannot have 3 elements"},
      {"bar.red.or.pred", {1, 1}, 0, 0, "bar.red.or.pred: needs 3 to 4 operands"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ir_form form = bench_form(cases[i].mnemonic, cases[i].groups[0], 0);
    memcpy(form.groups, cases[i].groups, sizeof cases[i].groups);
    for (unsigned g = 1; form.groups[g]; g++) form.src_count += form.groups[g];
    form.negated = cases[i].negated;
    form.paired = cases[i].paired;
    diag error;
    assert_false(ir_form_check(&form, &error));
    assert_string_equal(error.text, cases[i].message);
  }
}

static void effects_follow_the_modifiers(void **state) {
  (void)state;
  static const struct {
    const char *mnemonic;
    unsigned has, lacks;
  } cases[] = {
      {"fma.rn.f32", 0, ~0U},
      {"cvta.to.global.u64", 0, ~0U},
      {"cvta.shared.u64", IR_READS, IR_WRITES},
      {"ld.global.u32", IR_READS, IR_POLLS},
      {"ld.volatile.global.u32", IR_READS | IR_POLLS, IR_WRITES},
      {"ld.acquire.gpu.u32", IR_POLLS, IR_WRITES},
      {"atom.add.u32", IR_WRITES | IR_POLLS | IR_PER_THREAD, 0},
      {"mbarrier.try_wait.parity.shared.b64", IR_POLLS, 0},
      {"shfl.sync.idx.b32", IR_CROSS_LANE | IR_WARP_SYNC, 0},
      {"shfl.idx.b32", IR_CROSS_LANE, IR_WARP_SYNC},
      {"bar.sync", IR_BLOCK_SYNC, 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ir_form form = bench_form(cases[i].mnemonic, 0, 0);
    assert_int_equal(ir_effects(&form) & (cases[i].has | cases[i].lacks), cases[i].has);
  }
}

static void the_member_mask_is_the_last_source_of_sync_forms(void **state) {
  (void)state;
  static const struct {
    const char *mnemonic;
    unsigned sources;
    int mask;
  } cases[] = {
      {"shfl.sync.up.b32", 4, 3},
      {"shfl.up.b32", 3, -1},
      {"vote.sync.ballot.b32", 2, 1},
      {"bar.warp.sync", 1, 0},
      {"bar.sync", 1, -1},
      {"movmatrix.sync.aligned.m8n8.trans.b16", 1, -1},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ir_form form = bench_form(cases[i].mnemonic, 0, cases[i].sources);
    assert_int_equal(ir_member_mask_source(&form), cases[i].mask);
  }
}

// Passes make integer instructions of widths that PTX lacks. Sources have rubbish above the type.
static void passes_may_use_any_integer_type(void **state) {
  (void)state;
  const struct {
    ir_form form;
    uint64_t a, b, result;
  } cases[] = {
      {IR_FORM(ADD, IR_S8), 0x57f, 0x301, (uint64_t)-128},
      {IR_FORM(MUL, IR_B32, IR_W_LO), 0x80000001, 0x700000002, 2},
      {IR_FORM(MUL, IR_U8, IR_W_WIDE), 0x1ff, 0x2ff, 0xfe01},
      {IR_FORM(AND, IR_S16), 0x1ffff, 0x18000, (uint64_t)-32768},
      {IR_FORM(SHR, IR_U8), 0xff80, 0x100000007, 1},
      {IR_FORM(SETP, IR_S8, IR_W_LT), 0x80, 0xff01, 1},
      {IR_FORM(MAX, IR_U8), 0x105, 0x07, 7},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    bench b;
    bench_start(&b, "add.u32", 1, 2);
    b.form = cases[i].form;
    b.form.dst_count = 1;
    b.form.src_count = 2;
    b.active = 1 << 5;
    b.src[0][5] = cases[i].a;
    b.src[1][5] = cases[i].b;
    b.dst[0][4] = 99;
    assert_int_equal(bench_run(&b), IR_FAULT_NONE);
    assert_int_equal(b.dst[0][5], cases[i].result);
    assert_int_equal(b.dst[0][4], 99);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(mnemonics_print_back_in_one_spelling),
      cmocka_unit_test(bad_mnemonics_are_unknown_or_refused_by_name),
      cmocka_unit_test(operands_have_the_documented_types),
      cmocka_unit_test(wrong_operands_are_named),
      cmocka_unit_test(effects_follow_the_modifiers),
      cmocka_unit_test(the_member_mask_is_the_last_source_of_sync_forms),
      cmocka_unit_test(passes_may_use_any_integer_type),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
