// Virtual memory management.
#include <unistd.h>

#include "probe.h"

#define PAGE (2 * MIB)
#define PINNED CU_MEM_ALLOCATION_TYPE_PINNED

static CUmemGenericAllocationHandle handle;

static CUresult create(size_t size, CUmemAllocationType type, CUmemLocation location, int handles) {
  CUmemAllocationProp properties = {
      .type = type, .requestedHandleTypes = handles, .location = location};
  return cuMemCreate(&handle, size, &properties, 0);
}

static long long granularity(CUmemAllocationType type, CUmemLocation location, int option) {
  size_t size = 0;
  CUmemAllocationProp properties = {.type = type, .location = location};
  CUresult status = cuMemGetAllocationGranularity(&size, &properties, option);
  return status ? -(long long)status : (long long)size;
}

static CUresult allow(CUdeviceptr address, size_t size, CUmemLocation location, int flags) {
  return cuMemSetAccess(address, size, &(CUmemAccessDesc){location, flags}, 1);
}

static long long access_at(CUdeviceptr address, CUmemLocation location) {
  unsigned long long flags = 0;
  CUresult status = cuMemGetAccess(&flags, &location, address);
  return status ? -(long long)status : (long long)flags;
}

static CUdeviceptr reserve(size_t size) {
  CUdeviceptr base = 0;
  DO(cuMemAddressReserve(&base, size, 0, 0, 0));
  return base;
}

static void map_new(CUdeviceptr address, size_t size) {
  DO(create(size, PINNED, ON_DEVICE(0), 0));
  DO(cuMemMap(address, size, 0, handle, 0));
}

void virtual_handles(void) {
  SHOW(granularity(PINNED, ON_DEVICE(0), 0));
  SHOW(granularity(PINNED, ON_DEVICE(0), 1));
  SHOW(granularity(PINNED, ON_DEVICE(0), 2));
  SHOW(granularity(PINNED, ON_DEVICE(9), 0));
  SHOW(granularity(PINNED, ON_HOST, 0));
  SHOW(granularity(PINNED, ON_NODE(0), 0));
  SHOW(granularity(PINNED, NOWHERE, 0));
  SHOW(granularity(0, ON_DEVICE(0), 0));
  SHOW(create(0, PINNED, ON_DEVICE(0), 0));
  SHOW(create(MIB, PINNED, ON_DEVICE(0), 0));
  SHOW(create((size_t)1 << 44, PINNED, ON_DEVICE(0), 0));
  SHOW(create(PAGE, 0, ON_DEVICE(0), 0));
  SHOW(create(PAGE, CU_MEM_ALLOCATION_TYPE_MANAGED, ON_DEVICE(0), 0));
  SHOW(create(PAGE, PINNED, ON_DEVICE(9), 0));
  SHOW(create(PAGE, PINNED, NOWHERE, 0));
  SHOW(create(PAGE, PINNED, ON_THIS_NODE, 0));
  SHOW(create(PAGE, PINNED, ON_NODE(99), 0));
  SHOW(create(PAGE, PINNED, ON_HOST, 1));
  SHOW(create(PAGE, PINNED, ON_DEVICE(0), 2));
  SHOW(create(PAGE, PINNED, ON_DEVICE(0), 0));
  int file = -1;
  SHOW(cuMemExportToShareableHandle(&file, handle, 1, 0));
  SHOW(cuMemRelease(handle));

  CUmemAllocationProp wanted = {.type = PINNED,
                                .requestedHandleTypes = 1,
                                .location = ON_DEVICE(0),
                                .allocFlags.compressionType = 1};
  CUmemAllocationProp given = {0};
  SHOW(cuMemCreate(&handle, PAGE, &wanted, 1));
  SHOW(cuMemCreate(&handle, PAGE, &wanted, 0));
  SHOW(cuMemGetAllocationPropertiesFromHandle(&given, handle));
  printf("type %d, handles %d, location %d %d, compression %d\n", given.type,
         given.requestedHandleTypes, given.location.type, given.location.id,
         given.allocFlags.compressionType);
  SHOW(cuMemExportToShareableHandle(&file, handle, 0, 0));
  SHOW(cuMemExportToShareableHandle(&file, handle, 2, 0));
  SHOW(cuMemExportToShareableHandle(&file, handle, 1, 1));
  SHOW(cuMemExportToShareableHandle(&file, handle, 1, 0));
  CUmemGenericAllocationHandle again = 0;
  SHOW(cuMemImportFromShareableHandle(&again, as_pointer(file), 0));
  SHOW(cuMemImportFromShareableHandle(&again, as_pointer(file), 1));
  SHOW(again == handle);
  close(file);
  SHOW(cuMemImportFromShareableHandle(&again, as_pointer(STDOUT_FILENO), 1));
  SHOW(cuMemRelease(0));
}

