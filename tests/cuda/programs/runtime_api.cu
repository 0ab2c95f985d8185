// The runtime API at its edges.
#include <chrono>

#include "probe.h"

__device__ int table[4] = {1, 2, 3, 4};
__constant__ float factors[8];
__managed__ int managed = 41;

__global__ void add(int *p, int value) {
  atomicAdd(p, value);
}
__global__ void append(int *p, int digit) {
  *p = *p * 10 + digit;
}
__global__ void bump_managed() {
  managed += factors[0] + 1;
}
__global__ void say(int n) {
  printf("kernel %d\n", n);
}
__global__ void stop() {
  __trap();
}
__global__ void with_shared(int *p) {
  __shared__ int tile[1000];
  tile[threadIdx.x] = *p;
  __syncthreads();
  *p = tile[999 - threadIdx.x];
}
__global__ void __launch_bounds__(96) bounded(int *p) {
  *p = 1;
}
__global__ void __cluster_dims__(2, 1, 1) paired(int *p) {
  *p = 1;
}
__global__ void spin(volatile int *flag) {
  while (!*flag) continue;
}
__device__ long long now(bool in_cycles) {
  long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return in_cycles ? clock64() : nanoseconds;
}
__global__ void delay(bool in_cycles, long long ticks, int *done) {
  for (long long start = now(in_cycles); now(in_cycles) - start < ticks;) continue;
  atomicAdd(done, 1);
}

static void devices() {
  int n;
  unsigned flags;
  size_t size;
  cudaDeviceProp p;
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaGetDevice(nullptr));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaGetDeviceProperties(&p, 7));
  SHOW(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)9999, 0));
  SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 9));
  OK(cudaGetDeviceProperties(&p, 0));
  VALUE(p.sharedMemPerBlock + p.maxGridSize[2] + p.maxTexture3DAlt[2] + p.surfaceAlignment);
  VALUE(p.l2CacheSize + p.sharedMemPerBlockOptin + p.reservedSharedMemPerBlock + p.clusterLaunch);
  VALUE(p.deviceNumaId);
  OK(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  SHOW(cudaSetDeviceFlags(3));
  SHOW(cudaSetDeviceFlags(1 << 20));
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  OK(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  for (int limit = 0; limit < 8; limit++) {
    size = 0;
    cudaError_t status = cudaDeviceGetLimit(&size, (cudaLimit)limit);
    printf("limit %d: %s %zu\n", limit, name_of(status), size);
  }
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 1000));
  OK(cudaDeviceGetLimit(&size, cudaLimitStackSize));
  VALUE(size);
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
  SHOW(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
  SHOW(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 256));
  SHOW(cudaDeviceSetLimit((cudaLimit)99, 1));
  SHOW(cudaDeviceSetCacheConfig((cudaFuncCache)9));
  OK(cudaDeviceReset());
  OK(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  OK(cudaDeviceGetLimit(&size, cudaLimitStackSize));
  VALUE(size);
}

static void describe(const char *what, const void *pointer) {
  cudaPointerAttributes a;
  OK(cudaPointerGetAttributes(&a, pointer));
  printf("%s: type %d, device %d, on device %d, on host %d\n", what, a.type, a.device,
         a.devicePointer != nullptr, a.hostPointer != nullptr);
}

static void allocations() {
  static char plain[16384];
  void *p = plain, *device = on_device<char>(100), *pinned, *both;
  size_t pitch = 7;
  unsigned flags;
  SHOW(cudaMalloc(&p, 0));
  VALUE(p == nullptr);
  SHOW(cudaMalloc(nullptr, 4));
  SHOW(cudaMallocHost(&p, 0));
  SHOW(cudaMallocManaged(&p, 0));
  SHOW(cudaMallocManaged(&p, 4, 0));
  SHOW(cudaHostAlloc(&p, 4, 64));
  SHOW(cudaMallocPitch(&p, &pitch, 0, 5));
  VALUE(pitch);
  SHOW(cudaMallocPitch(&p, &pitch, 513, 5));
  VALUE(pitch);
  OK(cudaHostAlloc(&pinned, 100, cudaHostAllocPortable));
  OK(cudaMallocManaged(&both, 100));
  OK(cudaHostGetFlags(&flags, pinned));
  VALUE(flags);
  SHOW(cudaHostGetFlags(&flags, plain));
  SHOW(cudaHostGetDevicePointer(&p, plain, 0));
  SHOW(cudaHostGetDevicePointer(&p, device, 0));
  SHOW(cudaHostGetDevicePointer(&p, both, 0));
  describe("device", device);
  describe("pinned", pinned);
  describe("managed", both);
  describe("plain", plain);
  describe("null", nullptr);
  describe("managed variable", &managed);
  SHOW(cudaFree(plain));
  SHOW(cudaFreeHost(plain));
  SHOW(cudaFreeHost(device));
  SHOW(cudaHostRegister(pinned, 100, 0));
  SHOW(cudaHostRegister(device, 100, 0));
  SHOW(cudaHostRegister(plain, 0, 0));
  SHOW(cudaHostRegister(plain, 8192, 0));
  describe("registered", plain + 5);
  SHOW(cudaHostRegister(plain + 4096, 8192, 0));
  SHOW(cudaFreeHost(plain));
  SHOW(cudaHostUnregister(plain + 8));
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaHostUnregister(pinned));
  OK(cudaGetSymbolAddress(&p, table));
  SHOW(cudaFree(p));
  SHOW(cudaFreeHost(both));
  SHOW(cudaFree(pinned));
}

