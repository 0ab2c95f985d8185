// Runs a flow. Columns that are not yet on the device go there in segments, each while the kernel
// works on the one before. Those that have no room to stay pass through two buffers.
#include <string.h>

#include "base/bits.h"
#include "query/run/flow.h"

enum {
  SEGMENT_BYTES = 8 << 20,
  MOST_PASSING_BYTES = 64 << 20,
  SEGMENT_ROWS = 256,
  FIRST_SHARE = 5,
  LAST_SHARE = 2,
  MOST_ARGUMENTS = 4000
};

typedef struct launch {
  query_flow *f;
  CUfunction function;
  uint64_t *values; // of the arguments
  void **pointers;
  VEC(uint32_t) away; // the arguments that have yet to be copied
  uint64_t row_bytes; // of those
} launch;

static CUfunction compile(query_flow *f, const char *story) {
  query *q = f->q;
  query_machine *m = q->machine;
  plan_rows stage = f->stage;
  stage.name = "rows", stage.comment = plan_for_comment(f->arena, story);
  VEC_EACH (argument, &f->arguments) VEC_PUSH(f->arena, &stage.parameters, argument->var);
  plan_unit unit = {f->arena, .is_cuda = true};
  plan_unit_rows(&unit, &stage);
  uint32_t known = m->modules.count;
  CUfunction function = query_function_of(q, plan_unit_code(&unit), stage.name);
  if (q->emitted && m->modules.count > known) {
    stage.name = plan_unit_name(q->emitted, stage.name);
    plan_unit_rows(q->emitted, &stage);
  }
  return function;
}

static void start_rows(const launch *l, uint64_t first, uint64_t end) {
  query *q = l->f->q;
  const plan_rows *stage = &l->f->stage;
  uint64_t *own = l->values + l->f->arguments.count;
  own[0] = first, own[1] = end, own[2] = plan_row_tile(stage, q->machine->device.gpu, end - first);
  QUERY_DRIVER(q, cuLaunchKernel, l->function, (unsigned)divide_up(end - first, own[2]), 1, 1,
               stage->threads, 1, 1, 0, q->machine->work, l->pointers, NULL);
}

static void copy_rows(query *q, const query_vector *v, CUdeviceptr to, uint64_t first, uint64_t end,
                      CUstream stream) {
  uint32_t width = query_width(v->format);
  if (end > first)
    QUERY_DRIVER(q, cuMemcpyAsync, to + first * width, (CUdeviceptr)v->host + first * width,
                 (end - first) * width, stream);
}

static query_vector *vector_of(const launch *l, uint32_t index) {
  return l->f->arguments.items[index].vector;
}

static void upload_whole(launch *l, uint32_t index) {
  query *q = l->f->q;
  query_vector *v = vector_of(l, index);
  query_block *block = query_allocate(q, v->count * query_width(v->format));
  copy_rows(q, v, l->values[index] = block->at, 0, v->count, q->machine->work);
  query_make_resident(q, v, block);
}

static void read_arguments(launch *l) {
  query_flow *f = l->f;
  for (uint32_t i = 0; i < f->arguments.count + 3; i++) l->pointers[i] = &l->values[i];
  for (uint32_t i = 0; i < f->arguments.count; i++) {
    const query_argument *argument = &f->arguments.items[i];
    query_vector *v = argument->vector;
    l->values[i] = v                  ? query_address(f->q, v)
                   : argument->number ? (uint64_t)*argument->number
                   : argument->block  ? (*argument->block)->at
                                      : f->q->machine->status;
    if (!v || !query_is_away(f->q, v)) continue;
    if (argument->is_scanned && v->count == f->input->rows && !(f->q->without & QUERY_FISSION)) {
      VEC_PUSH(f->arena, &l->away, i);
      l->row_bytes += query_width(v->format);
    } else {
      upload_whole(l, i);
    }
  }
}

