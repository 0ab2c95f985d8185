// After Allen and Kennedy: the atoms that depend on each other in a cycle stay together, as one
// stage or inside a sequential loop. Where there is a choice, the cost model makes it.
#include <math.h>

#include "base/bits.h"
#include "loops/region.h"
#include "loops/scan.h"
#include "loops/steps.h"
#include "plan/cost.h"
#include "plan/shape.h"

enum { MOST_STEP_DEPTH = 4, MOST_CELL_DEPTH = 2, MANY_ITEMS = 256 };

// A sequential stage must be clearly better than a parallel one, and a new order than the old.
static const double sequential_handicap = 1.3, novelty_handicap = 1.1;

typedef struct context {
  loops_graph *graph;
  plan_space known;
  uint32_t depth;
  double resident_bytes;
  bool *has_found_axes; // in any option
} context;

typedef struct option {
  plan_block block;
  double seconds;
} option;

static const option impossible = {.seconds = INFINITY};

static option better(option old, option new) {
  return new.seconds *novelty_handicap < old.seconds ? new : old;
}

static bool has_atom(loops_atoms atoms, uint32_t index) {
  VEC_EACH (atom, &atoms)
    if ((*atom)->index == index) return true;
  return false;
}

static loops_group part_of(arena *a, loops_group group, const bool *is_in) {
  loops_group part = {0};
  VEC_EACH (atom, &group.atoms)
    if (is_in[(*atom)->index]) VEC_PUSH(a, &part.atoms, *atom);
  VEC_EACH (d, &group.dependences)
    if (is_in[d->from] && is_in[d->to]) VEC_PUSH(a, &part.dependences, *d);
  return part;
}

// The one operation with which the atoms touch the buffer, or PLAN_REF.
static plan_op update_of(const context *x, loops_atoms atoms, const plan_var *buffer) {
  plan_context *c = x->graph->context;
  plan_op op = PLAN_REF;
  VEC_EACH (atom, &atoms)
    VEC_EACH (use, &(*atom)->uses) {
      plan_update update;
      if (use->ref->var != buffer) continue;
      if (!plan_update_of(c->arena, use->stmt, &update) ||
          !plan_equal(use->ref, use->stmt->target) || (op != PLAN_REF && op != update.op))
        return PLAN_REF;
      op = update.op;
    }
  return buffer->has_rows || (buffer->type->class == PLAN_FLOAT && c->is_exact) ? PLAN_REF : op;
}

// A reduction has one element, which surely exists.
static const plan_expr *element_of(arena *a, const plan_stmt *stage, const plan_var *buffer) {
  plan_uses uses = plan_uses_in(a, stage->body);
  const plan_expr *element = NULL;
  VEC_EACH (use, &uses) {
    if (use->ref->var != buffer) continue;
    if ((element && !plan_equal(element, use->ref)) ||
        (buffer->rank && !loops_is_plain(a, use->place)))
      return NULL;
    element = use->ref;
    for (uint32_t d = 0; d < element->count; d++)
      if (!plan_is_affine(plan_affine_of(a, element->args[d])) ||
          plan_block_changes(stage->body, element->args[d]))
        return NULL;
  }
  return element;
}

static uint32_t last_line_of(plan_block block) {
  uint32_t line = 0;
  VEC_EACH (s, &block)
    line = MAX_OF(MAX_OF(line, (*s)->line),
                  MAX_OF(last_line_of((*s)->body), last_line_of((*s)->other)));
  return line;
}

