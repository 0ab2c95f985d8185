// Memory and events between two processes, which take turns so that their lines keep their order.
#include <string.h>
#include <unistd.h>

#include "probe.h"

static void await_turn(void) {
  char turn;
  hear(&turn, 1);
}

void share_memory(void) {
  CUdeviceptr first, memory, other;
  CUipcMemHandle handle = {0}, again = {0};
  void *host;
  DO(cuMemAllocManaged(&other, 4096, CU_MEM_ATTACH_GLOBAL));
  SHOW(cuIpcGetMemHandle(&handle, other));
  DO(cuMemAllocHost(&host, 4096));
  SHOW(cuIpcGetMemHandle(&handle, (uintptr_t)host));
  DO(cuMemAllocAsync(&other, 4096, NULL));
  SHOW(cuIpcGetMemHandle(&handle, other));
  SHOW(cuIpcGetMemHandle(&handle, (uintptr_t)&handle));
  SHOW(cuIpcGetMemHandle(&handle, 0));
  DO(cuMemAlloc(&first, 512));
  DO(cuMemAlloc(&memory, 10000));
  DO(poke(memory, 10));
  SHOW(cuIpcGetMemHandle(&handle, memory));
  SHOW(cuIpcGetMemHandle(&again, memory));
  SHOW(memcmp(&handle, &again, sizeof handle) == 0);
  SHOW(cuIpcGetMemHandle(&again, memory + 1024));
  SHOW(cuIpcOpenMemHandle(&other, handle, 1));
  SHOW(cuIpcCloseMemHandle(memory));
  start_partner("share_memory_partner", -1);
  tell(&handle, sizeof handle);
  tell(&again, sizeof again);
  join_partner();
  SHOW(peek(memory + 9996));
  SHOW(cuMemFree(memory));
}

void share_memory_partner(void) {
  CUipcMemHandle handle, inner, again;
  CUdeviceptr memory = 0, other = 0;
  meet_partner();
  hear(&handle, sizeof handle);
  hear(&inner, sizeof inner);
  SHOW(cuIpcOpenMemHandle(&memory, handle, 2));
  SHOW(cuIpcOpenMemHandle(&memory, handle, 0));
  if (memory) DO(cuIpcCloseMemHandle(memory));
  SHOW(cuIpcOpenMemHandle(&memory, handle, 1));
  describe("opened", memory);
  SHOW(cuIpcOpenMemHandle(&other, handle, 1));
  SHOW(other - memory);
  SHOW(cuIpcCloseMemHandle(other));
  add_one(memory + 9996, memory, NULL);
  SHOW(cuCtxSynchronize());
  SHOW(cuIpcOpenMemHandle(&other, inner, 1));
  SHOW(other - memory);
  SHOW(cuIpcCloseMemHandle(other));
  SHOW(cuIpcGetMemHandle(&again, memory));
  SHOW(cuIpcCloseMemHandle(memory));
  SHOW(cuIpcCloseMemHandle(memory));
  SHOW(cuIpcOpenMemHandle(&memory, handle, 1));
  SHOW(cuMemFree(memory));
  SHOW(cuIpcOpenMemHandle(&other, (CUipcMemHandle){0}, 1));
}

void share_event(void) {
  CUevent plain, event, opened;
  CUipcEventHandle handle = {0};
  CUipcMemHandle memory_handle;
  CUdeviceptr memory;
  CUstream stream = new_stream();
  DO(cuEventCreate(&plain, CU_EVENT_DISABLE_TIMING));
  DO(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS));
  DO(cuMemAlloc(&memory, 8));
  DO(cuMemsetD32(memory, 0, 2));
  DO(cuIpcGetMemHandle(&memory_handle, memory));
  SHOW(cuIpcGetEventHandle(&handle, plain));
  SHOW(cuIpcGetEventHandle(&handle, event));
  SHOW(cuIpcOpenEventHandle(&opened, handle));
  start_partner("share_event_partner", -1);
  tell(&handle, sizeof handle);
  tell(&memory_handle, sizeof memory_handle);
  await_turn();

  close_gate(stream);
  DO(cuMemsetD32Async(memory, 10, 1, stream));
  DO(cuEventRecord(event, stream));
  take_turns();
  SHOW(cuEventQuery(event));
  open_gate();
  SHOW(cuEventSynchronize(event));
  SHOW(peek(memory + 4));
  tell("", 1);
  join_partner();
  SHOW(cuEventDestroy(event));
}

void share_event_partner(void) {
  CUipcEventHandle handle, again;
  CUipcMemHandle memory_handle;
  CUevent event = NULL, other;
  CUdeviceptr memory = 0;
  CUstream stream = new_stream();
  meet_partner();
  hear(&handle, sizeof handle);
  hear(&memory_handle, sizeof memory_handle);
  DO(cuIpcOpenMemHandle(&memory, memory_handle, 1));
  SHOW(cuIpcOpenEventHandle(&event, handle));
  SHOW(cuEventQuery(event));
  add_one(memory + 4, memory, stream);
  DO(cuStreamSynchronize(stream));
  take_turns();

  SHOW(cuEventQuery(event));
  DO(cuStreamWaitEvent(stream, event, 0));
  add_one(memory + 4, memory, stream);
  DO(cuEventRecord(event, stream));
  SHOW(cuStreamQuery(stream));
  take_turns();

  SHOW(cuEventSynchronize(event));
  SHOW(cuIpcGetEventHandle(&again, event));
  SHOW(cuEventDestroy(event));
  SHOW(cuIpcOpenEventHandle(&other, (CUipcEventHandle){0}));
}

