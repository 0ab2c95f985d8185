// Stages as C functions that each take a part of the outermost axis.
#include <string.h>

#include "plan/cost.h"
#include "plan/emit/stage.h"

static const char *simd_pragma(plan_frame *f, plan_vars totals) {
  static const char *const names[] = {
      [PLAN_ADD] = "+", [PLAN_MUL] = "*", [PLAN_MIN] = "min", [PLAN_MAX] = "max",
      [PLAN_AND] = "&", [PLAN_OR] = "|",  [PLAN_XOR] = "^"};
  arena *a = f->printer.arena;
  const plan_stage *stage = f->stage->stage;
  const char *pragma = "omp simd";
  bool is_rounded = false;
  for (uint32_t i = 0; i < totals.count; i++) {
    const plan_var *total = totals.items[i];
    pragma = plan_format(a, "%s reduction(%s : %s)", pragma, names[stage->shared.items[i].op],
                         plan_name(&f->printer, total));
    is_rounded |= total->type->class == PLAN_FLOAT;
  }
  if (!is_rounded || !stage->is_repeated) return pragma;
  return stage->axes > 1
             ? NULL
             : plan_format(a, "%s if (part_end - part_start > %d)", pragma, PLAN_SHORT_SUM);
}

// The innermost axis, a few items at a time.
static const char *strips_text(plan_frame *f, const plan_lanes *lanes) {
  plan_printer *p = &f->printer;
  arena *a = p->arena;
  const plan_stmt *axis = plan_axis(lanes->stage, lanes->stage->stage->axes - 1);
  const plan_type *type = axis->var->type;
  const char *name = plan_derived_name(p, axis->var, "start");
  const char *end_name = plan_derived_name(p, axis->var, "end");
  const plan_expr *start = plan_verbatim(a, name, type);
  bool is_jam = lanes->kind == PLAN_JAM;
  const plan_expr *end =
      is_jam ? plan_plus(a, start, lanes->width) : plan_verbatim(a, end_name, type);
  plan_stmt *rest = plan_for(a, axis->var, start, axis->upper, axis->body);
  return PLAN_FILL(p, is_jam ? "jam" : "strips", "type", type->name, "start", name, "end", end_name,
                   "lower", plan_print_value(p, axis->lower), "upper",
                   plan_print_term(p, axis->upper), "width", plan_format(a, "%u", lanes->width),
                   "together", plan_print_block(p, plan_jam(a, lanes, start, end)), "rest",
                   plan_print_block(p, plan_just(a, rest)));
}

// The innermost axis, with its edges apart so that the rest fills vectors.
static const char *peeled_text(plan_printer *p, const plan_stmt *axis, const plan_inside *inside) {
  arena *a = p->arena;
  const plan_type *type = axis->var->type;
  const char *names[] = {plan_derived_name(p, axis->var, "start"),
                         plan_derived_name(p, axis->var, "end")};
  const plan_expr *cuts[] = {axis->lower, plan_verbatim(a, names[0], type),
                             plan_verbatim(a, names[1], type), axis->upper};
  const plan_expr *start = axis->lower, *end = axis->upper;
  if (inside->lanes.lower) start = plan_binary(a, PLAN_MAX, start, inside->lanes.lower);
  start = plan_binary(a, PLAN_MIN, start, axis->upper);
  if (inside->test) start = plan_select(a, inside->test, start, axis->upper);
  if (inside->lanes.upper)
    end = plan_binary(a, PLAN_MAX, cuts[1], plan_binary(a, PLAN_MIN, end, inside->lanes.upper));
  plan_text loops = {0};
  for (int i = 0; i < 3 - !inside->lanes.upper; i++) {
    plan_stmt *loop =
        plan_for(a, axis->var, cuts[i], cuts[i + 1], i == 1 ? inside->item : axis->body);
    loop->pragma = i == 1 ? axis->pragma : NULL;
    const char *text = plan_print_block(p, plan_just(a, loop));
    bool declares = *text != '#' && strncmp(text, "for (", 5) != 0;
    plan_write(a, &loops, declares ? "{\n%s}\n" : "%s", declares ? plan_indented(a, text) : text);
  }
  return PLAN_FILL(p, "edges", "type", type->name, "start", names[0], "end", names[1], "lower",
                   plan_print_value(p, start), "upper", plan_print_value(p, end), "loops",
                   plan_string(a, loops));
}