void virtual_mappings(void) {
  CUdeviceptr base = 0, other = 0;
  SHOW(cuMemAddressReserve(&base, 0, 0, 0, 0));
  SHOW(cuMemAddressReserve(&base, 4096, 0, 0, 0));
  SHOW(cuMemAddressReserve(&base, MIB, 0, 0, 0));
  SHOW(cuMemAddressReserve(&base, PAGE, 3, 0, 0));
  SHOW(cuMemAddressReserve(&base, PAGE, 0, 0, 1));
  SHOW(cuMemAddressReserve(&base, PAGE, 0, 100, 0));
  SHOW(cuMemAddressReserve(&base, (size_t)1 << 60, 0, 0, 0));
  SHOW(cuMemAddressReserve(&base, PAGE, 64 * MIB, 0, 0));
  SHOW(base % (64 * MIB));
  SHOW(cuMemAddressReserve(&other, PAGE, 0, base, 0));
  SHOW(other == base);

  base = reserve(8 * PAGE);
  describe("reserved", base);
  SHOW(cuMemAddressFree(base, PAGE));
  SHOW(cuMemAddressFree(base + PAGE, 7 * PAGE));
  DO(create(2 * PAGE, PINNED, ON_DEVICE(0), 0));
  SHOW(cuMemMap(base + 4096, 2 * PAGE, 0, handle, 0));
  SHOW(cuMemMap(base, 0, 0, handle, 0));
  SHOW(cuMemMap(base, MIB, 0, handle, 0));
  SHOW(cuMemMap(base, 3 * PAGE, 0, handle, 0));
  SHOW(cuMemMap(base, 2 * PAGE, 0, handle, 1));
  SHOW(cuMemMap(base + 5 * PAGE, PAGE, 0, handle, 0));
  SHOW(cuMemMap(base + 6 * PAGE, PAGE, PAGE, handle, 0));
  SHOW(cuMemMap(base, 2 * PAGE, 0, handle, 0));
  SHOW(cuMemMap(base + PAGE, 2 * PAGE, 0, handle, 0));
  CUmemGenericAllocationHandle found = 0;
  SHOW(cuMemRetainAllocationHandle(&found, as_pointer(base + 100)));
  SHOW(found == handle);
  SHOW(cuMemRelease(found));
  SHOW(cuMemRelease(handle));
  SHOW(cuMemRetainAllocationHandle(&found, as_pointer(base)));
  SHOW(found == handle);
  SHOW(cuMemRelease(found));
  SHOW(cuMemRetainAllocationHandle(&found, as_pointer(base + 4 * PAGE)));
  DO(cuMemAlloc(&other, PAGE));
  SHOW(cuMemRetainAllocationHandle(&found, as_pointer(other)));
  SHOW(cuMemUnmap(other, PAGE));
  SHOW(cuMemFree(base));
  SHOW(cuMemUnmap(base, PAGE));
  SHOW(cuMemUnmap(base + PAGE, PAGE));
  SHOW(cuMemUnmap(base + 4 * PAGE, PAGE));
  SHOW(cuMemUnmap(base, 0));
  map_new(base + 2 * PAGE, PAGE);
  SHOW(cuMemUnmap(base, 3 * PAGE));
  map_new(base, PAGE);
  map_new(base + 2 * PAGE, PAGE);
  SHOW(cuMemUnmap(base, 4 * PAGE));
  SHOW(access_at(base, ON_DEVICE(0)));
  base = reserve(PAGE);
  map_new(base, PAGE);
  SHOW(cuMemAddressFree(base, PAGE));
  SHOW(cuMemUnmap(base, PAGE));
  SHOW(cuMemAddressFree(base, PAGE));
  SHOW(cuMemAddressFree(0, 0));
}

