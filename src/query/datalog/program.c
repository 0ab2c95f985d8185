// Sorts a program's relations into strata, has their rules lowered, and prints its outputs.
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "query/datalog/datalog.h"
#include "query/result.h"
#include "query/table/table.h"

enum { MOST_ALTERNATIVES = 1000 };

typedef struct use {
  const datalog_tree *atom;
  datalog_relation *relation;
  bool needs_all; // it is under a negation or an aggregate
} use;
typedef VEC(use) uses;

static void find_uses(datalog_program *p, const datalog_tree *t, bool needs_all, uses *found) {
  datalog_relation *r = t->kind == DATALOG_ATOM ? datalog_find(p, t->name) : NULL;
  if (r) VEC_PUSH(&p->q->arena, found, (use){t, r, needs_all});
  VEC_EACH (part, &t->parts)
    find_uses(p, *part, needs_all || t->kind == DATALOG_NOT || t->kind == DATALOG_AGGREGATE, found);
}

static uses uses_of(datalog_program *p, const datalog_rule *rule) {
  uses found = {0};
  find_uses(p, rule->body, rule->aggregates.count, &found);
  VEC_EACH (part, &rule->head->parts) find_uses(p, *part, true, &found);
  return found;
}

// Bodies without alternatives, of which one holds where this one does.
static datalog_trees spread(query *q, datalog_tree *t) {
  datalog_trees all = {0};
  if (t->kind == DATALOG_ALL)
    VEC_PUSH(&q->arena, &all, datalog_new_tree(q, DATALOG_ALL, t->at, NULL));
  if (t->kind < DATALOG_ALL) VEC_PUSH(&q->arena, &all, t);
  for (uint32_t i = 0; t->kind >= DATALOG_ALL && i < t->parts.count; i++) {
    datalog_trees own = spread(q, t->parts.items[i]), before = all;
    if ((t->kind == DATALOG_ANY ? own.count + all.count : own.count * all.count) >
        MOST_ALTERNATIVES)
      query_fail(q, t->at, "this rule has more than %d alternatives", MOST_ALTERNATIVES);
    if (t->kind == DATALOG_ALL) all = (datalog_trees){0};
    VEC_EACH (each, &own)
      for (uint32_t k = 0; k < (t->kind == DATALOG_ANY ? 1 : before.count); k++) {
        datalog_tree *both = datalog_new_tree(q, DATALOG_ALL, t->at, NULL);
        if (t->kind == DATALOG_ALL) VEC_PUSH(&q->arena, &both->parts, before.items[k]);
        VEC_PUSH(&q->arena, &both->parts, *each);
        VEC_PUSH(&q->arena, &all, both);
      }
  }
  return all;
}

// Each use of the rule's own stratum in turn sees only the last round's rows.
static void lower_rule(datalog_program *p, datalog_relation *r, datalog_rule rule) {
  datalog_tree *whole = (datalog_tree *)rule.body;
  datalog_trees bodies =
      rule.aggregates.count ? (datalog_trees){&whole, 1, 1} : spread(p->q, whole);
  VEC_EACH (body, &bodies) {
    rule.body = *body;
    uses all = uses_of(p, &rule);
    bool repeats = false;
    VEC_EACH (u, &all) {
      if (u->relation->source->stratum != r->source->stratum) continue;
      if (u->needs_all)
        query_fail(p->q, u->atom->at,
                   "the program is not stratified: %.100s depends on its own negation or aggregate",
                   u->relation->name);
      datalog_lower(p, r, &rule, u->atom);
      repeats = true;
    }
    if (!repeats) datalog_lower(p, r, &rule, NULL);
  }
}

static void add_rule(query *q, datalog_relation *r, query_node *node, query_columns columns) {
  VEC_PUSH(&q->arena, &r->source->stratum->rules,
           (query_rule){r->source, node, .columns = columns});
}

static void read_file(query *q, datalog_relation *r) {
  const char *facts = plan_format(&q->arena, "%s.facts", r->name);
  bool has_facts = access(plan_format(&q->arena, "%s/%s", q->folder, facts), F_OK) == 0;
  query_table *t = query_add_table(q, r->name, r->file ? r->file : has_facts ? facts : NULL);
  t->separator = r->separator, t->has_header = r->has_header;
  VEC_EACH (column, &r->columns)
    VEC_PUSH(&q->lasting, &t->declaration,
             (query_field){arena_string(&q->lasting, (*column)->name, strlen((*column)->name)),
                           .declared = (*column)->type});
  if (!r->columns.count) query_fail(q, r->at, "an input with no columns is not supported");
  query_open_table(q, r->at, t);
  query_source *source = query_new_source(q, QUERY_STORED, t->path);
  source->table = t;
  query_node *scan = query_scan(q, source, &(query_columns){0});
  query_columns columns = {0};
  VEC_EACH (field, &t->fields) field->is_wanted = true;
  for (uint32_t i = 0; i < t->fields.count; i++)
    VEC_PUSH(&q->arena, &columns, query_scan_field(q, scan, i));
  add_rule(q, r, scan, columns);
}

