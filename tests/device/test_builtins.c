// The functions that a device defines for kernels, and a module's variables.
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

static void put_text(fixture *f, unsigned word, const char *text) {
  memcpy((void *)&f->words[word], text, strlen(text) + 1);
}

static device_result print(fixture *f, const char *format, const void *arguments, size_t bytes) {
  put_text(f, 16, format);
  memcpy((void *)&f->words[128], arguments, bytes);
  return rig_run(f->device, fixture_launch(f, "print", 1, 1, 0));
}

static void printf_aligns_and_counts_its_arguments(void **state) {
  fixture *f = *state;
  struct {
    int32_t small;
    double real;
    int32_t width, value;
    const char *text;
    int32_t nul;
    int64_t large;
  } arguments = {70000, 2.5, -4, 7, "abcdef", 0, -(1LL << 40)};
  static const char expected[] = "4464 +2.50 [7   ] abc 100% \0 -1099511627776 %y %";
  device_result result =
      print(f, "%hd %+.2f [%*d] %.3s 100%% %c %lld %y %", &arguments, sizeof arguments);
  assert_int_equal(result.output_length, sizeof expected - 1);
  assert_memory_equal(result.output, expected, sizeof expected);
  assert_int_equal(f->words[0], 7);
  free(result.output);
}

static void printf_faults_on_a_bad_string(void **state) {
  uint64_t address = 16;
  device_result result = print(*state, "before %s", &address, sizeof address);
  assert_int_equal(result.fault, IR_FAULT_ADDRESS);
  assert_null(result.output);
}

static void an_assertion_has_the_gpus_message(void **state) {
  fixture *f = *state;
  put_text(f, 0, "i % 2 < n");
  put_text(f, 16, "sort.cu");
  put_text(f, 32, "void sort(int)");
  device_result result = rig_run(f->device, fixture_launch(f, "fail", 3, 8, 17));
  assert_int_equal(result.fault, IR_FAULT_ASSERT);
  assert_string_equal(result.error_output, "sort.cu:17: void sort(int): block: [1,0,0], "
                                           "thread: [2,0,0] Assertion `i % 2 < n` failed.\n");
  free(result.error_output);
}

// Returns how many of the threads got memory.
static unsigned allocate(fixture *f, uint32_t threads, uint32_t bytes) {
  expect_success(f, fixture_launch(f, "allocate", 1, threads, bytes));
  const volatile uint64_t *addresses = (const volatile uint64_t *)f->words;
  unsigned count = 0;
  for (uint32_t t = 0; t < threads; t++) {
    if (!addresses[t]) continue;
    count++;
    assert_int_equal(addresses[t] % 256, 0);
    memset((void *)addresses[t], 0xff, bytes);
  }
  return count;
}

static void the_heap_has_a_limit_and_joins_freed_memory(void **state) {
  fixture *f = *state;
  const device_ops *ops = f->device->ops;
  assert_true(ops->set_limit(f->device, DEVICE_LIMIT_HEAP, 1 << 20));
  assert_int_equal(allocate(f, 64, 100000), 10);
  assert_false(ops->set_limit(f->device, DEVICE_LIMIT_HEAP, 2 << 20));
  expect_success(f, fixture_launch(f, "release", 1, 64, 0));
  assert_int_equal(allocate(f, 2, 1000000), 1);
}

static void freeing_twice_faults(void **state) {
  assert_int_equal(allocate(*state, 1, 100), 1);
  expect_fault(*state, "release", 1, 0, IR_FAULT_ADDRESS);
}

static void variables_are_aligned_and_can_point_to_each_other(void **state) {
  fixture *f = *state;
  uint32_t symbol = (uint32_t)ptx_module_find(f->module.source, "table");
  const uint32_t *table = (uint32_t *)f->device->ops->variable_address(f->module.loaded, symbol);
  assert_int_equal((uintptr_t)table % 4096, 0);
  assert_memory_equal(table, ((uint32_t[]){10, 20, 30, 0}), 16);
  expect_success(f, fixture_launch(f, "follow_pointer", 1, 1, 0));
  assert_int_equal(f->words[0], 30);
}

static void modules_can_share_managed_variables(void **state) {
  fixture *f = *state;
  const device_ops *ops = f->device->ops;
  uint32_t managed = (uint32_t)ptx_module_find(f->module.source, "everywhere");
  uint32_t plain = (uint32_t)ptx_module_find(f->module.source, "table");
  diag error;
  device_module *modules[3];
  for (unsigned i = 0; i < 3; i++) {
    modules[i] = ops->load(f->device, f->module.source, &error);
    if (i) ops->share_managed(modules[i], modules[i - 1]);
    ++*(uint32_t *)ops->variable_address(modules[i], managed);
    ++*(uint32_t *)ops->variable_address(modules[i], plain);
    if (i) ops->unload(f->device, modules[i - 1]);
  }
  assert_int_equal(*(uint32_t *)ops->variable_address(modules[2], managed), 8);
  assert_int_equal(*(uint32_t *)ops->variable_address(modules[2], plain), 11);
  ops->unload(f->device, modules[2]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(printf_aligns_and_counts_its_arguments),
      DEVICE_TEST(printf_faults_on_a_bad_string),
      DEVICE_TEST(an_assertion_has_the_gpus_message),
      DEVICE_TEST(the_heap_has_a_limit_and_joins_freed_memory),
      DEVICE_TEST(freeing_twice_faults),
      DEVICE_TEST(variables_are_aligned_and_can_point_to_each_other),
      DEVICE_TEST(modules_can_share_managed_variables),
  };
  return fixture_run("builtins.ptx", tests, COUNT_OF(tests));
}
