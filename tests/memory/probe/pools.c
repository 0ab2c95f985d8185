// Memory pools and stream-ordered allocation.
#include "probe.h"

#define PINNED CU_MEM_ALLOCATION_TYPE_PINNED
#define MANAGED CU_MEM_ALLOCATION_TYPE_MANAGED

static CUmemoryPool pool;

static CUresult create(CUmemAllocationType type, CUmemLocation location, int handles, size_t most) {
  CUmemPoolProps properties = {
      .allocType = type, .handleTypes = handles, .location = location, .maxSize = most};
  return cuMemPoolCreate(&pool, &properties);
}

static long long get(int attribute) {
  uint64_t value = 0;
  CUresult status = cuMemPoolGetAttribute(pool, attribute, &value);
  return status ? -(long long)status : (long long)value;
}

static CUresult set(int attribute, uint64_t value) {
  return cuMemPoolSetAttribute(pool, attribute, &value);
}

static void usage(const char *label) {
  printf("%s: used %lld (most %lld), reserved %lld (most %lld)\n", label,
         get(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), get(CU_MEMPOOL_ATTR_USED_MEM_HIGH),
         get(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), get(CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH));
}

static CUdeviceptr take(size_t size, CUstream stream) {
  CUdeviceptr address = 0;
  DO(cuMemAllocFromPoolAsync(&address, size, pool, stream));
  return address;
}

static long long access_from(CUmemLocation location) {
  CUmemAccess_flags flags = 0;
  CUresult status = cuMemPoolGetAccess(&flags, pool, &location);
  return status ? -(long long)status : flags;
}

static CUresult allow(CUmemLocation location, int flags) {
  return cuMemPoolSetAccess(pool, &(CUmemAccessDesc){location, flags}, 1);
}

void pool_settings(void) {
  CUmemoryPool first, current;
  SHOW(cudaDeviceGetDefaultMemPool(&first, 0));
  SHOW(cudaDeviceGetDefaultMemPool(&current, 9));
  SHOW(cuDeviceGetDefaultMemPool(&current, 9));
  SHOW(cudaDeviceGetMemPool(&current, 9));
  SHOW(cuDeviceGetMemPool(&current, 9));
  SHOW(cudaDeviceGetMemPool(&current, 0));
  SHOW(current == first);
  pool = first;
  for (int attribute = 0; attribute <= 9; attribute++) {
    long long before = get(attribute);
    CUresult status = set(attribute, 5);
    long long after = get(attribute);
    printf("attribute %d: %lld; set to 5: %d, %lld; set to 0: %d\n", attribute, before, status,
           after, set(attribute, 0));
  }
  SHOW(cudaMemPoolDestroy(first));
  SHOW(access_from(ON_DEVICE(0)));
  SHOW(access_from(ON_DEVICE(9)));
  SHOW(access_from(ON_HOST));
  SHOW(access_from(NOWHERE));
  SHOW(allow(ON_DEVICE(0), 3));
  SHOW(allow(ON_DEVICE(0), 2));
  SHOW(allow(ON_DEVICE(0), 1));
  SHOW(allow(ON_DEVICE(0), 0));
  SHOW(allow(ON_DEVICE(9), 3));
  SHOW(allow(ON_HOST, 3));
  SHOW(allow(NOWHERE, 3));
  SHOW(cuMemPoolSetAccess(pool, &(CUmemAccessDesc){0}, 0));

  SHOW(create(0, ON_DEVICE(0), 0, 0));
  SHOW(create(PINNED, NOWHERE, 0, 0));
  SHOW(create(PINNED, ON_DEVICE(9), 0, 0));
  SHOW(create(PINNED, ON_THIS_NODE, 0, 0));
  SHOW(create(PINNED, ON_NODE(99), 0, 0));
  SHOW(create(PINNED, ON_HOST, 1, 0));
  SHOW(create(PINNED, ON_DEVICE(0), 2, 0));
  SHOW(create(MANAGED, ON_DEVICE(0), 1, 0));
  SHOW(create(MANAGED, ON_DEVICE(0), 0, 64 * MIB));
  SHOW(create(PINNED, ON_DEVICE(0), 0, 0));
  SHOW(cudaDeviceSetMemPool(9, pool));
  SHOW(cudaDeviceSetMemPool(0, pool));
  DO(cudaDeviceGetMemPool(&current, 0));
  SHOW(current == pool);
  void *memory;
  SHOW(cudaMallocAsync(&memory, 512, NULL));
  usage("as the device's pool");
  SHOW(cudaMemPoolDestroy(pool));
  DO(cudaDeviceGetMemPool(&current, 0));
  SHOW(current == first);
  SHOW(poke((uintptr_t)memory, 7));
  SHOW(cudaFreeAsync(memory, NULL));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaDeviceSetMemPool(0, NULL));
  SHOW(cudaMemPoolTrimTo(NULL, 0));
  SHOW(cudaMallocFromPoolAsync(&memory, 512, NULL, NULL));
  SHOW(cudaMemPoolDestroy(NULL));
}

