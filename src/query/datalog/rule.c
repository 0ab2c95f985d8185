// Lowers a rule. Its atoms are joined, and bind variables; then each other literal is taken as soon
// as its variables are bound. A negation and an aggregate are subqueries.
#include <string.h>

#include "query/datalog/datalog.h"
#include "query/table/table.h"

typedef struct variable {
  const char *name;
  const query_expr *value;
  query_node *scan; // of the table whose rows it numbers; or NULL
} variable;

typedef struct body {
  datalog_program *p;
  query *q;
  const datalog_relation *target;
  const datalog_tree *latest;
  query_node *node;
  VEC(variable) variables;
  datalog_trees waiting;
} body;

static const variable *bound(const body *b, const datalog_tree *t) {
  VEC_EACH (v, &b->variables)
    if (t->kind == DATALOG_VARIABLE && t->name && strcmp(v->name, t->name) == 0) return v;
  return NULL;
}

static bool has_kind(const datalog_tree *t, datalog_kind kind) {
  VEC_EACH (part, &t->parts)
    if (has_kind(*part, kind)) return true;
  return t->kind == kind;
}

bool datalog_is_test(const datalog_tree *t) {
  return !has_kind(t, DATALOG_ATOM) && !has_kind(t, DATALOG_AGGREGATE);
}

// The first variable that has no value yet, outside aggregates; or NULL.
static const datalog_tree *unbound_in(const body *b, const datalog_tree *t) {
  const datalog_tree *found = t->kind == DATALOG_VARIABLE && !bound(b, t) ? t : NULL;
  for (uint32_t i = 0; i < t->parts.count && !found && t->kind != DATALOG_AGGREGATE; i++)
    found = unbound_in(b, t->parts.items[i]);
  return found;
}

static void lower_body(body *b, const datalog_tree *t);
static const query_expr *value_of(body *b, const datalog_tree *t);

static body inner_body(const body *b, const datalog_tree *t) {
  body inner = {b->p, b->q, .target = b->target};
  VEC_EACH (v, &b->variables)
    VEC_PUSH(&b->q->arena, &inner.variables, (variable){v->name, .value = v->value});
  lower_body(&inner, t);
  return inner;
}

static void keep(body *b, const query_expr *test) {
  query_exprs tests = {0};
  query_add_terms(b->q, &tests, QUERY_AND, test);
  b->node = query_filter(b->q, b->node, tests);
}

static const query_expr *aggregated(body *b, query_node *group, const datalog_tree *t,
                                    const char *name) {
  if (strcmp(name, "total") == 0) name = "sum";
  if (!query_is_aggregate(name))
    query_fail(b->q, t->at, "the aggregate %.100s is not supported", name);
  const query_expr *argument =
      t->parts.count && strcmp(name, "count") != 0 ? value_of(b, t->parts.items[0]) : NULL;
  group->child = b->node;
  return query_aggregate_of(b->q, t->at, group, name, argument, false);
}

// The sum of nothing is 0; a rule that takes its minimum, maximum or mean gives nothing.
static const query_expr *subquery_aggregate(body *b, const datalog_tree *t) {
  query *q = b->q;
  body inner = inner_body(b, t->parts.items[1]);
  query_node *group = query_node_of(q, (query_node){QUERY_GROUP, .at = t->at});
  const query_expr *e = aggregated(&inner, group, t, t->name);
  query_apply(q, t->at, &b->node, QUERY_INNER, group);
  if (*t->name == 's') e = query_coalesce(q, t->at, e, query_whole(q, e->type, 0));
  if (*t->name == 'm') keep(b, QUERY_TEST(q, QUERY_NOT, QUERY_TEST(q, QUERY_IS_NULL, e)));
  return e;
}

