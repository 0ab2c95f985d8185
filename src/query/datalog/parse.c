// Parses rules. A use of f[keys] as a value becomes a new variable, and an atom beside its literal.
#include <string.h>

#include "base/bits.h"
#include "query/datalog/lexer.h"

enum { MOST_PARTS = 10000 }; // in a rule

typedef struct parser {
  datalog_lexer *l;
  query *q;
  datalog_trees *lookups; // of the present literal
  uint32_t depth, parts, variables;
} parser;

datalog_relation *datalog_find(const datalog_program *p, const char *name) {
  return (datalog_relation *)map_get(&p->by_name, name, strlen(name));
}

datalog_relation *datalog_relation_for(datalog_program *p, const char *at, const char *name) {
  arena *a = &p->q->arena;
  datalog_relation *r = datalog_find(p, name);
  if (r) return r;
  if (p->relations.count == QUERY_MOST_NODES / 4)
    query_fail(p->q, at, "there are more than %d relations", QUERY_MOST_NODES / 4);
  VEC_PUSH(a, &p->relations, r = arena_copy(a, &(datalog_relation){name, .at = at}, sizeof *r));
  *map_insert(a, &p->by_name, name, strlen(name)) = (uintptr_t)r;
  return r;
}

datalog_tree *datalog_new_tree(query *q, datalog_kind kind, const char *at, const char *name) {
  return arena_copy(&q->arena, &(datalog_tree){kind, at, .name = name}, sizeof(datalog_tree));
}

static datalog_tree *with(parser *p, datalog_tree *t, datalog_tree *part) {
  if (++p->parts > MOST_PARTS)
    query_fail(p->q, part->at, "this rule has more than %d parts", MOST_PARTS);
  VEC_PUSH(&p->q->arena, &t->parts, part);
  return t;
}

static datalog_tree *term(parser *p, int level);
static datalog_tree *alternatives(parser *p);
static datalog_tree *literal(parser *p);

static void enter(parser *p) {
  if (++p->depth > QUERY_MOST_NESTING)
    query_fail(p->q, p->l->at, "this is nested more than %d deep", QUERY_MOST_NESTING);
}

// arguments = (term ("," term)*)? CLOSE
static datalog_tree *arguments(parser *p, datalog_tree *t, const char *close) {
  for (bool is_first = true; !datalog_take(p->l, close); is_first = false) {
    if (!is_first && !datalog_take(p->l, ","))
      datalog_unexpected(p->l, plan_format(&p->q->arena, "',' or '%s'", close));
    with(p, t, term(p, 0));
  }
  return t;
}

static datalog_tree *constant(parser *p, const char *at, const query_expr *e) {
  datalog_tree *t = datalog_new_tree(p->q, DATALOG_CONSTANT, at, NULL);
  t->constant = e;
  return t;
}

// Whether the brackets that open here are followed by one of these characters.
static bool is_followed_by(const parser *p, const char *characters) {
  datalog_lexer l = *p->l;
  int depth = 0;
  do {
    depth += datalog_is(&l, "(") - datalog_is(&l, ")");
    datalog_advance(&l);
  } while (depth > 0 && depth <= QUERY_MOST_NESTING && l.token);
  return l.token == DATALOG_SIGN && strchr(characters, *l.at) && !datalog_is(&l, ":-") &&
         !datalog_is(&l, "<-");
}

// aggregate = NAME term? ":" ("{" alternatives "}" | literal)
static datalog_tree *aggregate(parser *p, datalog_tree *t) {
  t->kind = DATALOG_AGGREGATE;
  with(p, t,
       datalog_is(p->l, ":") ? constant(p, t->at, query_whole(p->q, QUERY_BIGINT, 1)) : term(p, 0));
  datalog_expect(p->l, ":");
  if (!datalog_take(p->l, "{")) return with(p, t, literal(p));
  with(p, t, alternatives(p));
  datalog_expect(p->l, "}");
  return t;
}

