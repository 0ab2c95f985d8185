// The operators of the algebra, as flows and as what ends them.
#pragma once

#include "query/run/keys.h"

// operator.c: runs what the operator needs whole, and returns the flow of its rows.
query_flow *query_flow_of(query *q, query_node *node);
// Releases the blocks that were made for the flow, which has ended, before the birth `end`.
void query_release(const query_flow *f, uint64_t end);
// recursion.c
void query_derive(query *q, query_source *source);

// store.c: a relation that flows add to. Its formats widen to take what comes.
typedef struct query_store {
  query *q;
  arena *arena;
  query_relation *relation;
  VEC(query_type) types;
  int64_t capacity;
  bool is_set;
  query_keys keys; // of a set
  uint32_t widenings;
} query_store;

query_store *query_new_store(query *q, bool is_set);
void query_store_add(query_store *s, query_flow *f, query_terms terms, double estimate);
query_relation *query_store_end(query_store *s);
// Ends the flow with a relation of these columns, and then of the terms.
query_relation *query_collect(query_flow *f, query_columns columns, query_terms more,
                              double estimate);

// join.c: for each key, the first of a list of rows, counted from 1.
typedef struct query_index {
  query_keys keys;
  plan_area *heads, *links; // without links, a head is a byte that says whether the key is there
  bool is_unique;
  double rows;           // at most
  query_columns columns; // of the rows
  VEC(query_vector *) vectors;
} query_index;

// Ends the flow, which is expected to have `rows`, and to be searched that often.
query_index *query_make_index(query_flow *f, query_terms keys, bool lists_rows, double rows,
                              double searches);
// The head for that key, or 0.
const plan_expr *query_first_link(query_flow *f, const query_index *index, query_terms keys);
void query_probe(query_flow *f, query_node *join);

// group.c and sort.c: these end the flow of the operator's child.
query_flow *query_group(query_flow *f, query_node *node);
// Rows with equal keys keep the order of the flow's input.
query_relation *query_sort(query_flow *f, const query_node *sort);