void pool_usage(void) {
  CUstream stream = new_stream();
  DO(create(PINNED, ON_DEVICE(0), 0, 0));
  CUdeviceptr a = take(1, stream);
  usage("one byte");
  CUdeviceptr b = take(1000, stream);
  usage("and 1000");
  SHOW(b - a);
  CUdeviceptr c = take(40 * MIB, stream);
  usage("and 40 MiB");
  close_gate(stream);
  DO(cuMemFreeAsync(c, stream));
  usage("40 MiB are to be freed");
  DO(cuMemPoolTrimTo(pool, 0));
  usage("trimmed too soon");
  open_gate();
  DO(cuStreamSynchronize(stream));
  usage("synchronised");
  DO(cuMemFreeAsync(a, stream));
  DO(cuMemFreeAsync(b, stream));
  usage("all are to be freed");
  DO(cuCtxSynchronize());
  usage("synchronised");
  DO(set(CU_MEMPOOL_ATTR_USED_MEM_HIGH, 0));
  DO(set(CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, 0));
  usage("marks cleared");

  DO(set(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, UINT64_MAX));
  a = take(32 * MIB, stream);
  b = take(32 * MIB, stream);
  c = take(32 * MIB, stream);
  DO(cuMemFreeAsync(a, stream));
  DO(cuMemFreeAsync(b, stream));
  DO(cuMemFreeAsync(c, stream));
  DO(cuStreamSynchronize(stream));
  usage("kept");
  DO(cuMemPoolTrimTo(pool, 40 * MIB));
  usage("trimmed to 40 MiB");
  DO(set(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, MIB));
  usage("a threshold of 1 MiB");
  DO(cuMemFreeAsync(take(512, stream), stream));
  DO(cuStreamSynchronize(stream));
  usage("synchronised");
  DO(cuMemPoolTrimTo(pool, 0));
  usage("trimmed");

  SHOW(create(PINNED, ON_DEVICE(0), 0, 40 * MIB));
  SHOW(cuMemAllocFromPoolAsync(&a, 65 * MIB, pool, stream));
  SHOW(cuMemAllocFromPoolAsync(&a, 32 * MIB, pool, stream));
  SHOW(cuMemAllocFromPoolAsync(&b, 30 * MIB, pool, stream));
  SHOW(cuMemAllocFromPoolAsync(&c, 30 * MIB, pool, stream));
  usage("a limit of 40 MiB");
}

void pool_reuse(void) {
  CUstream first = new_stream(), second = new_stream();
  CUevent event;
  DO(cuEventCreate(&event, 0));
  DO(create(PINNED, ON_DEVICE(0), 0, 0));
  DO(set(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, UINT64_MAX));
  CUdeviceptr a = take(MIB, first);
  close_gate(first);
  DO(cuMemFreeAsync(a, first));
  SHOW(take(MIB, first) == a);
  DO(cuMemFreeAsync(a, first));
  SHOW(take(MIB, second) == a);
  DO(cuEventRecord(event, first));
  DO(cuStreamWaitEvent(second, event, 0));
  SHOW(take(MIB, second) == a);
  open_gate();
  DO(cuCtxSynchronize());

  // A pool that is full must hand memory over from a stream that has not yet got to the free.
  DO(create(PINNED, ON_DEVICE(0), 0, 32 * MIB));
  CUdeviceptr result, b = 0;
  DO(cuMemAlloc(&result, 4));
  a = take(32 * MIB, first);
  DO(cuMemsetD32Async(a, 10, 1, first));
  add_one(result, a, first);
  close_gate(first);
  add_one(result, a, first);
  DO(cuMemFreeAsync(a, first));
  SHOW(cuMemAllocFromPoolAsync(&b, 32 * MIB, pool, second));
  if (b) DO(cuMemsetD32Async(b, 20, 1, second));
  open_gate();
  DO(cuCtxSynchronize());
  SHOW(peek(result));
}