// Soufflé's functors, and SQL's functions under any of LogiQL's prefixes.
static const query_expr *called(body *b, const datalog_tree *t, query_exprs args) {
  static const char *const names[][2] = {
      {"cat", "concat"}, {"strlen", "length"}, {"min", "least"}, {"max", "greatest"}};
  query *q = b->q;
  const char *name = strrchr(t->name, ':') ? strrchr(t->name, ':') + 1 : t->name;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (strcmp(name, names[i][0]) == 0) name = names[i][1];
  if (args.count == 1 &&
      (!strcmp(name, "to_string") || !strcmp(name, "to_float") || !strcmp(name, "to_number"))) {
    const query_expr *x = name[3] == 'n' && args.items[0]->type.kind == QUERY_DOUBLE
                              ? query_function(q, t->at, "trunc", args)
                              : args.items[0];
    return query_cast(q, t->at, x,
                      name[3] == 's'   ? QUERY_TYPE(TEXT)
                      : name[3] == 'f' ? QUERY_TYPE(DOUBLE)
                                       : QUERY_BIGINT);
  }
  if (args.count == 3 && !strncmp(name, "substr", 6))
    args.items[1] = query_operate(q, t->at, "+", args.items[1], query_whole(q, QUERY_INT, 1));
  if (args.count == 2 && !strcmp(t->name, "contains"))
    return query_function(
        q, t->at, name, (query_exprs){(const query_expr *[]){args.items[1], args.items[0]}, 2, 2});
  return query_function(q, t->at, name, args);
}

static const query_expr *operation(body *b, const datalog_tree *t, const query_expr *x,
                                   const query_expr *y) {
  const char *sign = *t->name == '/' && x->type.kind == QUERY_INTEGER ? "//"
                     : *t->name == '+' && x->type.kind == QUERY_TEXT  ? "||"
                                                                      : t->name;
  const query_expr *e = query_operate(b->q, t->at, sign, x, y);
  return *sign == '^' && x->type.kind == QUERY_INTEGER && y->type.kind == QUERY_INTEGER
             ? query_cast(b->q, t->at, e, QUERY_BIGINT)
             : e;
}

static const query_expr *value_of(body *b, const datalog_tree *t) {
  query *q = b->q;
  const variable *v = bound(b, t);
  if (v || t->constant) return v ? v->value : t->constant;
  if (t->kind == DATALOG_VARIABLE)
    query_fail(q, t->at, "%.100s is not bound by an atom of the body that is not negated",
               t->name ? t->name : "_");
  if (t->kind == DATALOG_AGGREGATE) return subquery_aggregate(b, t);
  query_exprs args = {0};
  VEC_EACH (part, &t->parts) {
    const query_expr *e = value_of(b, *part);
    VEC_PUSH(&q->arena, &args, t->kind >= DATALOG_NOT ? query_condition(q, t->at, e) : e);
  }
  if (t->kind == DATALOG_CALL) return called(b, t, args);
  if (t->kind == DATALOG_NOT) return QUERY_TEST(q, QUERY_NOT, args.items[0]);
  return t->kind > DATALOG_NOT
             ? query_combine(q, t->kind == DATALOG_ALL ? QUERY_AND : QUERY_OR, args)
             : operation(b, t, args.items[0], args.items[1]);
}

static datalog_tree *equality(query *q, datalog_tree *one, datalog_tree *other) {
  datalog_tree *t = datalog_new_tree(q, DATALOG_COMPARISON, one->at, "=");
  VEC_PUSH(&q->arena, &t->parts, one);
  VEC_PUSH(&q->arena, &t->parts, other);
  return t;
}

static bool is_wildcard(const datalog_tree *t) {
  return t->kind == DATALOG_VARIABLE && !t->name;
}

static void match(body *b, datalog_tree *t, query_column *column, query_node *scan) {
  datalog_tree *own = datalog_new_tree(b->q, DATALOG_CONSTANT, t->at, NULL);
  own->constant = query_use(b->q, column);
  if (t->kind != DATALOG_VARIABLE || bound(b, t))
    VEC_PUSH(&b->q->arena, &b->waiting, equality(b->q, t, own));
  else if (t->name)
    VEC_PUSH(&b->q->arena, &b->variables, (variable){t->name, own->constant, scan});
}

