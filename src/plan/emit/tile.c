// Fills the skeleton in which a block computes a tile of one stage for the items of the next.
#include <inttypes.h>

#include "plan/emit/stage.h"

typedef struct redirect {
  arena *arena;
  const plan_var *buffer;
  plan_var *tile;
  const plan_expr *corner[2];
} redirect;

static const plan_expr *from_tile(void *context, const plan_expr *e) {
  const redirect *r = context;
  if (e->op != PLAN_REF || e->var != r->buffer) return NULL;
  const plan_expr *subscripts[] = {plan_minus(r->arena, e->args[0], r->corner[0]),
                                   plan_minus(r->arena, e->args[1], r->corner[1])};
  return plan_element(r->arena, r->tile, subscripts);
}

const char *plan_emit_tile(plan_frame *f, const plan_tile *tile) {
  plan_printer *p = &f->printer, *caller = &f->emitter->printer;
  arena *a = p->arena;
  const plan_stmt *stage = f->stage, *feeder = stage->stage->feeder;
  plan_var *copy = plan_new_var(a, plan_derived_name(p, tile->buffer, "tile"), tile->buffer->type,
                                PLAN_VERBATIM);
  copy->rank = 2;
  copy->sizes[1] = plan_number(a, 1);
  redirect r = {a, tile->buffer, copy, {NULL}};
  plan_swaps swaps = {0};
  const plan_expr *place[2], *lower[2], *extent[2];
  for (uint32_t d = 0; d < 2; d++) {
    const plan_stmt *own = plan_axis(stage, d), *other = plan_axis(feeder, d);
    plan_bind(p, own->var, own->var->name);
    place[d] = plan_ref(a, own->var);
    VEC_PUSH(a, &swaps, (plan_swap){plan_ref(a, other->var), place[d]});
    lower[d] = plan_space_outermost(f->emitter->context, (plan_space){0}, PLAN_MIN, own->lower,
                                    other->lower);
    extent[d] = plan_minus(a,
                           plan_space_outermost(f->emitter->context, (plan_space){0}, PLAN_MAX,
                                                own->upper, other->upper),
                           lower[d]);
    r.corner[d] =
        plan_plus(a, plan_verbatim(a, d ? "left_column" : "top_row", own->var->type), tile->low[d]);
  }
  const plan_expr *element = plan_element(a, tile->buffer, place);
  plan_block made =
      plan_map_block(a, plan_replace_block(a, plan_item(feeder), swaps), from_tile, &r);
  const plan_expr *is_made =
      plan_replace(a, plan_space_test(a, plan_space_of_axes(a, feeder)), swaps);
  plan_define(f,
              PLAN_FILL(p, "tile", "name", f->name, "parameters", f->parameters, "type",
                        plan_type_name(p, copy->type), "tile", copy->name, "row",
                        plan_print(p, place[0]), "column", plan_print(p, place[1]), "row_type",
                        place[0]->type->name, "column_type", place[1]->type->name, "first_row",
                        plan_print_term(p, lower[0]), "first_column", plan_print_term(p, lower[1]),
                        "above", plan_format(a, "%" PRId64, -tile->low[0]), "below",
                        plan_format(a, "%" PRId64, tile->high[0]), "before",
                        plan_format(a, "%" PRId64, -tile->low[1]), "after",
                        plan_format(a, "%" PRId64, tile->high[1]), "is_made",
                        plan_print(p, is_made), "make", plan_print_block(p, made), "element",
                        plan_print(p, element), "copy", plan_print(p, from_tile(&r, element)),
                        "offset", plan_print(p, plan_offset(a, tile->buffer, place)), "row_length",
                        plan_print_term(p, tile->buffer->sizes[1]), "inside",
                        plan_print(p, plan_space_test(a, plan_space_of_axes(a, stage))), "use",
                        plan_print_block(p, plan_map_block(a, plan_item(stage), from_tile, &r))));
  return PLAN_FILL(p, "launch tile", "name", f->name, "arguments", f->passed, "columns",
                   plan_print(caller, extent[1]), "rows", plan_print(caller, extent[0]), "first",
                   plan_print_value(caller, tile->buffer->first), "last",
                   plan_print_value(caller, tile->buffer->last));
}
