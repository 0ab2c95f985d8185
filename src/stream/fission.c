// Finds whether the turns of a filter's one loop can each have a thread. A turn may take over from
// the one before only ints that go up by a fixed step, such as the counts of pops and pushes.
#include "plan/walk.h"
#include "stream/parts.h"

enum { LEAST_TURNS = 4, MOST_TURNS = 1 << 16 };

// A variable that the loop writes, and what it has been at the start of each turn.
typedef struct counter {
  plan_var *var;
  int32_t first, step;
  bool is_regular;
} counter;
typedef VEC(counter) counters;

static void add_written(arena *a, plan_block block, counters *found) {
  VEC_EACH (s, &block) {
    plan_var *var = (*s)->target ? (*s)->target->var : (*s)->var;
    bool is_new = var && !stream_var_of(var)->is_tape;
    VEC_EACH (known, found) is_new &= known->var != var;
    if (is_new)
      VEC_PUSH(a, found, (counter){var, .is_regular = !var->rank && var->type == &plan_int});
    add_written(a, (*s)->body, found);
    add_written(a, (*s)->other, found);
  }
}

static void start_turn(stream_compiler *c, counters *all, uint32_t turn) {
  VEC_EACH (k, all) {
    stream_cell *cells = stream_cells(c, k->var);
    if (turn == 0) k->first = cells->integer, stream_var_of(k->var)->carries = false;
    if (turn == 1) k->step = (int32_t)((uint32_t)cells->integer - (uint32_t)k->first);
    k->is_regular &= !cells->is_unknown && cells->integer == k->first + (int64_t)turn * k->step;
    for (uint32_t i = 0; i < stream_var_of(k->var)->count; i++) cells[i].is_carried = true;
  }
}

// Returns the number of turns, or 0 if that is not known.
static uint32_t follow(stream_run *r, const plan_stmt *loop, counters *all) {
  stream_cell next = {0}, upper = {0};
  if (loop->var) next = stream_value(r, loop->lower), upper = stream_value(r, loop->upper);
  for (uint32_t turn = 0; turn <= MOST_TURNS && !next.is_unknown && !upper.is_unknown;
       turn++, next.integer++) {
    stream_cell test = loop->var ? (stream_cell){.integer = next.integer < upper.integer}
                                 : stream_value(r, loop->value);
    if (test.is_unknown || !test.integer) return test.is_unknown ? 0 : turn;
    if (loop->var) *stream_cells(r->c, loop->var) = next;
    start_turn(r->c, all, turn);
    if (stream_try(r, loop->body) != STREAM_ON) break;
    stream_try(r, loop->other);
  }
  return 0;
}

bool stream_split_work(stream_compiler *c, const stream_code *code, stream_fission *fission) {
  arena *a = c->arena;
  plan_block body = code->function.body;
  if (!body.count || code->may_fail || code->is_irregular) return false;
  plan_stmt *loop = body.items[body.count - 1];
  plan_block before = plan_part(body, 0, body.count - 1);
  if ((loop->kind != PLAN_FOR && loop->kind != PLAN_WHILE) || plan_block_writes(before, code->out))
    return false;
  counters all = {0};
  add_written(a, plan_just(a, loop), &all);
  stream_run run = {c, .is_trial = true};
  stream_try(&run, before);
  *fission = (stream_fission){.index = plan_new_var(a, "turn", &plan_int, PLAN_PARAMETER)};
  if (run.size > code->size / LEAST_TURNS ||
      (fission->turns = follow(&run, loop, &all)) < LEAST_TURNS)
    return false;
  plan_append(a, &fission->turn, before);
  plan_swaps swaps = {0};
  VEC_EACH (k, &all) {
    if (!stream_var_of(k->var)->carries) continue;
    if (!k->is_regular) return false;
    const plan_expr *value =
        stream_affine(c, plan_number(a, k->first), k->step, plan_ref(a, fission->index));
    if (k->var == loop->var)
      swaps = plan_one_swap(a, plan_ref(a, k->var), value);
    else
      VEC_PUSH(a, &fission->turn, plan_assign(a, plan_ref(a, k->var), value));
  }
  if (swaps.count) {
    plan_var *own = plan_new_var(a, loop->var->name, &plan_int, PLAN_LOCAL);
    VEC_PUSH(a, &fission->turn, plan_assign(a, plan_ref(a, own), swaps.items[0].to));
    swaps.items[0].to = plan_ref(a, own);
  }
  plan_append(a, &fission->turn, plan_replace_block(a, loop->body, swaps));
  return true;
}
