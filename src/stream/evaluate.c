// Executes statements, and both sides of a test whose outcome is unknown.
#include "stream/evaluate.h"

enum { MOST_TRIAL_STEPS = 1 << 23 }; // after which a trial gives up following loops

static void write_cell(stream_run *r, stream_cell *cell, stream_cell value) {
  if (r->doubts) VEC_PUSH(r->c->arena, &r->journal, (stream_change){cell, *cell});
  *cell = value;
}

// Any of its cells may have been written, and none need have been.
static void blur(stream_run *r, const plan_var *var) {
  const stream_var *v = stream_var_of(var);
  stream_cell *cells = v->is_tape ? NULL : stream_cells(r->c, var);
  for (uint32_t i = 0; cells && i < v->count; i++)
    if (!cells[i].is_unknown)
      write_cell(r, &cells[i],
                 (stream_cell){.is_unknown = true, .is_carried = cells[i].is_carried});
  r->c->steps += v->count / 8;
}

static void blur_written(stream_run *r, plan_block block) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    if (s->target || s->var) blur(r, s->var ? s->var : s->target->var);
    blur_written(r, s->body);
    blur_written(r, s->other);
  }
}

static void undo(stream_run *r, uint32_t mark) {
  while (r->journal.count > mark) {
    const stream_change *change = &r->journal.items[--r->journal.count];
    *change->cell = change->value;
  }
}

static stream_cell merged(stream_cell x, stream_cell y) {
  return (stream_cell){.integer = x.integer,
                       .is_unknown = x.is_unknown || y.is_unknown || x.integer != y.integer,
                       .is_carried = x.is_carried || y.is_carried};
}

// Runs each branch from the same start, and keeps what the two agree on. What the first has made of
// its cells waits on the journal, below the second's entries.
static stream_flow branch_both_ways(stream_run *r, const plan_stmt *s) {
  stream_changes *journal = &r->journal;
  uint32_t start = journal->count;
  r->doubts++;
  stream_flow first = stream_execute(r, s->body);
  uint32_t middle = journal->count;
  for (uint32_t i = middle; i-- > start;) {
    stream_change *change = &journal->items[i];
    stream_cell later = *change->cell;
    *change->cell = change->value;
    change->value = later;
  }
  // Writing these again gives each an entry that holds its value at the start.
  for (uint32_t i = start; i < middle; i++)
    write_cell(r, journal->items[i].cell, *journal->items[i].cell);
  stream_flow second = stream_execute(r, s->other);
  r->doubts--;
  // A cell's last entry of the first kind has its outcome; if it has none, its first of the rest.
  for (uint32_t n = 0; n < journal->count - start; n++) {
    const stream_change *change = &journal->items[n < middle - start ? middle - 1 - n : start + n];
    if (change->cell->is_marked) continue;
    *change->cell = merged(*change->cell, change->value);
    change->cell->is_marked = true;
  }
  uint32_t kept = start;
  for (uint32_t i = middle; i < journal->count; i++) {
    stream_change change = journal->items[i];
    if (change.cell->is_marked && r->doubts) journal->items[kept++] = change;
    change.cell->is_marked = false;
  }
  journal->count = kept;
  return first == second ? first : r->is_sweeping ? STREAM_ON : STREAM_MAY_JUMP;
}

// For the rest of a loop whose turns are unknown: one turn, with all that the loop writes unknown.
static void sweep(stream_run *r, plan_stmt *loop) {
  plan_block whole = {&loop, 1, 1};
  stream_note_unsure(r, loop);
  r->is_irregular = r->is_sweeping = true;
  blur_written(r, whole);
  uint32_t mark = r->journal.count;
  r->doubts++;
  if (loop->value) stream_value(r, loop->value);
  stream_execute(r, loop->body);
  undo(r, mark);
  stream_execute(r, loop->other);
  undo(r, mark);
  r->doubts--;
}

// Returns false if the loop's turns stop being known.
static bool follow(stream_run *r, const plan_stmt *s) {
  stream_cell counter = {0}, upper = {0};
  if (s->kind == PLAN_FOR) counter = stream_value(r, s->lower), upper = stream_value(r, s->upper);
  for (;; counter.integer++) {
    stream_cell test = {.integer = counter.integer < upper.integer,
                        .is_unknown = counter.is_unknown || upper.is_unknown};
    if (s->kind == PLAN_WHILE) test = stream_value(r, s->value);
    if (test.is_unknown || (r->is_trial && r->c->steps > MOST_TRIAL_STEPS)) return false;
    if (!test.integer) return true;
    if (++r->c->steps > STREAM_MOST_STEPS && !r->is_trial)
      stream_fail(r->c, s->line, "this loop has not ended after %d steps at compile time",
                  STREAM_MOST_STEPS);
    if (s->kind == PLAN_FOR) write_cell(r, stream_cells(r->c, s->var), counter);
    stream_flow flow = stream_execute(r, s->body);
    if (flow == STREAM_BREAKS || flow == STREAM_MAY_JUMP) return flow == STREAM_BREAKS;
    stream_execute(r, s->other);
  }
}

static stream_flow execute(stream_run *r, plan_stmt *s) {
  r->c->steps++;
  if (s->kind == PLAN_FOR || s->kind == PLAN_WHILE) {
    bool was_sweeping = r->is_sweeping;
    r->is_sweeping = false;
    if (!follow(r, s)) sweep(r, s);
    r->is_sweeping = was_sweeping;
    return STREAM_ON;
  }
  if (!s->value) return s->kind == PLAN_BREAK ? STREAM_BREAKS : STREAM_CONTINUES;
  stream_cell value = stream_value(r, s->value);
  if (s->kind == PLAN_IF)
    return value.is_unknown ? branch_both_ways(r, s)
                            : stream_execute(r, value.integer ? s->body : s->other);
  if (s->kind != PLAN_ASSIGN) return STREAM_ON;
  r->size += s->target->count > 0;
  stream_cell *cell = stream_locate(r, s->target);
  if (cell)
    write_cell(r, cell, value);
  else
    blur(r, s->target->var);
  return STREAM_ON;
}

stream_flow stream_try(stream_run *r, plan_block block) {
  // A trial has a limit of its own, and so have all trials together.
  uint64_t steps = r->c->steps,
           start = r->c->trial_steps > STREAM_MOST_STEPS ? MOST_TRIAL_STEPS : 0;
  r->c->steps = start;
  stream_flow flow = stream_execute(r, block);
  r->c->trial_steps += r->c->steps - start;
  r->c->steps = steps;
  return flow;
}

stream_flow stream_execute(stream_run *r, plan_block block) {
  stream_flow flow = STREAM_ON;
  for (uint32_t i = 0; i < block.count && flow == STREAM_ON; i++) flow = execute(r, block.items[i]);
  return flow;
}
