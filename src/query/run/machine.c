#include "query/run/machine.h"

#include <string.h>

#include "base/bits.h"
#include "plan/rows.h"

enum { MOST_MODULES = 1000 };

static void start(query *q, query_machine *m) {
  size_t free_bytes = 0, total = 0;
  if (!plan_device_open(&m->device, q->site, q->error)) query_give_up(q);
  const plan_device *d = &m->device;
  bool is_good =
      PLAN_CALL_DRIVER(d, q->error, cuStreamCreate, &m->work, CU_STREAM_NON_BLOCKING) &&
      PLAN_CALL_DRIVER(d, q->error, cuStreamCreate, &m->copies, CU_STREAM_NON_BLOCKING) &&
      PLAN_CALL_DRIVER(d, q->error, cuMemAlloc, &m->status, PLAN_STATUS_WORDS * sizeof *m->told) &&
      PLAN_CALL_DRIVER(d, q->error, cuMemHostAlloc, (void **)&m->told,
                       PLAN_STATUS_WORDS * sizeof *m->told, 0) &&
      PLAN_CALL_DRIVER(d, q->error, cuMemGetInfo, &free_bytes, &total);
  for (int i = 0; i < QUERY_MOST_SEGMENTS && is_good; i++)
    is_good = PLAN_CALL_DRIVER(d, q->error, cuEventCreate, &m->events[i], CU_EVENT_DISABLE_TIMING);
  if (!is_good) query_give_up(q);
  m->limit = (d->gpu ? free_bytes : total) / 10 * 9;
  if (q->memory) m->limit = MIN_OF(m->limit, q->memory);
  m->shares_memory = !d->gpu && !q->memory;
  m->arena = &q->arena;
}

query_machine *query_open_machine(query *q) {
  if (q->machine) return q->machine;
  double began = plan_now();
  query_machine *m = ARENA_NEW(&q->lasting, query_machine);
  start(q, m);
  q->seconds[QUERY_LOADING] += plan_now() - began;
  return q->machine = m;
}

static void unload(query_machine *m) {
  VEC_EACH (module, &m->modules) m->device.cuModuleUnload(*module);
  arena_free(&m->loaded);
  m->functions = (map){0};
  memset(&m->modules, 0, sizeof m->modules);
}

void query_end_statement(query *q) {
  query_machine *m = q->machine;
  m->device.cuStreamSynchronize(m->copies);
  m->device.cuStreamSynchronize(m->work);
  VEC_EACH (block, &m->blocks)
    if ((*block)->life != QUERY_RESIDENT) query_discard(*block);
  VEC_EACH (round, &m->rounds) arena_free(*round);
  if (m->modules.count > MOST_MODULES) unload(m);
  m->is_dry = false, m->arena = &q->arena;
  memset(&m->rounds, 0, sizeof m->rounds);
  memset(&m->kernels, 0, sizeof m->kernels);
  memset(&m->pairings, 0, sizeof m->pairings);
}

void query_close_machine(query *q) {
  query_machine *m = q->machine;
  const plan_device *d = &m->device;
  unload(m);
  VEC_EACH (block, &m->blocks)
    if ((*block)->at) d->cuMemFree((*block)->at);
  for (int i = 0; i < QUERY_MOST_SEGMENTS; i++) d->cuEventDestroy(m->events[i]);
  d->cuMemFree(m->status);
  d->cuMemFreeHost(m->told);
  d->cuStreamDestroy(m->work);
  d->cuStreamDestroy(m->copies);
}

CUfunction query_function_of(query *q, const char *code, const char *name) {
  query_machine *m = q->machine;
  size_t length = strlen(code);
  CUfunction function = (CUfunction)map_get(&m->functions, code, length);
  if (function) return function;
  double began = plan_now();
  CUmodule module;
  if (!plan_device_load(&m->device, code, PLAN_EXACT, &module, q->error)) query_give_up(q);
  VEC_PUSH(&m->loaded, &m->modules, module);
  QUERY_DRIVER(q, cuModuleGetFunction, &function, module, name);
  *map_insert(&m->loaded, &m->functions, arena_copy(&m->loaded, code, length), length) =
      (uintptr_t)function;
  q->seconds[QUERY_COMPILING] += plan_now() - began;
  return function;
}

void query_finish(query *q) {
  QUERY_DRIVER(q, cuStreamSynchronize, q->machine->work);
  if (*q->is_interrupted) query_fail(q, NULL, "interrupted");
}

uint32_t query_note_kernel(query *q, const void *key, const char *story) {
  query_machine *m = q->machine;
  for (uint32_t i = 0; i < m->kernels.count; i++)
    if (m->kernels.items[i].key == key && strcmp(m->kernels.items[i].story, story) == 0) return i;
  VEC_PUSH(&q->arena, &m->kernels,
           (query_kernel){key, .story = arena_string(&q->arena, story, strlen(story))});
  return m->kernels.count - 1;
}