static query_node *joined(body *b, const datalog_tree *atom, query_node *scan) {
  b->node = b->node ? query_join(b->q, QUERY_INNER, b->node, scan, NULL) : scan;
  b->node->at = atom->at;
  return scan;
}

static void check_arity(const body *b, const datalog_tree *atom, uint32_t columns) {
  if (atom->parts.count != columns)
    query_fail(b->q, atom->at, "%.100s has %u columns, not %u", atom->name, columns,
               atom->parts.count);
}

static void scan_relation(body *b, const datalog_tree *atom, const datalog_relation *r) {
  query_source *source = r->source;
  check_arity(b, atom, r->columns.count);
  if (source->stratum == b->target->source->stratum) {
    query_source **part = atom == b->latest ? &source->latest : &source->so_far;
    if (!*part)
      *part = query_new_source(b->q, atom == b->latest ? QUERY_LATEST : QUERY_SO_FAR,
                               plan_format(&b->q->arena,
                                           atom == b->latest ? "the new rows of %s" : "%s so far",
                                           r->name));
    (*part)->columns = r->columns, source = *part;
  }
  query_columns columns = r->columns;
  joined(b, atom, query_scan(b->q, source, &columns));
  for (uint32_t i = 0; i < columns.count; i++)
    match(b, atom->parts.items[i], columns.items[i], NULL);
}

static query_node *table_scan(body *b, const datalog_tree *atom, query_table *t) {
  query_source *source = query_new_source(b->q, QUERY_STORED, t->name);
  source->table = t;
  return joined(b, atom, query_scan(b->q, source, &(query_columns){0}));
}

static void scan_table(body *b, const datalog_tree *atom, query_table *t) {
  query_open_table(b->q, atom->at, t);
  check_arity(b, atom, t->fields.count);
  query_node *scan = table_scan(b, atom, t);
  for (uint32_t i = 0; i < t->fields.count; i++)
    t->fields.items[i].is_wanted = !is_wildcard(atom->parts.items[i]);
  for (uint32_t i = 0; i < t->fields.count; i++)
    if (!is_wildcard(atom->parts.items[i]))
      match(b, atom->parts.items[i], query_scan_field(b->q, scan, i), NULL);
}

// table:column[row] = value. The columns of one row share a scan.
static void scan_column(body *b, const datalog_tree *atom, query_table *t, const char *name) {
  query *q = b->q;
  uint32_t field = 0;
  query_open_table(q, atom->at, t);
  check_arity(b, atom, 2);
  while (field < t->fields.count && strcasecmp(t->fields.items[field].name, name) != 0) field++;
  if (field == t->fields.count)
    query_fail(q, atom->at, "table %.100s has no column %.100s", t->name, name);
  VEC_EACH (each, &t->fields)
    each->is_wanted = strcasestr(b->p->text, plan_format(&q->arena, "%s:%s", t->name, each->name));
  const variable *row = bound(b, atom->parts.items[0]);
  query_node *scan = row && row->scan && row->scan->source->table == t ? row->scan : NULL;
  if (!scan) {
    const query_expr *number =
        query_make(q, (query_expr){QUERY_ROW, .type = QUERY_BIGINT}, 0, NULL);
    query_column *column = query_column_for(q, "row", number);
    scan = table_scan(b, atom, t);
    VEC_PUSH(&q->arena, &scan->definitions, (query_definition){column, .value = number});
    match(b, atom->parts.items[0], column, scan);
  }
  query_column *value = query_scan_field(q, scan, field);
  if (value->is_nullable)
    keep(b, QUERY_TEST(q, QUERY_NOT, QUERY_TEST(q, QUERY_IS_NULL, query_use(q, value))));
  match(b, atom->parts.items[1], value, NULL);
}

