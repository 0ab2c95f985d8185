// Pools, virtual memory and hints under seeded random use, and the cases that a GPU leaves
// undefined.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

// The forms of CUDA 12 and before.
#undef cuMemAdvise
#undef cuMemPrefetchAsync
CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device);
CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream);

static unsigned below(unsigned limit) {
  static unsigned seed = 1;
  return (unsigned)rand_r(&seed) % limit;
}

static CUmemoryPool new_pool(size_t most) {
  CUmemoryPool pool;
  DO(cuMemPoolCreate(&pool, &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location = ON_DEVICE(0),
                                              .maxSize = most}));
  DO(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(uint64_t){UINT64_MAX}));
  return pool;
}

static uint64_t count_of(CUmemoryPool pool, CUmemPool_attribute attribute) {
  uint64_t bytes;
  DO(cuMemPoolGetAttribute(pool, attribute, &bytes));
  return bytes;
}

// Each allocation is given a number, which is read back just before it is freed. Memory that is
// handed out too soon loses its number.
static void reused_memory_is_never_still_in_use(void **state) {
  (void)state;
  enum { STREAMS = 3, SLOTS = 8, STEPS = 3000 };
  CUmemoryPool pool = new_pool(0);
  CUstream streams[STREAMS] = {new_stream(), new_stream(), new_stream()};
  CUevent event;
  uint32_t *seen, expected[STEPS] = {0};
  struct {
    CUdeviceptr memory;
    CUstream stream;
    uint32_t number;
  } slots[SLOTS] = {0};
  DO(cuEventCreate(&event, 0));
  DO(cuMemAllocHost((void **)&seen, sizeof expected));
  memset(seen, 0, sizeof expected);
  for (uint32_t step = 0; step < STEPS; step++) {
    if (step % 50 == 0) {
      open_gate();
      DO(cuCtxSynchronize());
      close_gate(streams[below(STREAMS)]);
    }
    __auto_type slot = &slots[below(SLOTS)];
    CUstream stream = streams[below(STREAMS)];
    if (!slot->memory) {
      DO(cuMemAllocFromPoolAsync(&slot->memory, 4 + below(3000), pool, slot->stream = stream));
      DO(cuMemsetD32Async(slot->memory, slot->number = step + 1, 1, stream));
      continue;
    }
    if (below(4)) stream = slot->stream;
    DO(cuEventRecord(event, slot->stream));
    DO(cuStreamWaitEvent(stream, event, 0));
    DO(cuMemcpyDtoHAsync(&seen[step], slot->memory, sizeof *seen, stream));
    DO(cuMemFreeAsync(slot->memory, stream));
    expected[step] = slot->number;
    slot->memory = 0;
  }
  open_gate();
  DO(cuCtxSynchronize());
  assert_memory_equal(seen, expected, sizeof expected);
}

static void changing_sizes_do_not_pile_up(void **state) {
  (void)state;
  CUmemoryPool pool = new_pool(0);
  CUdeviceptr memory;
  for (size_t size = MIB; size <= 16 * MIB; size += MIB / 8) {
    DO(cuMemAllocFromPoolAsync(&memory, size, pool, NULL));
    DO(cuMemFreeAsync(memory, NULL));
  }
  DO(cuCtxSynchronize());
  assert_in_range(count_of(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH), 16 * MIB, 96 * MIB);
  DO(cuMemPoolDestroy(pool));
}

static void a_full_pool_joins_what_is_being_freed(void **state) {
  (void)state;
  size_t free_before, free_after;
  DO(cuMemGetInfo(&free_before, NULL));
  CUmemoryPool pool = new_pool(32 * MIB);
  CUdeviceptr halves[2], whole;
  delay(NULL);
  for (int i = 0; i < 2; i++) DO(cuMemAllocFromPoolAsync(&halves[i], 16 * MIB, pool, NULL));
  for (int i = 0; i < 2; i++) DO(cuMemFreeAsync(halves[i], NULL));
  assert_int_equal(cuMemAllocFromPoolAsync(&whole, 32 * MIB, pool, NULL), CUDA_SUCCESS);
  DO(cuMemPoolDestroy(pool));
  assert_int_equal(cuMemPoolTrimTo(pool, 0), CUDA_ERROR_INVALID_VALUE);
  DO(cuMemFree(whole));
  DO(cuMemGetInfo(&free_after, NULL));
  assert_true(free_after >= free_before); // other pools have been trimmed too
}

static void plain_memory_can_be_freed_twice_over(void **state) {
  (void)state;
  CUstream stream = new_stream();
  CUdeviceptr memory;
  DO(cuMemAlloc(&memory, 512));
  close_gate(stream);
  DO(cuMemFreeAsync(memory, stream));
  DO(cuMemFreeAsync(memory, stream));
  open_gate();
  assert_int_equal(cuMemFree(memory), CUDA_ERROR_INVALID_VALUE);
}

