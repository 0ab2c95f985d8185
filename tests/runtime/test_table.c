#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdint.h>

#include "runtime/table.h"

// Few keys and many steps, so that runs form, wrap around the end and are broken up.
static void agrees_with_an_array(void **state) {
  (void)state;
  enum { KEYS = 500, STEPS = 200000 };
  static char keys[KEYS][16], values[2];
  void *expected[KEYS] = {0};
  rt_table table = {0};
  uint64_t random = 1;
  for (int step = 0; step < STEPS; step++) {
    random = random * 6364136223846793005ULL + 1442695040888963407ULL;
    size_t key = (random >> 33) % KEYS, choice = random >> 62;
    assert_ptr_equal(rt_table_get(&table, keys[key]), expected[key]);
    expected[key] = choice < 2 ? &values[choice] : NULL;
    if (expected[key])
      rt_table_put(&table, keys[key], expected[key]);
    else
      rt_table_remove(&table, keys[key]);
  }
  size_t count = 0;
  for (size_t key = 0; key < KEYS; key++) count += expected[key] != NULL;
  assert_int_equal(table.count, count);
  assert_null(rt_table_get(&table, NULL));
  rt_table_free(&table);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
