// Allocation, transfers and mappings.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

enum { MIB = 1 << 20 };

static uint32_t next_random(uint32_t *state) {
  *state = *state * 1664525 + 1013904223;
  return *state >> 8;
}

static uint64_t free_bytes(device *d) {
  uint64_t available = 0, total = 0;
  d->ops->memory_info(d, &available, &total);
  return available;
}

static bool is_all(const uint8_t *bytes, size_t count, uint8_t value) {
  return bytes[0] == value && memcmp(bytes, bytes + 1, count - 1) == 0;
}

static void allocations_are_zero_aligned_and_apart(void **state) {
  enum { LIVE = 40, ROUNDS = 1500 };
  device *d = ((fixture *)*state)->device;
  uint64_t before = free_bytes(d);
  struct {
    uint8_t *memory;
    size_t bytes;
  } live[LIVE] = {0};
  uint32_t random = 1;
  for (unsigned round = 0; round < ROUNDS + LIVE; round++) {
    unsigned i = round < ROUNDS ? next_random(&random) % LIVE : round - ROUNDS;
    if (live[i].memory) {
      assert_true(is_all(live[i].memory, live[i].bytes, (uint8_t)(i + 1)));
      rig_release(d, live[i].memory, live[i].bytes);
    }
    if (round >= ROUNDS) continue;
    uint32_t bound = 2U << next_random(&random) % 23;
    live[i].bytes = 1 + next_random(&random) % bound;
    live[i].memory = rig_allocate(d, live[i].bytes);
    assert_int_equal((uintptr_t)live[i].memory % 512, 0);
    assert_true(is_all(live[i].memory, live[i].bytes, 0));
    memset(live[i].memory, (int)i + 1, live[i].bytes);
    const volatile uint8_t *edges = live[i].memory;
    (void)edges[-4096];
    (void)edges[live[i].bytes + 4096];
  }
  assert_int_equal(free_bytes(d), before);
}

static void equal_arrays_start_in_different_cache_sets(void **state) {
  device *d = ((fixture *)*state)->device;
  for (size_t bytes = MIB / 4; bytes <= 16 * MIB; bytes *= 8) {
    void *a = rig_allocate(d, bytes), *b = rig_allocate(d, bytes);
    assert_int_not_equal((uintptr_t)a % 4096, (uintptr_t)b % 4096);
    rig_release(d, a, bytes);
    rig_release(d, b, bytes);
  }
}

static void there_can_be_more_allocations_than_mappings(void **state) {
  enum { COUNT = 100000 };
  device *d = ((fixture *)*state)->device;
  static void *all[COUNT];
  for (unsigned i = 0; i < COUNT; i++) all[i] = rig_allocate(d, 8);
  assert_ptr_not_equal(all[0], all[COUNT - 1]);
  for (unsigned i = 0; i < COUNT; i++) rig_release(d, all[i * 7919 % COUNT], 8);
}

static void too_much_is_refused(void **state) {
  device *d = ((fixture *)*state)->device;
  assert_int_equal(d->ops->allocate(d, free_bytes(d) + 1, DEVICE_MEMORY_PRIVATE), 0);
  assert_int_equal(d->ops->allocate(d, UINT64_MAX, DEVICE_MEMORY_PRIVATE), 0);
  assert_int_equal(d->ops->mapping->create(d, free_bytes(d) + 1), -1);
  assert_int_equal(d->ops->mapping->reserve(d, UINT64_MAX - MIB + 1, 0, 0), 0);
}

static void transfer_bytewise(const device_transfer *t, uint8_t *to) {
  for (uint64_t z = 0; z < t->depth; z++) {
    for (uint64_t y = 0; y < t->height; y++) {
      const uint8_t *from =
          (uint8_t *)t->from.address + z * t->from.slice_pitch + y * t->from.row_pitch;
      for (uint64_t x = 0; x < t->width; x++)
        to[z * t->to.slice_pitch + y * t->to.row_pitch + x] =
            t->fill_size ? (uint8_t)(t->fill >> 8 * (x % t->fill_size)) : from[x];
    }
  }
}

static device_box box_at(const volatile void *memory, const uint64_t size[3], bool is_padded) {
  uint64_t row = size[0] + (is_padded ? 12 : 0);
  return (device_box){(uint64_t)memory, row, row * (size[1] + is_padded)};
}

