// The exported libraries, called as compiled programs call them.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void **__cudaRegisterFatBinary(const void *image);
void __cudaRegisterFunction(void **handle, const void *stand_in, const char *, const char *name);
void __cudaUnregisterFatBinary(void **handle);
cudaError_t cudaStreamGetId_ptsz(cudaStream_t stream, unsigned long long *id);

#define KERNEL(instruction)                                                                        \
  ".version 8.0\n.target sm_80\n.address_size 64\n"                                                \
  ".entry k(.param .u64 out) { .reg .u64 p; ld.param.u64 p, [out];\n" instruction "; }"

static FILE *messages;
static int real_stderr;

static void listen(void) {
  messages = tmpfile();
  assert_non_null(messages);
  real_stderr = dup(STDERR_FILENO);
  dup2(fileno(messages), STDERR_FILENO);
}

static const char *heard(void) {
  static char text[4096];
  dup2(real_stderr, STDERR_FILENO);
  close(real_stderr);
  assert_int_equal(fseek(messages, 0, SEEK_SET), 0);
  text[fread(text, 1, sizeof text - 1, messages)] = '\0';
  fclose(messages);
  return text;
}

static void **register_kernel(const char *image, const void *stand_in) {
  void **handle = __cudaRegisterFatBinary(image);
  __cudaRegisterFunction(handle, stand_in, "k", "k");
  return handle;
}

// What the kernel stores, or the launch's status negated.
static int launch(const void *stand_in) {
  int *out, result = 0;
  assert_int_equal(cudaMalloc((void **)&out, sizeof *out), cudaSuccess);
  cudaError_t status =
      cudaLaunchKernel(stand_in, (dim3){1, 1, 1}, (dim3){1, 1, 1}, (void *[]){&out}, 0, NULL);
  assert_int_equal(cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost), cudaSuccess);
  assert_int_equal(cudaFree(out), cudaSuccess);
  return status == cudaSuccess ? result : -(int)status;
}

static void modules_are_read_only_when_used(void **state) {
  (void)state;
  static char unused[100], good, bad;
  const void *unreadable = (const void *)16;
  for (size_t i = 0; i < sizeof unused; i++) register_kernel(unreadable, &unused[i]);
  register_kernel(KERNEL("frobnicate.u32 [p], 1"), &bad);
  register_kernel(KERNEL("st.u32 [p], 7"), &good);
  listen();
  int results[] = {launch(&good), launch(&bad), launch(&bad), launch(&good)};
  const char *text = heard();
  assert_memory_equal(results, ((int[]){7, -cudaErrorInvalidPtx, -cudaErrorInvalidPtx, 7}),
                      sizeof results);
  assert_non_null(strstr(text, ":5: unknown instruction 'frobnicate"));
  assert_ptr_equal(strchr(text, '\n'), text + strlen(text) - 1);
}

static void every_target_up_to_the_h100s_runs(void **state) {
  (void)state;
  static const char *const targets[] = {"35", "37", "50", "52", "53", "60", "61", "62", "70",
                                        "72", "75", "80", "86", "87", "89", "90", "90a"};
  static char texts[sizeof targets / sizeof *targets][256];
  for (int i = 0; i < (int)(sizeof targets / sizeof *targets); i++) {
    snprintf(texts[i], sizeof texts[i],
             ".version 8.0\n.target sm_%s\n.address_size 64\n"
             ".entry k(.param .u64 .ptr .align 1 out) { .reg .u64 p; ld.param.u64 p, [out];\n"
             "st.u32 [p], %d; }",
             targets[i], i + 1);
    register_kernel(texts[i], &targets[i]);
    assert_int_equal(launch(&targets[i]), i + 1);
  }
}

static void registers_need_only_have_the_right_size(void **state) {
  (void)state;
  static char integers, halves;
  register_kernel(KERNEL(".reg .b32 r; mov.b32 r, -6; mad.lo.s32 r, r, -7, r; st.u32 [p], r"),
                  &integers);
  assert_int_equal(launch(&integers), 36);
  register_kernel(KERNEL(".reg .f16 h; .reg .b16 b; .reg .b32 r; mov.b16 b, 0x3c00;"
                         "add.f16 h, b, b; mul.f16 b, h, h; mov.b32 r, {h, b}; st.u32 [p], r"),
                  &halves);
  assert_int_equal(launch(&halves), 0x44004000);
}

