// The driver API at its edges, and cubins that NVRTC and nvJitLink make.
#include <nvJitLink.h>
#include <nvrtc.h>

#include "probe.h"

#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

static const char SET[] = HEADER R"(
.visible .global .u32 bias = 5;
.visible .global .attribute(.managed) .u32 shared_word = 6;
.visible .entry set(.param .u64 out, .param .u32 value) {
  .reg .u64 p; .reg .u32 v, b;
  ld.param.u64 p, [out]; ld.param.u32 v, [value]; ld.global.u32 b, [bias];
  add.u32 v, v, b; st.u32 [p], v; ret;
}
.visible .entry exact() .reqntid 4, 2, 1 { ret; }
)";
static const char CALLER[] = HEADER R"(
.extern .func (.param .u32 r) twice(.param .u32 x);
.visible .entry set(.param .u64 out, .param .u32 value) {
  .reg .u64 p; .reg .u32 v;
  ld.param.u64 p, [out]; ld.param.u32 v, [value];
  { .param .u32 a; .param .u32 r; st.param.u32 [a], v; call (r), twice, (a); ld.param.u32 v, [r]; }
  st.u32 [p], v; ret;
}
)";
static const char CALLEE[] = HEADER R"(
.visible .func (.param .u32 r) twice(.param .u32 x) {
  .reg .u32 v; ld.param.u32 v, [x]; add.u32 v, v, v; st.param.u32 [r], v; ret;
}
)";

static CUcontext start() {
  CUcontext context;
  OK(cuInit(0));
  OK(cuCtxCreate(&context, nullptr, 0, 0));
  return context;
}

static unsigned run_set(CUfunction set, unsigned value) {
  CUdeviceptr out;
  void *arguments[] = {&out, &value};
  OK(cuMemAlloc(&out, sizeof value));
  OK(cuLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  OK(cuMemcpyDtoH(&value, out, sizeof value));
  OK(cuMemFree(out));
  return value;
}

static unsigned run_image(const void *image, unsigned value) {
  CUmodule module = nullptr;
  CUfunction set = nullptr;
  OK(cuModuleLoadData(&module, image));
  OK(cuModuleGetFunction(&set, module, "set"));
  value = run_set(set, value);
  OK(cuModuleUnload(module));
  return value;
}

static void error_texts() {
  for (int code = 0; code < 1001; code++) {
    const char *name, *text;
    if (cuGetErrorName((CUresult)code, &name) || cuGetErrorString((CUresult)code, &text)) continue;
    printf("%d %s: %s\n", code, name, text);
  }
}

static void contexts() {
  CUcontext a, b, primary, current;
  CUdeviceptr p;
  CUdevice device;
  int n;
  unsigned flags;
  SHOW(cuDeviceGetCount(&n));
  SHOW(cuCtxGetCurrent(&current));
  SHOW(cuMemAlloc(&p, 4));
  SHOW(cuDriverGetVersion(&n));
  SHOW(cuInit(1));
  OK(cuInit(0));
  SHOW(cuDeviceGet(&device, 5));
  SHOW(cuMemAlloc(&p, 4));
  SHOW(cuCtxSynchronize());
  SHOW(cuCtxGetDevice(&device));
  SHOW(cuCtxPopCurrent(&current));
  SHOW(cuCtxPushCurrent(nullptr));
  SHOW(cuCtxDestroy(nullptr));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuCtxCreate(&a, nullptr, 3, 0));
  OK(cuCtxCreate(&a, nullptr, CU_CTX_SCHED_YIELD, 0));
  OK(cuCtxGetFlags(&flags));
  VALUE(flags);
  OK(cuCtxGetApiVersion(a, &flags));
  VALUE(flags);
  OK(cuMemAlloc(&p, 4));
  CUevent event;
  CUmodule module;
  CUfunction exact;
  OK(cuEventCreate(&event, 0));
  OK(cuModuleLoadData(&module, SET));
  OK(cuModuleGetFunction(&exact, module, "exact"));
  OK(cuCtxCreate(&b, nullptr, 0, 0));
  SHOW(cuEventRecord(event, nullptr));
  SHOW(cuStreamWaitEvent(nullptr, event, 0));
  SHOW(cuLaunchKernel(exact, 1, 1, 1, 4, 2, 1, 0, nullptr, nullptr, nullptr));
  OK(cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_CONTEXT, p));
  VALUE(current == a);
  OK(cuCtxDestroy(b));
  OK(cuCtxGetCurrent(&current));
  VALUE(current == a);
  std::thread([=] { OK(cuCtxDestroy(a)); }).join();
  SHOW(cuMemAlloc(&p, 4));
  OK(cuCtxSetCurrent(nullptr));

  OK(cuDevicePrimaryCtxGetState(0, &flags, &n));
  VALUE(n);
  OK(cudaFree(nullptr));
  OK(cuDevicePrimaryCtxGetState(0, &flags, &n));
  VALUE(n);
  VALUE(flags);
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuCtxGetCurrent(&current));
  VALUE(current == primary);
  OK(cuDevicePrimaryCtxRelease(0));
  SHOW(cuMemAlloc(&p, 4));
  OK(cuDevicePrimaryCtxReset(0));
  SHOW(cuMemAlloc(&p, 4));
  SHOW(cudaFree(nullptr));
  SHOW(cuMemAlloc(&p, 4));
}

