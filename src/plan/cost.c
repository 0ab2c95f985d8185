// Counts what a stage does, in the form that its skeleton will give it.
#include "plan/cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plan/shape.h"

enum { OWN_CACHE_BYTES = 400000, LINE_BYTES = 64, UNKNOWN_ELEMENTS = 1 << 16, RELOAD_CYCLES = 4 };

#define FLOAT_CYCLES 3.5 // of an addition or a multiplication

typedef struct counter {
  plan_context *context;
  plan_target target;
  const plan_stmt *stage; // NULL for plain statements
  const plan_var *lane;   // what differs between neighbouring lanes; NULL for the innermost loop
  bool is_vector;
  double overlap;          // chains that run side by side
  double reuse;            // loads that registers or a tile serve, for each one that is made
  const plan_var *tallied; // the buffer of a tally
  model_work work;
} counter;

typedef struct sums {
  double floats, doubles, integers, calls, widest;
} sums;

static void add_up_block(plan_block block, double times, sums *t);

static double division_steps(const plan_expr *e) {
  const plan_expr *top = e->args[0], *bottom = e->args[1];
  if (bottom->op != PLAN_INTEGER) return 12;
  if (__builtin_popcountll(bottom->integer) != 1) return 5;
  return (top->op == PLAN_CAST ? top->args[0] : top)->type->class == PLAN_UNSIGNED ? 1 : 4;
}

static void add_up_expr(const plan_expr *e, double times, sums *t) {
  static const double operations[] = {
#define OP(name, spelling, precedence, count) count,
#include "plan/ops.def"
  };
  if (!e || plan_is_fixed(e)) return;
  double count = operations[e->op];
  if (e->op == PLAN_CALL && !e->function->is_library) add_up_block(e->function->body, times, t);
  if (e->op == PLAN_CALL && e->function->is_library) {
    bool is_root = strncmp(e->function->name, "sqrt", 4) == 0;
    count = is_root ? 16 : e->function->is_exact ? 2 : 50;
    t->calls += !e->function->is_exact;
  }
  if (e->op == PLAN_DIV || e->op == PLAN_MOD) count = division_steps(e);
  *(e->type == &plan_float    ? &t->floats
    : e->type == &plan_double ? &t->doubles
                              : &t->integers) += count * times;
  t->widest = fmax(t->widest, e->type->bytes);
  for (uint32_t i = 0; i < e->count; i++)
    if (e->op != PLAN_REF || plan_size(e->args[i]) > 5) add_up_expr(e->args[i], times, t);
}

static void add_up_block(plan_block block, double times, sums *t) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    double inside = s->kind == PLAN_FOR || s->kind == PLAN_WHILE ? times * plan_turns(s) : times;
    add_up_expr(s->value, inside, t);
    add_up_block(s->body, inside, t);
    add_up_block(s->other, inside, t);
  }
}

// Cycles from the value that an earlier turn of the loop left to this turn's; -1 if there is none.
static double latency(arena *a, const plan_expr *e, const plan_expr *target,
                      const plan_stmt *loop) {
  if (e->op == PLAN_REF && e->var->role == PLAN_LOCAL && !e->count) {
    VEC_EACH (s, &loop->body)
      if (plan_block_mentions(plan_just(a, *s), e->var))
        return plan_block_writes(loop->body, e->var) &&
                       !((*s)->target && plan_equal((*s)->target, e) &&
                         !plan_mentions((*s)->value, e->var))
                   ? 0
                   : -1;
  }
  if (e->op == PLAN_REF) {
    if (e->var != target->var || !loop->var) return -1;
    const plan_expr *var = plan_ref(a, loop->var);
    plan_swaps back = plan_one_swap(a, var, plan_plus(a, var, loop->descends ? 1 : -1));
    const plan_expr *before = plan_replace(a, target, back);
    for (uint32_t d = 0; d < e->count; d++)
      if (!plan_same_value(a, before->args[d], e->args[d])) return -1;
    return 0;
  }
  double longest = -1;
  for (uint32_t i = 0; i < e->count; i++)
    longest = fmax(longest, latency(a, e->args[i], target, loop));
  double own = e->op == PLAN_CALL                       ? 20
               : e->op == PLAN_DIV || e->op == PLAN_MOD ? 13
               : e->type->class == PLAN_FLOAT           ? FLOAT_CYCLES
               : e->op == PLAN_CAST                     ? 0
                                                        : 1;
  return longest < 0 ? -1 : longest + own;
}