// An atom is of a relation, of a table or one of its columns, or else of a function.
static void take_atom(body *b, const datalog_tree *atom) {
  query *q = b->q;
  const datalog_relation *r = datalog_find(b->p, atom->name);
  const char *colon = strrchr(atom->name, ':');
  if (r) return scan_relation(b, atom, r);
  query_table *t = b->p->is_logiql
                       ? query_find_table(q, atom->at,
                                          colon ? arena_string(&q->arena, atom->name,
                                                               (size_t)(colon - atom->name))
                                                : atom->name)
                       : NULL;
  if (t) return colon ? scan_column(b, atom, t, colon + 1) : scan_table(b, atom, t);
  if (!colon && !atom->is_functional && strcmp(atom->name, "contains") != 0 &&
      strcmp(atom->name, "match") != 0)
    query_fail(q, atom->at,
               b->p->is_logiql ? "there is no predicate or table %.100s" : "%.100s is not declared",
               atom->name);
  datalog_tree *call = arena_copy(&q->arena, atom, sizeof *call);
  call->kind = DATALOG_CALL;
  VEC_PUSH(&q->arena, &b->waiting,
           atom->is_functional ? equality(q, atom->parts.items[--call->parts.count], call) : call);
}

static void gather(body *b, const datalog_tree *t) {
  if (t->kind == DATALOG_ATOM) return take_atom(b, t);
  if (t->kind == DATALOG_ANY && !datalog_is_test(t))
    query_fail(b->q, t->at,
               "alternatives (;) with atoms, under a negation or an aggregate, are not supported");
  if (t->kind != DATALOG_ALL) VEC_PUSH(&b->q->arena, &b->waiting, (datalog_tree *)t);
  if (t->kind == DATALOG_ALL)
    VEC_EACH (part, &t->parts) gather(b, *part);
}

// Takes a test whose variables are bound, or an equality that binds one.
static bool settle(body *b, const datalog_tree *t) {
  if (!unbound_in(b, t)) return keep(b, query_condition(b->q, t->at, value_of(b, t))), true;
  for (int side = 0; side < 2 && t->kind == DATALOG_COMPARISON && *t->name == '='; side++) {
    const datalog_tree *own = t->parts.items[side], *other = t->parts.items[!side];
    if (own->kind != DATALOG_VARIABLE || unbound_in(b, other)) continue;
    const query_expr *value = value_of(b, other);
    if (own->name) VEC_PUSH(&b->q->arena, &b->variables, (variable){own->name, .value = value});
    return true;
  }
  return false;
}

// Aggregates wait for all that can be bound without them, and negations come last.
static void lower_body(body *b, const datalog_tree *t) {
  gather(b, t);
  if (!b->node) b->node = query_one_row(b->q);
  for (int patience = 0; patience < 2;) {
    uint32_t left = 0, before = b->waiting.count;
    for (uint32_t i = 0; i < before; i++) {
      datalog_tree *each = b->waiting.items[i];
      bool may_go = datalog_is_test(each) || (patience && left == i && each->kind != DATALOG_NOT);
      if (!may_go || !settle(b, each)) b->waiting.items[left++] = each;
    }
    b->waiting.count = left, patience = left < before ? 0 : patience + 1;
  }
  VEC_EACH (each, &b->waiting) {
    if ((*each)->kind != DATALOG_NOT || datalog_is_test(*each))
      value_of(b, unbound_in(b, *each)); // which fails
    const datalog_tree *negated = (*each)->parts.items[0];
    for (uint32_t i = 0;
         !b->p->is_logiql && negated->kind == DATALOG_ATOM && i < negated->parts.count; i++)
      if (!is_wildcard(negated->parts.items[i]) && unbound_in(b, negated->parts.items[i]))
        value_of(b, negated->parts.items[i]);
    query_apply(b->q, (*each)->at, &b->node, QUERY_ANTI, inner_body(b, negated).node);
  }
}

