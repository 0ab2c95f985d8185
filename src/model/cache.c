#include "model/cache.h"

#include <string.h>

#include "base/shuffle.h"
#include "model/hot.h"

enum { FIRST_WORDS = 16 };

model_cache model_cache_new(uint32_t lines, uint32_t ways) {
  model_cache cache = {.capacity = lines, .set_count = (uint32_t)divide_up(lines, ways)};
  cache.sets = ARENA_ARRAY(&cache.arena, model_set, cache.set_count);
  return cache;
}

void model_cache_free(model_cache *cache) {
  model_index_free(&cache->index);
  model_index_free(&cache->pages);
  arena_free(&cache->arena);
}

static void flip(model_cache *c, uint32_t time, int change) {
  c->latest[time / 64] ^= 1ULL << time % 64;
  for (uint32_t i = time / 64 + 1; i <= c->words; i += i & -i) c->sums[i - 1] += (uint32_t)change;
}

// How many lines were last touched before this time.
static uint32_t lines_before(const model_cache *c, uint32_t time) {
  uint32_t count = (uint32_t)__builtin_popcountll(c->latest[time / 64] & low_mask(time % 64));
  for (uint32_t i = time / 64; i; i &= i - 1) count += c->sums[i - 1];
  return count;
}

// Time has run out: the lines get the times from 0, in their order.
static void renumber(model_cache *c) {
  VEC_EACH (line, &c->lines) line->touched_at = lines_before(c, line->touched_at);
  if (c->words * 64 <= 4 * c->lines.count) {
    c->words = MAX_OF(4 * c->words, FIRST_WORDS);
    c->latest = ARENA_ARRAY(&c->arena, uint64_t, c->words);
    c->sums = ARENA_ARRAY(&c->arena, uint32_t, c->words);
  }
  memset(c->latest, 0, c->words * sizeof *c->latest);
  memset(c->sums, 0, c->words * sizeof *c->sums);
  for (c->time = 0; c->time < c->lines.count; c->time++) flip(c, c->time, 1);
}

static void unlink_line(model_cache *c, model_set *set, const model_line *line) {
  *(line->older ? &c->lines.items[line->older - 1].newer : &set->oldest) = line->newer;
  *(line->newer ? &c->lines.items[line->newer - 1].older : &set->newest) = line->older;
  set->count--;
}

// A hash spreads any stride over the sets. Pages count by when they were first seen.
static uint32_t set_of(model_cache *c, uint64_t key) {
  uint64_t page = model_index_of(&c->pages, key >> MODEL_PLACE_BITS);
  uint64_t place = page << MODEL_PLACE_BITS | zero_extend(key, MODEL_PLACE_BITS);
  return (uint32_t)((mix_bits(place) >> 32) * c->set_count >> 32);
}

static void make_newest(model_cache *c, uint32_t number) {
  uint32_t which = c->lines.items[number].set;
  uint32_t ways = c->capacity / c->set_count + (which < c->capacity % c->set_count);
  model_set *set = &c->sets[which];
  model_line *line = &c->lines.items[number];
  if (line->newer || set->newest == number + 1) {
    unlink_line(c, set, line);
  } else if (set->count == ways) {
    model_line *victim = &c->lines.items[set->oldest - 1];
    unlink_line(c, set, victim);
    victim->present = victim->newer = 0;
  }
  line->older = set->newest;
  line->newer = 0;
  *(set->newest ? &c->lines.items[set->newest - 1].newer : &set->oldest) = number + 1;
  set->newest = number + 1;
  set->count++;
}

MODEL_HOT static model_line *touch(model_cache *c, uint64_t key) {
  if (c->time == c->words * 64) renumber(c);
  uint32_t number = model_index_of(&c->index, key), distance = 0;
  if (number == c->lines.count) {
    VEC_PUSH(&c->arena, &c->lines, (model_line){.set = set_of(c, key)});
  } else {
    uint32_t last = c->lines.items[number].touched_at;
    if (last + 1 == c->time) return &c->lines.items[number];
    distance = c->lines.count - 1 - lines_before(c, last);
    flip(c, last, -1);
  }
  model_line *line = &c->lines.items[number];
  flip(c, line->touched_at = c->time++, 1);
  for (unsigned s = 0; s < MODEL_SECTORS; s++) line->worst[s] = MAX_OF(line->worst[s], distance);
  make_newest(c, number);
  return line;
}

static model_outcome outcome_of(const model_cache *c, const model_line *line, unsigned sector,
                                double now) {
  if (line->present >> sector & 1) return line->arrives[sector] > now ? MODEL_PENDING : MODEL_HIT;
  if (!(line->seen >> sector & 1)) return MODEL_COLD;
  return line->worst[sector] >= c->capacity ? MODEL_CAPACITY : MODEL_CONFLICT;
}

static void fill(model_line *line, unsigned sectors) {
  for (unsigned s = 0; s < MODEL_SECTORS; s++) {
    if (sectors >> s & 1) line->worst[s] = 0;
    if ((sectors & ~line->present) >> s & 1) line->arrives[s] = 0;
  }
  line->present |= sectors;
  line->seen |= sectors;
}

model_reading model_cache_read(model_cache *cache, uint64_t line, unsigned sectors, double now) {
  model_line *own = touch(cache, line);
  model_reading reading = {.seen = own->seen, .line = own};
  for (unsigned s = 0; s < MODEL_SECTORS; s++) {
    if (!(sectors >> s & 1)) continue;
    model_outcome outcome = outcome_of(cache, own, s, now);
    reading.sectors[outcome] |= 1U << s;
    if (outcome == MODEL_PENDING) reading.arrives = MAX_OF(reading.arrives, own->arrives[s]);
    cache->histogram[outcome == MODEL_COLD ? MODEL_FIRST_TOUCH : model_bucket(own->worst[s])]++;
  }
  fill(own, sectors);
  return reading;
}

void model_cache_delay(model_line *line, unsigned sectors, double arrives) {
  for (unsigned s = 0; s < MODEL_SECTORS; s++)
    if (sectors >> s & 1) line->arrives[s] = arrives;
}

double model_cache_write(model_cache *cache, uint64_t line, unsigned sectors) {
  model_line *own = touch(cache, line);
  double arrives = 0;
  fill(own, sectors);
  for (unsigned s = 0; s < MODEL_SECTORS; s++)
    if (sectors >> s & 1) arrives = MAX_OF(arrives, own->arrives[s]);
  return arrives;
}

void model_cache_drop(model_cache *cache, uint64_t line, unsigned sectors) {
  uint32_t number = cache->index.slots ? model_index_slot_of(&cache->index, line)->number : 0;
  if (!number) return;
  cache->lines.items[number - 1].present &= ~sectors;
  cache->lines.items[number - 1].seen &= ~sectors;
}
