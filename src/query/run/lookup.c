// Functions of texts. The host computes one for all the arguments that it can have, and the kernel
// looks the result up. Where those are too many, the flow is first run to see which it does have.
#include "base/bits.h"
#include "base/parallel.h"
#include "query/run/operator.h"

enum { TASK_CASES = 1 << 14, FEW_CASES = 1 << 16, MOST_CASES = 1 << 28 };

typedef struct part {
  query_texts texts;
  query_huge low, high;
  bool has_failed;
} part;

typedef struct tabulator {
  const query_expr *e;
  const query_term *args;
  const void
      *seen[QUERY_MOST_ARGUMENTS]; // each argument of each case; NULL if all are taken in turn
  uint64_t cases;
  query_text piece;    // that every match of a LIKE has; or empty
  query_format format; // of the results, among which NULL is a failure
  void *results;
  part *parts;
} tabulator;

static void read_case(const tabulator *t, uint64_t index, query_value *values) {
  for (uint32_t i = 0; i < t->e->count; i++) {
    const query_format *f = &t->args[i].format;
    uint64_t span = (uint64_t)(f->high - f->low + 1), digit = t->seen[0] || span == 1 ? 0
                                                              : index < span          ? index
                                                                             : index % span;
    values[i] = query_decode(f, t->seen[0] ? query_get(t->seen[i], query_width(*f), index)
                                           : f->low + digit);
    if (!t->seen[0] && span > 1) index = index < span ? 0 : index / span;
  }
}

// For LIKE over a whole dictionary: the first case from `index` that may match. The texts lie end
// to end, so one search passes over many.
static uint64_t next_candidate(const tabulator *t, uint64_t index, uint64_t end) {
  if (!t->piece.length || index == end) return index;
  const query_dictionary *d = t->args[0].format.dictionary;
  const uint64_t *starts = d->starts + t->args[0].format.low;
  const char *found = query_search(d->bytes + starts[index], d->bytes + starts[end], t->piece);
  while (found && d->bytes + starts[index + 1] <= found) index++;
  return found ? index : end;
}

// The results start as zeros. A part is worked on in a copy, since neighbours share cache lines.
static void compute_some(void *context, size_t task) {
  const tabulator *t = context;
  const query_expr *e = t->e;
  part own = {.low = t->piece.length ? 0 : t->format.high, .high = t->format.low}, *p = &own;
  query_value values[QUERY_MOST_ARGUMENTS];
  query_type types[QUERY_MOST_ARGUMENTS];
  query_text_call call = {values, types, e->count, e->type, .arena = &p->texts.arena};
  uint32_t width = query_width(t->format);
  for (uint32_t i = 0; i < e->count; i++) types[i] = e->args[i]->type;
  uint64_t end = MIN_OF((task + 1) * TASK_CASES, t->cases);
  for (uint64_t index = task * TASK_CASES; (index = next_candidate(t, index, end)) < end; index++) {
    query_value result = {0};
    read_case(t, index, values);
    call.room.count = 0;
    bool is_good = e->function->compute(&call, &result);
    if (is_good && e->type.kind == QUERY_TEXT)
      result.whole = query_meet(&p->texts, result.text, true);
    if (is_good) p->low = MIN_OF(p->low, result.whole), p->high = MAX_OF(p->high, result.whole);
    p->has_failed |= !is_good;
    query_set(t->results, width, index, is_good ? result.whole : t->format.high + 1);
  }
  t->parts[task] = own;
}

static void renumber_some(void *context, size_t task) {
  const tabulator *t = context;
  int32_t *results = t->results;
  for (uint64_t index = task * TASK_CASES; index < MIN_OF((task + 1) * TASK_CASES, t->cases);
       index++)
    if (results[index] <= t->format.high)
      results[index] = (int32_t)t->parts[task].texts.codes[results[index]];
}

// Returns the results' own format, which is nullable if any has failed.
static query_format tabulate(query_flow *f, tabulator *t) {
  query *q = f->q;
  query_type type = t->e->type;
  size_t tasks = divide_up(t->cases, TASK_CASES);
  bool is_count = type.kind == QUERY_TEXT || t->e->function->result == QUERY_INTEGER;
  t->format = (query_format){is_count ? 0 : query_least(type),
                             is_count ? INT32_MAX - 1 : query_most(type), .is_nullable = true};
  t->results = arena_alloc(f->arena, t->cases * query_width(t->format) + 1);
  t->parts = ARENA_ARRAY(f->arena, part, tasks + 1);
  parallel_for(q->site->threads, tasks, compute_some, t);
  query_format own = {t->format.high, .high = t->format.low};
  query_texts **texts = ARENA_ARRAY(f->arena, query_texts *, tasks + 1);
  for (size_t i = 0; i < tasks; i++) {
    part *p = &t->parts[i];
    own = (query_format){MIN_OF(own.low, p->low), MAX_OF(own.high, p->high),
                         .is_nullable = own.is_nullable || p->has_failed};
    texts[i] = &p->texts;
  }
  if (own.low > own.high) own.low = own.high = 0;
  if (type.kind == QUERY_TEXT) {
    own.dictionary = query_make_dictionary(&q->arena, texts, tasks, q->site->threads);
    own.low = 0, own.high = MAX_OF(own.dictionary->count, 1) - 1;
    parallel_for(q->site->threads, tasks, renumber_some, t);
  }
  for (size_t i = 0; i < tasks; i++) arena_free(&t->parts[i].texts.arena);
  return own;
}