static void memory() {
  start();
  static char plain[64];
  CUdeviceptr p, base;
  size_t size;
  void *host;
  SHOW(cuMemAlloc(&p, 0));
  SHOW(cuMemAllocHost(&host, 0));
  SHOW(cuMemFree(0));
  SHOW(cuMemAllocPitch(&p, &size, 100, 3, 3));
  OK(cuMemAlloc(&p, 100));
  SHOW(cuMemsetD32(p + 2, 0, 1));
  SHOW(cuMemsetD16(p, 0, 51));
  SHOW(cuMemsetD2D32(p, 18, 0, 2, 2));
  SHOW(cuMemcpyHtoD((CUdeviceptr)plain, plain + 8, 8));
  SHOW(cuMemcpyDtoD(p, (CUdeviceptr)plain, 8));
  SHOW(cuMemcpy((CUdeviceptr)plain, p, 8));
  OK(cuMemGetAddressRange(&base, &size, p + 99));
  VALUE(base == p && size == 100);
  SHOW(cuMemGetAddressRange(&base, &size, (CUdeviceptr)plain));
  SHOW(cuPointerGetAttribute(&host, CU_POINTER_ATTRIBUTE_HOST_POINTER, p));
  SHOW(cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)plain));
  SHOW(cuStreamWriteValue32(nullptr, p + 1, 0, 0));

  CUstream waiter, writer;
  uint64_t words[3];
  OK(cuStreamCreate(&waiter, CU_STREAM_NON_BLOCKING));
  OK(cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING));
  OK(cuMemsetD8(p, 0, 100));
  OK(cuCtxSynchronize());
  OK(cuStreamWaitValue64(waiter, p, 1ULL << 40, CU_STREAM_WAIT_VALUE_GEQ));
  OK(cuStreamWriteValue32(waiter, p + 8, 11, 0));
  OK(cuStreamWaitValue32(waiter, p + 16, 4, CU_STREAM_WAIT_VALUE_AND));
  OK(cuStreamWriteValue32(writer, p + 16, 6, 0));
  OK(cuStreamSynchronize(writer));
  SHOW(cuStreamQuery(waiter));
  OK(cuStreamWriteValue64(writer, p, 3ULL << 40, 0));
  OK(cuStreamSynchronize(waiter));
  OK(cuMemcpyDtoH(words, p, sizeof words));
  VALUE(words[0] + words[1] + words[2]);
}