static void transfers_move_exactly_their_box(void **state) {
  static const uint64_t sizes[][3] = {{4, 1, 1}, {20, 3, 2}, {1000004, 1, 1}, {1500, 70, 9}};
  static const unsigned fill_sizes[] = {0, 0, 1, 2, 4};
  static uint8_t source[2 * MIB], expected[2 * MIB];
  fixture *f = *state;
  uint32_t random = 2;
  for (size_t i = 0; i < sizeof source; i++) source[i] = (uint8_t)next_random(&random);
  memset(expected, 0, sizeof expected);
  for (unsigned i = 0; i < COUNT_OF(sizes) * COUNT_OF(fill_sizes) * 2; i++) {
    const uint64_t *size = sizes[i / 2 % COUNT_OF(sizes)];
    device_transfer t = {box_at(f->words, size, i % 2),
                         box_at(source + i, size, i % 3 == 0),
                         size[0],
                         size[1],
                         size[2],
                         fill_sizes[i / 2 / COUNT_OF(sizes)],
                         next_random(&random) * 257};
    rig_work work = {0};
    f->device->ops->transfer(f->device, &t, rig_completion(&work));
    transfer_bytewise(&t, expected);
    rig_wait(f->device, &work);
    assert_true(memcmp((void *)f->words, expected, sizeof expected) == 0);
  }
}

static void transfers_larger_than_the_caches_keep_their_edges(void **state) {
  enum { BYTES = 25 * MIB + 6 };
  device *d = ((fixture *)*state)->device;
  uint8_t *from = rig_allocate(d, BYTES + 64), *to = rig_allocate(d, BYTES + 64);
  device_transfer fill = {{(uint64_t)from + 2, 0, 0}, {0}, BYTES, 1, 1, 2, 0x0201};
  device_transfer copy = {{(uint64_t)to + 7, 0, 0}, fill.to, BYTES, 1, 1, 0, 0};
  for (unsigned i = 0; i < 2; i++) {
    rig_work work = {0};
    d->ops->transfer(d, i ? &copy : &fill, rig_completion(&work));
    rig_wait(d, &work);
  }
  assert_memory_equal(to + 6, "\0\1\2", 3);
  assert_true(memcmp(to + 7, to + 9, BYTES - 2) == 0);
  assert_true(from[1] == 0 && from[2 + BYTES] == 0 && to[7 + BYTES] == 0);
  rig_release(d, from, BYTES + 64);
  rig_release(d, to, BYTES + 64);
}

static void virtual_memory_can_be_aliased_and_outlives_its_handle(void **state) {
  enum { BYTES = 2 * MIB };
  device *d = ((fixture *)*state)->device;
  const device_mapping_ops *ops = d->ops->mapping;
  uint64_t address = ops->reserve(d, 2 * BYTES, 64 * MIB, 0);
  assert_true(address && address % (64 * MIB) == 0);
  int memory = ops->create(d, BYTES);
  assert_true(ops->map(d, address, BYTES, memory, 0));
  assert_true(ops->map(d, address + BYTES, BYTES, memory, 0));
  ops->destroy(d, memory, BYTES);
  assert_true(ops->protect(d, address, 2 * BYTES, DEVICE_ACCESS_READ_WRITE));
  volatile uint8_t *bytes = (uint8_t *)address;
  bytes[5] = 42;
  assert_true(ops->unmap(d, address, BYTES));
  assert_int_equal(bytes[BYTES + 5], 42);
  assert_true(ops->unmap(d, address + BYTES, BYTES));
  ops->unreserve(d, address, 2 * BYTES);
}

static void add_one_in_another_process(const device_export *name) {
  pid_t child = fork();
  if (child == 0) {
    device *d = rig_open("ref", 1);
    uint8_t *bytes = (uint8_t *)d->ops->mapping->attach(d, name);
    for (size_t i = 0; bytes && i < name->bytes; i++) bytes[i]++;
    _exit(!bytes);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

// The first two allocations lie in one page.
static void another_process_can_attach_allocations(void **state) {
  static const size_t sizes[] = {100, 100, 10000, 70 * MIB};
  device *d = rig_open(((fixture *)*state)->device->name, 1);
  uint8_t *memory[COUNT_OF(sizes)];
  device_export names[COUNT_OF(sizes)];
  for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
    memory[i] = memset(rig_allocate(d, sizes[i]), (int)(10 * i), sizes[i]);
    assert_true(d->ops->mapping->share(d, (uint64_t)memory[i], sizes[i], &names[i]));
  }
  for (unsigned i = 0; i < COUNT_OF(sizes); i++) add_one_in_another_process(&names[i]);
  for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
    assert_true(is_all(memory[i], sizes[i], (uint8_t)(10 * i + 1)));
    rig_release(d, memory[i], sizes[i]);
  }
  names[0].file_id++;
  assert_int_equal(d->ops->mapping->attach(d, &names[0]), 0);
  d->ops->close(d);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(equal_arrays_start_in_different_cache_sets),
      DEVICE_TEST(allocations_are_zero_aligned_and_apart),
      DEVICE_TEST(there_can_be_more_allocations_than_mappings),
      DEVICE_TEST(too_much_is_refused),
      DEVICE_TEST(transfers_move_exactly_their_box),
      DEVICE_TEST(transfers_larger_than_the_caches_keep_their_edges),
      DEVICE_TEST(virtual_memory_can_be_aliased_and_outlives_its_handle),
      DEVICE_TEST(another_process_can_attach_allocations),
  };
  return fixture_run(NULL, tests, COUNT_OF(tests));
}