static const plan_expr *any_case(query_flow *f, const tabulator *t) {
  const plan_expr *index = NULL;
  for (uint32_t i = t->e->count; i--;) {
    query_term arg = t->args[i];
    if (arg.format.low == arg.format.high) continue;
    const plan_expr *digit = plan_cast(
        f->arena, &plan_int, arg.format.low ? QUERY_BY(f, SUB, arg.e, arg.format.low) : arg.e);
    index = index ? QUERY_OP(f, ADD, QUERY_BY(f, MUL, index, arg.format.high - arg.format.low + 1),
                             digit)
                  : digit;
  }
  return index ? index : query_literal(f, 0);
}

static const plan_expr *seen_case(query_flow *f, tabulator *t, const plan_expr *null) {
  query_terms keys = {0};
  for (uint32_t i = 0; i < t->e->count; i++)
    VEC_PUSH(f->arena, &keys,
             query_whole_term(f, QUERY_HUGEINT, t->args[i].format, t->args[i].e, NULL));
  query_flow trial = *f;
  uint32_t statements = f->here->count;
  if (f->here == &f->stage.item) trial.here = &trial.stage.item;
  query_require(&trial, query_is_set(f, null));
  query_store *seen = query_new_store(f->q, true);
  query_store_add(seen, &trial, keys, 0);
  f->here->count = statements;
  query_relation *cases = query_store_end(seen);
  t->cases = cases->rows, t->args = keys.items;
  query_flow *over =
      query_flow_over(f->q, cases, (query_columns){0}, "scan the arguments of a function");
  query_terms own = {0};
  for (uint32_t i = 0; i < keys.count; i++) {
    t->seen[i] = query_download(f->q, cases->vectors.items[i], 0, cases->rows);
    VEC_PUSH(f->arena, &own,
             query_load(over, "argument", QUERY_HUGEINT, cases->vectors.items[i], over->row, NULL));
  }
  return QUERY_BY(
      f, SUB, query_first_link(f, query_make_index(over, own, true, (double)cases->rows, 0), keys),
      1);
}

query_term query_call_on_host(query_flow *f, const query_expr *e, const query_term *args) {
  arena *a = f->arena;
  tabulator t = {e, .args = args};
  const plan_expr *null = NULL, *index = query_literal(f, 0);
  double cases = 1;
  for (uint32_t i = 0; i < e->count; i++) {
    const query_format *format = &args[i].format;
    null = query_either(f, null, args[i].null);
    cases *= format->dictionary && !format->dictionary->count ? 0
             : format->high / 2 - format->low / 2 > MOST_CASES
                 ? 2.0 * MOST_CASES
                 : (double)(format->high - format->low + 1);
  }
  if (cases <= MOST_CASES &&
      cases <= MAX_OF(FEW_CASES, MIN_OF(f->most_rows, (double)f->input->rows * 4) * 2))
    t.cases = (uint64_t)cases, index = any_case(f, &t);
  else
    index = seen_case(f, &t, null);
  if (!t.seen[0] && e->function == query_text_function_named("like") && e->count == 2 &&
      e->args[1]->op == QUERY_CONSTANT)
    t.piece = query_longest_piece(e->args[1]->value.text);
  query_format format = tabulate(f, &t);
  uint32_t width = query_width(t.format);
  plan_area **results = ARENA_NEW(a, plan_area *);
  *results = query_upload(f->q, t.results, t.cases * width);
  const plan_expr *value =
      query_at(f, query_buffer(f, "results", query_element_type(width), results, false), index);
  value = query_local(f, "result", plan_common_type(value->type, &plan_int),
                      null ? plan_select(a, null, query_literal(f, format.low), value) : value);
  const char *message =
      e->function->result
          ? "this text would be too long"
          : plan_format(a, "a text here is not a value of type %s", query_type_name(a, e->type));
  if (format.is_nullable)
    query_check_that(f, e->at, message, QUERY_BY(f, GT, value, t.format.high),
                     plan_assign(a, value, query_literal(f, format.low)));
  return query_whole_term(f, e->type, format, value, null);
}
