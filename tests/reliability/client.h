// What the two CUDA programs of this folder share.
#pragma once

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CLIENT_CALL_FAILED = 3, CLIENT_WRONG_RESULT = 4, CLIENT_BLOCK = 64 };

static inline void client_require(CUresult status, const char *call) {
  const char *name = "?";
  if (status == CUDA_SUCCESS) return;
  cuGetErrorName(status, &name);
  fprintf(stderr, "%s: %s\n", call, name);
  _exit(CLIENT_CALL_FAILED);
}
#define REQUIRE(call) client_require(call, #call)

static inline unsigned client_number(int argc, char **argv, int index, unsigned otherwise) {
  return index < argc ? (unsigned)strtoul(argv[index], NULL, 10) : otherwise;
}

static inline CUcontext client_start(void) {
  CUcontext context = NULL;
  REQUIRE(cuInit(0));
  REQUIRE(cuDevicePrimaryCtxRetain(&context, 0));
  REQUIRE(cuCtxSetCurrent(context));
  return context;
}

// Its kernel `add` gives each word the sum of `step` and a neighbour, by way of shared memory.
static inline CUmodule client_module(unsigned step) {
  char text[1024];
  snprintf(text, sizeof text,
           ".version 8.0\n.target sm_90\n.address_size 64\n"
           ".entry add(.param .u64 words) {\n"
           "  .reg .b32 t, b, x, s; .reg .b64 p, q; .shared .align 4 .b32 tile[64];\n"
           "  mov.u32 t, %%tid.x; mov.u32 b, %%ctaid.x; mad.lo.u32 b, b, 64, t;\n"
           "  ld.param.u64 p, [words]; mad.wide.u32 q, b, 4, p; ld.global.u32 x, [q];\n"
           "  mov.u32 s, tile; mad.lo.u32 b, t, 4, s; st.shared.u32 [b], x;\n"
           "  bar.sync 0;\n"
           "  xor.b32 t, t, 63; mad.lo.u32 b, t, 4, s; ld.shared.u32 x, [b];\n"
           "  add.u32 x, x, %u; st.global.u32 [q], x;\n"
           "}\n",
           step);
  CUmodule module = NULL;
  REQUIRE(cuModuleLoadData(&module, text));
  return module;
}

static inline void client_launch(CUmodule module, CUdeviceptr words, unsigned blocks,
                                 CUstream stream) {
  CUfunction add = NULL;
  REQUIRE(cuModuleGetFunction(&add, module, "add"));
  REQUIRE(
      cuLaunchKernel(add, blocks, 1, 1, CLIENT_BLOCK, 1, 1, 0, stream, (void *[]){&words}, NULL));
}

static inline void client_expect(unsigned actual, unsigned expected) {
  if (actual == expected) return;
  fprintf(stderr, "wrong result: %u, and not %u\n", actual, expected);
  _exit(CLIENT_WRONG_RESULT);
}

// A host function.
static inline void client_count(void *calls) {
  ++*(unsigned *)calls;
}
