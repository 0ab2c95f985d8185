// Hints about managed memory.
#include "probe.h"

enum { PAGE = 4096, SIZE = 16 * PAGE, READ_MOSTLY = 1, PREFER = 3, ACCESSED_BY = 5, UNDO = 1 };

static CUdeviceptr new_managed(size_t size) {
  CUdeviceptr memory = 0;
  DO(cuMemAllocManaged(&memory, size, CU_MEM_ATTACH_GLOBAL));
  return memory;
}

// Prints every attribute of a range; ACCESSED_BY has room for three.
static void hints(const char *label, CUdeviceptr start, size_t size) {
  printf("%s:", label);
  for (int attribute = 1; attribute <= 8; attribute++) {
    int values[3] = {77, 77, 77}, count = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY ? 3 : 1;
    CUresult status = cuMemRangeGetAttribute(values, count * sizeof(int), attribute, start, size);
    if (status) printf(" error %d", status);
    for (int i = 0; i < count && !status; i++) printf("%c%d", i ? ',' : ' ', values[i]);
  }
  printf("\n");
}

void managed_advice(void) {
  CUdeviceptr memory = new_managed(SIZE), plain;
  DO(cuMemAlloc(&plain, SIZE));
  hints("fresh", memory, SIZE);
  SHOW(cuMemAdvise(memory + PAGE + 100, PAGE, READ_MOSTLY, NOWHERE));
  SHOW(cuMemAdvise(memory + PAGE + 100, PAGE, READ_MOSTLY, ON_DEVICE(9)));
  SHOW(cuMemAdvise(memory + PAGE + 100, PAGE, READ_MOSTLY, ON_DEVICE(0)));
  hints("pages 1 and 2", memory + PAGE, 2 * PAGE);
  hints("pages 1 to 3", memory + PAGE, 2 * PAGE + 1);
  SHOW(cuMemAdvise(memory, SIZE, PREFER, ON_DEVICE(0)));
  SHOW(cuMemAdvise(memory + 2 * PAGE, PAGE, PREFER, ON_HOST));
  SHOW(cuMemAdvise(memory + 3 * PAGE, PAGE, PREFER, ON_NODE(0)));
  SHOW(cuMemAdvise(memory, SIZE, ACCESSED_BY, ON_DEVICE(0)));
  SHOW(cuMemAdvise(memory, 3 * PAGE, ACCESSED_BY, ON_HOST));
  hints("page 1", memory + PAGE, 1);
  hints("page 2", memory + 2 * PAGE, 1);
  hints("pages 2 and 3", memory + 2 * PAGE, 2 * PAGE);
  hints("all", memory, SIZE);
  SHOW(cuMemAdvise(memory, SIZE, READ_MOSTLY + UNDO, ON_HOST));
  SHOW(cuMemAdvise(memory, SIZE, PREFER + UNDO, NOWHERE));
  SHOW(cuMemAdvise(memory, SIZE, PREFER + UNDO, ON_HOST));
  SHOW(cuMemAdvise(memory, SIZE, ACCESSED_BY + UNDO, ON_DEVICE(0)));

  SHOW(cuMemAdvise(memory, SIZE, 0, ON_HOST));
  SHOW(cuMemAdvise(memory, SIZE, 7, ON_HOST));
  SHOW(cuMemAdvise(memory, 0, PREFER, ON_HOST));
  SHOW(cuMemAdvise(memory, SIZE + 1, PREFER, ON_HOST));
  SHOW(cuMemAdvise(memory, SIZE, PREFER, ON_DEVICE(9)));
  SHOW(cuMemAdvise(memory, SIZE, PREFER, ON_DEVICE(-1)));
  SHOW(cuMemAdvise(memory, SIZE, PREFER, ON_NODE(99)));
  SHOW(cuMemAdvise(memory, SIZE, PREFER, NOWHERE));
  SHOW(cuMemAdvise(memory, SIZE, PREFER, ON_THIS_NODE));
  SHOW(cuMemAdvise(memory, SIZE, ACCESSED_BY, ON_NODE(0)));
  SHOW(cuMemAdvise(memory, SIZE, ACCESSED_BY, ON_DEVICE(9)));
  SHOW(cuMemAdvise(plain, SIZE, PREFER, ON_HOST));
  SHOW(cuMemAdvise((uintptr_t)&plain, 8, PREFER, ON_HOST));
  SHOW(cudaMemAdvise(as_pointer(memory), SIZE, PREFER, (struct cudaMemLocation){1, 9}));
  SHOW(cudaMemAdvise(as_pointer(memory), 0, PREFER, (struct cudaMemLocation){1, 0}));
  SHOW(cuMemAdvise(new_managed(100), PAGE, PREFER, ON_HOST));

  int values[4] = {0};
  SHOW(cuMemRangeGetAttribute(values, 8, 1, memory, SIZE));
  SHOW(cuMemRangeGetAttribute(values, 6, 3, memory, SIZE));
  SHOW(cuMemRangeGetAttribute(values, 0, 3, memory, SIZE));
  SHOW(cuMemRangeGetAttribute(values, 4, 9, memory, SIZE));
  SHOW(cuMemRangeGetAttribute(values, 4, 1, memory, 0));
  SHOW(cuMemRangeGetAttribute(values, 4, 1, memory, SIZE + 1));
  SHOW(cuMemRangeGetAttribute(values, 4, 1, plain, SIZE));
  void *places[] = {values, values + 1};
  size_t sizes[] = {4, 8};
  enum cudaMemRangeAttribute which[] = {1, 3};
  SHOW(cudaMemRangeGetAttributes(places, sizes, which, 2, as_pointer(memory), PAGE));
  printf("%d %d %d\n", values[0], values[1], values[2]);
  SHOW(cudaMemRangeGetAttributes(places, sizes, which, 0, as_pointer(memory), PAGE));
}