static void another_library_can_load_at_the_same_address(void **state) {
  (void)state;
  static char stand_in;
  __cudaUnregisterFatBinary(register_kernel(KERNEL("st.u32 [p], 1"), &stand_in));
  assert_int_equal(launch(&stand_in), 1); // as a destructor may, at exit
  register_kernel(KERNEL("st.u32 [p], 2"), &stand_in);
  assert_int_equal(launch(&stand_in), 2);
}

static void a_function_that_is_not_built_says_so_once(void **state) {
  (void)state;
  listen();
  cudaError_t first = cudaGraphicsUnregisterResource(NULL),
              second = cudaGraphicsUnregisterResource(NULL);
  assert_string_equal(heard(), "margay: cudaGraphicsUnregisterResource is not supported\n");
  assert_int_equal(first, cudaErrorNotSupported);
  assert_int_equal(second, cudaErrorNotSupported);
  assert_int_equal(cudaGetLastError(), cudaErrorNotSupported);
}

static void stale_handles_are_errors(void **state) {
  (void)state;
  cudaStream_t stream;
  cudaEvent_t event;
  assert_int_equal(cudaStreamCreate(&stream), cudaSuccess);
  assert_int_equal(cudaEventCreate(&event), cudaSuccess);
  assert_int_equal(cudaStreamQuery((cudaStream_t)event), cudaErrorInvalidResourceHandle);
  assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
  assert_int_equal(cudaEventRecord(event, stream), cudaErrorInvalidResourceHandle);
  assert_int_equal(cudaDeviceReset(), cudaSuccess);
  assert_int_equal(cudaEventQuery(event), cudaErrorInvalidResourceHandle);
}

static void a_graph_does_not_run_unloaded_code(void **state) {
  (void)state;
  CUmodule module;
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec executable;
  CUdeviceptr out = 0;
  CUDA_KERNEL_NODE_PARAMS params = {.kernelParams = (void *[]){&out}};
  params.gridDimX = params.gridDimY = params.gridDimZ = 1;
  params.blockDimX = params.blockDimY = params.blockDimZ = 1;
  assert_int_equal(cudaSetDevice(0), cudaSuccess);
  assert_int_equal(cuModuleLoadData(&module, KERNEL("ret")), CUDA_SUCCESS);
  assert_int_equal(cuModuleGetFunction(&params.func, module, "k"), CUDA_SUCCESS);
  assert_int_equal(cuGraphCreate(&graph, 0), CUDA_SUCCESS);
  assert_int_equal(cuGraphAddKernelNode(&node, graph, NULL, 0, &params), CUDA_SUCCESS);
  assert_int_equal(cuGraphInstantiate(&executable, graph, 0), CUDA_SUCCESS);
  assert_int_equal(cuGraphLaunch(executable, NULL), CUDA_SUCCESS);
  assert_int_equal(cuModuleUnload(module), CUDA_SUCCESS);
  assert_int_equal(cuGraphLaunch(executable, NULL), CUDA_ERROR_INVALID_VALUE);
}

static void per_thread_variants_use_the_threads_stream(void **state) {
  (void)state;
  unsigned long long legacy, own, variant;
  assert_int_equal(cudaStreamGetId(NULL, &legacy), cudaSuccess);
  assert_int_equal(cudaStreamGetId(cudaStreamPerThread, &own), cudaSuccess);
  assert_int_equal(cudaStreamGetId_ptsz(NULL, &variant), cudaSuccess);
  assert_int_equal(variant, own);
  assert_int_not_equal(variant, legacy);
}

