// Fills the skeleton of products, which has the same holes on both targets.
#include "base/bits.h"
#include "plan/cost.h"
#include "plan/emit/stage.h"

typedef struct filler {
  plan_frame *frame;
  const plan_product *product;
  plan_var *axes[2];
  plan_space items, turns; // the second with the inner loop
  plan_space own, uneven;  // the inner loop's bounds, and those of them that differ between items
} filler;

// The rectangles that the skeleton names: their corners and their sizes.
static const char *const block[] = {"top_row", "left_column", "BLOCK_ROWS", "BLOCK_COLUMNS"};
static const char *const tile[] = {"tile_top", "tile_left", "TILE_ROWS", "TILE_COLUMNS"};

static const plan_stmt *side_loop(const filler *f, int side, const char *const names[4]) {
  arena *a = f->frame->printer.arena;
  const plan_expr *start = plan_verbatim(a, names[side], &plan_long);
  const plan_expr *end = plan_sum(a, start, plan_verbatim(a, names[2 + side], &plan_int));
  return plan_for(a, f->axes[side], start, end, (plan_block){0});
}

// The items whose row and column are in such a rectangle.
static plan_space within(const filler *f, plan_space space, const char *const names[4]) {
  plan_context *c = f->frame->emitter->context;
  for (int side = 0; side < 2; side++)
    space = plan_space_in_loop(c->arena, space, side_loop(f, side, names));
  return plan_space_without(c, plan_space_without(c, space, f->axes[0]), f->axes[1]);
}

static bool mentions_verbatim(plan_affine sum) {
  VEC_EACH (term, &sum.terms)
    if (plan_mentions_role(term->atom, PLAN_VERBATIM)) return true;
  return false;
}

// Only constraints that tie the row to the column can leave a rectangle empty.
static const char *is_empty_text(const filler *f, const char *const names[4]) {
  plan_context *c = f->frame->emitter->context;
  plan_space ties = {0}, kept = {0};
  VEC_EACH (sum, &f->items)
    if (plan_factor_of(*sum, f->axes[0]) && plan_factor_of(*sum, f->axes[1]))
      VEC_PUSH(c->arena, &ties, *sum);
  plan_space shadow = within(f, ties, names);
  VEC_EACH (sum, &shadow)
    if (sum->terms.count > 1 && mentions_verbatim(*sum)) VEC_PUSH(c->arena, &kept, *sum);
  const plan_expr *test = plan_space_test(c->arena, plan_space_gist(c, kept, (plan_space){0}));
  return test ? plan_format(c->arena, "if (%s) continue;\n",
                            plan_print(&f->frame->printer, plan_negation(c->arena, test)))
              : "";
}

typedef struct piece {
  const char *hole, *section;
  int group; // 0 and 1: for each operand of that side; 2: for each carried local; 3: likewise, on a
             // CPU
} piece;

static const piece pieces[] = {
    {"row_arrays", "product row array", 0},
    {"column_arrays", "product column array", 1},
    {"load_rows", "product load row", 0},
    {"load_columns", "product load column", 1},
    {"take_rows", "product take row", 0},
    {"take_columns", "product take column", 1},
    {"kept_arrays", "product kept array", 2},
    {"declare", "product declare", 2},
    {"keep", "product keep", 2},
    {"take", "product take", 2},
    {"tile_arrays", "product tile array", 3},
    {"load_tile", "product load tile", 3},
    {"store_tile", "product store tile", 3},
    {"take_tile", "product take tile", 3},
    {"keep_tile", "product keep tile", 3},
};

static void add_pieces(plan_printer *p, plan_text *texts, int group, const plan_var *var,
                       const char *value, const char *test) {
  const char *name = plan_bind(p, var, var->name);
  const char *holes[] = {"type",  plan_type_name(p, var->type),
                         "name",  name,
                         "all",   plan_derived_name(p, var, "block"),
                         "tile",  plan_derived_name(p, var, "tile"),
                         "value", value,
                         "test",  test,
                         NULL};
  for (size_t i = 0; i < COUNT_OF(pieces); i++)
    if (pieces[i].group == group || (pieces[i].group == 3 && group == 2 && !p->is_cuda))
      plan_write(p->arena, &texts[i], "%s",
                 plan_fill_from(p->arena, p->is_cuda, pieces[i].section, holes));
}