void managed_prefetch(void) {
  CUdeviceptr memory = new_managed(SIZE), plain;
  CUstream stream = new_stream();
  void *pinned;
  DO(cuMemAlloc(&plain, SIZE));
  DO(cuMemAllocHost(&pinned, SIZE));
  SHOW(cuMemPrefetchAsync(memory, SIZE, ON_DEVICE(0), 0, stream));
  DO(cuStreamSynchronize(stream));
  hints("on the device", memory, SIZE);
  SHOW(cuMemPrefetchAsync(memory, 1, ON_HOST, 0, NULL));
  SHOW(cuMemPrefetchAsync(memory + PAGE, 1, ON_NODE(0), 0, NULL));
  DO(cuCtxSynchronize());
  hints("page 0", memory, PAGE);
  hints("page 1", memory + PAGE, PAGE);
  hints("all", memory, SIZE);
  SHOW(cuMemPrefetchAsync(memory, SIZE, ON_THIS_NODE, 0, stream));
  SHOW(cuMemPrefetchAsync(memory, 0, ON_HOST, 0, stream));
  SHOW(cudaMemPrefetchAsync(as_pointer(memory), 0, (struct cudaMemLocation){1, 0}, 0, stream));
  SHOW(cudaMemPrefetchAsync(NULL, 0, (struct cudaMemLocation){1, 0}, 0, stream));
  SHOW(cuMemPrefetchAsync(memory, SIZE + 1, ON_HOST, 0, stream));
  SHOW(cuMemPrefetchAsync(memory, SIZE, ON_HOST, 1, stream));
  SHOW(cuMemPrefetchAsync(memory, SIZE, ON_DEVICE(9), 0, stream));
  SHOW(cuMemPrefetchAsync(memory, SIZE, ON_DEVICE(-1), 0, stream));
  SHOW(cuMemPrefetchAsync(memory, SIZE, NOWHERE, 0, stream));
  SHOW(cuMemPrefetchAsync(plain, SIZE, ON_DEVICE(0), 0, stream));
  SHOW(cuMemPrefetchAsync((uintptr_t)pinned, SIZE, ON_DEVICE(0), 0, stream));
  SHOW(cuMemPrefetchAsync((uintptr_t)&plain, 8, ON_DEVICE(0), 0, stream));
  DO(cuCtxSynchronize());

  CUdeviceptr starts[] = {new_managed(SIZE), new_managed(SIZE), new_managed(SIZE)};
  size_t sizes[] = {SIZE, SIZE, SIZE}, firsts[] = {0, 2};
  CUmemLocation places[] = {ON_DEVICE(0), ON_HOST};
  SHOW(cuMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 0, stream));
  DO(cuCtxSynchronize());
  hints("second", starts[1], SIZE);
  SHOW(cuMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 0, NULL));
  SHOW(cuMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 1, stream));
  SHOW(cuMemPrefetchBatchAsync(starts, sizes, 2, places, firsts, 2, 0, stream));
  SHOW(cuMemPrefetchBatchAsync(starts, sizes, 3, places, firsts + 1, 1, 0, stream));
  SHOW(cuMemPrefetchBatchAsync(starts, sizes, 0, places, firsts, 0, 0, stream));
  SHOW(cuMemDiscardBatchAsync(starts, sizes, 3, 0, stream));
  SHOW(cuMemDiscardBatchAsync(starts, sizes, 3, 0, NULL));
  SHOW(cuMemDiscardBatchAsync(starts, sizes, 0, 0, stream));
  SHOW(cuMemDiscardBatchAsync(&plain, sizes, 1, 0, stream));
  SHOW(cuMemDiscardAndPrefetchBatchAsync(starts, sizes, 3, places, firsts, 1, 0, stream));
  SHOW(cuCtxSynchronize());
  hints("third again", starts[2], SIZE);
}

static CUstream capturing;

static void begin_capture(void) {
  DO(cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static void end_capture(void) {
  CUgraph graph = NULL;
  size_t count = 0;
  CUresult status = cuStreamEndCapture(capturing, &graph);
  if (graph) DO(cuGraphGetNodes(graph, NULL, &count));
  printf("the capture ends with %d and %zu nodes\n", status, count);
}

#define CAPTURED(...)                                                                              \
  (begin_capture(), printf("%s -> %d\n", #__VA_ARGS__, __VA_ARGS__), end_capture())

void managed_capture(void) {
  CUdeviceptr memory = new_managed(SIZE), other = new_managed(SIZE), pooled;
  size_t size = SIZE, first = 0;
  CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  capturing = new_stream();
  CUstream idle = new_stream();
  CAPTURED(cuMemPrefetchAsync(memory, SIZE, ON_DEVICE(0), 0, capturing));
  CAPTURED(cuStreamAttachMemAsync(capturing, memory, 0, 4));
  CAPTURED(cuMemAdvise(memory, SIZE, PREFER, ON_HOST));
  CAPTURED(cuMemDiscardBatchAsync(&memory, &size, 1, 0, capturing));
  CAPTURED(cuMemcpyBatchAsync(&memory, &other, &size, 1, &order, &first, 1, capturing));
  CAPTURED(cudaMemcpyPeerAsync(as_pointer(memory), 0, as_pointer(other), 0, 8, capturing));
  CAPTURED(cuMemAllocAsync(&pooled, 512, idle));
}
