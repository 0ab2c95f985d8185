// What ir_lower promises besides right results, and what ir_verify catches.
#include "ir/build.h"
#include "ir/execute.h"
#include "ir/passes/passes.h"
#include "support.h"

#define CANDIDATES                                                                                 \
  PREAMBLE ".func broken(.param .b32 x) { frob; }\n"                                               \
           ".func fits(.param .b32 x) { .param .b32 y; call broken, (y); }\n"                      \
           ".func wider(.param .b64 x) {}\n"                                                       \
           ".func untaken(.param .b32 x) {}\n"                                                     \
           ".global .u64 table[2] = {wider, broken};\n"                                            \
           ".entry other() { .reg .b64 a; mov.u64 a, fits; }\n"

static bool has_function(const loaded *l, const char *name) {
  return ir_find_function(l->program, (uint32_t)ptx_module_find(l->module, name)) != NULL;
}

static void pointers_reach_only_matching_taken_functions(void **state) {
  (void)state;
  loaded l = load(CANDIDATES ".func through(.param .b32 x) { .reg .b64 a; .param .b32 y;\n"
                             "  any: .callprototype _ (.param .b32 _); call a, (y), any; }\n"
                             ".entry k() { .param .b32 y; call through, (y); }",
                  true);
  assert_true(has_function(&l, "fits"));
  assert_int_equal(l.program->functions.count, 3);
  assert_int_equal(count_instructions(l.program, IR_OP_CALL), 2);
  assert_int_equal(count_instructions(l.program, IR_OP_TRAP), 2);
  assert_false(l.program->is_recursive);
  unload(&l);

  l = load(CANDIDATES ".entry k() { .reg .b64 a; ld.global.u64 a, [table]; }", true);
  assert_int_equal(l.program->functions.count, 1);
  unload(&l);
}

#define FRAME(bytes) ".local .b8 x[" #bytes "]; st.local.u8 [x], 0;"

static void the_stack_is_the_deepest_chain(void **state) {
  (void)state;
  loaded l = load(PREAMBLE ".func leaf() {" FRAME(100) "} .func side() {" FRAME(
                      120) "}"
                           ".func middle() {" FRAME(
                               20) "call leaf; }"
                                   ".entry k() {" FRAME(1) "call side; call middle; call leaf; }",
                  true);
  assert_int_equal(l.program->stack_bytes, 16 + 32 + 112);
  assert_false(l.program->is_recursive);
  unload(&l);
  l = load(PREAMBLE ".func b(); .func a() { call b; } .func b() { call a; } .entry k() { call a; }",
           true);
  assert_true(l.program->is_recursive);
  unload(&l);
}

static void shared_memory_holds_what_the_kernel_uses(void **state) {
  (void)state;
  loaded l = load(PREAMBLE ".shared .b8 unused[999]; .shared .b8 a[3]; .shared .align 8 .b8 b[9];"
                           ".extern .shared .align 32 .b8 dynamic[];"
                           ".entry k() { st.shared.u8 [b+1], 0; st.shared.u8 [a], 0;"
                           "             st.shared.u8 [dynamic], 0; }",
                  true);
  const ir_instr *store = l.program->functions.items[0]->blocks.items[0]->first;
  assert_int_equal(store->src[0].value, IR_SHARED_START + 9);
  assert_int_equal(store->next->src[0].value, IR_SHARED_START);
  assert_int_equal(store->next->next->src[0].value, IR_SHARED_START + 32);
  assert_int_equal(l.program->shared_bytes, 17);
  assert_int_equal(l.program->dynamic_shared, IR_SHARED_START + 32);
  unload(&l);
}

// Whether ptxas fuses each was seen by comparing its output with that for an explicit fma.
static void products_are_fused_where_ptxas_fuses_them(void **state) {
  (void)state;
  static const struct {
    const char *text;
    unsigned fused;
  } cases[] = {
      {KERNEL("mul.f32 f, r0, r1; add.f32 r2, f, r2; add.f32 r3, r3, f;"), 2},
      {KERNEL("mul.f32 f, r0, r1; mov.b32 r3, f; @p add.f32 r2, r3, r2;"), 1},
      {KERNEL("mul.f32 f, r0, r1; add.f32 r2, f, f;"), 0},
      {KERNEL("mul.f32 f, r0, r1; add.f32 r2, f, r2; mul.f32 r3, f, r3;"), 0},
      {KERNEL("mul.f32 f, r0, r1; again: add.f32 r2, f, r2; @p bra again;"), 0},
      {KERNEL("mul.f32 f, r0, 0.1; again: add.f32 r2, f, r2; @p bra again;"), 1},
      {KERNEL("mul.f32 f, r0, 0.1; again: add.f32 r2, f, r2; @p bra again; st.f32 [a], f;"), 0},
      {KERNEL("again: add.f32 r2, f, r2; mul.f32 f, r2, 0.1; @p bra again;"), 0},
      {PREAMBLE ".entry k(.param .f32 g) { .reg .pred p; .reg .f32 f<4>; ld.param.f32 f0, [g];"
                "mul.f32 f1, f0, f2; again: sub.f32 f3, f1, f3; @p bra again; }",
       1},
      {".version 8.8 .target sm_90, debug .entry k() { .reg .f32 f; mul.f32 f, f, f; add.f32 f, f, "
       "1.0; }",
       0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    loaded l = load(cases[i].text, true);
    assert_int_equal(count_instructions(l.program, IR_OP_FMA), cases[i].fused);
    unload(&l);
  }
}

static ir_instr *find(const ir_function *function, ir_op op) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      if (instr->form.op == op) return instr;
    }
  }
  fail_msg("there is no such instruction");
  return NULL;
}

// Returns what the verifier should say of it.
static const char *damage(ir_function *function, unsigned how) {
  ir_instr *phi = find(function, IR_OP_PHI), *sum = find(function, IR_OP_ADD);
  switch (how) {
  case 0: find(function, IR_OP_ST)->src[1] = sum->dst[0]; return "does not dominate";
  case 1: sum->dst[0] = phi->dst[0]; return "defined twice";
  case 2: phi->form.src_count--; return "1 sources for 2 predecessors";
  case 3: sum->guard = find(function, IR_OP_SETP)->dst[0]; return "a guard in SSA";
  case 4: sum->src[0] = ir_reg(9999); return "no register 9999";
  case 5: sum->src[0] = (ir_operand){.kind = IR_SPECIAL}; return "only mov may read";
  default: sum->block->succs.items[0] = function->blocks.items[0]; return "an edge to the entry";
  }
}

static void the_verifier_names_what_is_broken(void **state) {
  (void)state;
  for (unsigned how = 0; how < 7; how++) {
    loaded l = load(KERNEL("mov.u32 r0, %tid.x; setp.eq.s32 p, r0, 0; @p bra joined;\n"
                           "add.s32 r0, r0, 1; joined: st.shared.u32 [0], r0;"),
                    true);
    ir_function *kernel = l.program->functions.items[0];
    ir_build_ssa(l.program, kernel);
    assert_true(ir_verify(l.program, kernel, &l.error));
    const char *message = damage(kernel, how);
    assert_false(ir_verify(l.program, kernel, &l.error));
    assert_contains(l.error.text, message);
    unload(&l);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pointers_reach_only_matching_taken_functions),
      cmocka_unit_test(the_stack_is_the_deepest_chain),
      cmocka_unit_test(shared_memory_holds_what_the_kernel_uses),
      cmocka_unit_test(products_are_fused_where_ptxas_fuses_them),
      cmocka_unit_test(the_verifier_names_what_is_broken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