static option stage_with(const context *x, loops_atoms atoms, uint32_t axes, plan_vars shared) {
  plan_context *c = x->graph->context;
  arena *a = c->arena;
  plan_stmt *whole =
      loops_scan_stage(c, atoms, axes, x->known, (plan_stage){.is_repeated = x->depth});
  if (!whole) return impossible;
  plan_stmt *stage = whole->kind == PLAN_STAGE ? whole : whole->body.items[0];
  stage->stage->last_line = last_line_of(stage->body);
  VEC_EACH (buffer, &shared) {
    const plan_expr *element = element_of(a, stage, *buffer);
    if (!element && x->depth && (*buffer)->type->class == PLAN_FLOAT) return impossible;
    VEC_PUSH(a, &stage->stage->shared,
             (plan_shared){*buffer, update_of(x, atoms, *buffer), element});
  }
  *x->has_found_axes |= axes != 0;
  double seconds = plan_seconds(c, c->target, plan_just(a, whole), x->resident_bytes);
  return (option){plan_just(a, whole), axes ? seconds : seconds * sequential_handicap};
}

// The group as one stage, with every loop that carries no dependence as an axis. Loops that carry
// only reductions may be axes too.
static option as_stage(const context *x, loops_group group, uint32_t *found) {
  plan_context *c = x->graph->context;
  arena *a = c->arena;
  plan_block common = loops_common(a, group.atoms);
  uint32_t free = 0, reducing = 0;
  plan_vars shared = {0};
  double items = 1;
  for (uint32_t i = 0; i < common.count; i++) {
    plan_affine counter = plan_affine_of(a, plan_ref(a, common.items[i]->var));
    plan_vars carried = {0};
    bool is_blocked = false;
    VEC_EACH (d, &group.dependences) {
      plan_var *buffer = d->earlier->ref->var;
      if (is_blocked || plan_has_var(&carried, buffer) ||
          !(loops_can_differ(x->graph, d, counter, counter, 1) ||
            loops_can_differ(x->graph, d, counter, counter, -1)))
        continue;
      VEC_PUSH(a, &carried, buffer);
      is_blocked = update_of(x, group.atoms, buffer) == PLAN_REF;
    }
    if (is_blocked) continue;
    // A few votes of one item stay with it.
    if (carried.count && reducing && plan_is_short(a, common.items[i])) continue;
    *(carried.count ? &reducing : &free) |= 1U << i;
    if (!carried.count) items *= plan_turns(common.items[i]);
    VEC_EACH (buffer, &carried) plan_add_var(a, &shared, *buffer);
  }
  *found = free;
  option best = free ? stage_with(x, group.atoms, free, (plan_vars){0}) : impossible;
  if (reducing && (items < MANY_ITEMS || c->target == PLAN_OPENMP))
    best = better(best, stage_with(x, group.atoms, free | reducing, shared));
  return best;
}

static option schedule_group(const context *x, loops_group group);

static option in_steps(const context *x, loops_group group, const loops_time *order) {
  plan_context *c = x->graph->context;
  plan_stmt *loop = loops_follow_order(x->graph, &group, order, x->known);
  if (!loop) return impossible;
  plan_set_typical(loop);
  context inner = {x->graph, plan_space_in_loop(c->arena, x->known, loop), x->depth + 1,
                   x->resident_bytes, x->has_found_axes};
  option body = schedule_group(&inner, group);
  if (!loops_is_parallel(body.block)) return impossible;
  loop->body = body.block;
  plan_block whole = plan_just(c->arena, loop);
  double handicap = body.seconds / plan_seconds(c, c->target, body.block, x->resident_bytes);
  return (option){whole, handicap * plan_seconds(c, c->target, whole, x->resident_bytes)};
}

// Atoms that cannot be parted.
static option schedule_cycle(const context *x, loops_group group) {
  uint32_t axes, loops = 0;
  option best = as_stage(x, group, &axes);
  VEC_EACH (atom, &group.atoms) loops = MAX_OF(loops, (*atom)->loops.count - (*atom)->fixed.count);
  if (!axes) best = better(best, stage_with(x, group.atoms, 0, (plan_vars){0}));
  uint32_t parallel = __builtin_popcount(axes);
  if (parallel >= 2 || loops < 2 + parallel || x->depth >= MOST_STEP_DEPTH) return best;
  context outer = *x;
  if (!x->depth) outer.resident_bytes = plan_bytes(x->graph->context, best.block);
  loops_orders orders = loops_find_orders(x->graph, group, !axes && x->depth < 2);
  VEC_EACH (order, &orders) best = better(best, in_steps(&outer, group, *order));
  return best;
}

