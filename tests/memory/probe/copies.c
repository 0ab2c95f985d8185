// Batches of copies, pointers' attributes, and what a lone device says about peers.
#include <stdlib.h>

#include "probe.h"

static CUdeviceptr new_memory(size_t size) {
  CUdeviceptr memory = 0;
  DO(cuMemAlloc(&memory, size));
  DO(cuMemsetD8(memory, 0, size));
  DO(cuCtxSynchronize());
  return memory;
}

void batches(void) {
  CUstream stream = new_stream();
  CUdeviceptr memory = new_memory(64);
  uint32_t *pinned, pageable = 7;
  DO(cuMemAllocHost((void **)&pinned, 4));
  *pinned = 5;
  CUdeviceptr to[] = {memory, memory + 4}, from[] = {(uintptr_t)pinned, (uintptr_t)&pageable};
  size_t sizes[] = {4, 4}, firsts[] = {0, 1};
  CUmemcpyAttributes orders[] = {{.srcAccessOrder = 1}, {.srcAccessOrder = 2}};
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, orders, firsts, 2, stream));
  pageable = 8;
  DO(cuStreamSynchronize(stream));
  SHOW(peek(memory));
  SHOW(peek(memory + 4));
  close_gate(stream);
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 1, orders + 1, firsts, 1, stream));
  *pinned = 6;
  open_gate();
  DO(cuStreamSynchronize(stream));
  SHOW(peek(memory));

  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, orders, firsts, 2, NULL));
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, orders, firsts, 2, CU_STREAM_PER_THREAD));
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 0, orders, firsts, 0, stream));
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, orders, firsts, 0, stream));
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 1, orders, firsts, 2, stream));
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, orders, firsts + 1, 1, stream));
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, orders, (size_t[]){0, 0}, 2, stream));
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, &(CUmemcpyAttributes){0}, firsts, 1, stream));
  SHOW(cuMemcpyBatchAsync(to, from, (size_t[]){4, 0}, 2, orders, firsts, 1, stream));
  DO(cuCtxSynchronize());
  *pinned = 9;
  SHOW(cuMemcpyBatchAsync(to, from, (size_t[]){4, 64}, 2, orders, firsts, 1, stream));
  DO(cuCtxSynchronize());
  SHOW(peek(memory));
  orders[0].flags = 2;
  SHOW(cuMemcpyBatchAsync(to, from, sizes, 2, orders, firsts, 1, stream));
  DO(cuCtxSynchronize());
}

void batches_3d(void) {
  CUstream stream = new_stream();
  uint8_t bytes[64];
  for (int i = 0; i < 64; i++) bytes[i] = i + 1;
  CUdeviceptr memory = new_memory(64);
  const CUDA_MEMCPY3D_BATCH_OP good = {.src = {1, .op.ptr = {(uintptr_t)bytes, 8, 4}},
                                       .dst = {1, .op.ptr = {memory, 0, 0}},
                                       .extent = {4, 2, 2},
                                       .srcAccessOrder = 2};
  CUDA_MEMCPY3D_BATCH_OP op = good;
  SHOW(cuMemcpy3DBatchAsync(1, &op, 0, stream));
  DO(cuStreamSynchronize(stream));
  for (int i = 0; i < 20; i += 4) printf("%08llx\n", peek(memory + i));
  SHOW(cuMemcpy3DBatchAsync(1, &op, 0, NULL));
  SHOW(cuMemcpy3DBatchAsync(1, &op, 1, stream));
  SHOW(cuMemcpy3DBatchAsync(0, &op, 0, stream));
#define WITH(change) (op = good, op.change, cuMemcpy3DBatchAsync(1, &op, 0, stream))
  SHOW(WITH(extent.depth = 0));
  SHOW(WITH(src.op.ptr.rowLength = 2));
  SHOW(WITH(src.op.ptr.layerHeight = 1));
  SHOW(WITH(dst.op.ptr.rowLength = 32));
  SHOW(WITH(src.type = 0));
  SHOW(WITH(srcAccessOrder = 0));
#undef WITH
  DO(cuCtxSynchronize());
}