static datalog_tree *named_term(parser *p) {
  datalog_lexer *l = p->l;
  const char *at = l->at, *name = datalog_word(l, "a value");
  datalog_tree *t = datalog_new_tree(p->q, DATALOG_VARIABLE, at, strcmp(name, "_") ? name : NULL);
  bool opens = datalog_is(l, "("),
       may_aggregate = !l->p->is_logiql &&
                       strstr(" count sum min max mean ", plan_format(&p->q->arena, " %s ", name));
  if (may_aggregate && (opens ? is_followed_by(p, ":") || name[0] == 's' || name[1] == 'e'
                              : l->token != DATALOG_SIGN || datalog_is(l, ":")))
    return aggregate(p, t);
  if (l->p->is_logiql && (!strcmp(name, "true") || !strcmp(name, "false")))
    return constant(p, at, query_whole(p->q, QUERY_TYPE(BOOLEAN), *name == 't'));
  if (datalog_take(l, "(")) return t->kind = DATALOG_CALL, t->name = name, arguments(p, t, ")");
  if (!l->p->is_logiql || !datalog_take(l, "[")) return t;
  datalog_tree *atom = arguments(p, datalog_new_tree(p->q, DATALOG_ATOM, at, name), "]");
  t->name = plan_format(&p->q->arena, "%s#%u", name, p->variables++), atom->is_functional = true;
  VEC_PUSH(&p->q->arena, p->lookups, with(p, atom, t));
  return t;
}

// primary = LITERAL | "-" term | "(" term ")" | NAME ("(" arguments | "[" arguments)? | aggregate
static datalog_tree *primary(parser *p) {
  datalog_lexer *l = p->l;
  const char *at = l->at;
  datalog_tree *t;
  enter(p);
  if (l->token == DATALOG_LITERAL) {
    t = constant(p, at, l->literal);
    datalog_advance(l);
  } else if (datalog_take(l, "-")) {
    t = term(p, 2);
    const query_expr *zero = query_whole(p->q, QUERY_BIGINT, 0);
    t = t->constant ? constant(p, at, query_operate(p->q, at, "-", zero, t->constant))
                    : with(p,
                           with(p, datalog_new_tree(p->q, DATALOG_OPERATION, at, "-"),
                                constant(p, at, zero)),
                           t);
  } else if (datalog_take(l, "(")) {
    t = term(p, 0);
    datalog_expect(l, ")");
  } else {
    if (l->token == DATALOG_SIGN && strchr("[$@", *at))
      query_fail(p->q, at, "records, algebraic data types and users' functors are not supported");
    t = named_term(p);
  }
  p->depth--;
  return t;
}

// term = primary (SIGN primary)*, where the signs of a later level bind more tightly
static datalog_tree *term(parser *p, int level) {
  static const char *const signs[] = {"+-", "*/%", "^"};
  datalog_lexer *l = p->l;
  if (level == COUNT_OF(signs)) return primary(p);
  datalog_tree *t = term(p, level + 1);
  while (l->token == DATALOG_SIGN && l->end == l->at + 1 && strchr(signs[level], *l->at)) {
    const char *at = l->at;
    t = with(p, datalog_new_tree(p->q, DATALOG_OPERATION, at, datalog_text(l)), t);
    with(p, t, term(p, level + 1));
  }
  if (!level && l->token == DATALOG_WORD &&
      (!strncmp(l->at, "bsh", 3) || datalog_is(l, "band") || datalog_is(l, "bor") ||
       datalog_is(l, "bxor")))
    query_fail(p->q, l->at, "bitwise operators are not supported");
  return t;
}

static bool is_comparison(const datalog_lexer *l) {
  return datalog_is(l, "=") || datalog_is(l, "!=") || datalog_is(l, "<") || datalog_is(l, "<=") ||
         datalog_is(l, ">") || datalog_is(l, ">=");
}

// literal = "!" literal | "(" alternatives ")" | NAME "(" arguments | term (COMPARISON term)+
static datalog_tree *literal(parser *p) {
  datalog_lexer *l = p->l;
  datalog_tree *all = datalog_new_tree(p->q, DATALOG_ALL, l->at, NULL), *t;
  datalog_trees *outer = p->lookups;
  p->lookups = &all->parts;
  enter(p);
  if (datalog_take(l, "!")) {
    t = literal(p);
    with(p, all, with(p, datalog_new_tree(p->q, DATALOG_NOT, all->at, NULL), t));
  } else if (datalog_is(l, "(") && !is_followed_by(p, "=!<>+-*/%^")) {
    datalog_advance(l);
    with(p, all, alternatives(p));
    datalog_expect(l, ")");
  } else if (t = term(p, 0), t->kind == DATALOG_CALL && !is_comparison(l)) {
    t->kind = DATALOG_ATOM;
    with(p, all, t);
  } else {
    if (!is_comparison(l)) datalog_unexpected(l, "a comparison");
    while (is_comparison(l)) {
      const char *at = l->at, *sign = datalog_text(l);
      datalog_tree *test =
          with(p, datalog_new_tree(p->q, DATALOG_COMPARISON, at, *sign == '!' ? "<>" : sign), t);
      t = term(p, 0);
      with(p, all, with(p, test, t));
    }
  }
  p->lookups = outer, p->depth--;
  return all->parts.count == 1 ? all->parts.items[0] : all;
}

