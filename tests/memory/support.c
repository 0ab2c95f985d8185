#include "support.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool gate_is_open;

void require(const char *text, int status) {
  if (!status) return;
  fprintf(stderr, "%s failed with %d\n", text, status);
  exit(1);
}

CUstream new_stream(void) {
  CUstream stream = NULL;
  DO(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

static void wait_at_gate(void *unused) {
  (void)unused;
  for (int i = 0; i < 2000 && !gate_is_open; i++) usleep(1000);
}

void close_gate(CUstream stream) {
  gate_is_open = false;
  DO(cuLaunchHostFunc(stream, wait_at_gate, NULL));
}

void open_gate(void) {
  gate_is_open = true;
}

static void dawdle(void *unused) {
  (void)unused;
  usleep(20000);
}

void delay(CUstream stream) {
  DO(cuLaunchHostFunc(stream, dawdle, NULL));
}

void add_one(CUdeviceptr to, CUdeviceptr from, CUstream stream) {
  static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                            ".visible .entry add_one(.param .u64 to, .param .u64 from) {\n"
                            "  .reg .u64 %to, %from;\n"
                            "  .reg .u32 %value;\n"
                            "  ld.param.u64 %to, [to];\n"
                            "  ld.param.u64 %from, [from];\n"
                            "  ld.global.u32 %value, [%from];\n"
                            "  add.u32 %value, %value, 1;\n"
                            "  st.global.u32 [%to], %value;\n"
                            "  ret;\n"
                            "}\n";
  static CUlibrary library;
  CUkernel kernel = NULL;
  if (!library) DO(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
  DO(cuLibraryGetKernel(&kernel, library, "add_one"));
  DO(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&to, &from}, NULL));
}

long long peek(CUdeviceptr address) {
  uint32_t value = 0;
  CUresult status = cuMemcpyDtoH(&value, address, sizeof value);
  return status ? -(long long)status : value;
}

CUresult poke(CUdeviceptr address, uint32_t value) {
  CUresult status = cuMemcpyHtoD(address, &value, sizeof value);
  return status ? status : cuStreamSynchronize(NULL);
}