static void a_whole_context_can_wait_for_another(void **state) {
  (void)state;
  CUcontext first, second;
  CUstream stream;
  CUevent event;
  volatile unsigned *words;
  assert_int_equal(cuInit(0), CUDA_SUCCESS);
  assert_int_equal(cuCtxCreate(&first, NULL, 0, 0), CUDA_SUCCESS);
  assert_int_equal(cuMemAllocHost((void **)&words, 2 * sizeof *words), CUDA_SUCCESS);
  words[0] = words[1] = 0;
  assert_int_equal(cuEventCreate(&event, 0), CUDA_SUCCESS);
  assert_int_equal(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  assert_int_equal(cuStreamWaitValue32(stream, (CUdeviceptr)&words[0], 1, 0), CUDA_SUCCESS);
  assert_int_equal(cuCtxRecordEvent(first, event), CUDA_SUCCESS);

  assert_int_equal(cuCtxCreate(&second, NULL, 0, 0), CUDA_SUCCESS);
  assert_int_equal(cuCtxWaitEvent(second, event), CUDA_SUCCESS);
  assert_int_equal(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  assert_int_equal(cuStreamWriteValue32(stream, (CUdeviceptr)&words[1], 5, 0), CUDA_SUCCESS);
  assert_int_equal(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
  words[0] = 1;
  assert_int_equal(cuStreamSynchronize(stream), CUDA_SUCCESS);
  assert_int_equal(words[1], 5);
  assert_int_equal(cuCtxDestroy(second), CUDA_SUCCESS);
  assert_int_equal(cuCtxDestroy(first), CUDA_SUCCESS);
}

static void *in_cuda_12(const char *name) {
  void *library = dlopen(BUILD_FOLDER "/lib/margay/libcudart.so.12", RTLD_NOW);
  assert_non_null(library);
  void *function = dlvsym(library, name, "libcudart.so.12");
  assert_non_null(function);
  return function;
}

// The offsets and the size are those of cudaDeviceProp in CUDA 12.9's headers.
static void cuda_12_has_its_own_layouts_and_signatures(void **state) {
  (void)state;
  enum { CLOCK_RATE = 348, MAJOR = 360, PROCESSORS = 388, CLUSTER_LAUNCH = 772, SIZE = 1032 };
  _Alignas(8) int properties[SIZE / 4 + 1] = {[SIZE / 4] = -1};
  int (*get_properties)(void *, int) = in_cuda_12("cudaGetDeviceProperties_v2");
  assert_int_equal(get_properties(properties, 0), cudaSuccess);
  assert_int_equal(properties[CLOCK_RATE / 4], 1980000);
  assert_int_equal(properties[MAJOR / 4], 9);
  assert_int_equal(properties[PROCESSORS / 4], 132);
  assert_int_equal(properties[CLUSTER_LAUNCH / 4], 1);
  assert_int_equal(properties[SIZE / 4], -1);

  cudaGraph_t graph;
  cudaGraphNode_t nodes[2];
  size_t edges = 0;
  assert_int_equal(cudaGraphCreate(&graph, 0), cudaSuccess);
  for (int i = 0; i < 2; i++)
    assert_int_equal(cudaGraphAddEmptyNode(&nodes[i], graph, NULL, 0), cudaSuccess);
  int (*connect)(cudaGraph_t, void *, void *, size_t) = in_cuda_12("cudaGraphAddDependencies");
  assert_int_equal(connect(graph, &nodes[0], &nodes[1], 1), cudaSuccess);
  assert_int_equal(cudaGraphGetEdges(graph, NULL, NULL, NULL, &edges), cudaSuccess);
  assert_int_equal(edges, 1);
}

int main(void) {
  setenv("MARGAY_DEVICE", "ref", 1);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(modules_are_read_only_when_used),
      cmocka_unit_test(every_target_up_to_the_h100s_runs),
      cmocka_unit_test(registers_need_only_have_the_right_size),
      cmocka_unit_test(another_library_can_load_at_the_same_address),
      cmocka_unit_test(a_function_that_is_not_built_says_so_once),
      cmocka_unit_test(stale_handles_are_errors),
      cmocka_unit_test(a_graph_does_not_run_unloaded_code),
      cmocka_unit_test(per_thread_variants_use_the_threads_stream),
      cmocka_unit_test(a_whole_context_can_wait_for_another),
      cmocka_unit_test(cuda_12_has_its_own_layouts_and_signatures),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