// alternatives = literal ("," literal)* (";" ...)*
static datalog_tree *alternatives(parser *p) {
  datalog_tree *any = datalog_new_tree(p->q, DATALOG_ANY, p->l->at, NULL);
  do {
    datalog_tree *all = datalog_new_tree(p->q, DATALOG_ALL, p->l->at, NULL);
    do with(p, all, literal(p));
    while (datalog_take(p->l, ","));
    with(p, any, all);
  } while (datalog_take(p->l, ";"));
  return any->parts.count == 1 ? any->parts.items[0] : any;
}

// head = "+"? NAME ("(" arguments | "[" arguments "=" term)
static datalog_tree *head(parser *p) {
  datalog_lexer *l = p->l;
  if (l->p->is_logiql) datalog_take(l, "+");
  const char *at = l->at;
  datalog_tree *t = datalog_new_tree(p->q, DATALOG_ATOM, at, datalog_word(l, "a rule"));
  if (!l->p->is_logiql || !datalog_take(l, "["))
    return datalog_expect(l, "("), arguments(p, t, ")");
  arguments(p, t, "]");
  datalog_expect(l, "=");
  return with(p, t, term(p, 0));
}

// "agg" "<<" VARIABLE "=" NAME "(" term? ")", ... ">>"
static datalog_trees aggregates(parser *p) {
  datalog_lexer *l = p->l, next = *l;
  datalog_trees all = {0};
  datalog_advance(&next);
  if (!datalog_is(&next, "<<")) return all;
  if (!datalog_take(l, "agg"))
    query_fail(p->q, l->at, "%.*s<<>> is not supported", (int)MIN_OF(l->end - l->at, 40), l->at);
  for (datalog_advance(l); !all.count || !datalog_take(l, ">>"); datalog_take(l, ",")) {
    datalog_tree *t = literal(p),
                 *test = t->kind == DATALOG_ALL ? t->parts.items[--t->parts.count] : t;
    if (test->kind != DATALOG_COMPARISON || *test->name != '=' ||
        test->parts.items[0]->kind != DATALOG_VARIABLE || !test->parts.items[0]->name ||
        test->parts.items[1]->kind != DATALOG_CALL || test->parts.items[1]->parts.count > 1)
      query_fail(p->q, t->at, "expected an aggregate, such as s = total(x)");
    if (t != test) VEC_PUSH(&p->q->arena, p->lookups, t);
    VEC_PUSH(&p->q->arena, &all, test);
  }
  return all;
}

// rule = head ("," head)* ((":-" | "<-") aggregates? alternatives)? "."
static void rule(parser *p) {
  datalog_lexer *l = p->l;
  datalog_tree *body = datalog_new_tree(p->q, DATALOG_ALL, l->at, NULL);
  datalog_trees heads = {0}, totals = {0};
  p->lookups = &body->parts, p->parts = 0;
  do VEC_PUSH(&p->q->arena, &heads, head(p));
  while (datalog_take(l, ","));
  if (heads.count == 1 && datalog_take(l, "->")) return datalog_declaration(l, heads.items[0]);
  if (datalog_is(l, "<=")) query_fail(p->q, l->at, "subsumption is not supported");
  if (datalog_take(l, l->p->is_logiql ? "<-" : ":-")) {
    totals = aggregates(p);
    with(p, body, alternatives(p));
  }
  datalog_expect(l, ".");
  VEC_EACH (t, &heads) {
    datalog_relation *r = datalog_relation_for(l->p, (*t)->at, (*t)->name);
    VEC_PUSH(&p->q->arena, &r->rules, (datalog_rule){*t, body, totals});
  }
}

void datalog_parse(datalog_program *program) {
  datalog_lexer l = {program, .end = program->text};
  parser p = {&l, .q = program->q};
  map types = {0};
  for (datalog_advance(&l); l.token;)
    if (!program->is_logiql && datalog_take(&l, "."))
      datalog_directive(&l, &types);
    else
      rule(&p);
}
