// The driver API loading hand-written PTX text: module globals, both argument styles, error codes.
// flags: -lcuda
#include <cuda.h>

#include "../common.h"

static const char *name_of(CUresult status) {
  const char *name = "unknown";
  cuGetErrorName(status, &name);
  return name;
}

#define DRIVER(call)                                                                               \
  if (CUresult status = (call)) printf("line %d failed: %s\n", __LINE__, name_of(status)), exit(1)

static const char *PTX = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 bias[2] = {100, 2000};

// data[i] = data[i] * factor + bias[i & 1] for i < count
.visible .entry affine(.param .u64 data, .param .u32 count, .param .u32 factor) {
  .reg .pred done;
  .reg .u32 i, n, k, v, b, %r<3>;
  .reg .u64 p, q;
  mov.u32 %r0, %ctaid.x;  mov.u32 %r1, %ntid.x;  mov.u32 %r2, %tid.x;
  mad.lo.u32 i, %r0, %r1, %r2;
  ld.param.u32 n, [count];
  setp.ge.u32 done, i, n;
  @done bra END;
  ld.param.u64 p, [data];
  ld.param.u32 k, [factor];
  cvta.to.global.u64 p, p;
  mad.wide.u32 p, i, 4, p;
  and.b32 i, i, 1;
  mov.u64 q, bias;
  mad.wide.u32 q, i, 4, q;
  ld.global.u32 v, [p];
  ld.global.u32 b, [q];
  mad.lo.u32 v, v, k, b;
  st.global.u32 [p], v;
END:
  ret;
}
)";

int main() {
  CUdevice device;
  CUcontext context;
  CUmodule module, broken;
  CUfunction affine, missing;
  DRIVER(cuInit(0));
  DRIVER(cuDeviceGet(&device, 0));
  DRIVER(cuCtxCreate(&context, nullptr, 0, device));
  DRIVER(cuModuleLoadData(&module, PTX));
  DRIVER(cuModuleGetFunction(&affine, module, "affine"));

  auto host = random_ints<u32>(1000, 0, 9999, 1);
  size_t bytes = host.size() * sizeof(u32), bias_bytes;
  struct {
    CUdeviceptr data;
    u32 count, factor;
  } packed = {0, 1000, 7};
  DRIVER(cuMemAlloc(&packed.data, bytes));
  DRIVER(cuMemcpyHtoD(packed.data, host.data(), bytes));
  void *arguments[] = {&packed.data, &packed.count, &packed.factor};
  DRIVER(cuLaunchKernel(affine, 8, 1, 1, 128, 1, 1, 0, nullptr, arguments, nullptr));
  DRIVER(cuMemcpyDtoH(host.data(), packed.data, bytes));
  print_hash("argument pointers", host);

  CUdeviceptr bias;
  DRIVER(cuModuleGetGlobal(&bias, &bias_bytes, module, "bias"));
  DRIVER(cuMemsetD32(bias + 4, 5, 1));
  printf("global size: %zu\n", bias_bytes);
  packed.count = 333;
  size_t packed_size = sizeof packed;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &packed_size, CU_LAUNCH_PARAM_END};
  DRIVER(cuLaunchKernel(affine, 4, 1, 1, 100, 1, 1, 0, nullptr, nullptr, extra));
  DRIVER(cuMemcpyDtoH(host.data(), packed.data, bytes));
  print_hash("argument buffer", host);

  printf("unknown function: %s\n", name_of(cuModuleGetFunction(&missing, module, "absent")));
  printf(
      "malformed PTX: %s\n",
      name_of(cuModuleLoadData(
          &broken, ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { nonsense; }\n")));
  DRIVER(cuMemFree(packed.data));
  DRIVER(cuModuleUnload(module));
  DRIVER(cuCtxDestroy(context));
}
