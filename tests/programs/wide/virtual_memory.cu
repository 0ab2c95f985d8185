// The virtual memory API: reserve, map, grow in place, remap in another order, alias.
// flags: -lcuda
#include <cuda.h>

#include "../common.h"

#define DRIVER(call)                                                                               \
  if (CUresult status = (call)) printf("line %d failed: %d\n", __LINE__, status), exit(1)

constexpr int N = 256;

__global__ void fill(u32 *v, u32 seed) {
  v[threadIdx.x] = Rng(seed * N + threadIdx.x).next();
}

static size_t page;

static void map(CUdeviceptr at, CUmemGenericAllocationHandle memory) {
  CUmemAccessDesc access = {};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  DRIVER(cuMemMap(at, page, 0, memory, 0));
  DRIVER(cuMemSetAccess(at, page, &access, 1));
}

static void show(const char *label, CUdeviceptr at, int count) {
  std::vector<u32> host(count);
  SYNC();
  DRIVER(cuMemcpyDtoH(host.data(), at, count * sizeof(u32)));
  print_hash(label, host);
}

int main() {
  CHECK(cudaSetDevice(0));
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  DRIVER(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));

  CUdeviceptr base;
  CUmemGenericAllocationHandle a, b;
  DRIVER(cuMemAddressReserve(&base, 3 * page, 0, 0, 0));
  DRIVER(cuMemCreate(&a, page, &properties, 0));
  DRIVER(cuMemCreate(&b, page, &properties, 0));

  map(base, a);
  fill<<<1, N>>>((u32 *)base, 1);
  show("first page", base, N);

  map(base + page, b);
  CUdeviceptr seam = base + page - N / 2 * sizeof(u32);
  fill<<<1, N>>>((u32 *)seam, 2);
  show("first page after growing", base, N);
  show("across the seam", seam, N);
  show("start of the second page", base + page, N / 2);

  DRIVER(cuMemUnmap(base, page));
  DRIVER(cuMemUnmap(base + page, page));
  map(base, b);
  map(base + page, a);
  show("swapped, low page", base, N / 2);
  show("swapped, high page", base + page, N);

  map(base + 2 * page, a);
  fill<<<1, N>>>((u32 *)(base + 2 * page), 3);
  show("written through an alias", base + page, N);

  for (int i = 0; i < 3; i++) DRIVER(cuMemUnmap(base + i * page, page));
  DRIVER(cuMemRelease(a));
  DRIVER(cuMemRelease(b));
  DRIVER(cuMemAddressFree(base, 3 * page));
}