static const char *outer_loops(plan_frame *f, const plan_lanes *lanes, const plan_inside *inside,
                               uint32_t index) {
  plan_printer *p = &f->printer;
  if (index + 1 == lanes->stage->stage->axes)
    return inside ? peeled_text(p, plan_axis(lanes->stage, index), inside) : strips_text(f, lanes);
  const plan_stmt *axis = plan_axis(lanes->stage, index);
  const char *name = plan_bind(p, axis->var, axis->var->name);
  return PLAN_FILL(p, "loop", "type", axis->var->type->name, "name", name, "lower",
                   plan_print_value(p, axis->lower), "upper", plan_print_term(p, axis->upper),
                   "body", outer_loops(f, lanes, inside, index + 1));
}

// The pieces of the skeleton that each reduction and vote adds to.
typedef struct sharing {
  plan_text parameters, start, finish, allocate, clear, merge, release;
  const char *alone, *arguments;
} sharing;

static void share(plan_frame *f, const plan_shared *shared, plan_var *total, sharing *s) {
  plan_printer *p = &f->printer;
  arena *a = p->arena;
  plan_var *buffer = shared->buffer;
  const char *type = buffer->type->name, *name = plan_name(p, buffer);
  const char *copies = plan_derived_name(p, buffer, "copies"),
             *own = plan_derived_name(p, buffer, "own");
  const char *count = total ? "1" : plan_derived_name(p, buffer, "bins");
  const char *base =
      total ? plan_format(a, "&%s", plan_print(p, shared->element))
            : plan_format(a, "(%s *)%s + %s", type, name, plan_print_term(p, buffer->first));
  const char *lower = plan_derived_name(p, buffer, "start");
  const plan_expr *kept = plan_verbatim(a, plan_format(a, "%s[bin]", lower), buffer->type);
  const plan_expr *merged =
      plan_binary(a, shared->op, kept, plan_verbatim(a, "partial", buffer->type));
  const char *local = total ? plan_bind(p, total, total->name) : "";
  const plan_expr *bins =
      total ? NULL : plan_plus(a, plan_binary(a, PLAN_SUB, buffer->last, buffer->first), 1);
  const char *holes[] = {"type",     type,
                         "copies",   copies,
                         "own",      own,
                         "count",    count,
                         "base",     base,
                         "lower",    lower,
                         "bins",     total ? "" : plan_print(p, bins),
                         "local",    local,
                         "identity", plan_print(p, plan_identity(a, shared->op, buffer->type)),
                         "merged",   plan_print_value(p, plan_cast(a, buffer->type, merged)),
                         NULL};
  if (!total) plan_write(a, &s->allocate, "%s", plan_fill_from(a, false, "count bins", holes));
  plan_write(a, &s->allocate, "%s", plan_fill_from(a, false, "allocate copies", holes));
  plan_write(a, &s->clear, "%s", plan_fill_from(a, false, "clear copy", holes));
  plan_write(a, &s->merge, "%s", plan_fill_from(a, false, "merge copies", holes));
  plan_write(a, &s->release, "%s", plan_fill_from(a, false, "free copies", holes));
  if (total) {
    plan_write(a, &s->parameters, ", %s *%s", type, own);
    plan_write(a, &s->start, "%s %s = *%s;\n", type, local, own);
    plan_write(a, &s->finish, "*%s = %s;\n", own, local);
    s->alone = plan_format(a, "%s, %s", s->alone, lower);
    s->arguments = plan_format(a, "%s, %s", s->arguments, own);
  } else {
    plan_binding_of(p, buffer)->bins =
        plan_format(a, "(void *)(%s - (%s))", own, plan_print(p, buffer->first));
  }
}