static void mappings_stay_inside_reservations_and_outlive_work(void **state) {
  (void)state;
  CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = ON_DEVICE(0)};
  CUmemGenericAllocationHandle handle;
  CUdeviceptr base, first, second;
  DO(cuMemCreate(&handle, 4 * MIB, &properties, 0));
  DO(cuMemAddressReserve(&base, 4 * MIB, 0, 0, 0));
  DO(cuMemAddressFree(base, 4 * MIB));
  DO(cuMemAddressReserve(&first, 2 * MIB, 0, base, 0));
  assert_int_equal(cuMemMap(first, 4 * MIB, 0, handle, 0), CUDA_ERROR_INVALID_VALUE);
  DO(cuMemAddressReserve(&second, 2 * MIB, 0, base + 2 * MIB, 0));
  assert_true(first == base && second == base + 2 * MIB);
  DO(cuMemMap(base, 4 * MIB, 0, handle, 0));
  DO(cuMemRelease(handle));
  assert_int_equal(cuMemRelease(handle), CUDA_ERROR_INVALID_VALUE);
  DO(cuMemSetAccess(base, 4 * MIB,
                    &(CUmemAccessDesc){ON_DEVICE(0), CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
  delay(NULL);
  DO(cuMemsetD8Async(base, 1, 4 * MIB, NULL));
  DO(cuMemUnmap(base, 4 * MIB));
  assert_int_equal(cuStreamQuery(NULL), CUDA_SUCCESS);
  assert_int_equal(cuMemMap(base, 4 * MIB, 0, handle, 0), CUDA_ERROR_INVALID_VALUE);
}

static void hints_agree_with_a_table_of_pages(void **state) {
  (void)state;
  enum { PAGE = 4096, PAGES = 24 };
  static const CUmem_range_attribute attributes[] = {CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY,
                                                     CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                                                     CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION};
  static const int unset[] = {0, CU_DEVICE_INVALID, CU_DEVICE_INVALID};
  int table[PAGES][3];
  for (int page = 0; page < PAGES; page++) memcpy(table[page], unset, sizeof unset);
  CUdeviceptr base;
  DO(cuMemAllocManaged(&base, (PAGES + 1) * PAGE, CU_MEM_ATTACH_GLOBAL));
  base += -base % PAGE;
  for (int step = 0; step < 20000; step++) {
    unsigned first = below(PAGES), count = 1 + below(1 + below(PAGES - first)), which = below(3);
    CUdeviceptr start = base + first * PAGE + below(100);
    size_t size = count * PAGE - 100;
    int value = table[first][which], answer;
    for (unsigned i = first; i < first + count; i++)
      value = table[i][which] == value ? value : unset[which];
    DO(cuMemRangeGetAttribute(&answer, sizeof answer, attributes[which], start, size));
    assert_int_equal(answer, value);

    bool sets = which == 2 || below(3);
    CUdevice device = below(2) ? 0 : CU_DEVICE_CPU;
    CUmem_advise advice =
        (which ? CU_MEM_ADVISE_SET_PREFERRED_LOCATION : CU_MEM_ADVISE_SET_READ_MOSTLY) + !sets;
    DO(which == 2 ? cuMemPrefetchAsync(start, size, device, NULL)
                  : cuMemAdvise(start, size, advice, device));
    for (unsigned i = first; i < first + count; i++)
      table[i][which] = !sets ? unset[which] : which ? device : 1;
  }
}

// As the API reference says.
static void only_whole_managed_allocations_attach(void **state) {
  (void)state;
  CUstream stream = new_stream();
  CUdeviceptr managed, plain;
  DO(cuMemAllocManaged(&managed, 8192, CU_MEM_ATTACH_HOST));
  DO(cuMemAlloc(&plain, 8192));
  assert_int_equal(cuStreamAttachMemAsync(stream, managed, 0, CU_MEM_ATTACH_SINGLE), 0);
  assert_int_equal(cuStreamAttachMemAsync(NULL, managed, 8192, CU_MEM_ATTACH_GLOBAL), 0);
  assert_int_equal(cuStreamAttachMemAsync(NULL, managed, 0, CU_MEM_ATTACH_SINGLE), 1);
  assert_int_equal(cuStreamAttachMemAsync(stream, managed, 4096, CU_MEM_ATTACH_HOST), 1);
  assert_int_equal(cuStreamAttachMemAsync(stream, managed, 0, 0), 1);
  assert_int_equal(cuStreamAttachMemAsync(stream, plain, 0, CU_MEM_ATTACH_HOST), 1);
}

static void a_batch_counts_an_arrays_texels(void **state) {
  (void)state;
  CUarray array;
  CUstream stream = new_stream();
  uint32_t in[2][3] = {{1, 2, 3}, {4, 5, 6}}, out[2] = {0};
  DO(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){8, 8, CU_AD_FORMAT_UNSIGNED_INT32, 1}));
  CUDA_MEMCPY3D_BATCH_OP up = {
      .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {(uintptr_t)in, 3, 0}},
      .dst = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array = {array, {5, 1, 0}}},
      .extent = {2, 2, 1},
      .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
  CUDA_MEMCPY3D_BATCH_OP down = {
      .src = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array = {array, {6, 1, 0}}},
      .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {(uintptr_t)out, 0, 0}},
      .extent = {1, 2, 1},
      .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  DO(cuMemcpy3DBatchAsync(1, &up, 0, stream));
  DO(cuMemcpy3DBatchAsync(1, &down, 0, stream));
  DO(cuStreamSynchronize(stream));
  assert_memory_equal(out, ((uint32_t[]){2, 5}), sizeof out);
}

int main(void) {
  DO(cudaSetDevice(0));
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reused_memory_is_never_still_in_use),
      cmocka_unit_test(changing_sizes_do_not_pile_up),
      cmocka_unit_test(a_full_pool_joins_what_is_being_freed),
      cmocka_unit_test(plain_memory_can_be_freed_twice_over),
      cmocka_unit_test(mappings_stay_inside_reservations_and_outlive_work),
      cmocka_unit_test(hints_agree_with_a_table_of_pages),
      cmocka_unit_test(only_whole_managed_allocations_attach),
      cmocka_unit_test(a_batch_counts_an_arrays_texels),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
