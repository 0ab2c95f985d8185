// Vectors in the executor's memory.
#include "query/run/machine.h"

void *query_pinned(query *q, size_t bytes) {
  return plan_pin(&q->machine->executor, bytes);
}

void query_free_vector(query *q, query_vector *v) {
  plan_discard(v->area);
  if (v->host) plan_unpin(&q->machine->executor, v->host);
  v->host = NULL;
}

plan_area *query_allocate(query *q, uint64_t bytes) {
  plan_area *area = plan_allocate(&q->machine->executor, bytes, q->error);
  if (!area) query_give_up(q);
  return area;
}

plan_area *query_zeros(query *q, uint64_t bytes) {
  plan_area *area = query_allocate(q, bytes);
  plan_clear(&q->machine->executor.work, area->at, bytes);
  return area;
}

plan_area *query_upload(query *q, const void *data, uint64_t bytes) {
  plan_area *area = query_allocate(q, bytes);
  plan_copy(&q->machine->executor.work, area->at, (plan_address)data, bytes);
  query_finish(q);
  return area;
}

bool query_is_away(const query *q, const query_vector *v) {
  return !v->area && !q->machine->shares_memory;
}

plan_address query_address(query *q, const query_vector *v) {
  if (!v->area) return (plan_address)v->host;
  return plan_touch(&q->machine->executor, v->area) + v->first * query_width(v->format);
}

const void *query_download(query *q, const query_vector *v, uint64_t from, uint64_t count) {
  uint32_t width = query_width(v->format);
  if (v->host) return (const char *)v->host + from * width;
  void *copy = arena_alloc(q->machine->arena, count * width + 1);
  plan_copy(&q->machine->executor.work, (plan_address)copy, query_address(q, v) + from * width,
            count * width);
  query_finish(q);
  return copy;
}
