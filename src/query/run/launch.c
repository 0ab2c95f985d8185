// Compiles a flow, and has the executor run it.
#include <string.h>

#include "query/run/flow.h"

enum { MOST_ARGUMENTS = 4000 };

static CUfunction compile(query_flow *f, const char *story) {
  query *q = f->q;
  query_machine *m = q->machine;
  plan_rows stage = f->stage;
  stage.name = "rows", stage.comment = plan_for_comment(f->arena, story);
  VEC_EACH (argument, &f->arguments) VEC_PUSH(f->arena, &stage.parameters, argument->var);
  plan_unit unit = {f->arena, .is_cuda = true};
  plan_unit_rows(&unit, &stage);
  uint32_t known = m->executor.modules.count;
  CUfunction function = query_function_of(q, plan_unit_code(&unit), stage.name);
  if (q->emitted && m->executor.modules.count > known) {
    stage.name = plan_unit_name(q->emitted, stage.name);
    plan_unit_rows(q->emitted, &stage);
  }
  return function;
}

static plan_operand value_of(query *q, const query_argument *argument) {
  query_vector *v = argument->vector;
  if (v && query_is_away(q, v))
    return (plan_operand){.column = v->host,
                          .count = v->count,
                          .width = query_width(v->format),
                          .may_be_cut = argument->is_scanned && !(q->without & QUERY_FISSION),
                          .holder = &v->area};
  return (plan_operand){.value = v                  ? query_address(q, v)
                                 : argument->number ? (uint64_t)*argument->number
                                 : argument->area   ? (*argument->area)->at
                                                    : q->machine->scanner.status};
}

const int64_t *query_launch(query_flow *f, const char *ending) {
  query *q = f->q;
  query_machine *m = q->machine;
  const char *story = plan_format(f->arena, "%s, %s", plan_string(f->arena, f->story), ending);
  uint32_t number = query_note_kernel(q, f->key, story);
  VEC_EACH (node, &f->nodes) (*node)->kernel = number + 1;
  int64_t *told = m->scanner.told;
  memset(told, 0, PLAN_STATUS_WORDS * sizeof *told);
  if (!f->input->rows || m->executor.is_dry) return told;
  if (f->arguments.count > MOST_ARGUMENTS)
    query_fail(q, NULL, "a step of the query reads and writes more than %d columns",
               MOST_ARGUMENTS);
  plan_scan scan = {&f->stage, compile(f, story), .rows = f->input->rows};
  query_kernel *kernel = &m->kernels.items[number];
  double start = plan_now();
  VEC_EACH (argument, &f->arguments) VEC_PUSH(f->arena, &scan.arguments, value_of(q, argument));
  if (!plan_run_scan(&m->scanner, f->arena, &scan, q->error)) query_give_up(q);
  query_heed_interrupt(q);
  kernel->segments += scan.segments;
  kernel->launches++, kernel->rows += f->input->rows, kernel->seconds += plan_now() - start;
  int64_t failed = told[PLAN_FAILED_CHECK];
  if (failed)
    query_fail(q, f->checks.items[failed - 1].at, "%s", f->checks.items[failed - 1].message);
  return told;
}