void share_pool(void) {
  CUmemPoolProps properties = {
      .allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .handleTypes = 1, .location = ON_DEVICE(0)};
  CUmemoryPool pool, closed;
  CUmemPoolPtrExportData data = {0};
  CUdeviceptr memory, other;
  int file = -1;
  DO(cuDeviceGetDefaultMemPool(&closed, 0));
  SHOW(cuMemPoolExportToShareableHandle(&file, closed, 1, 0));
  DO(cuMemAllocAsync(&other, 512, NULL));
  SHOW(cuMemPoolExportPointer(&data, other));
  DO(cuMemAlloc(&other, 512));
  SHOW(cuMemPoolExportPointer(&data, other));
  DO(cuMemPoolCreate(&pool, &properties));
  DO(cuMemAllocFromPoolAsync(&other, 512, pool, NULL));
  SHOW(cuMemPoolExportPointer(&data, other));
  SHOW(cuMemPoolExportToShareableHandle(&file, pool, 2, 0));
  SHOW(cuMemPoolExportToShareableHandle(&file, pool, 1, 1));
  SHOW(cuMemPoolExportToShareableHandle(&file, pool, 1, 0));
  DO(cuMemAllocFromPoolAsync(&memory, 10000, pool, NULL));
  DO(poke(memory, 10));
  describe("exported", memory);
  SHOW(cuMemPoolExportPointer(&data, memory));
  start_partner("share_pool_partner", file);
  close(file);
  tell(&data, sizeof data);
  join_partner();
  SHOW(peek(memory + 9996));
  SHOW(cuMemFreeAsync(memory, NULL));
  SHOW(cuMemPoolDestroy(pool));
}

void share_pool_partner(void) {
  CUmemoryPool pool = NULL, other;
  CUmemPoolPtrExportData data;
  CUdeviceptr memory = 0, again = 0;
  int file = meet_partner();
  hear(&data, sizeof data);
  SHOW(cuMemPoolImportFromShareableHandle(&pool, as_pointer(file), 1, 1));
  SHOW(cuMemPoolImportFromShareableHandle(&pool, as_pointer(file), 1, 0));
  close(file);
  CUmemAccess_flags flags = 0;
  SHOW(cuMemPoolGetAccess(&flags, pool, &ON_DEVICE(0)));
  SHOW(flags);
  SHOW(cuMemPoolSetAccess(pool, &(CUmemAccessDesc){ON_DEVICE(0), 3}, 1));
  SHOW(cuMemAllocFromPoolAsync(&memory, 512, pool, NULL));
  SHOW(cuDeviceSetMemPool(0, pool));
  SHOW(cuMemPoolImportPointer(&memory, pool, &data));
  describe("imported", memory);
  add_one(memory + 9996, memory, NULL);
  SHOW(cuCtxSynchronize());
  SHOW(cuMemPoolImportPointer(&again, pool, &data));
  SHOW(again == memory);
  SHOW(cuMemFreeAsync(memory, NULL));
  SHOW(cuCtxSynchronize());
  DO(cuDeviceGetDefaultMemPool(&other, 0));
  SHOW(cuMemPoolImportPointer(&again, other, &data));
  SHOW(cuMemPoolExportToShareableHandle(&file, pool, 1, 0));
  SHOW(cuMemPoolImportPointer(&again, pool, &(CUmemPoolPtrExportData){0}));
  SHOW(cuMemPoolDestroy(pool));
  SHOW(cuMemPoolImportFromShareableHandle(&other, as_pointer(STDOUT_FILENO), 1, 0));
}

static CUdeviceptr map(CUmemGenericAllocationHandle handle) {
  CUdeviceptr base = 0;
  DO(cuMemAddressReserve(&base, 4 * MIB, 0, 0, 0));
  DO(cuMemMap(base, 4 * MIB, 0, handle, 0));
  DO(cuMemSetAccess(base, 4 * MIB, &(CUmemAccessDesc){ON_DEVICE(0), 3}, 1));
  return base;
}

void share_virtual(void) {
  CUmemAllocationProp properties = {
      .type = CU_MEM_ALLOCATION_TYPE_PINNED, .requestedHandleTypes = 1, .location = ON_DEVICE(0)};
  CUmemGenericAllocationHandle handle;
  int file = -1;
  DO(cuMemCreate(&handle, 4 * MIB, &properties, 0));
  CUdeviceptr base = map(handle);
  DO(poke(base, 10));
  SHOW(cuMemExportToShareableHandle(&file, handle, 1, 0));
  SHOW(cuMemRelease(handle));
  SHOW(cuIpcGetMemHandle(&(CUipcMemHandle){0}, base));
  start_partner("share_virtual_partner", file);
  close(file);
  join_partner();
  SHOW(peek(base + 4 * MIB - 4));
}

void share_virtual_partner(void) {
  CUmemGenericAllocationHandle handle = 0;
  CUmemAllocationProp given = {0};
  int file = meet_partner();
  SHOW(cuMemImportFromShareableHandle(&handle, as_pointer(file), 1));
  close(file);
  SHOW(cuMemGetAllocationPropertiesFromHandle(&given, handle));
  printf("type %d, handles %d, location %d %d\n", given.type, given.requestedHandleTypes,
         given.location.type, given.location.id);
  CUdeviceptr base = map(handle);
  describe("imported", base);
  add_one(base + 4 * MIB - 4, base, NULL);
  SHOW(cuCtxSynchronize());
  SHOW(cuMemExportToShareableHandle(&file, handle, 1, 0));
  SHOW(cuMemRelease(handle));
  SHOW(cuMemUnmap(base, 4 * MIB));
}
