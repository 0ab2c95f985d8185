#include <string.h>

#include "ir/analysis/footprint.h"
#include "sample.h"

enum { P = IR_WORD_POINTER, S = IR_WORD_SMALL, L = IR_WORD_LARGE };

// Describes a kernel with the parameters d0, d1 and d2 as "0r 1w", or by why it is open.
static const char *describe(const char *body, uint8_t first, uint8_t second, uint8_t third) {
  static char text[2048], answer[128];
  int length = snprintf(
      text, sizeof text,
      ".version 8.0\n.target sm_90\n.address_size 64\n"
      ".global .u32 table[8];\n.global .b8 number[3] = {37, 100}, string[4] = {37, 53, 115};\n"
      ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 list);\n"
      ".entry k(.param .u64 a, .param .u64 b, .param .u64 c) {" REGISTERS
      "ld.param.u64 d0, [a]; ld.param.u64 d1, [b]; ld.param.u64 d2, [c];"
      "mov.u32 r0, %%tid.x; setp.eq.u32 p, r0, 0; %s ret; }",
      body);
  diag error;
  ptx_module *module = ptx_module_open(&(ptx_text){"test", text, (size_t)length, false}, 1, &error);
  ir_program *program =
      module ? ptx_load_kernel(module, (uint32_t)ptx_module_find(module, "k"), &error) : NULL;
  if (!program) fail_msg("%s", error.text);
  const ir_footprint *found =
      ir_find_footprint(ir_footprints_of(program), (uint8_t[]){first, second, third}, 3);
  length = snprintf(answer, sizeof answer, "%s%s", found->may_wait ? "waits " : "",
                    found->prints ? "prints " : "");
  VEC_EACH (use, &found->uses) {
    if (!use->reads && !use->writes && !use->is_related) continue;
    length += snprintf(answer + length, sizeof answer - length, "%c%s%s%s ",
                       use->is_symbol ? 'v' : (char)('0' + use->index), use->reads ? "r" : "",
                       use->writes ? "w" : "", use->is_related ? "-" : "");
  }
  if (found->open_reason) snprintf(answer, sizeof answer, "%s", found->open_reason);
  ir_program_free(program);
  ptx_module_close(module);
  return answer;
}

#define CHECK(body, kinds, expected) assert_string_equal(describe(body, kinds), expected)
#define KINDS(...) __VA_ARGS__

static void closed_kernels(void **state) {
  (void)state;
  CHECK("mad.wide.u32 d3, r0, 4, d0; ld.global.u32 r1, [d3]; st.global.u32 [d1+8], r1;",
        KINDS(P, P, S), "0r 1w ");
  CHECK("ld.global.u64 d3, [d0]; add.s64 d3, d3, d1; red.global.add.u32 [d3], 1;", KINDS(P, P, S),
        "0r 1rw ");
  CHECK("selp.b64 d3, d0, d1, p; add.s64 d3, d3, d2; st.u32 [d3], 1;", KINDS(P, P, L), "0w 1w ");
  CHECK("ld.global.u32 r1, [table]; st.global.u32 [d0], r1;", KINDS(P, S, S), "0w vr ");
  CHECK("setp.ne.u64 q, d1, 0; @q st.global.u32 [d1], 1; st.global.u32 [d0], 1;", KINDS(P, S, S),
        "0w ");
  CHECK("and.b64 d3, d0, 15; st.global.u64 [d0], d3;", KINDS(P, S, S), "0w ");
  CHECK("sub.s64 d3, d1, d0; st.global.u64 [d0], d3;", KINDS(P, P, S), "0w- 1- ");
  CHECK("setp.lt.u64 q, d0, d1; @q st.global.u32 [d0], 1;", KINDS(P, P, S), "0w- 1- ");
  CHECK("again: ld.volatile.u32 r1, [d0]; setp.eq.u32 q, r1, 0; @q bra again;", KINDS(P, S, S),
        "waits 0r ");
  CHECK("mov.u64 d3, number; call (r1), vprintf, (d3, d2);", KINDS(S, S, S), "prints ");
}

static void open_kernels(void **state) {
  (void)state;
  const char *follows = "follows a pointer that is in memory";
  CHECK("ld.global.u64 d3, [d0]; st.u32 [d3], 1;", KINDS(P, S, S), follows);
  CHECK("ld.global.u64 d3, [d0]; selp.b64 d3, d3, d1, p; st.u32 [d3], 1;", KINDS(P, P, S), follows);
  CHECK("ld.global.v2.u32 {r1, r2}, [d0]; mov.b64 d3, {r1, r2}; st.u32 [d3], 1;", KINDS(P, S, S),
        follows);
  CHECK("st.global.u32 [d0], 1;", KINDS(L, S, S), follows);
  CHECK("st.global.u64 [d0], d1;", KINDS(P, P, S), "stores a pointer");
  CHECK("cvt.u32.u64 r1, d1; st.global.u32 [d0], r1;", KINDS(P, P, S), "stores a pointer");
  CHECK("and.b64 d3, d0, 4095; st.global.u64 [d0], d3;", KINDS(P, S, S), "computes with a pointer");
  CHECK("ld.global.u64 d3, [d0]; setp.eq.u64 q, d3, d1; @q st.global.u32 [d0], 1;", KINDS(P, P, S),
        "compares a pointer with data");
  CHECK("mov.u64 d3, string; call (r1), vprintf, (d3, d2);", KINDS(S, S, S), "prints a string");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(closed_kernels),
                                     cmocka_unit_test(open_kernels)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