static void add_keys(body *b, query_node *group, const datalog_tree *t, body *above) {
  VEC_EACH (part, &t->parts) add_keys(b, group, *part, above);
  if (!bound(b, t) || bound(above, t)) return;
  query_column *key = query_column_for(b->q, t->name, value_of(b, t));
  VEC_PUSH(&b->q->arena, &group->definitions, (query_definition){key, .value = value_of(b, t)});
  VEC_PUSH(&b->q->arena, &above->variables, (variable){t->name, .value = query_use(b->q, key)});
}

// The keys are the variables of the head that the body binds. Without rows there is no result.
static body grouped(body *b, const datalog_rule *rule) {
  query *q = b->q;
  query_node *group = query_node_of(q, (query_node){QUERY_GROUP, .at = rule->head->at});
  body above = {b->p, q, b->target, .node = group};
  add_keys(b, group, rule->head, &above);
  bool has_keys = group->definitions.count;
  VEC_EACH (test, &rule->aggregates) {
    const datalog_tree *result = (*test)->parts.items[0], *call = (*test)->parts.items[1];
    if (bound(b, result))
      query_fail(q, result->at, "%.100s is both an aggregate and a variable of the body",
                 result->name);
    VEC_PUSH(&q->arena, &above.variables,
             (variable){result->name, .value = aggregated(b, group, call, call->name)});
  }
  if (!has_keys)
    keep(&above,
         query_condition(q, NULL, query_aggregate_of(q, NULL, group, "count", NULL, false)));
  return above;
}

query_exprs datalog_head_values(datalog_program *p, datalog_relation *target,
                                const datalog_tree *head, query_exprs values) {
  query *q = p->q;
  for (uint32_t i = 0; i < values.count && !target->is_typed; i++) {
    const datalog_tree *t = head->parts.items[i];
    query_type type = values.items[i]->type;
    if (type.kind == QUERY_DECIMAL || (type.kind == QUERY_INTEGER && type.size < 64))
      type.size = type.kind == QUERY_DECIMAL ? QUERY_MOST_DIGITS : 64;
    const char *name = t->kind == DATALOG_VARIABLE && !strchr(t->name, '#')
                           ? t->name
                           : plan_format(&q->arena, "column%u", i);
    VEC_PUSH(&q->arena, &target->columns, query_new_column(q, name, type, true));
  }
  target->is_typed = true, target->source->columns = target->columns;
  if (values.count != target->columns.count)
    query_fail(q, head->at, "%.100s has %u columns, not %u", target->name, target->columns.count,
               values.count);
  for (uint32_t i = 0; i < values.count; i++) {
    const query_expr *e = values.items[i];
    query_type type = target->columns.items[i]->type;
    bool widens = query_is_numeric(type)
                      ? query_is_numeric(e->type) && e->type.kind <= type.kind
                      : type.kind == QUERY_TIMESTAMP && e->type.kind == QUERY_DATE;
    if (e->type.kind != type.kind && !widens)
      query_fail(q, head->parts.items[i]->at, "type mismatch: column %u of %.100s is %s, not %s",
                 i + 1, target->name, query_type_name(&q->arena, type),
                 query_type_name(&q->arena, e->type));
    values.items[i] = query_cast(q, head->parts.items[i]->at, e, type);
  }
  return values;
}

void datalog_lower(datalog_program *p, datalog_relation *target, const datalog_rule *rule,
                   const datalog_tree *latest) {
  query *q = p->q;
  body b = {p, q, target, .latest = latest};
  lower_body(&b, rule->body);
  if (rule->aggregates.count) b = grouped(&b, rule);
  query_exprs values = {0};
  VEC_EACH (part, &rule->head->parts) VEC_PUSH(&q->arena, &values, value_of(&b, *part));
  values = datalog_head_values(p, target, rule->head, values);
  query_rule lowered = {target->source, b.node, .repeats = latest};
  for (uint32_t i = 0; i < values.count; i++)
    VEC_PUSH(&q->arena, &lowered.columns,
             query_define(q, &lowered.node, target->columns.items[i]->name, values.items[i]));
  VEC_PUSH(&q->arena, &target->source->stratum->rules, lowered);
}