// The inner loop's statements, on the operands' copies.
static plan_block step_of(const filler *f, plan_text *texts, uint32_t *widest) {
  plan_printer *p = &f->frame->printer;
  plan_context *c = f->frame->emitter->context;
  arena *a = c->arena;
  const plan_split *split = &f->product->split;
  plan_swaps swaps = {0};
  for (int side = 0; side < 2; side++) {
    plan_space loaded = plan_space_without(c, f->turns, f->axes[!side]);
    const char *test =
        plan_test_text(p, plan_space_test(a, plan_space_gist(c, loaded, (plan_space){0})));
    VEC_EACH (operand, &f->product->operands[side]) {
      plan_uses uses = plan_uses_of(a, *operand);
      const char *stem = "";
      VEC_EACH (use, &uses)
        if (use->ref->var->role == PLAN_BUFFER || use->ref->var->role == PLAN_TABLE)
          stem = use->ref->var->name;
      plan_var *copy = plan_new_var(a, plan_format(a, "%s_%s", stem, f->axes[side]->name),
                                    (*operand)->type, PLAN_LOCAL);
      add_pieces(p, texts, side, copy, plan_print(p, *operand), test);
      VEC_PUSH(a, &swaps, (plan_swap){*operand, plan_ref(a, copy)});
    }
  }
  VEC_EACH (var, &split->carried) {
    add_pieces(p, texts, 2, *var, "", "");
    *widest += MAX_OF((*var)->type->bytes, 4);
  }
  return plan_replace_block(a, split->loop->body, swaps);
}

static const char *step_text(const filler *f, plan_block step, bool is_tested) {
  plan_printer *p = &f->frame->printer;
  const plan_expr *test = is_tested ? plan_space_test(p->arena, f->uneven) : NULL;
  return plan_print_block(p, test ? plan_just(p->arena, plan_if(p->arena, test, step)) : step);
}

static const char *turns_text(const filler *f, const char *const *holes, const char *from,
                              const char *to, const char *step) {
  arena *a = f->frame->printer.arena;
  const char *const own[] = {"from", from, "to", to, "step", step};
  VEC(const char *) all = {0};
  for (size_t i = 0; i < COUNT_OF(own); i++) VEC_PUSH(a, &all, own[i]);
  do VEC_PUSH(a, &all, *holes);
  while (*holes++);
  return plan_fill_from(a, false, "product turns", all.items);
}

// On a CPU, a test in the innermost loop is slow, so the turns that need none stand apart.
static const char *tile_turns_text(const filler *f, const char *const *holes, plan_block step) {
  plan_printer *p = &f->frame->printer;
  plan_context *c = f->frame->emitter->context;
  arena *a = p->arena;
  if (!f->uneven.count) return turns_text(f, holes, "0", "depth_count", step_text(f, step, false));
  plan_place columns = {.loop = side_loop(f, 1, tile)},
             rows = {.outer = &columns, .loop = side_loop(f, 0, tile)};
  plan_space everywhere = {0};
  VEC_EACH (sum, &f->own)
    VEC_PUSH(a, &everywhere, plan_affine_of(a, plan_extreme(a, *sum, &rows, -1)));
  const plan_var *turn = f->product->split.loop->var;
  plan_range some = plan_space_range(c, within(f, f->own, tile), turn, (plan_vars){0});
  plan_range all = plan_space_range(c, everywhere, turn, (plan_vars){0});
  const char *tested = step_text(f, step, true);
  bool is_early = plan_space_side(a, f->uneven, turn, 1).count,
       is_late = plan_space_side(a, f->uneven, turn, -1).count;
  return plan_format(a, "%s%s%s%s",
                     PLAN_FILL(p, "product cuts", "some_start", plan_print_term(p, some.lower),
                               "some_end", plan_print_term(p, some.upper), "all_start",
                               plan_print_term(p, all.lower), "all_end",
                               plan_print_term(p, all.upper)),
                     is_early ? turns_text(f, holes, "some_start", "all_start", tested) : "",
                     turns_text(f, holes, "all_start", "all_end", step_text(f, step, false)),
                     is_late ? turns_text(f, holes, "all_end", "some_end", tested) : "");
}

// On a GPU, neighbouring threads load along the inner loop if that is how an operand lies.
static const char *slot_text(const filler *f, int side, bool is_step) {
  arena *a = f->frame->printer.arena;
  plan_uses uses = plan_uses_of(a, f->product->operands[side].items[0]);
  bool is_along = false;
  VEC_EACH (use, &uses) is_along |= plan_stride(a, use->ref, f->product->split.loop->var) == 1;
  return plan_format(a, "margay_%s(slot, %s)", is_along == is_step ? "fast" : "slow",
                     is_along ? "BLOCK_DEPTH"
                     : side   ? "BLOCK_COLUMNS"
                              : "BLOCK_ROWS");
}