// Takes the rules that are only constants, as one table.
static void take_facts(datalog_program *p, datalog_relation *r) {
  query *q = p->q;
  query_exprs values = {0};
  uint32_t left = 0;
  VEC_EACH (rule, &r->rules) {
    query_exprs own = {0};
    VEC_EACH (part, &rule->head->parts)
      if ((*part)->constant && (*part)->constant->op == QUERY_CONSTANT)
        VEC_PUSH(&q->arena, &own, (*part)->constant);
    bool is_fact = own.count && own.count == rule->head->parts.count && !rule->body->parts.count;
    if (is_fact) own = datalog_head_values(p, r, rule->head, own);
    VEC_EACH (e, &own) is_fact &= (*e)->op == QUERY_CONSTANT;
    if (is_fact)
      VEC_EACH (e, &own) VEC_PUSH(&q->arena, &values, *e);
    if (!is_fact) r->rules.items[left++] = *rule;
  }
  r->rules.count = left;
  query_columns columns = {0};
  VEC_EACH (column, &r->columns)
    VEC_PUSH(&q->arena, &columns, query_new_column(q, (*column)->name, (*column)->type, false));
  query_node *table = values.count ? query_constants(q, values, &columns) : NULL;
  if (table) add_rule(q, r, table, columns);
}

// Lowers the rules whose relations all have types, which may give another relation its own.
static bool lower_typed(datalog_program *p, datalog_relation *r) {
  uint32_t left = 0, before = r->rules.count;
  VEC_EACH (rule, &r->rules) {
    uses all = uses_of(p, rule);
    bool is_typed = true;
    VEC_EACH (u, &all) is_typed &= u->relation->is_typed;
    if (is_typed) lower_rule(p, r, *rule);
    if (!is_typed) r->rules.items[left++] = *rule;
  }
  r->rules.count = left;
  return left < before;
}

static void make_stratum(datalog_program *p, datalog_relation **members, uint32_t count) {
  query *q = p->q;
  query_stratum *stratum = ARENA_NEW(&q->arena, query_stratum);
  for (datalog_relation **r = members; r < members + count; r++) {
    query_source *source = (*r)->source = query_new_source(q, QUERY_DERIVED, (*r)->name);
    source->stratum = stratum, source->is_set = true, source->columns = (*r)->columns;
    VEC_PUSH(&q->arena, &stratum->members, source);
    if ((*r)->is_input) read_file(q, *r);
    take_facts(p, *r);
  }
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    for (uint32_t i = 0; i < count; i++) goes_on |= lower_typed(p, members[i]);
  }
  for (uint32_t i = 0; i < count; i++)
    if (!members[i]->is_typed)
      query_fail(q, members[i]->at, "the types of %.100s cannot be inferred; declare them",
                 members[i]->name);
}

typedef struct search {
  VEC(datalog_relation *) open;
  uint32_t count;
} search;

// Tarjan's search, which finishes each stratum after those that it uses.
static void visit(datalog_program *p, search *s, datalog_relation *r) {
  uint32_t first = s->open.count;
  r->order = r->lowest = ++s->count;
  VEC_PUSH(&p->q->arena, &s->open, r);
  VEC_EACH (rule, &r->rules) {
    uses all = uses_of(p, rule);
    VEC_EACH (u, &all) {
      if (!u->relation->order) visit(p, s, u->relation);
      if (!u->relation->source) r->lowest = MIN_OF(r->lowest, u->relation->lowest);
      u->relation->is_used |= u->relation != r;
    }
  }
  if (r->lowest < r->order) return;
  make_stratum(p, s->open.items + first, s->open.count - first);
  s->open.count = first;
}

static void print_relation(query *q, const datalog_relation *r, query_wish wish) {
  query_columns columns = r->columns;
  query_node *node = query_scan(q, r->source, &columns);
  const char **names = ARENA_ARRAY(&q->arena, const char *, columns.count + 1);
  names[0] = r->name;
  if (wish == QUERY_ROWS)
    node = query_node_of(q, (query_node){QUERY_SORT, .child = node, .limit = -1});
  for (uint32_t i = 0; i < columns.count && wish == QUERY_ROWS; i++) {
    names[i] = columns.items[i]->name;
    VEC_PUSH(&q->arena, &node->definitions,
             (query_definition){.value = query_use(q, columns.items[i])});
  }
  query_answer(q, node, columns, names, wish);
}

// LogiQL prints the predicates whose names start with _, or else those that no other one uses.
static void choose_outputs(datalog_program *p) {
  bool has_query = false;
  VEC_EACH (r, &p->relations) has_query |= *(*r)->name == '_';
  VEC_EACH (r, &p->relations)
    (*r)->is_output = has_query ? *(*r)->name == '_' : !(*r)->is_used && !(*r)->is_input;
}

static void run_program(query *q, void *context) {
  datalog_program *p = context;
  search s = {0};
  uint32_t outputs = 0, printed = 0;
  datalog_parse(p);
  VEC_EACH (r, &p->relations) {
    if (!p->is_logiql && !(*r)->is_typed)
      query_fail(q, (*r)->at, "%.100s is not declared", (*r)->name);
    (*r)->is_input |= p->is_logiql && !(*r)->rules.count;
  }
  VEC_EACH (r, &p->relations)
    if (!(*r)->order) visit(p, &s, *r);
  if (p->is_logiql) choose_outputs(p);
  VEC_EACH (r, &p->relations) outputs += (*r)->is_output;
  VEC_EACH (each, &p->relations) {
    const datalog_relation *r = *each;
    if (r->is_output && outputs > 1 && q->layout != QUERY_AS_JSON)
      fprintf(q->out, "%s%s\n", printed++ ? "\n" : "", r->name);
    if (r->is_output) print_relation(q, r, QUERY_ROWS);
    if (r->is_counted) print_relation(q, r, QUERY_COUNT_ONLY);
  }
}

bool query_run_datalog(query *q, const char *name, const char *text, size_t length, bool is_logiql,
                       diag *error) {
  datalog_program p = {q, query_add_script(q, name, text, length, error), .is_logiql = is_logiql};
  return p.text && query_attempt(q, run_program, &p, error);
}
