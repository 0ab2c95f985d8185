// Declarations: of types, of relations, and of what is read and printed.
#include <string.h>

#include "base/bits.h"
#include "query/datalog/lexer.h"

static const struct {
  const char *names[2]; // Soufflé's and LogiQL's
  query_type type;
} primitives[] = {
    {{"number", "int"}, {QUERY_INTEGER, 64, 0}}, {{"unsigned", "uint"}, {QUERY_INTEGER, 64, 0}},
    {{"float", "float"}, {QUERY_DOUBLE, 0, 0}},  {{"symbol", "string"}, {QUERY_TEXT, 0, 0}},
    {{"", "decimal"}, {QUERY_DECIMAL, 18, 5}},   {{"", "boolean"}, {QUERY_BOOLEAN, 0, 0}},
    {{"", "datetime"}, {QUERY_TIMESTAMP, 0, 0}}};

// `types` has one more than the index of the primitive behind each of the program's own.
static uintptr_t read_type(datalog_lexer *l, const map *types) {
  const char *at = l->at, *name = datalog_word(l, "a type");
  for (size_t i = 0; i < COUNT_OF(primitives); i++)
    if (strcmp(primitives[i].names[l->p->is_logiql], name) == 0) return i + 1;
  if (!types)
    query_fail(l->p->q, at,
               "constraints and entity types are not supported: %.100s is not a primitive type",
               name);
  if (!map_get(types, name, strlen(name)))
    query_fail(l->p->q, at, "there is no type %.100s before this", name);
  return map_get(types, name, strlen(name));
}

// .type NAME <: TYPE, or .type NAME = TYPE | ...
static void declare_type(datalog_lexer *l, map *types) {
  const char *at = l->at, *name = datalog_word(l, "a name");
  if (!datalog_take(l, "<:")) datalog_expect(l, "=");
  datalog_lexer next = *l;
  datalog_advance(&next);
  if (datalog_is(l, "[") || datalog_is(&next, "{"))
    query_fail(l->p->q, l->at, "records and algebraic data types are not supported");
  uintptr_t type = read_type(l, types);
  while (datalog_take(l, "|"))
    if (read_type(l, types) != type)
      query_fail(l->p->q, at, "the types of a union must have the same primitive type");
  *map_insert(&l->p->q->arena, types, name, strlen(name)) = type;
}

static datalog_relation *named_relation(datalog_lexer *l) {
  const char *at = l->at;
  return datalog_relation_for(l->p, at, datalog_word(l, "a relation"));
}

static void set_columns(datalog_lexer *l, const char *at, datalog_relation *r,
                        query_columns columns) {
  if (r->is_typed) query_fail(l->p->q, at, "%.100s is declared twice", r->name);
  r->is_typed = true;
  VEC_EACH (column, &columns)
    VEC_PUSH(&l->p->q->arena, &r->columns,
             query_new_column(l->p->q, (*column)->name, (*column)->type, false));
}

// .decl NAME, ... (NAME: TYPE, ...) QUALIFIER...
static void declare_relations(datalog_lexer *l, const map *types) {
  query *q = l->p->q;
  const char *at = l->at;
  VEC(datalog_relation *) all = {0};
  query_columns columns = {0};
  do VEC_PUSH(&q->arena, &all, named_relation(l));
  while (datalog_take(l, ","));
  for (datalog_expect(l, "("); !datalog_take(l, ")");) {
    if (columns.count) datalog_expect(l, ",");
    const char *name = datalog_word(l, "a column's name");
    datalog_expect(l, ":");
    VEC_PUSH(&q->arena, &columns,
             query_new_column(q, name, primitives[read_type(l, types) - 1].type, false));
  }
  static const char *const hints[] = {"btree", "brie",     "inline",     "no_inline",
                                      "magic", "no_magic", "overridable"};
  for (size_t i = 0; i < COUNT_OF(hints);) i = datalog_take(l, hints[i]) ? 0 : i + 1;
  if (datalog_is(l, "eqrel") || datalog_is(l, "choice") || datalog_is(l, "btree_delete"))
    query_fail(q, l->at, "the qualifier %.*s is not supported", (int)(l->end - l->at), l->at);
  VEC_EACH (r, &all) set_columns(l, at, *r, columns);
}

// KEY = VALUE. An output goes to standard output, whatever it says.
static void read_option(datalog_lexer *l, datalog_relation *r, bool is_input) {
  query *q = l->p->q;
  const char *at = l->at, *key = datalog_word(l, "an option");
  datalog_expect(l, "=");
  bool is_quoted = *l->at == '"';
  const char *value = is_quoted ? arena_string(&q->arena, l->literal->value.text.bytes,
                                               l->literal->value.text.length)
                                : datalog_word(l, "a value");
  if (is_quoted) datalog_advance(l);
  if (is_input && !strcmp(key, "filename"))
    r->file = value;
  else if (is_input && !strcmp(key, "delimiter") && strlen(value) == 1)
    r->separator = *value;
  else if (is_input && !strcmp(key, "headers"))
    r->has_header = !strcmp(value, "true");
  else if (strcmp(key, "IO") != 0 ||
           (strcmp(value, "file") != 0 && (is_input || strcmp(value, "stdout") != 0)))
    query_fail(q, at, "the option %.40s=%.40s is not supported%s", key, value,
               is_input ? "" : "; relations are printed");
}

void datalog_directive(datalog_lexer *l, map *types) {
  const char *at = l->at - 1, *word = datalog_word(l, "a directive");
  if (!strcmp(word, "type")) return declare_type(l, types);
  if (!strcmp(word, "decl")) return declare_relations(l, types);
  if (strcmp(word, "input") != 0 && strcmp(word, "output") != 0 && strcmp(word, "printsize") != 0)
    query_fail(l->p->q, at, "the directive .%.40s is not supported", word);
  do {
    datalog_relation *r = named_relation(l);
    *(*word == 'i' ? &r->is_input : *word == 'o' ? &r->is_output : &r->is_counted) = true;
    for (bool has_options = datalog_take(l, "("); has_options && !datalog_take(l, ")");
         datalog_take(l, ","))
      read_option(l, r, *word == 'i');
  } while (datalog_take(l, ","));
}

// TYPE[BITS](VARIABLE), ...
void datalog_declaration(datalog_lexer *l, const datalog_tree *head) {
  query *q = l->p->q;
  query_columns columns = {0};
  VEC_EACH (part, &head->parts) {
    if ((*part)->kind != DATALOG_VARIABLE || !(*part)->name)
      query_fail(q, (*part)->at, "constraints are not supported; a declaration has only variables");
    VEC_PUSH(&q->arena, &columns, query_new_column(q, (*part)->name, QUERY_TYPE(UNKNOWN), false));
  }
  for (; !datalog_take(l, "."); datalog_take(l, ",")) {
    query_type type = primitives[read_type(l, NULL) - 1].type;
    if (datalog_take(l, "[")) datalog_advance(l), datalog_expect(l, "]");
    datalog_expect(l, "(");
    const char *name = datalog_word(l, "a variable");
    datalog_expect(l, ")");
    VEC_EACH (column, &columns)
      if (strcmp((*column)->name, name) == 0) (*column)->type = type;
  }
  VEC_EACH (column, &columns)
    if (!(*column)->type.kind)
      query_fail(q, head->at, "the declaration gives %.100s no type", (*column)->name);
  set_columns(l, head->at, datalog_relation_for(l->p, head->at, head->name), columns);
}
