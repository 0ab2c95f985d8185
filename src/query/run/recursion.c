// Runs the rules of a stratum until they add nothing. Rows are only ever added at a relation's end,
// so what it had before a round, and what the last round added, are both views of it.
#include "query/run/operator.h"

typedef struct member {
  query_source *source;
  query_store *store;
  uint64_t seen; // its rows before the last round
} member;

static query_relation *view(arena *a, const query_relation *r, uint64_t first) {
  query_relation *part = arena_copy(a, &(query_relation){.rows = r->rows - first}, sizeof *part);
  VEC_EACH (whole, &r->vectors) {
    query_vector *v = arena_copy(a, *whole, sizeof *v);
    v->first = first, v->count = part->rows;
    VEC_PUSH(a, &part->vectors, v);
  }
  return part;
}

// Gives the store its columns, even if no rule gives it rows.
static query_store *empty_store(query *q, const query_source *source) {
  query_store *s = query_new_store(q, source->is_set);
  static const uint64_t start = 0;
  static const query_dictionary no_texts = {0, &start, ""};
  VEC_EACH (column, &source->columns) {
    query_vector v = {.format.dictionary = (*column)->type.kind == QUERY_TEXT ? &no_texts : NULL,
                      .area = query_allocate(q, 0)};
    v.area->life = PLAN_KEPT;
    VEC_PUSH(s->arena, &s->relation->vectors, arena_copy(s->arena, &v, sizeof v));
    VEC_PUSH(s->arena, &s->types, (*column)->type);
  }
  return s;
}

static void apply_rules(query *q, const query_stratum *stratum, const member *members,
                        bool repeating) {
  VEC_EACH (rule, &stratum->rules) {
    const member *own = members;
    while (own->source != rule->target) own++;
    if (rule->repeats != repeating) continue;
    query_flow *f = query_flow_of(q, rule->node);
    query_terms terms = query_evaluate_columns(f, rule->columns);
    uint64_t end = q->machine->executor.births;
    query_store_add(own->store, f, terms, repeating ? 0 : rule->node->rows);
    query_release(f, end);
  }
}

void query_derive(query *q, query_source *source) {
  query_machine *m = q->machine;
  const query_stratum *stratum = source->stratum;
  uint32_t count = stratum->members.count;
  uint64_t birth = m->executor.births;
  member *members = ARENA_ARRAY(&q->arena, member, count);
  for (uint32_t i = 0; i < count; i++)
    members[i] =
        (member){stratum->members.items[i], .store = empty_store(q, stratum->members.items[i])};
  apply_rules(q, stratum, members, false);
  arena *round = ARENA_NEW(&q->arena, arena);
  VEC_PUSH(&q->arena, &m->rounds, round);
  for (bool goes_on = true; goes_on; arena_free(round)) {
    plan_settle(&q->machine->executor, birth, m->executor.births, PLAN_SPARE);
    for (member *own = members; own < members + count; own++) {
      const query_relation *r = own->store->relation;
      if (own->source->so_far) own->source->so_far->relation = view(round, r, 0);
      if (own->source->latest) own->source->latest->relation = view(round, r, own->seen);
      own->seen = r->rows;
    }
    m->arena = round;
    apply_rules(q, stratum, members, true);
    m->arena = &q->arena, goes_on = false;
    for (uint32_t i = 0; i < count && !m->executor.is_dry; i++)
      goes_on |= members[i].store->relation->rows > members[i].seen;
  }
  plan_settle(&q->machine->executor, birth, m->executor.births, PLAN_SPARE);
  for (uint32_t i = 0; i < count; i++)
    members[i].source->relation = query_store_end(members[i].store);
}
