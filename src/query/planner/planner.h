// What the planner's passes share.
#pragma once

#include "query/algebra.h"

typedef struct query_planner {
  query *q;
  VEC(query_source *) sources; // that it has planned, each after those that it scans
} query_planner;

// A copy of the operator that has only the rows for which the tests hold, with each test as far
// down as it can go, joins in a good order, and `rows` filled in.
query_node *query_improve(query_planner *p, query_node *node, query_exprs tests);
// The same for an inner join, with those below it.
query_node *query_order_joins(query_planner *p, query_node *join, query_exprs tests);
// Adds the terms of a test; of an OR, also those that all its branches have.
void query_add_test(query *q, query_exprs *tests, const query_expr *test);

// Fills in `is_fused`, here and below.
void query_fuse(query *q, const model_gpu *gpu, query_node *node);

// Fills in `rows` from that of the operator's inputs.
query_node *query_estimated(query *q, query_node *node);
// The share of the pairs of rows for which the tests hold.
double query_join_share(query *q, const query_node *left, const query_node *right,
                        query_exprs tests);
// Which operand of the test is the left side's key, if it is an equality between the two; or -1.
int query_key_side(const query_node *left, const query_node *right, const query_expr *test);
// Whether it may have other rows in each round of a recursion.
bool query_varies(const query_node *node);
