// Writes the rows of flows. Room is made for a guess; if more rows come, the flow is run again.
#include <math.h>

#include "base/bits.h"
#include "query/run/operator.h"

enum { EXACT_WIDENINGS = 3, WIDENING = 256, MOST_GUESS = 1 << 24 };

// A store outlives the rounds of a recursion only if it is made outside them.
query_store *query_new_store(query *q, bool is_set) {
  arena *a = query_open_machine(q)->arena;
  query_store model = {q, a, ARENA_NEW(a, query_relation), .is_set = is_set};
  return arena_copy(a, &model, sizeof model);
}

// The flow over what is in the store, and its terms.
static query_flow *reread(query_store *s, query_terms *terms) {
  query_relation *r = s->relation;
  query_flow *f = query_flow_over(s->q, r, (query_columns){0}, "scan what has been stored");
  for (uint32_t i = 0; i < r->vectors.count; i++)
    VEC_PUSH(f->arena, terms,
             query_load(f, "stored", s->types.items[i], r->vectors.items[i], f->row, NULL));
  return f;
}

static void enter_again(query_store *s) {
  query_terms terms = {0};
  query_flow *f = reread(s, &terms);
  if (!s->keys.words) query_lay_out(s->arena, &s->keys, terms, false);
  query_clear_keys(s->q, &s->keys, (double)s->capacity);
  for (uint32_t i = 0; i < s->keys.words; i++) s->keys.tables[i]->life = PLAN_KEPT;
  query_enter(f, &s->keys, terms, NULL);
  if (s->relation->rows) query_launch(f, "enter in a set");
}

// An old area may still be read by the flow that is being added, so it is only left to be
// released.
static void reserve(query_store *s, double rows) {
  query *q = s->q;
  if (rows > QUERY_MOST_ROWS)
    query_fail(q, NULL, "a step of the query has more than %d rows", QUERY_MOST_ROWS);
  s->capacity =
      (int64_t)fmin(fmax(rows, s->relation->rows ? 2 * (double)s->capacity : 1), QUERY_MOST_ROWS);
  VEC_EACH (each, &s->relation->vectors) {
    query_vector *v = *each;
    plan_area *old = v->area;
    uint64_t width = query_width(v->format);
    if (!s->relation->rows) plan_discard(old), old = NULL;
    v->area = query_allocate(q, (uint64_t)s->capacity * width);
    v->area->life = PLAN_KEPT;
    if (old) plan_copy(&q->machine->executor.work, v->area->at, old->at, s->relation->rows * width);
    if (old) old->life = PLAN_TEMPORARY;
  }
  if (s->is_set) enter_again(s);
}

static void write_row(query_store *s, query_flow *f, query_terms terms, const plan_expr *place) {
  for (uint32_t i = 0; i < terms.count; i++) {
    query_vector *v = s->relation->vectors.items[i];
    const plan_expr *value = query_stored(f, terms.items[i], v->format);
    const plan_expr *out =
        query_buffer(f, "output", query_element_type(query_width(v->format)), &v->area, true);
    query_emit(f, plan_assign(f->arena, query_at(f, out, place), value));
  }
}

// A range that keeps growing, as a counter's does, is given room to grow.
static query_format wider(query_store *s, query_type type, query_format old, query_format given) {
  query_format both = query_merge_formats(s->q, old, given);
  if (s->widenings < EXACT_WIDENINGS || both.dictionary) return both;
  query_huge room = query_saturated_product(both.high / 2 - both.low / 2 + 1, WIDENING);
  if (both.low < old.low)
    both.low =
        room / 2 < both.low / 2 - query_least(type) / 2 ? both.low - room : query_least(type);
  if (both.high > old.high)
    both.high =
        room / 2 < query_most(type) / 2 - both.high / 2 ? both.high + room : query_most(type);
  return both;
}

static void widen(query_store *s, query_terms terms) {
  query_relation *r = s->relation;
  query_vector *vectors = ARENA_ARRAY(s->q->machine->arena, query_vector, terms.count + 1);
  bool is_changed = false;
  for (uint32_t i = 0; i < terms.count; i++) {
    query_format old = r->vectors.items[i]->format, *own = &vectors[i].format;
    *own =
        r->rows ? wider(s, s->types.items[i], old, terms.items[i].format) : terms.items[i].format;
    is_changed |= own->low != old.low || own->high != old.high ||
                  own->is_nullable != old.is_nullable || own->dictionary != old.dictionary;
  }
  if (!is_changed) return;
  query_terms old_terms = {0};
  query_flow *f = reread(s, &old_terms);
  s->widenings += r->rows > 0;
  for (uint32_t i = 0; i < terms.count; i++) {
    if (r->vectors.items[i]->area) r->vectors.items[i]->area->life = PLAN_TEMPORARY;
    vectors[i].area = query_allocate(s->q, (uint64_t)s->capacity * query_width(vectors[i].format));
    vectors[i].area->life = PLAN_KEPT;
    r->vectors.items[i] = arena_copy(s->arena, &vectors[i], sizeof *vectors);
  }
  write_row(s, f, old_terms, f->row);
  if (r->rows) query_launch(f, "store in wider formats");
  plan_discard_keys(&s->keys);
  s->keys = (query_keys){0};
  if (s->is_set && s->capacity) enter_again(s);
}

