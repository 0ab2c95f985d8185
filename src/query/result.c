#include "query/result.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "query/run/operator.h"

enum { FEW_ROWS = 1 << 16 };

static query_result fetch(query *q, query_relation *r, query_columns columns) {
  if (r->order && r->vectors.count && r->vectors.items[0]->count > FEW_ROWS + 2 * r->rows) {
    query_flow *f = query_flow_over(q, r, columns, "scan the sorted rows");
    query_store *s = query_new_store(q, false);
    query_store_add(s, f, query_evaluate_columns(f, columns), 0);
    r = query_store_end(s);
  }
  query_result result = {columns, .rows = r->rows,
                         .formats = ARENA_ARRAY(&q->arena, const query_format *, columns.count + 1),
                         .values = ARENA_ARRAY(&q->arena, const void *, columns.count + 1)};
  if (r->order)
    result.order = query_download(q, &(query_vector){.format.high = INT32_MAX, .area = r->order},
                                  r->skipped, r->rows);
  for (uint32_t i = 0; i < columns.count; i++) {
    const query_vector *v = r->vectors.items[i];
    result.formats[i] = &v->format;
    result.values[i] =
        r->order ? query_download(q, v, 0, v->count) : query_download(q, v, r->skipped, r->rows);
  }
  return result;
}

// Rows that no ORDER BY sorts keep the order of their table, or of their groups.
void query_answer(query *q, query_node *node, query_columns columns, const char *const *names,
                  query_wish wish) {
  if (q->only_explains) wish = QUERY_EXPLAIN;
  query_open_machine(q)->executor.is_dry = wish == QUERY_EXPLAIN;
  node = query_plan(q, q->machine->executor.device.gpu, node, columns);
  query_node in_order = {QUERY_SORT, .child = node, .limit = -1, .outputs = columns};
  query_relation *r = query_sort(query_flow_of(q, node), &in_order);
  query_result result = wish == QUERY_ROWS ? fetch(q, r, columns) : (query_result){0};
  double start = plan_now();
  result.names = names;
  if (wish == QUERY_ROWS) query_print(q, &result);
  if (wish == QUERY_COUNT_ONLY) fprintf(q->out, "%s\t%" PRIu64 "\n", names[0], r->rows);
  if (wish == QUERY_EXPLAIN || wish == QUERY_ANALYZE) query_explain(q, node, wish == QUERY_ANALYZE);
  if (fflush(q->out) != 0 || ferror(q->out))
    query_fail(q, NULL, "cannot write the result: %s", strerror(errno));
  q->seconds[QUERY_PRINTING] += plan_now() - start;
}
