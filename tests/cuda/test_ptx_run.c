// margay/ptx_run.h, called as tinygrad calls Ocelot.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "margay/ptx_run.h"

#define HEADER ".version 7.5\n.target sm_35\n.address_size 64\n"
#define WORD(value) ((void *)(intptr_t)(value))

// Thread i of the grid, if i < n, does x[i] = x[i] * scale + by.
static const char scale[] =
    HEADER ".entry scale(.param .u64 x, .param .s32 n, .param .f32 scale, .param .s32 by) {\n"
           "  .reg .b32 i, a, b; .reg .b64 p; .reg .f32 v, s, t; .reg .pred out;\n"
           "  mov.u32 i, %ctaid.y; mov.u32 a, %ntid.z; mov.u32 b, %tid.z; mad.lo.u32 i, i, a, b;\n"
           "  ld.param.s32 a, [n]; setp.ge.s32 out, i, a; @out ret;\n"
           "  ld.param.u64 p, [x]; mad.wide.u32 p, i, 4, p; ld.global.f32 v, [p];\n"
           "  ld.param.f32 s, [scale]; ld.param.s32 a, [by]; cvt.rn.f32.s32 t, a;\n"
           "  fma.rn.f32 v, v, s, t; st.global.f32 [p], v;\n"
           "}\n";

// The children must be forked before this process has used Margay.
static void assert_aborts(const char *phrase, const char *ptx, int count, void *x, int threads) {
  FILE *messages = tmpfile();
  pid_t child = fork();
  if (child == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(fileno(messages), STDERR_FILENO);
    ptx_run(ptx, count, (void *[]){x, WORD(1), NULL, NULL}, 1, 1, threads, 1, 1, 1, 0);
    _exit(0);
  }
  int status;
  char said[1024] = "";
  waitpid(child, &status, 0);
  assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  assert_true(pread(fileno(messages), said, sizeof said - 1, 0) > 0);
  if (!strstr(said, phrase)) fail_msg("'%s' is not in: %s", phrase, said);
  fclose(messages);
}

static void failures_are_explained(void **state) {
  (void)state;
  float x;
  assert_aborts("'zap'", HEADER ".entry k() { zap; }", 0, &x, 1);
  assert_aborts("has no kernel", HEADER, 0, &x, 1);
  assert_aborts("null pointer", NULL, 0, &x, 1);
  assert_aborts("scale takes 4 arguments, and got 3", scale, 3, &x, 1);
  assert_aborts("blocks of 1x1x65 threads", scale, 4, &x, 65);
  assert_aborts("illegal memory access", scale, 4, NULL, 1);
}

static void arguments_are_values_and_memory_is_the_callers(void **state) {
  (void)state;
  enum { PAGE = 4096, BYTES = 256 * PAGE, COUNT = BYTES / sizeof(float) - 3, TWO = 0x40000000 };
  char *pages = mmap(NULL, BYTES + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages, BYTES, PROT_READ | PROT_WRITE);
  float *x = (float *)(pages + BYTES) - COUNT; // nothing can be read after the last element
  for (int i = 0; i < COUNT; i++) x[i] = (float)i;
  for (int round = 0; round < 3; round++)
    ptx_run(scale, 4, (void *[]){x, WORD(COUNT), WORD(TWO), WORD(-1)}, 1, 1, 64, 1, 4097, 1, 0);
  for (int i = 0; i < COUNT; i++) assert_true(x[i] == (float)(8 * i - 7));
  munmap(pages, BYTES + PAGE);
}

// The first grid is small enough to be interpreted, and the second is compiled.
static void addresses_need_not_be_aligned(void **state) {
  (void)state;
  static const char swap[] =
      HEADER ".entry swap(.param .u64 x) { .reg .b32 i, t; .reg .b64 p, a, b;\n"
             "  mov.u32 i, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, 64, t;\n"
             "  ld.param.u64 p, [x]; mad.wide.u32 p, i, 16, p;\n"
             "  ld.global.v2.u64 {a, b}, [p]; st.global.u64 [p], b; st.global.u64 [p + 8], a; }";
  enum { MOST_BLOCKS = 1 << 15, WORDS = MOST_BLOCKS * 64 * 4 };
  static _Alignas(16) unsigned room[WORDS + 1];
  unsigned *words = room + 1;
  for (unsigned blocks = 1; blocks <= MOST_BLOCKS; blocks *= MOST_BLOCKS) {
    unsigned count = blocks * 64 * 4, wrong = 0;
    for (unsigned i = 0; i < count; i++) words[i] = i;
    ptx_run(swap, 1, (void *[]){words}, 64, 1, 1, (int)blocks, 1, 1, 0);
    for (unsigned i = 0; i < count; i++) wrong += words[i] != (i ^ 2);
    assert_int_equal(wrong, 0);
  }
}

static void each_run_starts_afresh(void **state) {
  (void)state;
  char text[512];
  for (int run = 0; run < 2400; run++) { // more kernels than are kept, each twice
    int first = run / 2, got = 0;
    snprintf(text, sizeof text,
             HEADER ".global .u32 count = %d; .extern .shared .b32 room[];\n"
                    ".entry k(.param .u64 to) { .reg .b32 v; .reg .b64 p; ld.param.u64 p, [to];\n"
                    "  atom.global.add.u32 v, [count], 1; st.shared.u32 [room + 60000], v;\n"
                    "  ld.shared.u32 v, [room + 60000]; st.u32 [p], v; }",
             first);
    ptx_run(text, 1, (void *[]){&got}, 1, 1, 1, 1, 1, 1, 60004);
    assert_int_equal(got, first);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(failures_are_explained),
      cmocka_unit_test(arguments_are_values_and_memory_is_the_callers),
      cmocka_unit_test(addresses_need_not_be_aligned),
      cmocka_unit_test(each_run_starts_afresh),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