static bool is_repeat(const plan_uses *uses, const plan_use *use) {
  for (const plan_use *other = uses->items; other < use; other++)
    if (other->is_write == use->is_write && plan_equal(other->whole, use->whole)) return true;
  return false;
}

// Returns whether a CPU could make the statement's accesses in vectors.
static bool count_accesses(counter *n, const plan_uses *uses, const plan_stmt *loop, double times,
                           double *accesses) {
  arena *a = n->context->arena;
  const plan_var *lane = n->lane ? n->lane : loop ? loop->var : NULL;
  bool is_dense = true;
  VEC_EACH (use, uses) {
    const plan_var *var = use->ref->var;
    if (var->role != PLAN_BUFFER || is_repeat(uses, use)) continue;
    const plan_shared *shared = n->stage ? plan_shared_of(n->stage, var) : NULL;
    if (var == n->tallied || (shared && !shared->element && n->target == PLAN_CUDA)) {
      n->work.votes += use->is_write ? times : 0;
      continue;
    }
    int64_t stride = lane ? llabs(plan_stride(a, use->ref, lane)) : 0;
    int64_t onward = loop && loop->var ? llabs(plan_stride(a, use->ref, loop->var)) : PLAN_FAR;
    if (plan_mentions_role(use->ref, PLAN_LOCAL)) stride = onward = PLAN_FAR;
    if (!stride && !onward) continue;
    double made = times / (stride || n->reuse > 1 ? n->reuse : n->overlap);
    *accesses += made;
    n->work.request_bytes += made * var->type->bytes;
    if (stride * var->type->bytes < LINE_BYTES || n->reuse > 1) continue;
    is_dense = false;
    bool is_soon_reused = n->target == PLAN_OPENMP && (onward == 1 || shared);
    n->work.scattered += is_soon_reused ? 0 : made;
  }
  return is_dense;
}

// A C compiler will not vectorise a loop that reads what it writes at another pace.
static bool may_collide(arena *a, const plan_uses *uses, const plan_stmt *s,
                        const plan_stmt *loop) {
  const plan_expr *target = s->target ? plan_root(s->target) : NULL;
  VEC_EACH (use, uses)
    if (target && loop && loop->var && use->ref->var == target->var &&
        plan_stride(a, use->ref, loop->var) != plan_stride(a, target, loop->var))
      return true;
  return false;
}

// A C compiler must take it that a store to another array has changed the target.
static bool is_reloaded(arena *a, const plan_stmt *s, const plan_stmt *loop) {
  const plan_var *own = plan_root(s->target)->var;
  plan_uses uses = plan_uses_in(a, loop->body);
  VEC_EACH (use, &uses)
    if (use->is_write && own->rank && use->ref->var != own && plan_may_clash(own, use->ref->var))
      return true;
  return false;
}

