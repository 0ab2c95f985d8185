// Brings texts with different dictionaries to the same one.
#include "base/bits.h"
#include "base/parallel.h"
#include "query/run/flow.h"

enum { TASK_TEXTS = 1 << 14 };

// Good until the next call.
static query_pairing *pairing_of(query *q, const query_dictionary *one,
                                 const query_dictionary *other) {
  query_machine *m = q->machine;
  VEC_EACH (p, &m->pairings)
    if (p->one == one && p->other == other) return p;
  VEC_PUSH(&q->arena, &m->pairings, (query_pairing){one, .other = other});
  return &m->pairings.items[m->pairings.count - 1];
}

const query_dictionary *query_merged_dictionary(query *q, const query_dictionary *one,
                                                const query_dictionary *other) {
  if (other->count <= 1) return query_merge_dictionaries(&q->arena, one, other);
  query_pairing *p = pairing_of(q, one, other);
  if (!p->both) p->both = query_merge_dictionaries(&q->arena, one, other);
  return p->both;
}

static int32_t code_in(const query_dictionary *to, query_text text) {
  bool is_there;
  uint32_t rank = query_rank(to, text, &is_there);
  return is_there ? (int32_t)rank : -1;
}

typedef struct recoder {
  const query_pairing *pairing;
  void *codes;
} recoder;

static void recode_some(void *context, size_t task) {
  const recoder *r = context;
  const query_pairing *p = r->pairing;
  uint32_t width = query_width(p->codes->format);
  for (size_t i = task * TASK_TEXTS; i < MIN_OF((task + 1) * TASK_TEXTS, p->one->count); i++)
    query_set(r->codes, width, i, code_in(p->other, query_entry(p->one, i)));
}

static query_vector *codes_of(query *q, const query_dictionary *from, const query_dictionary *to) {
  query_pairing *p = pairing_of(q, from, to);
  if (p->codes) return p->codes;
  query_vector *v = p->codes = ARENA_NEW(&q->arena, query_vector);
  v->format = (query_format){-1, MAX_OF(to->count, 1) - 1, .dictionary = to};
  uint64_t bytes = (uint64_t)from->count * query_width(v->format);
  recoder r = {p, arena_alloc(q->machine->arena, bytes)};
  parallel_for(q->site->threads, divide_up(from->count, TASK_TEXTS), recode_some, &r);
  v->area = query_upload(q, r.codes, bytes);
  v->area->life = PLAN_KEPT;
  return v;
}

query_term query_recode(query_flow *f, query_term t, const query_dictionary *to) {
  const query_dictionary *from = t.format.dictionary;
  if (from == to) return t;
  if (!from || t.format.low == t.format.high) {
    query_huge code =
        from && from->count ? code_in(to, query_entry(from, (uint64_t)t.format.low)) : 0;
    return query_whole_term(f, t.type, (query_format){code, code, .dictionary = to}, NULL, t.null);
  }
  return query_load(f, "recoded", t.type, codes_of(f->q, from, to),
                    plan_cast(f->arena, &plan_long, t.e), t.null);
}
