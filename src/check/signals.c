#include "check/signals.h"

static check_signal *find(const check_signals *s, uint64_t key) {
  return s->all.count ? (check_signal *)map_get(&s->by_key, &key, sizeof key) : NULL;
}

void check_signal_release(check_signals *s, uint64_t key, vector_clock *clock) {
  if (!clock) return;
  check_signal *signal = find(s, key);
  if (!signal) {
    signal = ARENA_NEW(&s->arena, check_signal);
    signal->key = key;
    *map_insert(&s->arena, &s->by_key, &signal->key, sizeof key) = (uintptr_t)signal;
    VEC_PUSH(&s->arena, &s->all, signal);
  }
  clock_merge(&signal->clock, clock);
}

vector_clock *check_signal_get(const check_signals *s, uint64_t key) {
  const check_signal *signal = find(s, key);
  return signal ? signal->clock : NULL;
}

void check_signals_clear(check_signals *s) {
  if (!s->all.count) return;
  VEC_EACH (signal, &s->all) clock_clear(&(*signal)->clock);
  arena_free(&s->arena);
  *s = (check_signals){0};
}