// The input's rows, if they are cheap; and at least twice the estimate, within reason.
static double guess(const query_store *s, const query_flow *f, double estimate) {
  uint64_t bytes = s->is_set ? 32 : 1;
  VEC_EACH (v, &s->relation->vectors) bytes += query_width((*v)->format);
  double cheap = (double)s->q->machine->executor.limit / 32 / (double)bytes;
  if (!f->drops && !f->multiplies && !s->is_set) return f->most_rows;
  return fmin(fmin(f->most_rows, cheap),
              fmax((double)f->input->rows, fmin(2 * estimate, MOST_GUESS)));
}

void query_store_add(query_store *s, query_flow *f, query_terms terms, double estimate) {
  query_relation *r = s->relation;
  for (uint32_t i = r->vectors.count; i < terms.count; i++) {
    VEC_PUSH(s->arena, &r->vectors,
             arena_copy(s->arena, &(query_vector){.format = terms.items[i].format},
                        sizeof(query_vector)));
    VEC_PUSH(s->arena, &s->types, terms.items[i].type);
  }
  widen(s, terms);
  double wanted = fmin((double)r->rows + guess(s, f, estimate), QUERY_MOST_ROWS);
  if (wanted > (double)s->capacity || !s->capacity) reserve(s, wanted);
  if (s->is_set) {
    const plan_expr *entry = query_enter(f, &s->keys, terms, NULL);
    query_require(f, QUERY_OP(f, BOTH, QUERY_BY(f, GE, entry, 0), QUERY_BY(f, AND, entry, 1)));
  }
  bool appends = f->drops || f->multiplies;
  const plan_expr *place = appends ? QUERY_CALL(f, "margay_append", &plan_long, f->status) : f->row;
  place = query_let(
      f, "place",
      QUERY_OP(f, ADD, query_parameter(f, "first_place", (const int64_t *)&r->rows), place));
  if (appends)
    query_require(f, QUERY_OP(f, LT, place, query_parameter(f, "capacity", &s->capacity)));
  write_row(s, f, terms, place);
  for (;;) {
    const int64_t *status = query_launch(f, s->is_set ? "keep the new rows" : "store");
    double rows =
        (double)r->rows + (appends ? (double)status[PLAN_APPENDED] : (double)f->input->rows);
    if (!status[PLAN_TABLE_IS_FULL] && rows <= (double)s->capacity) {
      r->rows = (uint64_t)rows;
      break;
    }
    reserve(s, status[PLAN_TABLE_IS_FULL] ? 4 * (double)s->capacity : rows);
  }
  VEC_EACH (v, &r->vectors) (*v)->count = r->rows;
}

query_relation *query_store_end(query_store *s) {
  plan_discard_keys(&s->keys);
  VEC_EACH (v, &s->relation->vectors) (*v)->area->life = PLAN_TEMPORARY;
  return s->relation;
}

// Where the rows are the input's own, nothing need run.
static query_relation *as_it_is(query_flow *f, query_columns columns) {
  if (f->drops || f->multiplies) return NULL;
  query_relation r = {f->input->rows, .order = f->input->order, .skipped = f->input->skipped};
  VEC_EACH (column, &columns) {
    query_vector *v = query_own_vector(f, *column);
    if (!v) return NULL;
    VEC_PUSH(f->arena, &r.vectors, v);
  }
  return arena_copy(f->arena, &r, sizeof r);
}

query_relation *query_collect(query_flow *f, query_columns columns, query_terms more,
                              double estimate) {
  query_relation *r = more.count ? NULL : as_it_is(f, columns);
  if (r) return r;
  query_terms terms = query_evaluate_columns(f, columns);
  VEC_EACH (t, &more) VEC_PUSH(f->arena, &terms, *t);
  uint64_t end = f->q->machine->executor.births;
  query_store *s = query_new_store(f->q, false);
  query_store_add(s, f, terms, estimate);
  query_release(f, end);
  return query_store_end(s);
}