void virtual_access(void) {
  CUdeviceptr base = reserve(8 * PAGE), second = base + 2 * PAGE;
  map_new(base, 2 * PAGE);
  map_new(second, PAGE);
  describe("closed", second);
  SHOW(access_at(base, ON_DEVICE(0)));
  SHOW(access_at(base + 4 * PAGE, ON_DEVICE(0)));
  SHOW(access_at(base, ON_DEVICE(9)));
  SHOW(access_at(base, ON_HOST));
  SHOW(allow(base, 4 * PAGE, ON_DEVICE(0), 3));
  SHOW(allow(base, PAGE, ON_DEVICE(0), 3));
  SHOW(allow(base, 0, ON_DEVICE(0), 3));
  SHOW(allow(base, 2 * PAGE, ON_DEVICE(9), 3));
  SHOW(allow(base, 2 * PAGE, ON_DEVICE(0), 2));
  SHOW(allow(base, 2 * PAGE, ON_HOST, 3));
  SHOW(allow(base, 2 * PAGE, NOWHERE, 3));
  SHOW(cuMemSetAccess(base, 2 * PAGE, &(CUmemAccessDesc){0}, 0));
  SHOW(allow(base, 3 * PAGE, ON_DEVICE(0), 3));
  SHOW(access_at(second + 100, ON_DEVICE(0)));
  describe("open", second);
  uint32_t words[2] = {0};
  SHOW(cuMemsetD32(second - 4, 9, 2));
  SHOW(cuMemcpyDtoH(words, second - 4, 8));
  SHOW(words[0] + words[1]);
  SHOW(cuMemcpyDtoH(words, second + PAGE - 4, 8));
  SHOW(cudaMemcpy(words, as_pointer(base + 4 * PAGE), 4, cudaMemcpyDeviceToHost));
  SHOW(cuMemFreeAsync(second, NULL));
  SHOW(allow(second, PAGE, ON_DEVICE(0), 1));
  SHOW(access_at(second, ON_DEVICE(0)));
  SHOW(peek(second));
  add_one(base, second, NULL);
  SHOW(peek(base));
  SHOW(cudaDeviceReset());
  DO(cudaSetDevice(0));
  SHOW(peek(base));
  SHOW(poke(second, 1));
  SHOW(allow(second, PAGE, ON_DEVICE(0), 0));
  SHOW(access_at(second, ON_DEVICE(0)));
  SHOW(peek(second));
}

static void try_place(const char *label, CUmemLocation location) {
  CUdeviceptr base = reserve(PAGE);
  SHOW(create(PAGE, PINNED, location, 0));
  SHOW(cuMemMap(base, PAGE, 0, handle, 0));
  SHOW(access_at(base, location));
  SHOW(allow(base, PAGE, ON_DEVICE(0), 3));
  SHOW(allow(base, PAGE, location, 3));
  SHOW(access_at(base, location));
  describe(label, base);
  if (access_at(base, location) != 3) return;
  *(uint32_t *)as_pointer(base) = 41;
  add_one(base, base, NULL);
  DO(cuCtxSynchronize());
  SHOW(*(uint32_t *)as_pointer(base));
}

void virtual_places(void) {
  try_place("node", ON_NODE(0));
  try_place("host", ON_HOST);
}

void virtual_fault(void) {
  CUdeviceptr base = reserve(PAGE);
  map_new(base, PAGE);
  DO(allow(base, PAGE, ON_DEVICE(0), 1));
  add_one(base, base, NULL);
  SHOW(cuCtxSynchronize());
}
