// Sorts by merging, and with a limit keeps only the first few of each run. What is sorted is a
// row's number with the first word of its key.
#include "base/bits.h"
#include "query/run/operator.h"

// Stored values put NULL last; to have it first, it goes below the range instead.
static query_terms key_words(query_flow *f, const query_node *sort) {
  arena *a = f->arena;
  query_terms terms = {0};
  plan_exprs values = {0};
  bool *flips = ARENA_ARRAY(a, bool, sort->definitions.count + 1);
  VEC_EACH (d, &sort->definitions) {
    query_term t = query_evaluate(f, d->value);
    if (t.null && d->descends != d->has_nulls_first) {
      t.format.low--;
      t = query_whole_term(f, t.type, t.format,
                           plan_select(a, t.null, query_literal(f, t.format.low), t.e), NULL);
    }
    flips[terms.count] = d->descends;
    VEC_PUSH(a, &terms, t);
  }
  static const query_expr row = {QUERY_ROW, {QUERY_INTEGER, 32, 0}, .size = 1};
  if (f->drops || f->multiplies) VEC_PUSH(a, &terms, query_evaluate(f, &row));
  VEC_EACH (t, &terms) VEC_PUSH(a, &values, query_stored(f, *t, t->format));
  query_keys keys;
  query_lay_out(a, &keys, terms, true);
  plan_exprs words = query_words(f, &keys, values, flips);
  terms.count = 0;
  VEC_EACH (word, &words)
    VEC_PUSH(a, &terms,
             query_whole_term(f, QUERY_BIGINT, (query_format){.high = INT64_MAX}, *word, NULL));
  return terms;
}

// Returns the numbers of the first rows, or NULL if they are in order as they are.
static plan_area *merge(query *q, query_vector *const *words, int32_t more, int64_t rows,
                        int64_t wanted) {
  query_machine *m = q->machine;
  if (rows < 2 || !wanted || m->executor.is_dry) return NULL;
  CUfunction function = query_function_of(q, plan_merge_code(m->arena), "merge");
  plan_address *rest = ARENA_ARRAY(m->arena, plan_address, more + 1), firsts = words[0]->area->at,
               numbers = 0;
  for (int32_t i = 0; i < more; i++) rest[i] = words[i + 1]->area->at;
  plan_area *list = query_upload(q, rest, sizeof *rest * (uint32_t)more),
            *keys[2] = {query_allocate(q, 8 * (uint64_t)rows), words[0]->area};
  plan_area *orders[2] = {query_allocate(q, 4 * (uint64_t)rows),
                          query_allocate(q, 4 * (uint64_t)rows)};
  uint32_t threads = plan_row_threads(m->executor.device.gpu), turn = 0;
  for (int64_t run = 1, kept; run < rows; run = kept, turn = !turn) {
    kept = MIN_OF(MIN_OF(2 * run, wanted), rows);
    void *arguments[] = {&firsts,   &numbers, &keys[turn]->at, &orders[turn]->at,
                         &list->at, &more,    &rows,           &run,
                         &kept};
    plan_launch(&m->executor.work, function, divide_up((uint64_t)rows, threads), threads,
                arguments);
    rows = rows / (2 * run) * kept + MIN_OF(rows % (2 * run), kept);
    firsts = keys[turn]->at, numbers = orders[turn]->at;
  }
  query_finish(q);
  plan_discard(list), plan_discard(keys[0]), plan_discard(orders[turn]);
  return orders[!turn];
}

query_relation *query_sort(query_flow *f, const query_node *sort) {
  query *q = f->q;
  bool is_in_order =
      !sort->definitions.count && ((!f->drops && !f->multiplies) || f->most_rows <= 1);
  query_terms words = is_in_order ? (query_terms){0} : key_words(f, sort);
  query_relation *r = query_collect(f, sort->outputs, words, sort->child->rows);
  uint64_t skipped = MIN_OF((uint64_t)sort->offset, r->rows),
           rows = MIN_OF((uint64_t)sort->limit, r->rows - skipped);
  if (words.count) {
    r->vectors.count -= words.count;
    query_vector **own = r->vectors.items + r->vectors.count;
    uint32_t number = query_note_kernel(
        q, sort,
        sort->limit < 0 ? "merge sorted runs" : "merge sorted runs, keep the first of each");
    double start = plan_now() - q->seconds[QUERY_COMPILING];
    r->order = merge(q, own, (int32_t)words.count - 1, (int64_t)r->rows,
                     (int64_t)(rows ? skipped + rows : 0));
    query_kernel *kernel = &q->machine->kernels.items[number];
    kernel->launches++, kernel->rows += r->rows,
        kernel->seconds += plan_now() - q->seconds[QUERY_COMPILING] - start;
    for (uint32_t i = 0; i < words.count; i++) plan_discard(own[i]->area);
  }
  r->skipped += skipped, r->rows = rows;
  return r;
}
