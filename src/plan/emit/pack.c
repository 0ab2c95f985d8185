// Where every item reads or writes a buffer at its own place, and nowhere else, a GPU's thread
// takes several items at once. Whole rows, one after another, count as one long row.
#include "base/bits.h"
#include "plan/emit/stage.h"

static bool is_own_place(arena *a, const plan_stmt *stage, const plan_use *use) {
  const plan_expr *ref = use->ref;
  if (ref->count != stage->stage->axes || ref != use->whole || ref->type->class == PLAN_RECORD ||
      plan_shared_of(stage, ref->var))
    return false;
  for (uint32_t d = 0; d < ref->count; d++) {
    const plan_stmt *axis = plan_axis(stage, d);
    if (!plan_is_number(axis->lower, 0) ||
        !plan_same_value(a, ref->args[d], plan_ref(a, axis->var)) ||
        (d && !plan_same_value(a, ref->var->sizes[d], axis->upper)))
      return false;
  }
  return true;
}

static bool always_runs(arena *a, const plan_place *place) {
  for (; place; place = place->outer)
    if (place->test || plan_difference(a, place->loop->upper, place->loop->lower).constant <= 0)
      return false;
  return true;
}

// Returns how many elements a pack has, or 0.
static uint32_t packed_buffers(arena *a, const plan_stmt *stage, plan_block item,
                               plan_vars *packed) {
  plan_uses uses = plan_uses_in(a, item);
  plan_vars others = {0};
  uint32_t widest = 0;
  VEC_EACH (use, &uses) {
    for (const plan_place *place = use->place; place; place = place->outer)
      if (place->loop && !plan_is_short(a, place->loop)) return 0;
    if (!is_own_place(a, stage, use)) plan_add_var(a, &others, use->ref->var);
  }
  VEC_EACH (use, &uses) {
    plan_var *var = use->ref->var;
    if (var->role != PLAN_BUFFER || !always_runs(a, use->place) || plan_has_var(&others, var) ||
        use->is_write != plan_block_writes(item, var))
      continue;
    plan_add_var(a, packed, var);
    widest = MAX_OF(widest, var->type->bytes);
  }
  return widest ? 16 / widest : 0;
}

static const plan_expr *count_of(arena *a, const plan_stmt *stage) {
  const plan_expr *count = NULL;
  for (uint32_t d = 0; d < stage->stage->axes; d++) {
    const plan_expr *turns = plan_axis(stage, d)->upper;
    if (turns->op != PLAN_INTEGER) turns = plan_binary(a, PLAN_MAX, turns, plan_number(a, 0));
    count = count ? plan_binary(a, PLAN_MUL, plan_cast(a, &plan_long, count), turns) : turns;
  }
  return count;
}

// Declares the axes that the block mentions, for the item with this number.
static const char *counters_text(plan_printer *p, const plan_stmt *stage, plan_block block,
                                 const char *number) {
  const char *text = "";
  for (uint32_t d = stage->stage->axes; d--;) {
    const plan_stmt *axis = plan_axis(stage, d);
    const char *size = plan_print_factor(p, axis->upper);
    if (plan_block_mentions(block, axis->var))
      text = plan_format(p->arena, "const %s %s = %s%s%s;\n%s", axis->var->type->name,
                         plan_name(p, axis->var), number, d ? " % " : "", d ? size : "", text);
    number = plan_format(p->arena, "%s / %s", number, size);
  }
  return text;
}

bool plan_emit_packs(plan_frame *f, const plan_stmt *stage, plan_block item, plan_packs *packs) {
  plan_printer *p = &f->printer;
  arena *a = p->arena;
  plan_vars packed = {0};
  uint32_t width = packed_buffers(a, stage, item, &packed);
  if (!width) return false;
  plan_uses uses = plan_uses_in(a, item);
  plan_text load = {0}, store = {0};
  plan_swaps swaps = {0};
  VEC_EACH (var, &packed) {
    const char *name = plan_derived_name(p, *var, "pack");
    const plan_expr *lane = plan_verbatim(a, plan_format(a, "%s.at[lane]", name), (*var)->type);
    const plan_use *first = NULL;
    VEC_EACH (use, &uses) {
      if (use->ref->var != *var) continue;
      if (!first) first = use;
      VEC_PUSH(a, &swaps, (plan_swap){use->ref, lane});
    }
    const char *holes[] = {
        "type",  plan_type_name(p, (*var)->type), "pack", name, "buffer", plan_name(p, *var),
        "width", plan_format(a, "%u", width),     NULL};
    bool is_set = first && first->is_write && !first->place;
    plan_write(a, &load, "%s", plan_fill_from(a, true, is_set ? "new pack" : "load pack", holes));
    if (plan_block_writes(item, *var))
      plan_write(a, &store, "%s", plan_fill_from(a, true, "store pack", holes));
  }
  plan_block lanes = plan_replace_block(a, item, swaps);
  const char *counters = counters_text(p, stage, lanes, plan_format(a, "place * %u + lane", width));
  if (*counters && stage->stage->axes > 1) return false; // dividing would cost more than is gained
  const plan_expr *count = count_of(a, stage);
  packs->width = width;
  packs->groups =
      plan_format(a, "margay_groups(%s, %u)", plan_print(&f->emitter->printer, count), width);
  packs->loops = PLAN_FILL(
      p, "packs", "count", plan_print_factor(p, count), "width", plan_format(a, "%u", width),
      "load", plan_string(a, load), "lane_counters", counters, "packed", plan_print_block(p, lanes),
      "store", plan_string(a, store), "counters", counters_text(p, stage, item, "place"), "single",
      plan_print_block(p, item));
  return true;
}
