// Datalog, in Soufflé's syntax or LogiQL's. A rule's body becomes joins, and the rules of relations
// that depend on each other become a stratum.
#pragma once

#include "query/algebra.h"

typedef enum datalog_kind {
  DATALOG_VARIABLE, // `name` is NULL for _
  DATALOG_CONSTANT,
  DATALOG_OPERATION, // `name` is its sign
  DATALOG_CALL,
  DATALOG_AGGREGATE, // of the first operand, over the second if there is one
  DATALOG_ATOM,
  DATALOG_COMPARISON,
  DATALOG_NOT,
  DATALOG_ALL,
  DATALOG_ANY,
} datalog_kind;

typedef struct datalog_tree datalog_tree;
typedef VEC(datalog_tree *) datalog_trees;

struct datalog_tree {
  datalog_kind kind;
  const char *at, *name;
  const query_expr *constant;
  datalog_trees parts;
  bool is_functional; // an atom that was written f[keys], whose last part is the value
};

typedef struct datalog_rule {
  const datalog_tree *head, *body;
  datalog_trees aggregates; // of LogiQL's agg<<>>: comparisons of a variable and an aggregate
} datalog_rule;

typedef struct datalog_relation {
  const char *name, *at;
  query_columns columns; // empty until its types are known
  bool is_typed, is_input, is_output, is_counted, is_used, has_header;
  const char *file;
  char separator;
  VEC(datalog_rule) rules;
  query_source *source;
  uint32_t order, lowest; // for finding strata
} datalog_relation;

typedef struct datalog_program {
  query *q;
  const char *text;
  bool is_logiql;
  map by_name;
  VEC(datalog_relation *) relations;
} datalog_program;

// parse.c
void datalog_parse(datalog_program *p);
// A new one if there is none of that name.
datalog_relation *datalog_relation_for(datalog_program *p, const char *at, const char *name);
datalog_relation *datalog_find(const datalog_program *p, const char *name);
datalog_tree *datalog_new_tree(query *q, datalog_kind kind, const char *at, const char *name);

// rule.c
// Adds the rule, which has no alternatives, to its relation's stratum. `latest` is the atom that
// sees only the last round's rows, or NULL.
void datalog_lower(datalog_program *p, datalog_relation *target, const datalog_rule *rule,
                   const datalog_tree *latest);
// The values as the relation's types, which are taken from them if it has none.
query_exprs datalog_head_values(datalog_program *p, datalog_relation *target,
                                const datalog_tree *head, query_exprs values);
// Whether it has no atom and no aggregate.
bool datalog_is_test(const datalog_tree *t);
