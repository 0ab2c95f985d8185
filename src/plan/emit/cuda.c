// Stages as kernels with a thread, a team of threads or some blocks for each item.
#include "base/bits.h"
#include "plan/cost.h"
#include "plan/emit/stage.h"

static const char *functor(plan_op op) {
  static const char *const names[] = {
      [PLAN_ADD] = "margay_add",  [PLAN_MUL] = "margay_multiply", [PLAN_MIN] = "margay_least",
      [PLAN_MAX] = "margay_most", [PLAN_AND] = "margay_and",      [PLAN_OR] = "margay_or",
      [PLAN_XOR] = "margay_xor"};
  return names[op];
}

static void bind_axes(plan_printer *p, const plan_stmt *stage) {
  for (uint32_t i = 0; i < stage->stage->axes; i++)
    plan_bind(p, plan_axis(stage, i)->var, plan_axis(stage, i)->var->name);
}

static const char *around(plan_printer *p, const char *section, const plan_stmt *axis,
                          const char *dimension, const char *body) {
  const char *offset = plan_is_number(axis->lower, 0)
                           ? ""
                           : plan_format(p->arena, "%s + ", plan_print_term(p, axis->lower));
  return PLAN_FILL(p, section, "type", axis->var->type->name, "name", plan_name(p, axis->var),
                   "lower", plan_print_value(p, axis->lower), "offset", offset, "upper",
                   plan_print_term(p, axis->upper), "dimension", dimension, "body", body);
}

// The innermost three axes are the grid's x, y and z. This adds the loops outside the innermost.
static const char *outer_axes(plan_printer *p, const plan_stmt *stage, const char *section,
                              const char *body) {
  uint32_t last = stage->stage->axes - 1;
  for (uint32_t i = last; i--;)
    body = around(p, last - i > 2 ? "loop" : section, plan_axis(stage, i),
                  last - i == 1 ? "y" : "z", body);
  return body;
}

static const char *extents_text(plan_frame *f, const plan_stmt *stage) {
  plan_text text = {0};
  for (uint32_t i = stage->stage->axes, count = 0; i-- && count < 3; count++)
    plan_write_item(f->printer.arena, &text, ", ", plan_extent_text(f, stage, i));
  return plan_string(f->printer.arena, text);
}

static const char *emit_team(plan_frame *f, const plan_team *team) {
  plan_printer *p = &f->printer;
  plan_context *c = f->emitter->context;
  arena *a = p->arena;
  const plan_stmt *stage = plan_with_innermost(c, f->stage, plan_best_axis(c, f->stage));
  const plan_split *split = &team->split;
  const plan_stmt *axis = plan_axis(stage, stage->stage->axes - 1);
  bind_axes(p, stage);
  plan_text declare = {0}, reset = {0}, combine = {0};
  for (uint32_t i = 0; i < split->carried.count; i++) {
    const plan_var *var = split->carried.items[i];
    const char *name = plan_bind(p, var, var->name);
    plan_write(a, &declare, "%s %s = 0;\n", plan_type_name(p, var->type), name);
    if (team->ops[i] == PLAN_REF) continue;
    plan_write(a, &reset, "if (team.member) %s = %s;\n", name,
               plan_print(p, plan_identity(a, team->ops[i], var->type)));
    plan_write(a, &combine, "%s = team.combine<%s>(%s);\n", name, functor(team->ops[i]), name);
  }
  const char *before = plan_print_block(p, split->before),
             *after = plan_print_block(p, split->after);
  plan_bind(p, split->loop->var, split->loop->var->name);
  const plan_expr *inside =
      plan_binary(a, PLAN_LT, plan_verbatim(a, "place", &plan_long), axis->upper);
  const char *shape = team->is_by_rows ? "margay_row_team" : "margay_column_team";
  const char *body =
      PLAN_FILL(p, "team item", "type", axis->var->type->name, "name", plan_name(p, axis->var),
                "lower", plan_print_term(p, axis->lower), "upper", plan_print_term(p, axis->upper),
                "inside", plan_print(p, plan_both(a, inside, split->guard)), "declare",
                plan_string(a, declare), "before", before, "reset", plan_string(a, reset), "loop",
                around(p, "team loop", split->loop, "", plan_print_block(p, split->loop->body)),
                "combine", plan_string(a, combine), "after", after);
  plan_define(f, PLAN_FILL(p, "team", "name", f->name, "parameters", f->parameters, "shape", shape,
                           "body", outer_axes(p, stage, "block loop", body)));
  return PLAN_FILL(p, "launch team", "name", f->name, "shape", shape, "extents",
                   extents_text(f, stage), "arguments", f->passed);
}