void pointers(void) {
  CUdeviceptr managed;
  void *pinned, *pageable = aligned_alloc(4096, 8192);
  DO(cuMemAllocManaged(&managed, 5000, CU_MEM_ATTACH_GLOBAL));
  DO(cuMemAllocHost(&pinned, 5000));
  describe("plain", new_memory(5000));
  describe("managed", managed);
  describe("pinned", (uintptr_t)pinned);
  describe("pageable", (uintptr_t)pageable);
  DO(cuMemHostRegister(pageable, 8192, 0));
  describe("registered", (uintptr_t)pageable);
  DO(cuMemHostUnregister(pageable));
  DO(cuMemHostRegister(pageable, 8192, CU_MEMHOSTREGISTER_READ_ONLY));
  describe("read only", (uintptr_t)pageable);
  DO(cuMemHostUnregister(pageable));
  free(pageable);
}

void one_device(void) {
  int answer = 77;
  SHOW(cudaDeviceCanAccessPeer(&answer, 0, 0));
  SHOW(answer);
  SHOW(cudaDeviceCanAccessPeer(&answer, 0, 1));
  SHOW(cuDeviceCanAccessPeer(&answer, 0, 0));
  SHOW(cuDeviceCanAccessPeer(&answer, 1, 0));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceEnablePeerAccess(1, 0));
  SHOW(cudaDeviceEnablePeerAccess(0, 1));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaDeviceDisablePeerAccess(1));
  SHOW(cudaDeviceGetP2PAttribute(&answer, 1, 0, 0));
  SHOW(cuDeviceGetP2PAttribute(&answer, 1, 0, 0));
  SHOW(cuDeviceGetP2PAttribute(&answer, 1, 0, 1));
  unsigned capabilities = 0;
  for (CUatomicOperation operation = 0; operation <= CU_ATOMIC_OPERATION_MAX; operation++) {
    CUresult status = cuDeviceGetHostAtomicCapabilities(&capabilities, &operation, 1, 0);
    printf("host atomic %d: %d, %#x\n", operation, status, status ? 0 : capabilities);
  }
  SHOW(cuDeviceGetHostAtomicCapabilities(&capabilities, &(CUatomicOperation){0}, 0, 0));
  SHOW(cuDeviceGetP2PAtomicCapabilities(&capabilities, &(CUatomicOperation){0}, 1, 0, 0));

  CUdeviceptr a = new_memory(64), b = new_memory(64);
  DO(poke(b, 3));
  SHOW(cudaMemcpyPeer(as_pointer(a), 0, as_pointer(b), 0, 4));
  SHOW(peek(a));
  SHOW(cudaMemcpyPeer(as_pointer(a), 0, as_pointer(b), 1, 4));
  SHOW(cudaMemcpyPeer(as_pointer(a), 0, as_pointer(b), 0, 65));
  SHOW(cudaMemcpyPeer(NULL, 0, NULL, 0, 0));
  SHOW(cudaMemcpyPeer(as_pointer(a), 0, &answer, 0, 4));
  struct cudaMemcpy3DPeerParms box = {.srcPtr = {as_pointer(b), 16, 16, 2},
                                      .dstPtr = {as_pointer(a), 16, 16, 2},
                                      .dstPos = {4, 1, 1},
                                      .extent = {4, 1, 1}};
  SHOW(cudaMemcpy3DPeer(&box));
  SHOW(peek(a + 52));
  box.dstDevice = 1;
  SHOW(cudaMemcpy3DPeer(&box));

  CUcontext first, second;
  DO(cuCtxGetCurrent(&first));
  DO(cuCtxCreate(&second, NULL, 0, 0));
  SHOW(cuCtxEnablePeerAccess(second, 0));
  SHOW(cuCtxEnablePeerAccess(first, 1));
  SHOW(cuCtxEnablePeerAccess(first, 0));
  SHOW(cuCtxDisablePeerAccess(first));
  CUdeviceptr c = new_memory(64);
  SHOW(cuMemcpyPeer(c, second, b, first, 4));
  SHOW(peek(c));
  SHOW(cuCtxEnablePeerAccess(NULL, 0));
  SHOW(cuMemcpyPeer(c, NULL, b, NULL, 4));
}
