#include "query/run/machine.h"

#include <string.h>

#include "base/bits.h"

static void close_machine(query_machine *m) {
  plan_scanner_close(&m->scanner);
  plan_executor_close(&m->executor);
}

query_machine *query_open_machine(query *q) {
  if (q->machine) return q->machine;
  double began = plan_now();
  query_machine *m = ARENA_NEW(&q->lasting, query_machine);
  plan_executor *x = &m->executor;
  if (!plan_executor_open(x, q->site, q->error) || !plan_scanner_open(&m->scanner, x, q->error)) {
    close_machine(m);
    query_give_up(q);
  }
  if (q->memory) x->limit = MIN_OF(x->limit, q->memory);
  m->shares_memory = !x->device.gpu && !q->memory;
  m->arena = &q->arena;
  q->seconds[QUERY_LOADING] += plan_now() - began;
  return q->machine = m;
}

void query_end_statement(query *q) {
  query_machine *m = q->machine;
  plan_end_job(&m->executor);
  VEC_EACH (round, &m->rounds) arena_free(*round);
  m->arena = &q->arena;
  memset(&m->rounds, 0, sizeof m->rounds);
  memset(&m->kernels, 0, sizeof m->kernels);
  memset(&m->pairings, 0, sizeof m->pairings);
}

void query_close_machine(query *q) {
  close_machine(q->machine);
}

CUfunction query_function_of(query *q, const char *code, const char *name) {
  plan_executor *x = &q->machine->executor;
  uint32_t known = x->modules.count;
  double began = plan_now();
  CUmodule module;
  CUfunction function;
  if (!plan_load(x, code, PLAN_EXACT, &module, q->error) ||
      !plan_find_kernel(x, module, name, &function, q->error))
    query_give_up(q);
  if (x->modules.count > known) q->seconds[QUERY_COMPILING] += plan_now() - began;
  return function;
}

void query_heed_interrupt(query *q) {
  if (*q->is_interrupted) query_fail(q, NULL, "interrupted");
}

void query_finish(query *q) {
  if (!plan_finish(&q->machine->executor.work, q->error)) query_give_up(q);
  query_heed_interrupt(q);
}

uint32_t query_note_kernel(query *q, const void *key, const char *story) {
  query_machine *m = q->machine;
  for (uint32_t i = 0; i < m->kernels.count; i++)
    if (m->kernels.items[i].key == key && strcmp(m->kernels.items[i].story, story) == 0) return i;
  VEC_PUSH(&q->arena, &m->kernels,
           (query_kernel){key, .story = arena_string(&q->arena, story, strlen(story))});
  return m->kernels.count - 1;
}