// How many turns the host should expect of a loop inside an item.
static const char *turns_text(plan_frame *f, const plan_stmt *loop) {
  arena *a = f->printer.arena;
  if (!loop) return "1";
  const plan_expr *turns = plan_minus(a, loop->upper, loop->lower);
  return plan_is_fixed(turns) ? plan_print(&f->emitter->printer, turns)
                              : plan_format(a, "%.0f", plan_turns(loop));
}

// The locals that the block sets for the loop after it stay in scope.
static const char *prelude_text(plan_printer *p, plan_block block, const plan_stmt *loop) {
  arena *a = p->arena;
  plan_text text = {0};
  plan_uses uses = plan_uses_in(a, plan_just(a, (plan_stmt *)loop));
  VEC_EACH (use, &uses) {
    const plan_var *var = use->ref->var;
    if (var->role == PLAN_LOCAL && plan_block_writes(block, var) && !plan_binding_of(p, var))
      plan_write(a, &text, "%s;\n", plan_declarator(p, var, plan_bind(p, var, var->name), false));
  }
  plan_write(a, &text, "%s", plan_print_block(p, block));
  return plan_string(a, text);
}

static const char *shared_turns(plan_printer *p, const plan_tally *tally) {
  plan_bind(p, tally->outer->var, tally->outer->var->name);
  if (!tally->inner)
    return around(p, "long thread loop", tally->outer, "x",
                  plan_print_block(p, tally->outer->body));
  const char *between = prelude_text(p, tally->between, tally->inner);
  plan_bind(p, tally->inner->var, tally->inner->var->name);
  const char *inner =
      around(p, "tally across", tally->inner, "", plan_print_block(p, tally->inner->body));
  return around(p, "tally down", tally->outer, "", plan_format(p->arena, "%s%s", between, inner));
}

static const char *emit_tally(plan_frame *f, const plan_tally *tally) {
  plan_printer *p = &f->printer;
  arena *a = p->arena;
  const plan_stmt *stage = f->stage;
  const plan_var *buffer = tally->buffer;
  bind_axes(p, stage);
  const char *bins = plan_derived_name(p, buffer, "bins");
  plan_binding_of(p, buffer)->bins = bins;
  const char *before = prelude_text(p, tally->before, tally->outer);
  const char *first = plan_print_value(p, tally->first);
  const char *body = PLAN_FILL(p, "tally item", "before", before, "op", functor(tally->op), "type",
                               buffer->type->name, "name", bins, "target", plan_name(p, buffer),
                               "first", first, "count", plan_print_value(p, tally->bins),
                               "identity", plan_print(p, plan_identity(a, tally->op, buffer->type)),
                               "loops", shared_turns(p, tally));
  for (uint32_t i = stage->stage->axes, depth = 0; i--; depth++)
    body =
        around(p, depth > 1 ? "loop" : "block loop", plan_axis(stage, i), depth ? "z" : "y", body);
  plan_define(f, PLAN_FILL(p, "tally", "name", f->name, "parameters", f->parameters, "body", body));
  return PLAN_FILL(p, "launch tally", "name", f->name, "count",
                   plan_print_value(&f->emitter->printer, tally->bins), "type", buffer->type->name,
                   "outer", turns_text(f, tally->outer), "inner", turns_text(f, tally->inner),
                   "extents", extents_text(f, stage), "arguments", f->passed);
}

// The pieces of the skeleton that each reduction and vote adds to.
typedef struct sharing {
  plan_text start, clear, flush, finish, parameters, arguments, bytes;
  const char *bins; // of the last vote
  bool keeps_order; // if it is short
} sharing;

static void share(plan_frame *f, const plan_shared *shared, plan_var *total, sharing *s) {
  plan_printer *p = &f->printer, *caller = &f->emitter->printer;
  arena *a = p->arena;
  const plan_var *buffer = shared->buffer;
  const char *name =
      total ? plan_bind(p, total, total->name) : plan_derived_name(p, buffer, "bins");
  const char *range = plan_derived_name(p, buffer, "range");
  const char *holes[] = {"type",     buffer->type->name,
                         "name",     name,
                         "op",       functor(shared->op),
                         "range",    range,
                         "identity", plan_print(p, plan_identity(a, shared->op, buffer->type)),
                         "target",   total ? plan_print(p, shared->element) : plan_name(p, buffer),
                         NULL};
  plan_write(a, &s->start, "%s",
             plan_fill_from(a, true, total ? "start total" : "start bins", holes));
  if (total) {
    plan_write(a, &s->finish, "%s", plan_fill_from(a, true, "finish total", holes));
    s->keeps_order |= buffer->type->class == PLAN_FLOAT && f->stage->stage->is_repeated;
    return;
  }
  s->bins = plan_binding_of(p, buffer)->bins = name;
  const char *made = plan_format(a, "margay_range(%s, %s)", plan_print_value(caller, buffer->first),
                                 plan_print_value(caller, buffer->last));
  plan_write(a, &s->clear, "%s.clear();\n", name);
  plan_write(a, &s->flush, "%s.flush();\n", name);
  plan_write(a, &s->parameters, ", margay_range %s", range);
  plan_write(a, &s->arguments, ", %s", made);
  plan_write_item(a, &s->bytes, " + ", plan_format(a, "%s.bytes<%s>()", made, buffer->type->name));
}