static void copies() {
  static char host[4096], other[4096];
  char *a = on_device<char>(1000), *b = on_device<char>(1000);
  size_t size;
  SHOW(cudaMemcpy(a, host, 1001, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, a + 999, 2, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(a, b, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, b, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(a, b, 8, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(host, other, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, other, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(host, a, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, host, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(a, host, 8, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host, a, 8, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host, other, 8, cudaMemcpyDefault));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault));
  SHOW(cudaMemcpy(a, nullptr, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(a, 100, host, 100, 100, 11, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(a, 4, host, 4, 8, 1, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(a, 4, host, 4, 8, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(host, 0, 8));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset(a, 0, 1001));
  SHOW(cudaMemset2D(a, 4, 0, 8, 2));
  SHOW(cudaMemset2D(a, 4, 0, 8, 1));
  cudaMemcpy3DParms box = {};
  SHOW(cudaMemcpy3D(&box));
  box.srcPtr = {host, 10, 10, 10};
  box.dstPtr = {a, 10, 10, 10};
  box.kind = cudaMemcpyHostToDevice;
  SHOW((box.extent = {10, 10, 10}, cudaMemcpy3D(&box)));
  SHOW((box.extent = {11, 2, 2}, cudaMemcpy3D(&box)));
  SHOW((box.extent = {10, 11, 2}, cudaMemcpy3D(&box)));
  SHOW((box.extent = {10, 10, 11}, cudaMemcpy3D(&box)));
  SHOW((box.extent = {8, 2, 2}, box.dstPos.x = 4, cudaMemcpy3D(&box)));
  SHOW(cudaMemcpyToSymbol(host, other, 4));
  SHOW(cudaMemcpyToSymbol((const void *)"table", other, 4));
  SHOW(cudaMemcpyToSymbol(table, other, 4, 16));
  SHOW(cudaMemcpyToSymbol(table, other, 0, 99));
  SHOW(cudaMemcpyToSymbol(table, other, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyFromSymbol(other, table, 4, 0, cudaMemcpyHostToDevice));
  SHOW(cudaGetSymbolSize(&size, (const void *)add));
  SHOW(cudaGetSymbolSize(&size, managed));
  SHOW(cudaMemcpyFromSymbol(other, managed, 4));
  VALUE(other[0]);
}

static void launches() {
  int *p = on_device<int>(1), one = 1, n;
  void *arguments[] = {&p, &one};
  cudaFuncAttributes a;
  SHOW(cudaLaunchKernel(nullptr, 1, 1, arguments, 0, 0));
  SHOW(cudaLaunchKernel((void *)launches, 1, 1, arguments, 0, 0));
  SHOW(cudaFuncGetAttributes(&a, (void *)launches));
  SHOW(cudaLaunchKernel((void *)add, 1, 1, nullptr, 0, 0));
  SHOW(cudaLaunchKernel((void *)add, 1, 0, arguments, 0, 0));
  SHOW(cudaLaunchKernel((void *)add, 1, 1, arguments, 49153, 0));
  SHOW(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 232449));
  SHOW(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
  SHOW(cudaLaunchKernel((void *)add, 1, 1, arguments, 101, 0));
  SHOW(cudaFuncSetAttribute(add, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetAttribute(paired, cudaFuncAttributeRequiredClusterWidth, 4));
  for (auto kernel : {with_shared, bounded, paired}) {
    OK(cudaFuncGetAttributes(&a, kernel));
    printf("shared %zu, constant %zu, local %zu, threads %d, PTX %d, binary %d, dynamic %d, "
           "carveout %d, cluster %d %d %d %d\n",
           a.sharedSizeBytes, a.constSizeBytes, a.localSizeBytes, a.maxThreadsPerBlock,
           a.ptxVersion, a.binaryVersion, a.maxDynamicSharedSizeBytes, a.preferredShmemCarveout,
           a.clusterDimMustBeSet, a.requiredClusterWidth, a.requiredClusterHeight,
           a.requiredClusterDepth);
    for (int threads : {1, 33, 96, 128, 700, 1024, 1025})
      for (int shared : {0, 20000, 49152, 60000}) {
        n = -1;
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, kernel, threads, shared);
        printf(" %d", n);
      }
    size_t spare = 0;
    for (int blocks : {1, 5, 8, 32, 33}) {
      cudaError_t status = cudaOccupancyAvailableDynamicSMemPerBlock(&spare, kernel, blocks, 64);
      printf(" (%d %zu)", status, status ? 0 : spare);
    }
    int grid, block;
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel));
    printf(" best %d x %d\n", grid, block);
  }
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, add, 0, 0));
  SHOW(cudaLaunchCooperativeKernel((void *)add, 265, 1024, arguments, 0, 0));
  SHOW(cudaLaunchKernel((void *)paired, 3, 1, arguments, 0, 0));
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cudaLaunchConfig_t config = {48, 32, 0, 0, &cluster, 1};
  for (unsigned size : {0, 1, 2, 3, 5, 8, 16}) {
    cluster.val.clusterDim = {size, 1, 1};
    printf("cluster of %u: %s", size, name_of(cudaLaunchKernelEx(&config, add, p, 1)));
    printf(" %s", name_of(cudaLaunchKernelEx(&config, paired, p)));
    printf(" %s\n", name_of(cudaOccupancyMaxActiveClusters(&n, add, &config)));
  }
  config.numAttrs = 0;
  SHOW(cudaOccupancyMaxPotentialClusterSize(&n, add, &config));
  VALUE(n);
  OK(cudaFuncSetAttribute(add, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  SHOW(cudaOccupancyMaxPotentialClusterSize(&n, add, &config));
  VALUE(n);
  config.numAttrs = 1;
  SHOW(cudaLaunchKernelEx(&config, add, p, 1));
  const char *name;
  size_t offset, size;
  OK(cudaFuncGetName(&name, add));
  OK(cudaFuncGetParamInfo((void *)add, 1, &offset, &size));
  printf("%s has %zu bytes at %zu\n", name, size, offset);
  SHOW(cudaFuncGetParamInfo((void *)add, 2, &offset, &size));
  OK(cudaDeviceSynchronize());
}

static void streams_and_events() {
  cudaStream_t s, blocking = new_stream(), free_running = new_stream(cudaStreamNonBlocking);
  cudaEvent_t e, timed = new_event(), untimed = new_event(cudaEventDisableTiming);
  int *p = on_device<int>(1), priority, digits = 7;
  float ms;
  SHOW(cudaStreamCreateWithFlags(&s, 2));
  OK(cudaStreamCreateWithPriority(&s, 0, -100));
  OK(cudaStreamGetPriority(s, &priority));
  VALUE(priority);
  SHOW(cudaStreamDestroy(0));
  SHOW(cudaStreamDestroy(cudaStreamPerThread));
  SHOW(cudaEventCreateWithFlags(&e, 8));
  SHOW(cudaEventCreateWithFlags(&e, cudaEventInterprocess));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventDestroy(nullptr));
  SHOW(cudaEventQuery(timed));
  SHOW(cudaEventSynchronize(timed));
  SHOW(cudaStreamWaitEvent(s, timed, 2));
  SHOW(cudaEventRecordWithFlags(timed, s, cudaEventRecordExternal));
  SHOW(cudaStreamWaitEvent(s, timed, cudaEventWaitExternal));
  SHOW(cudaStreamAddCallback(s, nullptr, nullptr, 0));
  append<<<1, 1>>>(p, 0);
  OK(cudaDeviceSynchronize());
  cudaGetLastError();

  Gate gate;
  gate.block(blocking);
  OK(cudaMemcpyAsync(p, &digits, sizeof digits, cudaMemcpyHostToDevice, blocking));
  digits = 0; // the copy has already taken it
  append<<<1, 1, 0, blocking>>>(p, 1);
  OK(cudaEventRecord(timed, blocking));
  OK(cudaEventRecord(untimed, blocking));
  OK(cudaStreamDestroy(blocking));
  SHOW(cudaStreamQuery(0));
  SHOW(cudaStreamQuery(cudaStreamPerThread));
  append<<<1, 1>>>(p, 2);
  SHOW(cudaStreamQuery(free_running));
  SHOW(cudaStreamQuery(s));
  append<<<1, 1, 0, cudaStreamPerThread>>>(p, 3);
  SHOW(cudaEventQuery(timed));
  SHOW(cudaEventElapsedTime(&ms, timed, timed));
  SHOW(cudaEventElapsedTime(&ms, timed, untimed));
  SHOW(cudaGetLastError());
  SHOW(cudaEventQuery(timed));
  SHOW(cudaGetLastError());
  gate.open();
  VALUE(read(p));

  auto calls_cuda = [](void *status) { *(cudaError_t *)status = cudaStreamQuery(0); };
  cudaError_t inside = cudaSuccess;
  OK(cudaLaunchHostFunc(s, calls_cuda, &inside));
  OK(cudaStreamSynchronize(s));
  SHOW(inside);

  int *flag;
  OK(cudaMallocHost(&flag, sizeof *flag));
  *flag = 0;
  spin<<<1, 1, 0, s>>>(flag);
  OK(cudaEventRecord(timed, s));
  SHOW(cudaEventQuery(timed));
  *(volatile int *)flag = 1;
  SHOW(cudaEventSynchronize(timed));
}

static void many_threads() {
  int *p = on_device<int>(1);
  std::vector<std::thread> threads;
  for (int t = 0; t < 8; t++)
    threads.emplace_back([=] {
      for (int i = 0; i < 200; i++) {
        cudaStream_t own = new_stream(), streams[] = {0, cudaStreamPerThread, own};
        add<<<2, 3, 0, streams[i % 3]>>>(p, 1);
        if (i % 7 == 0) OK(cudaFree(on_device<int>(100)));
        OK(cudaStreamDestroy(own));
      }
      cudaSetDevice(99);
    });
  for (auto &thread : threads) thread.join();
  VALUE(read(p));
  SHOW(cudaGetLastError());
  for (int i = 0; i < 20000; i++) add<<<1, 1>>>(p, 1);
  VALUE(read(p));
}

static void output() {
  say<<<1, 1>>>(1);
  usleep(20000);
  printf("before the synchronisation\n");
  OK(cudaStreamSynchronize(0));
  say<<<1, 1>>>(2);
  OK(cudaLaunchHostFunc(0, [](void *) { printf("callback\n"); }, nullptr));
  OK(cudaDeviceSynchronize());
  say<<<1, 1>>>(3);
  OK(cudaDeviceReset());
  printf("after the reset\n");
  say<<<1, 1>>>(4);
  usleep(20000);
  printf("leaving\n");
}

static void sticky_errors() {
  int *p = on_device<int>(1), n;
  cudaStream_t s = new_stream();
  cudaEvent_t e = new_event();
  static cudaError_t told;
  Gate gate;
  cudaFuncAttributes a;
  OK(cudaFuncGetAttributes(&a, stop));
  gate.block(s);
  stop<<<1, 1, 0, s>>>();
  OK(cudaStreamAddCallback(
      s, [](cudaStream_t, cudaError_t status, void *) { told = status; }, 0, 0));
  gate.open();
  SHOW(cudaStreamSynchronize(s));
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetDevice(&n));
  SHOW(cudaSetDevice(0));
  SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 0));
  SHOW(cudaEventQuery(e));
  SHOW(cudaEventDestroy(e));
  SHOW(cudaStreamDestroy(s));
  SHOW(cudaFree(p));
  SHOW(cudaFree(nullptr));
  usleep(100000);
  SHOW(told);
  SHOW(cudaDeviceReset());
}

static void reset() {
  int *p = on_device<int>(1), value = 9;
  OK(cudaMemcpyToSymbol(table, &value, sizeof value));
  bump_managed<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  VALUE(managed);
  cudaSetDevice(99);
  OK(cudaDeviceReset());
  SHOW(cudaGetLastError());
  SHOW(cudaFree(p));
  OK(cudaMemcpyFromSymbol(&value, table, sizeof value));
  VALUE(value);
}

// The waits must overlap: one after another, they would outlast the part's alarm.
static void clocks() {
  using namespace std::chrono;
  int kilohertz, *done = on_device<int>(1);
  OK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
  for (bool in_cycles : {true, false}) {
    auto start = steady_clock::now();
    delay<<<2048, 64>>>(in_cycles, 100LL * (in_cycles ? kilohertz : 1000000), done);
    VALUE(read(done));
    VALUE(steady_clock::now() - start > milliseconds(95));
  }
}

static void forked() {
  on_device<int>(1);
  run_part("child", [] {
    int *p, n;
    SHOW(cudaMalloc(&p, 4));
    SHOW(cudaGetDeviceCount(&n));
    SHOW(cudaDeviceSynchronize());
    printf("%s\n", cudaGetErrorString(cudaGetLastError()));
    _exit(0);
  });
  SHOW(cudaDeviceSynchronize());
}

int main() {
  PART(devices);
  PART(allocations);
  PART(copies);
  PART(launches);
  PART(streams_and_events);
  PART(clocks);
  PART(many_threads);
  PART(output);
  PART(sticky_errors);
  PART(reset);
  PART(forked);
}