// reaches[from * count + to]
static bool *closure_of(arena *a, loops_group group, uint32_t count) {
  bool *reaches = ARENA_ARRAY(a, bool, count *count);
  VEC_EACH (d, &group.dependences) reaches[d->from * count + d->to] = true;
  for (uint32_t via = 0; via < count; via++)
    for (uint32_t from = 0; from < count; from++)
      for (uint32_t to = 0; reaches[from * count + via] && to < count; to++)
        reaches[from * count + to] |= reaches[via * count + to];
  return reaches;
}

// Marks the first cycle that waits for nothing but what is done. False if all are done.
static bool next_cycle(loops_group group, const bool *reaches, uint32_t count, bool *is_done,
                       bool *is_in) {
  VEC_EACH (first, &group.atoms) {
    uint32_t own = (*first)->index;
    bool is_ready = !is_done[own];
    VEC_EACH (atom, &group.atoms) {
      uint32_t other = (*atom)->index;
      is_in[other] = other == own || (reaches[other * count + own] && reaches[own * count + other]);
      is_ready &= is_in[other] || is_done[other] || !reaches[other * count + own];
    }
    if (!is_ready) continue;
    for (uint32_t i = 0; i < count; i++) is_done[i] |= is_in[i];
    return true;
  }
  return false;
}

// Cycles that came from one loop may do better together than apart.
static option join_run(const context *x, loops_group run, option apart, uint32_t cycles) {
  plan_context *c = x->graph->context;
  if (cycles < 2) return apart;
  if (isfinite(apart.seconds)) {
    double before = plan_seconds(c, c->target, apart.block, x->resident_bytes);
    apart.block = plan_fuse_threads(c, apart.block);
    apart.seconds += plan_seconds(c, c->target, apart.block, x->resident_bytes) - before;
  }
  option best = better(as_stage(x, run, &(uint32_t){0}), apart);
  return better(best, stage_with(x, run.atoms, 0, (plan_vars){0}));
}

static option schedule_group(const context *x, loops_group group) {
  arena *a = x->graph->context->arena;
  uint32_t count = x->graph->atoms.count, cycles = 0;
  const bool *reaches = closure_of(a, group, count);
  bool *is_done = ARENA_ARRAY(a, bool, count), *is_in = ARENA_ARRAY(a, bool, count);
  bool *is_in_run = ARENA_ARRAY(a, bool, count);
  option all = {0}, apart = {0};
  loops_group run = {0};
  for (bool has_more = true; has_more;) {
    has_more = next_cycle(group, reaches, count, is_done, is_in);
    for (uint32_t i = 0; has_more && i < count; i++)
      is_in_run[i] = is_in[i] || has_atom(run.atoms, i);
    if (cycles && (!has_more || !loops_common(a, part_of(a, group, is_in_run).atoms).count)) {
      option joined = join_run(x, run, apart, cycles);
      plan_append(a, &all.block, joined.block);
      all.seconds += joined.seconds;
      apart = (option){0}, cycles = 0;
    }
    if (!has_more) break;
    run = part_of(a, group, cycles++ ? is_in_run : is_in);
    option one = schedule_cycle(x, part_of(a, group, is_in));
    plan_append(a, &apart.block, one.block);
    apart.seconds += one.seconds;
  }
  return isfinite(all.seconds) ? all : impossible;
}

bool loops_is_parallel(plan_block block) {
  VEC_EACH (s, &block)
    if ((*s)->kind == PLAN_STAGE ? (*s)->stage->axes : loops_is_parallel((*s)->body)) return true;
  return false;
}