static void count_stmt(counter *n, const plan_stmt *s, const plan_stmt *loop, double times,
                       bool can_vectorise) {
  arena *a = n->context->arena;
  plan_stmt *head = plan_new_stmt(a, (plan_stmt){.target = s->target, .value = s->value});
  plan_uses uses = plan_uses_in(a, plan_just(a, head));
  sums t = {.widest = 4};
  add_up_expr(s->value, times, &t);
  double accesses = 0;
  bool is_dense = count_accesses(n, &uses, loop, times, &accesses);
  bool is_axis = loop && n->stage && plan_is_axis(n->stage, loop->var);
  double wait =
      loop && s->target && !is_axis ? latency(a, s->value, plan_root(s->target), loop) : -1;
  if (wait > 0 && !n->stage && is_reloaded(a, s, loop)) wait += RELOAD_CYCLES;
  if (wait > 0) n->work.chain += times * wait / n->overlap;
  bool is_vector = can_vectorise && !t.calls &&
                   (n->lane ? n->is_vector : wait <= 1 && !may_collide(a, &uses, s, loop));
  double steps = t.floats + t.doubles + t.integers + accesses;
  if (n->reuse > 1) steps = (t.floats + t.doubles + t.integers) * 1.3; // with the packing
  if (is_vector && (is_dense || n->lane)) {
    n->work.vector_bytes += steps * t.widest;
    n->work.scalars += is_dense ? 0 : 2 * accesses;
  } else {
    n->work.scalars += steps + times;
  }
  n->work.floats += t.floats, n->work.doubles += t.doubles;
  n->work.integers += t.integers + accesses;
  // A GPU's compiler starts several loads at once, but not past a store that may be to them.
  if (accesses && n->reuse <= 1)
    n->work.trips += times / n->work.threads /
                     (is_axis || !loop                ? 2
                      : s->target && s->target->count ? 1.5
                                                      : 4);
}

static void count_block(counter *n, plan_block block, const plan_stmt *loop, double times,
                        bool can_vectorise) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    bool is_loop = s->kind == PLAN_FOR || s->kind == PLAN_WHILE;
    bool is_unrolled = loop && plan_is_short(n->context->arena, s);
    const plan_stmt *inner = is_loop && !is_unrolled ? s : loop;
    double inside = is_loop ? times * plan_turns(s) : times;
    bool is_regular = can_vectorise && s->kind != PLAN_WHILE && (n->lane || s->kind != PLAN_IF);
    if (s->value) count_stmt(n, s, inner, inside, is_regular);
    if (s->kind == PLAN_IF && s->other.count) inside /= 2;
    count_block(n, s->body, inner, inside, is_regular);
    count_block(n, s->other, inner, inside, is_regular);
  }
}

// The different elements that a use touches, within the loops inside `limit`.
static double elements(arena *a, const plan_use *use, const plan_place *limit) {
  double all = 1, spread = 1;
  for (const plan_place *place = use->place; place != limit; place = place->outer)
    if (place->loop && (!place->loop->var || plan_mentions(use->ref, place->loop->var) ||
                        plan_mentions_role(use->ref, PLAN_LOCAL)))
      all *= plan_turns(place->loop);
  for (uint32_t d = 0; d < use->ref->count; d++) {
    plan_affine subscript = plan_affine_of(a, plan_unclamped(a, use->ref->args[d]));
    double range = 1, size = use->ref->var->sizes[d] ? plan_typical(use->ref->var->sizes[d]) : NAN;
    for (const plan_place *place = use->place; place != limit; place = place->outer)
      if (place->loop && place->loop->var)
        range += (double)llabs(plan_factor_of(subscript, place->loop->var)) *
                 (plan_turns(place->loop) - 1);
    VEC_EACH (term, &subscript.terms) {
      if (plan_is_fixed(term->atom) ||
          (term->atom->op == PLAN_REF && term->atom->var->role == PLAN_ITERATOR))
        continue;
      bool is_byte = term->atom->op == PLAN_CAST && term->atom->args[0]->type->bytes == 1;
      range *= is_byte ? 256 : UNKNOWN_ELEMENTS;
    }
    spread *= fmin(range, size);
  }
  return fmin(all, spread);
}

typedef struct footprint {
  double buffers, read, written, repeated, all;
  double steady; // the same elements, whatever the loops around the block
} footprint;

static double repeated_bytes(arena *a, const plan_use *use, const plan_var *lane) {
  double times = 1, bytes = use->ref->type->bytes;
  for (const plan_place *place = use->place; place; place = place->outer)
    if (place->loop && place->loop->var && place->loop->var != lane &&
        !plan_mentions(use->ref, place->loop->var) &&
        elements(a, use, place) * bytes > OWN_CACHE_BYTES)
      times *= plan_turns(place->loop);
  return (times - 1) * elements(a, use, NULL) * bytes;
}

