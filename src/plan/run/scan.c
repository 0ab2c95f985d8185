#include "plan/run/scan.h"

#include "base/bits.h"

enum {
  STATUS_BYTES = PLAN_STATUS_WORDS * sizeof(int64_t),
  SEGMENT_BYTES = 8 << 20,
  MOST_PASSING_BYTES = 64 << 20,
  SEGMENT_ROWS = 256,
  FIRST_SHARE = 5,
  LAST_SHARE = 2,
  OWN_ARGUMENTS = 3, // the first row, the end, and the rows of a block
};

typedef struct cut {
  uint32_t index; // of an argument that goes in segments
  plan_area *area;
} cut;

typedef struct run {
  plan_scanner *s;
  plan_scan *scan;
  uint64_t *values;
  void **pointers;
  VEC(cut) cuts;
  uint64_t row_bytes; // of those
} run;

bool plan_scanner_open(plan_scanner *s, plan_executor *x, diag *error) {
  *s = (plan_scanner){.executor = x};
  bool is_open =
      plan_lane_open(&s->copies, x, error) &&
      PLAN_CALL_DRIVER(&x->device, error, cuMemAlloc, (CUdeviceptr *)&s->status, STATUS_BYTES) &&
      ((s->told = plan_pin(x, STATUS_BYTES)) || diag_fail(error, "out of memory"));
  for (int i = 0; i < PLAN_SEGMENT_MARKS && is_open; i++)
    is_open = plan_mark_open(&s->marks[i], x, false, error);
  return is_open;
}

void plan_scanner_close(plan_scanner *s) {
  for (int i = 0; i < PLAN_SEGMENT_MARKS; i++) plan_mark_close(&s->marks[i], s->executor);
  if (s->status) s->executor->device.cuMemFree(s->status);
  plan_unpin(s->executor, s->told);
  plan_lane_close(&s->copies);
}

static void start_rows(const run *r, uint64_t first, uint64_t end) {
  plan_executor *x = r->s->executor;
  const plan_scan *scan = r->scan;
  uint64_t *own = r->values + scan->arguments.count;
  own[0] = first, own[1] = end, own[2] = plan_row_tile(scan->stage, x->device.gpu, end - first);
  plan_launch(&x->work, scan->kernel, divide_up(end - first, own[2]), scan->stage->threads,
              r->pointers);
}

static void copy_rows(plan_lane *lane, const plan_operand *from, plan_address to, uint64_t first,
                      uint64_t end) {
  plan_copy(lane, to + first * from->width, (plan_address)from->column + first * from->width,
            (end - first) * from->width);
}

// Columns that cannot be cut are copied whole.
static bool read_arguments(run *r, arena *a, diag *error) {
  plan_executor *x = r->s->executor;
  uint32_t count = r->scan->arguments.count;
  for (uint32_t i = 0; i < count + OWN_ARGUMENTS; i++) r->pointers[i] = &r->values[i];
  for (uint32_t i = 0; i < count; i++) {
    const plan_operand *argument = &r->scan->arguments.items[i];
    r->values[i] = argument->value;
    if (!argument->column) continue;
    if (argument->may_be_cut && argument->count == r->scan->rows) {
      VEC_PUSH(a, &r->cuts, (cut){.index = i});
      r->row_bytes += argument->width;
      continue;
    }
    plan_area *area = plan_allocate(x, argument->count * argument->width, error);
    if (!area) return false;
    copy_rows(&x->work, argument, r->values[i] = area->at, 0, argument->count);
    plan_make_resident(x, area, argument->holder);
  }
  return true;
}

// Each copy has a cost of its own, and nothing hides the last segment's kernel. So segments that
// stay are few, and get smaller towards the end.
static void queue_segments(run *r, bool stays, uint64_t each) {
  plan_scanner *s = r->s;
  plan_lane *work = &s->executor->work;
  uint64_t rows = r->scan->rows;
  for (uint64_t first = 0, end; first < rows; first = end) {
    uint64_t segment = r->scan->segments++, half = segment % 2;
    uint64_t share =
        align_up(MIN_OF(rows / FIRST_SHARE, (rows - first) / LAST_SHARE), SEGMENT_ROWS);
    end = MIN_OF(first + (stays ? MAX_OF(each, share) : each), rows);
    plan_mark copied = s->marks[segment % (PLAN_SEGMENT_MARKS - 2) + 2], used = s->marks[half];
    if (!stays && segment >= 2) plan_await_mark(&s->copies, used);
    VEC_EACH (c, &r->cuts) {
      const plan_operand *argument = &r->scan->arguments.items[c->index];
      r->values[c->index] = c->area->at + (stays ? 0 : half * each - first) * argument->width;
      copy_rows(&s->copies, argument, r->values[c->index], first, end);
    }
    plan_set_mark(&s->copies, copied);
    if (s->copies.has_failed) return;
    plan_await_mark(work, copied);
    start_rows(r, first, end);
    if (!stays) plan_set_mark(work, used);
  }
}

static bool run_segments(run *r, diag *error) {
  plan_executor *x = r->s->executor;
  const plan_operand *arguments = r->scan->arguments.items;
  bool stays = plan_has_room(x, r->row_bytes * r->scan->rows);
  uint64_t bytes = stays ? SEGMENT_BYTES : MIN_OF(MOST_PASSING_BYTES, x->limit / 16);
  uint64_t each = align_up(bytes / r->row_bytes + 1, SEGMENT_ROWS);
  VEC_EACH (c, &r->cuts) {
    uint64_t rows = stays ? r->scan->rows : 2 * each;
    if (!(c->area = plan_allocate(x, rows * arguments[c->index].width, error))) return false;
  }
  if (!plan_finish(&x->work, error)) return false; // with whatever used those areas before
  queue_segments(r, stays, each);
  if (r->s->copies.has_failed || x->work.has_failed)
    return plan_finish(&r->s->copies, error) && plan_finish(&x->work, error);
  VEC_EACH (c, &r->cuts)
    if (stays)
      plan_make_resident(x, c->area, arguments[c->index].holder);
    else
      plan_discard(c->area);
  return true;
}

bool plan_run_scan(plan_scanner *s, arena *a, plan_scan *scan, diag *error) {
  plan_lane *work = &s->executor->work;
  uint32_t count = scan->arguments.count + OWN_ARGUMENTS;
  run r = {s, scan, ARENA_ARRAY(a, uint64_t, count), .pointers = ARENA_ARRAY(a, void *, count)};
  if (!read_arguments(&r, a, error)) return false;
  plan_clear(work, s->status, STATUS_BYTES);
  if (!r.cuts.count)
    start_rows(&r, 0, scan->rows);
  else if (!run_segments(&r, error))
    return false;
  plan_copy(work, (plan_address)s->told, s->status, STATUS_BYTES);
  return plan_finish(work, error);
}