void pool_frees(void) {
  CUstream stream = new_stream();
  void *memory = &stream;
  CUdeviceptr a = 1;
  SHOW(cudaMallocAsync(&memory, 0, stream));
  SHOW(memory == NULL);
  SHOW(cuMemAllocAsync(&a, 0, stream));
  SHOW(a);
  SHOW(cudaMallocAsync(&memory, (size_t)1 << 50, stream));
  SHOW(cudaMallocAsync(&memory, SIZE_MAX, stream));
  SHOW(cudaFreeAsync(NULL, stream));
  SHOW(cuMemFreeAsync(0, stream));
  DO(cuMemAllocAsync(&a, 4096, stream));
  describe("pool", a);
  SHOW(cuMemFreeAsync(a + 512, stream));
  SHOW(cuMemFreeHost(as_pointer(a)));
  SHOW(cuMemsetD8Async(a, 0, 4097, stream));
  SHOW(cuMemFree(a));
  DO(cuMemAlloc(&a, 4096));
  SHOW(cuMemFreeAsync(a, stream));
  DO(cuStreamSynchronize(stream));
  SHOW(peek(a));
  DO(cuMemAllocManaged(&a, 4096, CU_MEM_ATTACH_GLOBAL));
  SHOW(cuMemFreeAsync(a, stream));
  DO(cuMemAllocHost(&memory, 4096));
  SHOW(cudaFreeAsync(memory, stream));
  SHOW(cudaFreeAsync(&a, stream));
  DO(cuMemAllocAsync(&a, 4096, stream));
  close_gate(stream);
  SHOW(cuMemFreeAsync(a, stream));
  SHOW(cuMemFreeAsync(a, stream));
  open_gate();
  SHOW(cuStreamSynchronize(stream));
  SHOW(cudaMallocAsync(NULL, 512, stream));
}

static void try_place(const char *label, CUmemAllocationType type, CUmemLocation location) {
  CUmemoryPool first = NULL, current = NULL;
  printf("%s\n", label);
  SHOW(cuMemGetDefaultMemPool(&first, &location, type));
  SHOW(cuMemGetMemPool(&current, &location, type));
  SHOW(current == first);
  pool = NULL;
  SHOW(create(type, location, 0, 0));
  if (!pool) return;
  SHOW(cuDeviceSetMemPool(0, pool));
  SHOW(cuMemSetMemPool(&location, type, pool));
  DO(cuMemGetMemPool(&current, &location, type));
  SHOW(current == pool);
  SHOW(access_from(ON_DEVICE(0)));
  SHOW(access_from(ON_HOST));
  SHOW(allow(ON_DEVICE(0), 3));
  CUdeviceptr a = take(4096, NULL);
  DO(cuCtxSynchronize());
  if (!a) return;
  *(uint32_t *)as_pointer(a) = 41;
  add_one(a, a, NULL);
  DO(cuCtxSynchronize());
  SHOW(*(uint32_t *)as_pointer(a));
  describe(label, a);
  SHOW(cuMemFreeAsync(a, NULL));
  SHOW(cuMemFree(take(4096, NULL)));
  SHOW(cuMemPoolDestroy(pool));
}

void pool_places(void) {
  SHOW(cuMemGetDefaultMemPool(&pool, &NOWHERE, PINNED));
  SHOW(cuMemGetDefaultMemPool(&pool, &ON_DEVICE(9), PINNED));
  SHOW(cuMemGetDefaultMemPool(&pool, &ON_DEVICE(0), 0));
  try_place("host", PINNED, ON_HOST);
  try_place("node", PINNED, ON_NODE(0));
  try_place("managed", MANAGED, NOWHERE);
  try_place("managed on the device", MANAGED, ON_DEVICE(0));
}

void pool_capture(void) {
  CUstream stream = new_stream();
  DO(create(PINNED, ON_DEVICE(0), 0, 0));
  CUdeviceptr outside = take(512, stream), inside;
  CUgraph graph = NULL;
  size_t count = 0;
  DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  SHOW(cuMemAllocFromPoolAsync(&inside, 512, pool, stream));
  SHOW(cuMemFreeAsync(inside, stream));
  SHOW(cuMemAllocAsync(&inside, 0, stream));
  SHOW(cuMemFreeAsync(0, stream));
  SHOW(cuMemFreeAsync(outside, stream));
  SHOW(cuStreamEndCapture(stream, &graph));
  SHOW(cuGraphGetNodes(graph, NULL, &count));
  SHOW(count);
  usage("after a capture");
}

void pool_reset(void) {
  DO(create(PINNED, ON_DEVICE(0), 0, 0));
  CUdeviceptr a = take(512, NULL), b;
  DO(cuMemAllocAsync(&b, 512, NULL));
  DO(poke(a, 5));
  DO(poke(b, 6));
  SHOW(cudaDeviceReset());
  DO(cudaSetDevice(0));
  SHOW(peek(a));
  SHOW(peek(b));
  usage("after a reset");
}
