// What the parser accepts, what it refuses and where it says the fault is.
#include <stdlib.h>
#include <string.h>

#include "support.h"

static void assert_refused(const char *text, const char *message) {
  loaded l = try_load(UNITS(text), "k", true);
  if (l.program) fail_msg("accepted, instead of: %s", message);
  assert_contains(l.error.text, message);
  unload(&l);
}

static void errors_have_a_place_and_a_cause(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"", "a.ptx:1: expected PTX, which starts with '.version', but the text ends"},
      {".version 10.0", "PTX ISA 10.0 is too new"},
      {".version 9.0\n.target sm_120", "a.ptx:2: the target sm_120 is too new"},
      {".version 9.0\n.target sm_90\n.address_size 32", "a.ptx:3: only 64-bit addresses"},
      {PREAMBLE "#include <a>", "a.ptx:4: PTX is not preprocessed"},
      {PREAMBLE "/* open\n", "a.ptx:4: the comment does not end"},
      {PREAMBLE ".entry k() {\n {", "a.ptx:4: this '{' is never closed"},
      {PREAMBLE ".global .u8 x[2] = {1, 2, 3};", "too many values for 'x'"},
      {PREAMBLE ".global .u8 x[1 << 30][1 << 30];", "'x' is larger than 1 TiB"},
      {PREAMBLE ".global .align 3 .u8 x;", "not a power of two"},
      {PREAMBLE ".global .u64 x = y;", "'y' is not declared"},
      {PREAMBLE ".shared .u8 x = 1;", "only .global and .const variables"},
      {PREAMBLE ".entry k(.param .b8 x[32765]) {}", "at most 32764 bytes"},
      {PREAMBLE ".global .texref t;\n.entry k() { .reg .b64 a; mov.u64 a, t; }",
       "use a texture or surface object"},
      {PREAMBLE ".extern .global .u8 x;\n.entry k() { st.u8 [x], 1; }",
       "a.ptx:5: 'x' is declared .extern"},
      {PREAMBLE ".func f(.param .b64 x) {}\n.entry k() { call f; }",
       "a.ptx:5: the call does not match"},
      {KERNEL("frob.b32 r0;"), "a.ptx:5: unknown instruction 'frob.b32'"},
      {KERNEL("\n\nwgmma.fence.sync.aligned;"), "a.ptx:7: unsupported instruction 'wgmma"},
      {KERNEL("mov.b32 r4, 0;"), "a.ptx:5: 'r4' is not declared"},
      {KERNEL("{ .reg .b32 t; } mov.b32 t, 0;"), "'t' is not declared"},
      {KERNEL("{ inner: } bra inner;"), "there is no label 'inner'"},
      {KERNEL("x: x:"), "'x' is declared twice"},
      {KERNEL("add.s32 r0, r1;"), "needs 3 operands"},
      {KERNEL("add.s32 1, r1, r2;"), "a result must be a register"},
      {KERNEL("add.s64 a, r1, a;"), "the register 'r1' cannot hold a .s64"},
      {KERNEL("@r0 ret;"), "a guard must be a predicate"},
      {KERNEL("mov.b32 r0, 1 / (2 - 2);"), "division by zero"},
      {KERNEL("mov.b32 r0, 09;"), "'09' is not a number"},
      {KERNEL("mov.b64 a, 0x10000000000000000;"), "does not fit in 64 bits"},
      {KERNEL("mov.b32 r0, 1\nret;"), "a.ptx:6: expected ';', found 'ret'"},
      {KERNEL(".local .b8 x[600000]; st.local.u8 [x], 1;"), "at most 512 KiB of local memory"},
      {KERNEL(".shared .b8 x[600000]; st.shared.u8 [x], 1;"),
       "600000 bytes of static shared memory"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) assert_refused(cases[i][0], cases[i][1]);
}

static void deep_nesting_is_refused(void **state) {
  (void)state;
  enum { DEPTH = 100000 };
  static char text[2 * DEPTH + 200];
  char *end = stpcpy(text, PREAMBLE ".entry k() ");
  memset(end, '{', DEPTH);
  memset(end + DEPTH, '}', DEPTH);
  assert_refused(text, "nested more than 200 deep");
  memset(stpcpy(text, PREAMBLE ".global .u8 x = "), '(', DEPTH);
  assert_refused(text, "nested more than 200 deep");
}