// Whether the only counters in the reference are the block's.
static bool is_own(arena *a, plan_block block, const plan_expr *ref) {
  plan_uses uses = plan_uses_of(a, ref);
  VEC_EACH (use, &uses)
    if (use->ref->var->role == PLAN_ITERATOR && !plan_block_writes(block, use->ref->var))
      return false;
  return true;
}

static footprint footprint_of(arena *a, plan_block block, const plan_var *lane) {
  plan_uses uses = plan_uses_in(a, block);
  plan_vars seen = {0};
  footprint f = {0};
  VEC_EACH (first, &uses) {
    plan_var *var = first->ref->var;
    if (var->role != PLAN_BUFFER || plan_has_var(&seen, var)) continue;
    VEC_PUSH(a, &seen, var);
    double most[2] = {0}, repeated = 0;
    bool is_steady = true;
    const plan_place *nest = NULL; // each goes over the buffer anew
    VEC_EACH (use, &uses) {
      if (use->ref->var != var) continue;
      most[use->is_write] = fmax(most[use->is_write], elements(a, use, NULL) * var->type->bytes);
      is_steady &= is_own(a, block, use->ref);
      if (use->place != nest) f.repeated += repeated, repeated = 0, nest = use->place;
      repeated = fmax(repeated, repeated_bytes(a, use, lane) * (use->is_write ? 1.5 : 1));
    }
    f.buffers++;
    if (is_steady) f.steady += fmax(most[0], most[1]);
    f.read += most[0], f.written += most[1], f.all += fmax(most[0], most[1]),
        f.repeated += repeated;
  }
  return f;
}

static bool keeps_order(const plan_stmt *stage, double items) {
  VEC_EACH (shared, &stage->stage->shared)
    if (shared->element && shared->buffer->type->class == PLAN_FLOAT)
      return stage->stage->is_repeated && items <= PLAN_SHORT_SUM;
  return false;
}

static void shape_for_gpu(counter *n, const plan_stmt *stage) {
  plan_team team;
  n->overlap = 1;
  n->lane = plan_axis(stage, plan_best_axis(n->context, stage))->var;
  if (plan_team_of(n->context, stage, &team)) {
    n->work.threads *= team.is_by_rows ? 32 : 64;
    if (team.is_by_rows) n->lane = team.split.loop->var;
  }
  plan_tally tally;
  if (plan_tally_of(n->context, stage, &tally)) {
    n->tallied = tally.buffer, n->lane = (tally.inner ? tally.inner : tally.outer)->var;
    n->work.threads *= tally.turns;
    n->work.bins = plan_typical(tally.bins), n->work.bin_bytes = tally.buffer->type->bytes;
  }
  if (keeps_order(stage, n->work.threads)) n->work.threads = 4; // one, whose loads overlap
}

static void count_bins(counter *n, const plan_stmt *stage) {
  plan_uses uses = plan_uses_in(n->context->arena, stage->body);
  VEC_EACH (use, &uses) {
    const plan_shared *shared = plan_shared_of(stage, use->ref->var);
    if (!shared || shared->element) continue;
    n->work.bins = fmax(n->work.bins, elements(n->context->arena, use, NULL));
    n->work.bin_bytes = use->ref->type->bytes;
  }
}

