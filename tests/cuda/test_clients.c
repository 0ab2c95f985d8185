// What Python's CUDA clients do, and programs built by nvcc do not.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>

#define DO(call) assert_int_equal(call, CUDA_SUCCESS)

// Ten times over, each thread takes the word of the same thread of the next block, plus one.
static const char rotation[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".extern .func (.param .b64 r) cudaCGGetIntrinsicHandle(.param .b32 scope);\n"
    ".extern .func (.param .b32 r) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);\n"
    ".entry rotate(.param .u64 words) {\n"
    "  .reg .b32 i, next, value, round; .reg .b64 base, to, from, grid; .reg .pred p;\n"
    "  .param .b32 number, status; .param .b64 handle;\n"
    "  ld.param.u64 base, [words];\n"
    "  mov.u32 i, %ctaid.y; mov.u32 next, %tid.x; mad.lo.u32 i, i, 64, next;\n"
    "  add.u32 next, i, 64; rem.u32 next, next, 320;\n"
    "  mad.wide.u32 to, i, 4, base; mad.wide.u32 from, next, 4, base;\n"
    "  st.param.b32 [number], 1; call (handle), cudaCGGetIntrinsicHandle, (number);\n"
    "  ld.param.b64 grid, [handle];\n"
    "  mov.u32 round, 0;\n"
    "again:\n"
    "  ld.u32 value, [from]; add.u32 value, value, 1;\n"
    "  st.param.b64 [handle], grid; st.param.b32 [number], 0;\n"
    "  call (status), cudaCGSynchronize, (handle, number);\n"
    "  st.u32 [to], value;\n"
    "  st.param.b64 [handle], grid; st.param.b32 [number], 0;\n"
    "  call (status), cudaCGSynchronize, (handle, number);\n"
    "  add.u32 round, round, 1; setp.lt.u32 p, round, 10; @p bra again;\n"
    "}\n";

static void the_device_runtime_has_a_grid_barrier(void **state) {
  (void)state;
  enum { BLOCKS = 5, THREADS = 64, WORDS = BLOCKS * THREADS };
  CUcontext context;
  CUmodule module;
  CUfunction rotate;
  unsigned *words;
  DO(cuInit(0));
  DO(cuCtxCreate(&context, NULL, 0, 0));
  DO(cuModuleLoadData(&module, rotation));
  DO(cuModuleGetFunction(&rotate, module, "rotate"));
  DO(cuMemAllocHost((void **)&words, WORDS * sizeof *words));
  for (unsigned i = 0; i < WORDS; i++) words[i] = 100 * i;
  DO(cuLaunchCooperativeKernel(rotate, 1, BLOCKS, 1, THREADS, 1, 1, 0, NULL, (void *[]){&words}));
  DO(cuCtxSynchronize());
  for (unsigned i = 0; i < WORDS; i++) assert_int_equal(words[i], 100 * i + 10);

  DO(cuLaunchKernel(rotate, 1, BLOCKS, 1, THREADS, 1, 1, 0, NULL, (void *[]){&words}, NULL));
  assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
  DO(cuCtxDestroy(context));
}

static void a_context_lives_until_its_last_detach(void **state) {
  (void)state;
  CUcontext context, attached;
  DO(cuInit(0));
  DO(cuCtxCreate(&context, NULL, 0, 0));
  DO(cuCtxAttach(&attached, 0));
  assert_ptr_equal(attached, context);
  DO(cuCtxDetach(attached));
  DO(cuCtxSynchronize());
  DO(cuCtxDetach(context));
  assert_int_equal(cuCtxAttach(&attached, 0), CUDA_ERROR_INVALID_CONTEXT);
}

static void a_launch_can_be_set_up_a_piece_at_a_time(void **state) {
  (void)state;
  static const char add[] =
      ".version 8.0\n.target sm_90\n.address_size 64\n"
      ".entry add(.param .u64 total, .param .u32 by) { .reg .b32 v, s; .reg .b64 p;\n"
      "  ld.param.u64 p, [total]; ld.param.u32 v, [by]; mov.u32 s, %dynamic_smem_size;\n"
      "  add.u32 v, v, s; red.add.u32 [p], v; }\n";
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  unsigned *total;
  DO(cuInit(0));
  DO(cuCtxCreate(&context, NULL, 0, 0));
  DO(cuModuleLoadData(&module, add));
  DO(cuModuleGetFunction(&kernel, module, "add"));
  DO(cuMemAllocHost((void **)&total, sizeof *total));
  *total = 0;
  DO(cuFuncSetBlockShape(kernel, 2, 3, 5));
  DO(cuFuncSetSharedSize(kernel, 64));
  DO(cuParamSetv(kernel, 0, (void *)&total, sizeof total));
  DO(cuParamSeti(kernel, sizeof total, 36));
  DO(cuParamSetSize(kernel, sizeof total + sizeof(unsigned)));
  assert_int_equal(cuParamSeti(kernel, 4094, 0), CUDA_ERROR_INVALID_VALUE);
  DO(cuLaunchGrid(kernel, 7, 2));
  DO(cuLaunch(kernel));
  DO(cuCtxSynchronize());
  assert_int_equal(*total, (7 * 2 + 1) * (2 * 3 * 5) * (36 + 64));
  DO(cuCtxDestroy(context));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_device_runtime_has_a_grid_barrier),
      cmocka_unit_test(a_context_lives_until_its_last_detach),
      cmocka_unit_test(a_launch_can_be_set_up_a_piece_at_a_time),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