const char *plan_emit_product(plan_frame *frame, const plan_product *product) {
  plan_printer *p = &frame->printer;
  plan_context *c = frame->emitter->context;
  arena *a = p->arena;
  const plan_stmt *stage = product->stage, *loop = product->split.loop;
  uint32_t axes = stage->stage->axes, widest = 0;
  filler f = {frame,
              product,
              {plan_axis(stage, axes - 2)->var, plan_axis(stage, axes - 1)->var},
              .items = plan_space_of_axes(a, stage)};
  if (product->split.guard) plan_space_add_test(a, &f.items, product->split.guard);
  f.turns = plan_space_in_loop(a, f.items, loop);
  f.own = plan_space_in_loop(a, (plan_space){0}, loop);
  VEC_EACH (sum, &f.own)
    if (plan_affine_mentions(*sum, f.axes[0]) || plan_affine_mentions(*sum, f.axes[1]))
      VEC_PUSH(a, &f.uneven, *sum);
  const plan_var *layer =
      axes == 3 ? plan_axis(stage, 0)->var : plan_new_var(a, "layer", &plan_int, PLAN_LOCAL);
  const plan_var *named[] = {layer, f.axes[0], f.axes[1], loop->var};
  for (size_t i = 0; i < COUNT_OF(named); i++) plan_bind(p, named[i], named[i]->name);
  plan_range layers =
      axes == 3 ? plan_box(c, stage, 0) : (plan_range){plan_number(a, 0), plan_number(a, 1)};
  plan_range rows = plan_box(c, stage, axes - 2), columns = plan_box(c, stage, axes - 1);
  plan_range depth = plan_space_range(c, within(&f, f.own, block), loop->var, (plan_vars){0});
  plan_text texts[COUNT_OF(pieces)] = {0};
  plan_block step = step_of(&f, texts, &widest);
  plan_block whole = plan_just(a, (plan_stmt *)frame->stage);
  const char *const own[] = {
      "name",         frame->name,
      "parameters",   frame->parameters,
      "arguments",    frame->arguments,
      "layer",        plan_name(p, layer),
      "row",          plan_name(p, f.axes[0]),
      "column",       plan_name(p, f.axes[1]),
      "turn",         plan_name(p, loop->var),
      "layer_type",   layer->type->name,
      "row_type",     f.axes[0]->type->name,
      "column_type",  f.axes[1]->type->name,
      "turn_type",    loop->var->type->name,
      "first_layer",  plan_print_term(p, layers.lower),
      "layers_end",   plan_print_term(p, layers.upper),
      "first_row",    plan_print_term(p, rows.lower),
      "rows_end",     plan_print_term(p, rows.upper),
      "first_column", plan_print_term(p, columns.lower),
      "columns_end",  plan_print_term(p, columns.upper),
      "first_turn",   plan_print_value(p, depth.lower),
      "turns_end",    plan_print_term(p, depth.upper),
      "inside",       plan_test_text(p, plan_space_test(a, f.items)),
      "skip_block",   is_empty_text(&f, block),
      "skip_tile",    is_empty_text(&f, tile),
      "before",       plan_print_block(p, product->split.before),
      "step",         step_text(&f, step, true),
      "after",        plan_print_block(p, product->split.after),
      "row_slot",     slot_text(&f, 0, false),
      "row_step",     slot_text(&f, 0, true),
      "column_slot",  slot_text(&f, 1, false),
      "column_step",  slot_text(&f, 1, true),
      "depth",        product->operands[0].count + product->operands[1].count > 4 ? "8" : "16",
      "wide",         widest <= 4 ? "24" : widest <= 8 ? "12" : "4",
      "seconds",      plan_print(p, plan_scaled(c, whole, plan_seconds(c, PLAN_OPENMP, whole, 0)))};
  VEC(const char *) holes = {0};
  for (size_t i = 0; i < COUNT_OF(own); i++) VEC_PUSH(a, &holes, own[i]);
  for (size_t i = 0; i < COUNT_OF(pieces); i++) {
    VEC_PUSH(a, &holes, pieces[i].hole);
    VEC_PUSH(a, &holes, plan_string(a, texts[i]));
  }
  VEC_PUSH(a, &holes, NULL);
  const char *turns = p->is_cuda ? "" : tile_turns_text(&f, holes.items, step);
  holes.items[holes.count - 1] = "turns";
  VEC_PUSH(a, &holes, turns);
  VEC_PUSH(a, &holes, NULL);
  plan_define(frame, plan_fill_from(a, p->is_cuda, "product", holes.items));
  return PLAN_FILL(p, "launch product", "name", frame->name, "arguments", frame->passed, "columns",
                   plan_extent_text(frame, stage, axes - 1), "rows",
                   plan_extent_text(frame, stage, axes - 2), "layers",
                   axes == 3 ? plan_extent_text(frame, stage, 0) : "1");
}
