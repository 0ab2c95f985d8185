// What a statement prints.
#pragma once

#include "query/algebra.h"

typedef enum query_wish { QUERY_ROWS, QUERY_EXPLAIN, QUERY_ANALYZE, QUERY_COUNT_ONLY } query_wish;

// Values on the host.
typedef struct query_result {
  query_columns columns;
  const char *const *names;
  uint64_t rows;
  const query_format **formats;
  const void **values;
  const int32_t *order; // which element is each row; or NULL
} query_result;

// Plans the operator, runs it and prints what is wished for. `names` are those of the columns, or
// that of what is counted.
void query_answer(query *q, query_node *node, query_columns columns, const char *const *names,
                  query_wish wish);
// print.c
void query_print(query *q, const query_result *r);
// explain.c
void query_explain(query *q, const query_node *node, bool has_times);
