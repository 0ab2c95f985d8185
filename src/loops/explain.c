// What --explain says of a nest.
#include <string.h>

#include "loops/region.h"
#include "plan/cost.h"
#include "plan/emit/print.h"

const char *loops_time_text(arena *a, double seconds) {
  if (seconds >= 0.9995) return plan_format(a, seconds < 100 ? "%.3g s" : "%.0f s", seconds);
  return seconds >= 0.9995e-3 ? plan_format(a, "%.3g ms", seconds * 1e3)
                              : plan_format(a, "%.3g us", seconds * 1e6);
}

typedef struct remark {
  uint32_t line;
  plan_text species;
} remark;
typedef VEC(remark) remarks;

static remark *remark_at(arena *a, remarks *all, uint32_t line) {
  uint32_t at = 0;
  while (at < all->count && all->items[at].line < line) at++;
  if (at < all->count && all->items[at].line == line) return &all->items[at];
  VEC_PUSH(a, all, (remark){0});
  memmove(all->items + at + 1, all->items + at, (all->count - at - 1) * sizeof(remark));
  all->items[at] = (remark){.line = line};
  return &all->items[at];
}

static void gather(plan_context *c, plan_block block, remarks *all) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    if (s->kind == PLAN_FOR) remark_at(c->arena, all, s->line);
    if (s->kind != PLAN_STAGE) gather(c, s->body, all);
    if (s->kind != PLAN_STAGE || !s->stage->axes) continue;
    plan_write_item(c->arena, &remark_at(c->arena, all, s->line)->species, "; ",
                    plan_species(c, s));
  }
}

static const char *prediction_text(loops_region *r) {
  plan_context *c = r->context;
  arena *a = c->arena;
  plan_text sizes = {0};
  VEC_EACH (outer, &r->outers)
    if (outer->is_size)
      plan_write_item(a, &sizes, ", ",
                      plan_format(a, "%s = %.0f", outer->path, outer->var->typical));
  plan_block body = r->job.body;
  return plan_format(
      a, "predicted%s%s: %s as written, %s on %.0f threads, %s on the %s plus %s of transfers\n",
      sizes.count ? " for " : "", plan_string(a, sizes),
      loops_time_text(a, plan_sequential_seconds(c, r->block)),
      loops_time_text(a, plan_seconds(c, PLAN_OPENMP, body, 0)), c->machine.threads,
      loops_time_text(a, plan_seconds(c, PLAN_CUDA, body, 0)), c->gpu->title,
      loops_time_text(a, plan_transfer_seconds(c, r->block)));
}

const char *loops_prediction(loops_region *r) {
  loops_swap_guesses(r);
  const char *text = prediction_text(r);
  loops_swap_guesses(r);
  VEC_EACH (stmt, &r->job.body) plan_set_typical(*stmt);
  return text;
}

const char *loops_explain(loops_region *r) {
  arena *a = r->context->arena;
  remarks all = {0};
  gather(r->context, r->job.body, &all);
  plan_text text = {0};
  VEC_EACH (one, &all) {
    const char *obstacle = loops_obstacle_at(r, one->line);
    if (one->species.count)
      plan_write(a, &text, "%s:%u: parallel: %s\n", r->source->path, one->line,
                 plan_string(a, one->species));
    else if (obstacle)
      plan_write(a, &text, "%s:%u: sequential: %s\n", r->source->path, one->line, obstacle);
  }
  return plan_format(a, "%s  %s", plan_string(a, text), loops_prediction(r));
}
