#include "query/dictionary.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/bits.h"
#include "base/parallel.h"

enum { BUCKET_TEXTS = 1 << 14, SAMPLES_EACH = 8 };

uint32_t query_rank(const query_dictionary *d, query_text text, bool *is_there) {
  uint32_t low = 0, high = d->count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (query_compare_texts(query_entry(d, middle), text) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  *is_there = low < d->count && query_compare_texts(query_entry(d, low), text) == 0;
  return low;
}

const query_dictionary *query_merge_dictionaries(arena *a, const query_dictionary *one,
                                                 const query_dictionary *other) {
  bool has_all = one->count >= other->count;
  for (uint32_t i = 0; i < other->count && has_all && one != other; i++)
    query_rank(one, query_entry(other, i), &has_all);
  if (has_all) return one;
  uint64_t *starts = ARENA_ARRAY(a, uint64_t, (size_t)one->count + other->count + 1);
  char *bytes = arena_alloc(a, one->starts[one->count] + other->starts[other->count] + 1);
  uint32_t count = 0;
  for (uint32_t i = 0, k = 0; i < one->count || k < other->count; count++) {
    int order = i == one->count ? 1
                : k == other->count
                    ? -1
                    : query_compare_texts(query_entry(one, i), query_entry(other, k));
    query_text text = order <= 0 ? query_entry(one, i) : query_entry(other, k);
    i += order <= 0, k += order >= 0;
    memcpy(bytes + starts[count], text.bytes, text.length);
    starts[count + 1] = starts[count] + text.length;
  }
  return count == other->count
             ? other
             : arena_copy(a, &(query_dictionary){count, starts, bytes}, sizeof *one);
}

static bool is_same(query_text one, query_text other) {
  return one.length == other.length &&
         (!one.length || memcmp(one.bytes, other.bytes, one.length) == 0);
}

static uint32_t *slot_of(const query_texts *t, query_text text) {
  for (uint64_t at = XXH3_64bits(text.bytes, text.length);; at++) {
    uint32_t *slot = &t->slots[at & (t->capacity - 1)];
    if (!*slot || is_same(t->texts.items[*slot - 1], text)) return slot;
  }
}

uint32_t query_meet(query_texts *t, query_text text, bool copies) {
  if (t->texts.count && is_same(t->texts.items[t->last], text)) return t->last;
  if (2 * t->texts.count >= t->capacity) {
    t->capacity = MAX_OF(4 * t->capacity, 64);
    t->slots = ARENA_ARRAY(&t->arena, uint32_t, t->capacity);
    for (uint32_t i = 0; i < t->texts.count; i++) *slot_of(t, t->texts.items[i]) = i + 1;
  }
  uint32_t *slot = slot_of(t, text);
  if (!*slot) {
    if (copies) text.bytes = text.length ? arena_copy(&t->arena, text.bytes, text.length) : "";
    VEC_PUSH(&t->arena, &t->texts, text);
    *slot = t->texts.count;
  }
  return t->last = *slot - 1;
}

// A sample sort: texts go to buckets between splitters, and each bucket is sorted by one thread.
typedef struct entry {
  uint64_t head; // the first eight bytes, as a number
  query_text text;
  uint32_t *code;
} entry;

typedef struct bucket {
  size_t start, end;
  uint64_t texts, bytes; // first its own different ones, and then those of the buckets before it
} bucket;

typedef struct sorter {
  query_texts *const *parts;
  entry *entries, *splitters;
  bucket *buckets;
  size_t count; // of buckets
  uint64_t *starts;
  char *bytes;
} sorter;

static entry entry_of(query_text text, uint32_t *code) {
  uint64_t head = 0;
  if (text.length) memcpy(&head, text.bytes, MIN_OF(text.length, sizeof head));
  return (entry){__builtin_bswap64(head), text, code};
}

static int compare_entries(const void *left, const void *right) {
  const entry *x = left, *y = right;
  return x->head != y->head ? (x->head < y->head ? -1 : 1) : query_compare_texts(x->text, y->text);
}

static void find_buckets(void *context, size_t index) {
  const sorter *s = context;
  query_texts *part = s->parts[index];
  part->codes = ARENA_ARRAY(&part->arena, uint32_t, part->texts.count);
  for (uint32_t i = 0; i < part->texts.count; i++) {
    entry own = entry_of(part->texts.items[i], NULL);
    size_t low = 0, high = s->count - 1;
    while (low < high) {
      size_t middle = (low + high) / 2;
      if (compare_entries(&s->splitters[(middle + 1) * SAMPLES_EACH], &own) < 0)
        low = middle + 1;
      else
        high = middle;
    }
    part->codes[i] = (uint32_t)low;
  }
}

static bool is_new(const sorter *s, const bucket *b, size_t i) {
  return i == b->start || compare_entries(&s->entries[i - 1], &s->entries[i]) != 0;
}

static void sort_bucket(void *context, size_t index) {
  const sorter *s = context;
  bucket *b = &s->buckets[index];
  qsort(s->entries + b->start, b->end - b->start, sizeof(entry), compare_entries);
  for (size_t i = b->start; i < b->end; i++)
    if (is_new(s, b, i)) b->texts++, b->bytes += s->entries[i].text.length;
}

static void copy_bucket(void *context, size_t index) {
  const sorter *s = context;
  bucket b = s->buckets[index];
  for (size_t i = b.start; i < b.end; i++) {
    const entry *e = &s->entries[i];
    if (is_new(s, &b, i)) {
      if (e->text.length) memcpy(s->bytes + b.bytes, e->text.bytes, e->text.length);
      s->starts[++b.texts] = b.bytes += e->text.length;
    }
    *e->code = (uint32_t)b.texts - 1;
  }
}

static void choose_splitters(arena *scratch, sorter *s, size_t total) {
  size_t samples = s->count * SAMPLES_EACH;
  s->splitters = ARENA_ARRAY(scratch, entry, samples);
  for (size_t i = 0, part = 0, passed = 0; s->count > 1 && i < samples; i++) {
    size_t wanted = total / samples * i;
    while (wanted - passed >= s->parts[part]->texts.count) passed += s->parts[part++]->texts.count;
    s->splitters[i] = entry_of(s->parts[part]->texts.items[wanted - passed], NULL);
  }
  qsort(s->splitters, samples, sizeof(entry), compare_entries);
}

const query_dictionary *query_make_dictionary(arena *a, query_texts *const *parts, size_t count,
                                              unsigned threads) {
  arena scratch = {0};
  size_t total = 0;
  for (size_t i = 0; i < count; i++) total += parts[i]->texts.count;
  sorter s = {parts, ARENA_ARRAY(&scratch, entry, total), .count = total / BUCKET_TEXTS + 1};
  if (s.count == 1) threads = 1;
  s.buckets = ARENA_ARRAY(&scratch, bucket, s.count + 1);
  choose_splitters(&scratch, &s, total);
  parallel_for(threads, count, find_buckets, &s);
  for (size_t i = 0; i < count; i++)
    for (uint32_t k = 0; k < parts[i]->texts.count; k++) s.buckets[parts[i]->codes[k] + 1].start++;
  for (size_t i = 1; i <= s.count; i++)
    s.buckets[i].end = s.buckets[i].start += s.buckets[i - 1].start;
  for (size_t i = 0; i < count; i++)
    for (uint32_t k = 0; k < parts[i]->texts.count; k++)
      s.entries[s.buckets[parts[i]->codes[k]].end++] =
          entry_of(parts[i]->texts.items[k], &parts[i]->codes[k]);
  parallel_for(threads, s.count, sort_bucket, &s);
  bucket all = {0};
  for (size_t i = 0; i < s.count; i++) {
    bucket own = s.buckets[i];
    s.buckets[i].texts = all.texts, s.buckets[i].bytes = all.bytes;
    all.texts += own.texts, all.bytes += own.bytes;
  }
  s.starts = ARENA_ARRAY(a, uint64_t, all.texts + 2); // an empty one has an empty text all the same
  s.bytes = arena_alloc(a, all.bytes + 1);
  parallel_for(threads, s.count, copy_bucket, &s);
  arena_free(&scratch);
  return arena_copy(a, &(query_dictionary){(uint32_t)all.texts, s.starts, s.bytes},
                    sizeof(query_dictionary));
}