static void note_obstacles(loops_region *r, const loops_graph *g) {
  context x = {.graph = (loops_graph *)g};
  for (int pass = 0; pass < 3; pass++)
    VEC_EACH (d, &g->dependences) {
      bool is_flow = d->earlier->is_write && !d->later->is_write;
      bool is_update = update_of(&x, g->atoms, d->earlier->ref->var) != PLAN_REF;
      if (d->carrier && pass == (is_update ? 2 : !is_flow) &&
          !loops_obstacle_at(r, d->carrier->line))
        VEC_PUSH(r->context->arena, &r->obstacles,
                 (loops_obstacle){d->carrier->line, loops_describe(r->context->arena, d)});
    }
}

const char *loops_obstacle_at(const loops_region *r, uint32_t line) {
  VEC_EACH (obstacle, &r->obstacles)
    if (obstacle->line == line) return obstacle->text;
  return NULL;
}

static option schedule_block(loops_region *r, plan_block block, bool splits) {
  loops_graph g = {.context = r->context};
  if (!loops_analyse(&g, block, splits)) return impossible;
  VEC_EACH (stmt, &block) plan_set_typical(*stmt);
  if (!r->tries++) note_obstacles(r, &g);
  context x = {&g, r->assumed, 0, 0, &r->has_found_axes};
  return schedule_group(&x, (loops_group){g.atoms, g.dependences});
}

plan_block loops_stages_for(loops_region *r, plan_block block) {
  return schedule_block(r, block, false).block;
}

// Makes cells of the private scalars up to a depth, so that the loops inside them can be parted.
static plan_block with_cells(loops_region *r, plan_block block, uint32_t depth, plan_vars *cells) {
  arena *a = r->context->arena;
  plan_swaps swaps = {0};
  VEC_EACH (own, &r->privates) {
    if (own->depth > depth || !plan_block_mentions(block, own->var)) continue;
    plan_var *cell = plan_new_var(a, own->var->name, own->var->type, PLAN_BUFFER);
    cell->is_written = cell->is_apart = true;
    cell->first = cell->last = plan_number(a, 0);
    VEC_PUSH(a, cells, cell);
    VEC_PUSH(a, &swaps, (plan_swap){plan_ref(a, own->var), plan_ref(a, cell)});
  }
  return plan_replace_block(a, block, swaps);
}

static void try_variant(loops_region *r, loops_variant v, option *best) {
  uint32_t tried = 0;
  for (uint32_t depth = 0; depth <= MOST_CELL_DEPTH; depth++) {
    plan_vars cells = {0};
    VEC_EACH (var, &v.temporaries) VEC_PUSH(r->context->arena, &cells, *var);
    plan_block block = with_cells(r, v.block, depth, &cells);
    if (depth && cells.count == tried) continue;
    tried = cells.count;
    for (int splits = 0; splits < 2; splits++) {
      option one = schedule_block(r, block, splits);
      if (one.seconds * novelty_handicap >= best->seconds) continue;
      *best = one, r->job.temporaries = cells, r->job.applies = v.applies;
    }
  }
}

bool loops_schedule(loops_region *r) {
  plan_context *c = r->context;
  option best = impossible;
  loops_variant v = {.block = r->block};
  try_variant(r, v, &best);
  if (loops_unglue(r, &v.block)) try_variant(r, v, &best);
  if (loops_expand(r, &v)) try_variant(r, v, &best);
  if (!isfinite(best.seconds)) return loops_give_up(r, "it is too large to analyse");
  r->job.original = r->block;
  r->job.body = plan_fuse_threads(c, best.block);
  if (loops_is_parallel(r->job.body)) return true;
  const char *obstacle = loops_obstacle_at(r, loops_line(r->statements.items[0]));
  if (!plan_block_has(r->block, PLAN_FOR))
    return loops_give_up(r, "it is not a `for` that steps an int, or a wider integer, to a limit");
  if (!obstacle)
    return loops_give_up(r, "no loop in it has independent turns that are worth sharing");
  return loops_give_up(r, "%s%s", obstacle,
                       r->has_found_axes ? "; what is parallel in it would not gain" : "");
}