// Each copy has a cost of its own, and nothing hides the last segment's kernel. So segments are
// few, and get smaller towards the end.
static uint64_t run_segments(launch *l, bool stays) {
  query *q = l->f->q;
  query_machine *m = q->machine;
  uint64_t rows = l->f->input->rows, segment = 0;
  uint64_t bytes = stays ? SEGMENT_BYTES : MIN_OF(MOST_PASSING_BYTES, m->limit / 16);
  uint64_t each = align_up(bytes / l->row_bytes + 1, SEGMENT_ROWS);
  query_block **blocks = ARENA_ARRAY(l->f->arena, query_block *, l->f->arguments.count);
  VEC_EACH (i, &l->away)
    blocks[*i] =
        query_allocate(q, (stays ? rows : 2 * each) * query_width(vector_of(l, *i)->format));
  query_finish(q); // with whatever used those blocks before
  for (uint64_t first = 0, end; first < rows; first = end, segment++) {
    uint64_t share =
                 align_up(MIN_OF(rows / FIRST_SHARE, (rows - first) / LAST_SHARE), SEGMENT_ROWS),
             half = segment % 2;
    end = MIN_OF(first + (stays ? MAX_OF(each, share) : each), rows);
    CUevent copied = m->events[segment % (QUERY_MOST_SEGMENTS - 2) + 2], used = m->events[half];
    if (!stays && segment >= 2) QUERY_DRIVER(q, cuStreamWaitEvent, m->copies, used, 0);
    VEC_EACH (i, &l->away) {
      const query_vector *v = vector_of(l, *i);
      l->values[*i] = blocks[*i]->at + (stays ? 0 : half * each - first) * query_width(v->format);
      copy_rows(q, v, l->values[*i], first, end, m->copies);
    }
    QUERY_DRIVER(q, cuEventRecord, copied, m->copies);
    QUERY_DRIVER(q, cuStreamWaitEvent, m->work, copied, 0);
    start_rows(l, first, end);
    if (!stays) QUERY_DRIVER(q, cuEventRecord, used, m->work);
  }
  VEC_EACH (i, &l->away)
    if (stays)
      query_make_resident(q, vector_of(l, *i), blocks[*i]);
    else
      query_discard(blocks[*i]);
  return segment;
}

const int64_t *query_launch(query_flow *f, const char *ending) {
  query *q = f->q;
  query_machine *m = q->machine;
  const char *story = plan_format(f->arena, "%s, %s", plan_string(f->arena, f->story), ending);
  uint32_t number = query_note_kernel(q, f->key, story);
  VEC_EACH (node, &f->nodes) (*node)->kernel = number + 1;
  memset(m->told, 0, PLAN_STATUS_WORDS * sizeof *m->told);
  if (!f->input->rows || m->is_dry) return m->told;
  if (f->arguments.count > MOST_ARGUMENTS)
    query_fail(q, NULL, "a step of the query reads and writes more than %d columns",
               MOST_ARGUMENTS);
  launch l = {f, compile(f, story), ARENA_ARRAY(f->arena, uint64_t, f->arguments.count + 3),
              .pointers = ARENA_ARRAY(f->arena, void *, f->arguments.count + 3)};
  query_kernel *kernel = &m->kernels.items[number];
  double start = plan_now();
  read_arguments(&l);
  QUERY_DRIVER(q, cuMemsetD8Async, m->status, 0, PLAN_STATUS_WORDS * sizeof *m->told, m->work);
  if (l.away.count)
    kernel->segments += run_segments(&l, query_has_room(q, l.row_bytes * f->input->rows));
  else
    start_rows(&l, 0, f->input->rows);
  QUERY_DRIVER(q, cuMemcpyAsync, (CUdeviceptr)m->told, m->status,
               PLAN_STATUS_WORDS * sizeof *m->told, m->work);
  query_finish(q);
  kernel->launches++, kernel->rows += f->input->rows, kernel->seconds += plan_now() - start;
  int64_t failed = m->told[PLAN_FAILED_CHECK];
  if (failed)
    query_fail(q, f->checks.items[failed - 1].at, "%s", f->checks.items[failed - 1].message);
  return m->told;
}