static void modules() {
  start();
  CUmodule module;
  CUfunction set, exact;
  CUdeviceptr p;
  size_t size;
  unsigned count;
  int n;
  SHOW(cuModuleLoad(&module, "/nonexistent/module.ptx"));
  SHOW(cuModuleLoadData(&module, nullptr));
  SHOW(cuModuleLoadData(&module, "this is no image"));
  SHOW(cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n.address_size 64\n.entry k( {"));
  SHOW(cuModuleLoadData(&module, ".version 8.8\n.target sm_120\n.address_size 64\n"));
  char log[256] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  SHOW(cuModuleLoadDataEx(&module, HEADER ".entry k() { nonsense; }", 2, options, values));
  VALUE(strstr(log, "nonsense") != nullptr);

  OK(cuModuleLoadData(&module, SET));
  OK(cuModuleGetFunction(&set, module, "set"));
  OK(cuModuleGetFunction(&exact, module, "exact"));
  OK(cuModuleGetFunctionCount(&count, module));
  VALUE(count);
  SHOW(cuModuleGetFunction(&set, module, "bias"));
  OK(cuModuleGetFunction(&set, module, "set"));
  SHOW(cuModuleGetGlobal(&p, &size, module, "set"));
  SHOW(cuModuleGetGlobal(nullptr, &size, module, "bias"));
  OK(cuFuncGetAttribute(&n, CU_FUNC_ATTRIBUTE_PTX_VERSION, set));
  VALUE(n);
  OK(cuFuncGetAttribute(&n, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, exact));
  VALUE(n);
  SHOW(cuFuncSetAttribute(set, CU_FUNC_ATTRIBUTE_NUM_REGS, 5));
  SHOW(cuLaunchKernel(exact, 1, 1, 1, 8, 1, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuLaunchKernel(exact, 1, 1, 1, 4, 2, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuLaunchKernel(exact, 0, 1, 1, 4, 2, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  OK(cuMemAlloc(&p, 4));
  CUdeviceptr packed[4] = {p};
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, 0};
  for (size_t bytes : {8, 12, 16, 32}) {
    size = bytes;
    CUresult status = cuLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra);
    printf("%zu bytes of arguments: %s\n", bytes, name_of(status));
  }
  VALUE(run_set(set, 10));

  CUlibrary library;
  CUkernel kernel;
  OK(cuLibraryLoadData(&library, SET, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernel(&kernel, library, "absent"));
  OK(cuLibraryGetKernel(&kernel, library, "set"));
  OK(cuLibraryGetGlobal(&p, &size, library, "bias"));
  OK(cuMemsetD32(p, 100, 1));
  VALUE(run_set((CUfunction)kernel, 10));
  SHOW(cuLibraryGetManaged(&p, &size, library, "bias"));
  OK(cuLibraryGetManaged(&p, &size, library, "shared_word"));
  VALUE(*(unsigned *)p);
  OK(cuLibraryGetModule(&module, library));
  SHOW(cuModuleUnload(module));
  start(); // each context has its own variables
  VALUE(run_set((CUfunction)kernel, 10));
  SHOW(cuLibraryUnload(library));
}

static CUresult add_ptx(CUlinkState state, const char *text) {
  return cuLinkAddData(state, CU_JIT_INPUT_PTX, (void *)text, strlen(text) + 1, "unit", 0, 0, 0);
}

static void linking() {
  start();
  CUlinkState state;
  void *image;
  size_t size;
  OK(cuLinkCreate(0, nullptr, nullptr, &state));
  OK(add_ptx(state, CALLER));
  OK(add_ptx(state, CALLEE));
  OK(cuLinkComplete(state, &image, &size));
  std::string copy((char *)image, size);
  OK(cuLinkDestroy(state));
  VALUE(run_image(copy.data(), 21));
  OK(cuLinkCreate(0, nullptr, nullptr, &state));
  SHOW(add_ptx(state, HEADER ".entry k() { nonsense; }"));
  SHOW(cuLinkAddFile(state, CU_JIT_INPUT_PTX, "/nonexistent/unit.ptx", 0, nullptr, nullptr));
  OK(cuLinkDestroy(state));
}

static std::string compile(const char *source, std::vector<const char *> options,
                           decltype(nvrtcGetCUBINSize) size_of, decltype(nvrtcGetCUBIN) get) {
  nvrtcProgram program;
  size_t size = 0;
  nvrtcCreateProgram(&program, source, "source.cu", 0, nullptr, nullptr);
  options.push_back("-arch=sm_90");
  nvrtcCompileProgram(program, options.size(), options.data());
  size_of(program, &size);
  std::string image(size, '\0');
  get(program, image.data());
  nvrtcDestroyProgram(&program);
  return image;
}

static std::string link(std::vector<const char *> options,
                        std::vector<std::pair<nvJitLinkInputType, std::string>> inputs) {
  nvJitLinkHandle handle;
  size_t size = 0;
  options.push_back("-arch=sm_90");
  nvJitLinkCreate(&handle, options.size(), options.data());
  for (auto &[type, data] : inputs)
    nvJitLinkAddData(handle, type, data.data(), data.size(), "input");
  nvJitLinkComplete(handle);
  nvJitLinkGetLinkedCubinSize(handle, &size);
  std::string image(size, '\0');
  nvJitLinkGetLinkedCubin(handle, image.data());
  nvJitLinkDestroy(&handle);
  return image;
}

static void compilers() {
  start();
  const char *whole = R"(extern "C" __global__ void set(int *p, int x) { *p = x * x; })";
  const char *caller = R"(extern "C" __device__ int twice(int);
                          extern "C" __global__ void set(int *p, int x) { *p = twice(x) + 1; })";
  const char *callee = R"(extern "C" __device__ int twice(int x) { return 2 * x; })";
  auto lto = [](const char *source) {
    return std::pair(NVJITLINK_INPUT_LTOIR,
                     compile(source, {"-dlto", "-rdc=true"}, nvrtcGetLTOIRSize, nvrtcGetLTOIR));
  };
  std::string cubin = compile(whole, {}, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  std::string part = compile(caller, {"-rdc=true"}, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  std::pair ptx(NVJITLINK_INPUT_PTX, std::string(CALLEE, sizeof CALLEE));
  VALUE(run_image(cubin.data(), 9));
  VALUE(run_image(link({}, {{NVJITLINK_INPUT_CUBIN, part}, ptx}).data(), 9));
  VALUE(run_image(link({"-lto"}, {lto(caller), lto(callee)}).data(), 10));
  VALUE(run_image(link({"-lto"}, {lto(caller), ptx}).data(), 11));
}

static void entry_points() {
  void *found, *other;
  CUdriverProcAddressQueryResult result;
  struct {
    const char *symbol;
    int version;
  } cases[] = {{"cuMemAlloc", 3020},    {"cuMemAlloc_v2", 13000}, {"cuNothing", 13000},
               {"cuGraphLaunch", 9000}, {"cuInit", 13010},        {"cuInit", 14000}};
  for (auto [symbol, version] : cases) {
    found = nullptr;
    result = CU_GET_PROC_ADDRESS_SUCCESS;
    CUresult status = cuGetProcAddress(symbol, &found, version, 0, &result);
    printf("%s in %d: %s, result %d, found %d\n", symbol, version, name_of(status), result,
           !!found);
  }
  CUcontext context;
  OK(cuInit(0));
  OK(cuGetProcAddress("cuCtxCreate", &found, 11000, 0, nullptr));
  SHOW(((CUresult(*)(CUcontext *, unsigned, CUdevice))found)(&context, 0, 0));

  unsigned long long legacy, own, own_again;
  using get_id = CUresult (*)(CUstream, unsigned long long *);
  OK(cudaGetDriverEntryPointByVersion("cuStreamGetId", &found, 12000, cudaEnableLegacyStream));
  OK(cudaGetDriverEntryPointByVersion("cuStreamGetId", &other, 12000,
                                      cudaEnablePerThreadDefaultStream));
  OK(((get_id)found)(nullptr, &legacy));
  OK(((get_id)other)(nullptr, &own));
  OK(cuStreamGetId(CU_STREAM_PER_THREAD, &own_again));
  VALUE(own != legacy && own == own_again);
}

int main() {
  PART(error_texts);
  PART(contexts);
  PART(memory);
  PART(modules);
  PART(linking);
  PART(compilers);
  PART(entry_points);
}