// The arguments of a part, which has its own copy of each vote's bins.
static const char *own_arguments(plan_frame *f) {
  plan_text text = {0};
  VEC_EACH (var, &f->inputs) {
    plan_binding *binding = plan_binding_of(&f->printer, *var);
    plan_write_item(f->printer.arena, &text, ", ", binding->bins ? binding->bins : binding->name);
    binding->bins = NULL;
  }
  return plan_string(f->printer.arena, text);
}

const char *plan_emit_openmp(plan_frame *f) {
  plan_printer *p = &f->printer;
  plan_context *c = f->emitter->context;
  arena *a = p->arena;
  const char *call = plan_format(a, "%s(%s);\n", f->name, f->passed);
  if (!f->stage->stage->axes) {
    plan_define(f, PLAN_FILL(p, "sequential", "name", f->name, "parameters", f->parameters, "body",
                             plan_print_block(p, f->stage->body)));
    return call;
  }
  plan_lanes lanes = plan_lanes_of(c, f->stage);
  plan_vars totals = {0};
  plan_stmt *stage = lanes.stage =
      plan_with_item(a, lanes.stage, plan_with_totals(a, lanes.stage, &totals));
  sharing s = {.alone = "", .arguments = ""};
  for (uint32_t i = 0; i < totals.count; i++)
    share(f, &stage->stage->shared.items[i], totals.items[i], &s);
  const char *own = own_arguments(f);

  plan_context alone = *c;
  alone.machine.threads = 1;
  plan_block whole = plan_just(a, (plan_stmt *)f->stage);
  double resident = stage->stage->is_repeated ? plan_bytes(c, whole) : 0;
  const plan_expr *seconds =
      plan_scaled(c, whole, plan_seconds(&alone, PLAN_OPENMP, whole, resident));
  plan_inside inside;
  bool is_peeled = lanes.kind == PLAN_VECTOR && plan_peel(c, stage, &inside);
  bool is_uneven = plan_is_uneven(stage);
  plan_stmt *outer = plan_axis(stage, 0);
  const char *lower = plan_print_value(p, outer->lower), *upper = plan_print_value(p, outer->upper);
  outer->lower = plan_verbatim(a, "part_start", outer->var->type);
  outer->upper = plan_verbatim(a, "part_end", outer->var->type);
  if (lanes.kind == PLAN_VECTOR && plan_suits_simd(a, is_peeled ? inside.item : plan_item(stage)))
    plan_axis(stage, stage->stage->axes - 1)->pragma = simd_pragma(f, totals);
  const char *loops = is_peeled || lanes.kind >= PLAN_STRIP
                          ? outer_loops(f, &lanes, is_peeled ? &inside : NULL, 0)
                          : plan_print_block(p, stage->body);
  plan_define(f, PLAN_FILL(p, "stage", "name", f->name, "parameters", f->parameters, "arguments",
                           f->arguments, "type", outer->var->type->name, "lower", lower, "upper",
                           upper, "seconds", plan_print(p, seconds), "each",
                           is_uneven ? (totals.count ? "4" : "16") : "1", "schedule",
                           is_uneven ? "dynamic" : "static", "loops", loops, "totals",
                           plan_string(a, s.parameters), "start", plan_string(a, s.start), "finish",
                           plan_string(a, s.finish), "allocate", plan_string(a, s.allocate),
                           "clear", plan_string(a, s.clear), "merge", plan_string(a, s.merge),
                           "release", plan_string(a, s.release), "alone", s.alone, "own", own,
                           "own_totals", s.arguments));
  return call;
}