static void other_producers_spellings_parse(void **state) {
  (void)state;
  static const char *const texts[] = {
      "\xEF\xBB\xBF.version 8.0\r\n.target sm_90a, texmode_independent\r\n.entry "
      "k()\r\n{\r\nret;\r\n}\r\n",
      ".version 1.4\n.target sm_20, map_f64_to_f32\n"
      ".entry k { .reg .u32 r; .loc 16 1 0\ncvt.s32.u16 r, %ctaid.x; exit; }",
      "# 1 \"a.ptx\"\n" PREAMBLE ".pragma \"}\";\n"
      ".visible .entry k(.param .u64 .ptr.global.align 1 p) .reqntid 128 .pragma \"x\"; {}",
      KERNEL("ld.global.b32 { r0 }, [ a + 0 ]; @p st.global.v2.b32 [a+-8], {r0, 0}; // }"),
      KERNEL(".reg.b16 %x1<3>; mov.b32 {%x10, %x12}, r0; setp.lt.and.s32 p|_, r0, -1, !q;"),
      KERNEL("and.pred p, !q, p; selp.b32 r0, 1, 2, !p; mov.pred q, !p;"),
      KERNEL("vadd.s32.u32.s32 r0.h1, r1.b0, r2.h0, r3; vmad.s32.s32.s32 r0, -r1, r2, r3;"),
      KERNEL("ld.global.L1::no_allocate.L2::128B.f32 f, [a].unified; mov.v4.u32 {r0, r1, r2, r3}, "
             "%tid;"),
      KERNEL("tex.a2d.v4.f32.f32 {f, _, _, _}|p, [a, {2, f, 0.5, f}];"),
  };
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    loaded l = load(texts[i], true);
    unload(&l);
  }
}

static void immediates_take_the_operands_type(void **state) {
  (void)state;
  static const struct {
    const char *text;
    uint64_t bits;
  } cases[] = {
      {KERNEL("add.s32 r0, r0, -1;"), 0xFFFFFFFF},
      {KERNEL("add.rn.f32 f, f, 1.5;"), 0x3FC00000},
      {KERNEL("add.rn.f32 f, f, 0d3FF8000000000000;"), 0x3FC00000},
      {KERNEL("add.rn.f64 a, a, 0f3FC00000;"), 0x3FF8000000000000},
      {KERNEL("and.b32 r0, r0, 0f7FA00001;"), 0x7FA00001},
      {KERNEL("shl.b64 a, a, -1;"), 0xFFFFFFFF},
      {KERNEL("and.pred p, p, -1;"), 1},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    loaded l = load(cases[i].text, false);
    assert_int_equal(l.program->functions.items[0]->blocks.items[0]->first->src[1].value,
                     cases[i].bits);
    unload(&l);
  }
}

static void only_what_is_used_is_made(void **state) {
  (void)state;
  loaded l = load(KERNEL(".reg .b32 %many<2000000000>;\n"
                         "one: mov.b32 %many1999999999, 1; two: bra three; trap; three: ret;"),
                  false);
  assert_int_equal(l.program->functions.items[0]->registers.count, 1);
  assert_int_equal(l.program->functions.items[0]->blocks.count, 1);
  unload(&l);
}

static void a_bad_body_fails_only_its_own_kernel(void **state) {
  (void)state;
  loaded l = load(KERNEL("") ".entry lacking() { wgmma.fence.sync.aligned; }", true);
  assert_true(ptx_module_check(l.module, &l.error));
  unload(&l);
  l = load(KERNEL("") ".entry wrong() { frob; }", true);
  assert_false(ptx_module_check(l.module, &l.error));
  assert_contains(l.error.text, "a.ptx:6: unknown instruction 'frob'");
  unload(&l);
}

static void kernels_describe_their_launch(void **state) {
  (void)state;
  loaded l = load(PREAMBLE ".entry k(.param .u8 a, .param .align 16 .b8 b[20], .param .f64 c)\n"
                           ".maxntid 8, 4 .minnctapersm 3 .explicitcluster .reqnctapercluster 2 {}",
                  false);
  const ir_kernel *kernel = &l.program->module->symbols.items[0].kernel;
  assert_memory_equal(kernel->params.items, ((ir_parameter[]){{0, 1}, {16, 20}, {40, 8}}),
                      3 * sizeof(ir_parameter));
  assert_int_equal(kernel->param_bytes, 48);
  assert_int_equal(kernel->max_threads, 32);
  assert_int_equal(kernel->min_blocks_per_sm, 3);
  assert_true(kernel->explicit_cluster);
  assert_memory_equal(kernel->required_cluster, ((uint32_t[]){2, 1, 1}), 3 * sizeof(uint32_t));
  unload(&l);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(errors_have_a_place_and_a_cause),
      cmocka_unit_test(deep_nesting_is_refused),
      cmocka_unit_test(other_producers_spellings_parse),
      cmocka_unit_test(immediates_take_the_operands_type),
      cmocka_unit_test(only_what_is_used_is_made),
      cmocka_unit_test(a_bad_body_fails_only_its_own_kernel),
      cmocka_unit_test(kernels_describe_their_launch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