static double stage_seconds(plan_context *c, plan_target target, const plan_stmt *stage,
                            double resident_bytes) {
  stage = plan_promote(c, stage);
  counter n = {c, target, stage, .overlap = 1, .reuse = 1, .work.threads = 1};
  plan_product product;
  for (uint32_t i = 0; i < stage->stage->axes; i++)
    n.work.threads *= plan_turns(plan_axis(stage, i));
  if (plan_product_of(c, stage, &product)) {
    n.lane = plan_axis(product.stage, stage->stage->axes - 1)->var;
    n.is_vector = true, n.overlap = 64, n.reuse = 4;
    n.work.threads /= 16;
  } else if (target == PLAN_CUDA && stage->stage->axes) {
    shape_for_gpu(&n, stage);
  } else if (target == PLAN_OPENMP) {
    plan_lanes lanes = plan_lanes_of(c, stage);
    if (lanes.kind != PLAN_SINGLE) n.lane = plan_axis(lanes.stage, stage->stage->axes - 1)->var;
    n.is_vector = lanes.kind != PLAN_JAM, n.overlap = lanes.width;
    if (keeps_order(stage, n.work.threads))
      n.is_vector = false, n.work.chain = FLOAT_CYCLES * n.work.threads;
  }
  plan_set_typical(stage);
  count_block(&n, stage->body, NULL, 1, true);
  count_bins(&n, stage);
  footprint f = footprint_of(c->arena, stage->body, n.overlap > 1 ? n.lane : NULL);
  n.work.bytes = target == PLAN_CUDA ? f.read + f.written : f.all + f.written / 2;
  if (target == PLAN_OPENMP && resident_bytes && f.all <= OWN_CACHE_BYTES) n.work.bytes -= f.steady;
  n.work.repeated_bytes = n.reuse > 1 ? 0 : f.repeated;
  n.work.resident_bytes = resident_bytes;
  return target == PLAN_CUDA ? model_hull_gpu(c->gpu, &n.work, c->has_steady_votes)
                             : model_hull_cpu(&c->machine, &n.work);
}

double plan_bytes(plan_context *c, plan_block block) {
  VEC_EACH (stmt, &block) plan_set_typical(*stmt);
  return footprint_of(c->arena, block, NULL).all;
}

static bool bounds_mention(plan_block block, const plan_var *var) {
  VEC_EACH (s, &block)
    if (plan_mentions((*s)->lower, var) || plan_mentions((*s)->upper, var) ||
        bounds_mention((*s)->body, var))
      return true;
  return false;
}

// Where the turns differ in size, two of them give the mean of any cubic (Gauss's rule).
static double turn_seconds(plan_context *c, plan_target target, const plan_stmt *loop,
                           double resident_bytes) {
  if (!bounds_mention(loop->body, loop->var))
    return plan_seconds(c, target, loop->body, resident_bytes);
  double middle = loop->var->typical, reach = plan_turns(loop) / sqrt(12), seconds = 0;
  for (int side = -1; side <= 1; side += 2) {
    loop->var->typical = middle + side * reach;
    seconds += plan_seconds(c, target, loop->body, resident_bytes) / 2;
  }
  plan_set_typical(loop);
  return seconds;
}

double plan_seconds(plan_context *c, plan_target target, plan_block block, double resident_bytes) {
  double seconds = 0;
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    plan_set_typical(s);
    if (s->kind == PLAN_STAGE && s->stage->feeder)
      seconds += stage_seconds(c, target, s->stage->feeder, resident_bytes);
    if (s->kind == PLAN_STAGE)
      seconds += stage_seconds(c, target, s, resident_bytes);
    else if (s->kind == PLAN_IF)
      seconds += plan_seconds(c, target, s->body, resident_bytes);
    else {
      double bytes = resident_bytes ? resident_bytes : plan_bytes(c, plan_just(c->arena, *item));
      seconds += plan_turns(s) * turn_seconds(c, target, s, bytes);
    }
  }
  return seconds;
}

double plan_sequential_seconds(plan_context *c, plan_block block) {
  double seconds = 0;
  VEC_EACH (stmt, &block) {
    counter n = {c, PLAN_OPENMP, .overlap = 1, .reuse = 1, .work.threads = 1};
    plan_block nest = plan_just(c->arena, *stmt);
    plan_set_typical(*stmt);
    count_block(&n, nest, NULL, 1, true);
    n.work.vector_bytes *= 1.4; // unlike a stage, it has only the 16-byte vectors of every x86
    footprint f = footprint_of(c->arena, nest, NULL);
    n.work.bytes = f.all + f.written / 2, n.work.repeated_bytes = f.repeated;
    seconds += model_hull_cpu(&c->machine, &n.work);
  }
  return seconds;
}

double plan_transfer_seconds(plan_context *c, plan_block block) {
  VEC_EACH (stmt, &block) plan_set_typical(*stmt);
  footprint f = footprint_of(c->arena, block, NULL);
  return model_transfer_seconds(c->gpu, f.buffers, f.read + f.written);
}