// Whether the items may run once for each range of bins: they do nothing but one vote.
static bool can_repeat(arena *a, const plan_stmt *stage) {
  plan_uses uses = plan_uses_in(a, stage->body);
  VEC_EACH (use, &uses)
    if (use->is_write && use->ref->var->role == PLAN_BUFFER &&
        !plan_shared_of(stage, use->ref->var))
      return false;
  return stage->stage->shared.count == 1;
}

static const char *emit_map(plan_frame *f) {
  plan_printer *p = &f->printer;
  plan_context *c = f->emitter->context;
  arena *a = p->arena;
  const plan_stmt *stage = plan_with_innermost(c, f->stage, plan_best_axis(c, f->stage));
  const plan_stmt *axis = plan_axis(stage, stage->stage->axes - 1);
  plan_vars totals = {0};
  plan_block item = plan_with_totals(a, stage, &totals);
  sharing s = {0};
  for (uint32_t i = 0; i < totals.count; i++)
    share(f, &stage->stage->shared.items[i], totals.items[i], &s);
  bind_axes(p, stage);
  plan_packs packs = {.width = 1};
  if (!plan_emit_packs(f, stage, item, &packs)) {
    const char *inner = around(p, stage->stage->axes > 1 ? "thread loop" : "long thread loop", axis,
                               "x", plan_print_block(p, item));
    packs.loops = outer_axes(p, stage, "thread loop", inner), packs.groups = extents_text(f, stage);
  }
  bool is_heavy = false;
  VEC_EACH (stmt, &item) is_heavy |= (*stmt)->body.count && plan_block_has(item, PLAN_WHILE);
  plan_uses uses = plan_uses_in(a, item);
  VEC_EACH (use, &uses)
    is_heavy |= use->place && use->place->loop && !plan_is_short(a, use->place->loop);
  const char *kind = s.bins         ? "MARGAY_VOTES"
                     : totals.count ? "MARGAY_REDUCES"
                     : is_heavy     ? "MARGAY_HEAVY"
                                    : "MARGAY_LIGHT";
  const char *launch = plan_format(a, "margay_launch(%s, %s)", kind, packs.groups);
  if (s.keeps_order)
    launch = plan_format(a, "%s.alone_up_to(%d)", launch, PLAN_SHORT_SUM / packs.width);
  const char *holes[] = {
      "name",
      f->name,
      "parameters",
      f->parameters,
      "arguments",
      f->passed,
      "launch",
      launch,
      "loops",
      packs.loops,
      "start",
      plan_string(a, s.start),
      "finish",
      plan_string(a, s.finish),
      "clear",
      plan_string(a, s.clear),
      "flush",
      plan_string(a, s.flush),
      "ranges",
      plan_string(a, s.parameters),
      "given",
      plan_string(a, s.arguments),
      "bytes",
      plan_string(a, s.bytes),
      "bins",
      s.bins ? s.bins : "",
      "form",
      c->has_steady_votes && can_repeat(a, stage) ? "MARGAY_STEADY" : "MARGAY_FASTEST",
      NULL};
  plan_define(f, plan_fill_from(a, true, s.bins ? "vote" : "map", holes));
  return plan_fill_from(a, true, s.bins ? "launch vote" : "launch map", holes);
}

const char *plan_emit_cuda(plan_frame *f) {
  plan_printer *p = &f->printer;
  plan_team team;
  if (plan_team_of(f->emitter->context, f->stage, &team)) return emit_team(f, &team);
  plan_tally tally;
  if (plan_tally_of(f->emitter->context, f->stage, &tally)) return emit_tally(f, &tally);
  if (f->stage->stage->axes) return emit_map(f);
  plan_define(f, PLAN_FILL(p, "sequential", "name", f->name, "parameters", f->parameters, "body",
                           plan_print_block(p, f->stage->body)));
  return plan_format(p->arena, "%s<<<1, 1>>>(%s);\n", f->name, f->passed);
}
