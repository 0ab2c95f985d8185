// The reuse-distance cache, on paper and against a plain LRU list.
#include <string.h>

#include "model/cache.h"
#include "support.h"

static unsigned hits_in_cycle(unsigned lines, unsigned capacity) {
  model_cache cache = model_cache_new(capacity, capacity);
  unsigned hits = 0;
  for (unsigned i = 0; i < 10 * lines; i++) {
    model_reading r = model_cache_read(&cache, i % lines, 1, 0);
    hits += r.sectors[MODEL_HIT];
    if (!r.sectors[MODEL_HIT])
      assert_int_equal(r.sectors[i < lines ? MODEL_COLD : MODEL_CAPACITY], 1);
  }
  assert_int_equal(cache.histogram[model_bucket(lines - 1)], 9 * lines);
  assert_int_equal(cache.histogram[MODEL_FIRST_TOUCH], lines);
  model_cache_free(&cache);
  return hits;
}

TEST(five_lines_in_a_cycle_always_miss_in_four) {
  assert_int_equal(hits_in_cycle(5, 4), 0);
  assert_int_equal(hits_in_cycle(4, 4), 36);
}

TEST(a_sector_is_lost_with_its_line) {
  model_cache cache = model_cache_new(2, 2);
  model_cache_read(&cache, 0, 1, 0);
  model_reading r = model_cache_read(&cache, 0, 3, 0);
  assert_int_equal(r.sectors[MODEL_HIT], 1);
  assert_int_equal(r.sectors[MODEL_COLD], 2);
  model_cache_read(&cache, 1, 1, 0);
  model_cache_read(&cache, 2, 1, 0);
  assert_int_equal(model_cache_read(&cache, 0, 1, 0).sectors[MODEL_CAPACITY], 1);
  // The line is back, at distance 0, but without its second sector.
  assert_int_equal(model_cache_read(&cache, 0, 2, 0).sectors[MODEL_CAPACITY], 2);
  model_cache_free(&cache);
}

TEST(a_miss_is_pending_until_it_arrives) {
  model_cache cache = model_cache_new(4, 4);
  model_cache_delay(model_cache_read(&cache, 7, 1, 0).line, 1, 100);
  model_reading early = model_cache_read(&cache, 7, 1, 99);
  assert_int_equal(early.sectors[MODEL_PENDING], 1);
  assert_int_equal(early.arrives, 100);
  assert_int_equal(model_cache_read(&cache, 7, 1, 100).sectors[MODEL_HIT], 1);
  model_cache_free(&cache);
}

TEST(stores_are_kept_and_atomics_are_not) {
  model_cache cache = model_cache_new(4, 4);
  model_cache_drop(&cache, 3, 1);
  model_cache_write(&cache, 3, 3);
  model_cache_drop(&cache, 3, 1);
  assert_int_equal(model_cache_read(&cache, 3, 3, 0).sectors[MODEL_HIT], 2);
  model_cache_free(&cache);
}

// In two sets of one way, three lines cannot all be apart.
TEST(lines_of_one_set_conflict) {
  unsigned conflicts = 0;
  for (unsigned first = 0; first < 3; first++) {
    model_cache cache = model_cache_new(2, 1);
    model_cache_read(&cache, first, 1, 0);
    model_cache_read(&cache, (first + 1) % 3, 1, 0);
    model_reading r = model_cache_read(&cache, first, 1, 0);
    assert_int_equal(r.sectors[MODEL_HIT] + r.sectors[MODEL_CONFLICT], 1);
    conflicts += r.sectors[MODEL_CONFLICT];
    model_cache_free(&cache);
  }
  assert_true(conflicts == 1 || conflicts == 3);
}

enum { MOST_WAYS = 256 };

typedef struct plain_cache {
  struct {
    uint64_t line;
    unsigned sectors;
  } ways[MOST_WAYS + 1]; // the newest first
  unsigned count;
} plain_cache;

static unsigned plain_read(plain_cache *c, unsigned capacity, uint64_t line, unsigned sectors) {
  unsigned at = 0;
  while (at < c->count && c->ways[at].line != line) at++;
  unsigned had = at < c->count ? c->ways[at].sectors : 0;
  if (at == c->count && c->count < capacity) c->count++;
  memmove(c->ways + 1, c->ways, at * sizeof *c->ways);
  c->ways[0].line = line;
  c->ways[0].sectors = had | sectors;
  return had & sectors;
}

TEST(one_pass_gives_the_hits_of_every_size) {
  enum { OWN = 5, SIZES = 9 };
  static plain_cache plain[SIZES];
  double hits[SIZES] = {0}, below = 0;
  model_cache cache = model_cache_new(1 << OWN, 1 << OWN);
  for (unsigned i = 0; i < 30000; i++) {
    uint64_t line = random_below(1 + random_below(600)) << 20;
    unsigned sectors = 1 + (unsigned)random_below(15);
    model_reading r = model_cache_read(&cache, line, sectors, 0);
    for (unsigned k = 0; k < SIZES; k++) {
      unsigned found = plain_read(&plain[k], 1U << k, line, sectors);
      hits[k] += __builtin_popcount(found);
      if (k == OWN) assert_int_equal(r.sectors[MODEL_HIT], found);
    }
    assert_int_equal(r.sectors[MODEL_CONFLICT], 0);
  }
  for (unsigned k = 0; k < SIZES; k++) assert_int_equal(below += cache.histogram[k], hits[k]);
  assert_true(cache.words * 64 <= 16 * 600); // it has not grown with the accesses
  model_cache_free(&cache);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(five_lines_in_a_cycle_always_miss_in_four),
      cmocka_unit_test(a_sector_is_lost_with_its_line),
      cmocka_unit_test(a_miss_is_pending_until_it_arrives),
      cmocka_unit_test(stores_are_kept_and_atomics_are_not),
      cmocka_unit_test(lines_of_one_set_conflict),
      cmocka_unit_test(one_pass_gives_the_hits_of_every_size),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
