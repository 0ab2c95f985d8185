// Vector clocks, against plain arrays.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/shuffle.h"

enum { CLOCKS = 6, AGENTS = 40 };

// Some are neighbours, and some differ in their top bits.
static uint64_t agent(unsigned i) {
  return i % 2 ? i : mix_bits(i);
}

static void random_clocks_agree_with_arrays(void **state) {
  (void)state;
  vector_clock *clocks[CLOCKS] = {0};
  uint64_t times[CLOCKS][AGENTS] = {0};
  for (uint64_t step = 1; step <= 5000; step++) {
    uint64_t dice = mix_bits(step);
    unsigned own = dice % CLOCKS, other = (dice >> 8) % CLOCKS, who = (dice >> 16) % AGENTS;
    unsigned action = (dice >> 24) % 16;
    if (action == 0) clock_clear(&clocks[own]);
    if (action > 0 && action < 6) clock_merge(&clocks[own], clocks[other]);
    if (action >= 6) clock_advance(&clocks[own], agent(who), dice >> 48);
    for (unsigned i = 0; i < AGENTS; i++) {
      uint64_t offered = action < 6 ? times[other][i] : i == who ? dice >> 48 : 0;
      times[own][i] = action ? MAX_OF(times[own][i], offered) : 0;
      for (unsigned c = 0; c < CLOCKS; c++)
        assert_int_equal(clock_get(clocks[c], agent(i)), times[c][i]);
    }
  }
  for (unsigned c = 0; c < CLOCKS; c++) clock_clear(&clocks[c]);
}

static void merging_a_later_clock_makes_nothing_new(void **state) {
  (void)state;
  vector_clock *earlier = NULL, *later = NULL;
  for (unsigned i = 0; i < AGENTS; i++) clock_advance(&earlier, agent(i), 1);
  clock_merge(&later, earlier);
  clock_advance(&later, agent(3), 2);
  clock_merge(&earlier, later);
  assert_ptr_equal(earlier, later);
  clock_clear(&earlier);
  clock_clear(&later);
}

static void a_shuffle_is_a_permutation(void **state) {
  (void)state;
  enum { LARGEST = 130 };
  for (uint64_t count = 1; count <= LARGEST; count++) {
    unsigned seen[LARGEST] = {0};
    for (uint64_t i = 0; i < count; i++) seen[shuffle_index(i, count, count)]++;
    for (uint64_t i = 0; i < count; i++) assert_int_equal(seen[i], 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_clocks_agree_with_arrays),
      cmocka_unit_test(merging_a_later_clock_makes_nothing_new),
      cmocka_unit_test(a_shuffle_is_a_permutation),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
