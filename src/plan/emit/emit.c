// The function for a whole plan, and the frame of each of its stages.
#include <string.h>

#include "plan/cost.h"
#include "plan/emit/stage.h"

static bool is_new(plan_emitter *e, const void *thing) {
  VEC_EACH (known, &e->printed)
    if (*known == thing) return false;
  VEC_PUSH(e->context->arena, &e->printed, thing);
  return true;
}

static plan_printer new_printer(const plan_emitter *e) {
  return (plan_printer){.arena = e->context->arena, .is_cuda = e->context->target == PLAN_CUDA};
}

static void need_type(plan_emitter *e, const plan_type *type) {
  if (type->class != PLAN_RECORD || !is_new(e, type)) return;
  arena *a = e->context->arena;
  plan_text fields = {0};
  VEC_EACH (field, &type->fields) {
    need_type(e, field->type);
    plan_write(a, &fields, field->count ? "%s %s[%u];\n" : "%s %s;\n", field->type->name,
               field->name, field->count);
  }
  plan_write(a, &e->records, "%s\n",
             PLAN_FILL(&e->printer, "record", "name", type->name + strlen("struct "), "fields",
                       plan_string(a, fields)));
}

static const char *parameters_of(plan_printer *p, plan_vars vars, const plan_block *user) {
  plan_text text = {0};
  VEC_EACH (item, &vars) {
    const plan_var *var = *item;
    const char *name = plan_bind(p, var, var->name);
    bool is_buffer = var->role == PLAN_BUFFER;
    if (user && is_buffer) name = plan_format(p->arena, "__restrict %s", name);
    bool is_const = is_buffer && (user ? !plan_block_writes(*user, var) : !var->is_written);
    plan_write_item(p->arena, &text, ", ", plan_declarator(p, var, name, is_const));
  }
  return plan_string(p->arena, text);
}

static const char *arguments_of(plan_printer *p, plan_vars vars) {
  plan_text text = {0};
  VEC_EACH (var, &vars) plan_write_item(p->arena, &text, ", ", plan_argument(p, *var));
  return plan_string(p->arena, text);
}

// Defines the records and functions that an expression mentions.
static const plan_expr *need(void *context, const plan_expr *x) {
  plan_emitter *e = context;
  arena *a = e->context->arena;
  need_type(e, x->type);
  if (x->op != PLAN_CALL || x->function->is_library || !is_new(e, x->function)) return NULL;
  const plan_function *function = x->function;
  plan_map_block(a, function->body, need, e);
  VEC_EACH (var, &function->parameters) need_type(e, (*var)->type);
  plan_printer p = new_printer(e);
  const char *parameters = parameters_of(&p, function->parameters, NULL);
  plan_write(a, &e->definitions, "%s\n",
             PLAN_FILL(&p, "function", "type", plan_type_name(&p, function->type), "name",
                       function->name, "parameters", *parameters ? parameters : "void", "body",
                       plan_print_block(&p, function->body)));
  return NULL;
}

static void add_inputs(arena *a, plan_vars *vars, plan_uses uses, plan_block block) {
  VEC_EACH (use, &uses) {
    plan_var *var = use->ref->var;
    if (var->role == PLAN_LOCAL || var->role == PLAN_TABLE ||
        (var->role == PLAN_ITERATOR && plan_block_writes(block, var)))
      continue;
    plan_add_var(a, vars, var);
    for (uint32_t d = 1; d < var->rank; d++)
      add_inputs(a, vars, plan_uses_of(a, var->sizes[d]), block);
  }
}

// In the order of the caller's own scope.
static plan_vars inputs_of(plan_emitter *e, const plan_stmt *stage, plan_block block) {
  arena *a = e->context->arena;
  plan_vars found = {0}, inputs = {0};
  add_inputs(a, &found, plan_uses_in(a, block), block);
  VEC_EACH (shared, &stage->stage->shared) {
    if (shared->element || e->printer.is_cuda) continue;
    add_inputs(a, &found, plan_uses_of(a, shared->buffer->first), block);
    add_inputs(a, &found, plan_uses_of(a, shared->buffer->last), block);
  }
  VEC_EACH (binding, &e->printer.scope)
    if (plan_has_var(&found, binding->var)) plan_add_var(a, &inputs, (plan_var *)binding->var);
  return inputs;
}

static const char *stage_name(plan_emitter *e, uint32_t line) {
  arena *a = e->context->arena;
  const char *stem = plan_format(a, "%s_line%u", e->plan->function, line), *name = stem;
  for (uint32_t i = 0, n = 2; i < e->names.count; i++)
    if (strcmp(e->names.items[i], name) == 0) name = plan_format(a, "%s_%u", stem, n++), i = -1;
  VEC_PUSH(a, &e->names, name);
  return name;
}

static const char *origin(const plan_emitter *e, uint32_t line, uint32_t last_line) {
  arena *a = e->context->arena;
  const char *file = plan_for_comment(a, e->plan->file);
  return last_line > line ? plan_format(a, "%s:%u-%u", file, line, last_line)
                          : plan_format(a, "%s:%u", file, line);
}

static const char *print_stage(plan_printer *caller, const plan_stmt *original) {
  plan_emitter *e = (plan_emitter *)caller;
  arena *a = caller->arena;
  plan_stmt *stage = plan_promote(e->context, original), *feeder = stage->stage->feeder;
  plan_block all = plan_just(a, stage);
  if (feeder) VEC_PUSH(a, &all, feeder);
  plan_map_block(a, all, need, e);
  plan_frame f = {e, new_printer(e), stage, stage_name(e, stage->line),
                  .inputs = inputs_of(e, stage, all)};
  f.comment = plan_format(a, "// %s: %s\n", origin(e, stage->line, stage->stage->last_line),
                          stage->stage->axes ? plan_species(e->context, original) : "sequential");
  if (feeder)
    f.comment = plan_format(a, "// %s: %s\n%s", origin(e, feeder->line, feeder->stage->last_line),
                            plan_species(e->context, feeder), f.comment);
  f.parameters = parameters_of(&f.printer, f.inputs, &all);
  f.arguments = arguments_of(&f.printer, f.inputs);
  f.passed = arguments_of(caller, f.inputs);
  if (!f.inputs.count) return ""; // it can have no effect
  plan_product product;
  plan_tile tile;
  if (plan_product_of(e->context, stage, &product)) return plan_emit_product(&f, &product);
  if (plan_tile_of(e->context, stage, &tile)) return plan_emit_tile(&f, &tile);
  return caller->is_cuda ? plan_emit_cuda(&f) : plan_emit_openmp(&f);
}

void plan_define(plan_frame *f, const char *code) {
  plan_write(f->printer.arena, &f->emitter->definitions, "%s%s\n", f->comment, code);
}

const char *plan_derived_name(plan_printer *p, const plan_var *var, const char *suffix) {
  return plan_bind(p, NULL, plan_format(p->arena, "%s_%s", var->name, suffix));
}

const plan_expr *plan_verbatim(arena *a, const char *name, const plan_type *type) {
  return plan_ref(a, plan_new_var(a, name, type, PLAN_VERBATIM));
}

const char *plan_extent_text(plan_frame *f, const plan_stmt *stage, uint32_t axis) {
  plan_range box = plan_box(f->emitter->context, stage, axis);
  return plan_print(&f->emitter->printer, plan_minus(f->printer.arena, box.upper, box.lower));
}

const char *plan_test_text(plan_printer *p, const plan_expr *test) {
  return test ? plan_print(p, test) : "1";
}

plan_block plan_with_totals(arena *a, const plan_stmt *stage, plan_vars *totals) {
  plan_swaps swaps = {0};
  VEC_EACH (shared, &stage->stage->shared) {
    const plan_var *buffer = shared->buffer;
    plan_var *total =
        plan_new_var(a, plan_format(a, "%s_part", buffer->name), buffer->type, PLAN_LOCAL);
    VEC_PUSH(a, totals, shared->element ? total : NULL);
    if (shared->element) VEC_PUSH(a, &swaps, (plan_swap){shared->element, plan_ref(a, total)});
  }
  return plan_replace_block(a, plan_item(stage), swaps);
}

static const char *span_text(plan_printer *p, const char *section, const plan_var *var,
                             const char *use) {
  return PLAN_FILL(p, section, "name", plan_name(p, var), "type", plan_type_name(p, var->type),
                   "first", plan_print_value(p, var->first), "last", plan_print_value(p, var->last),
                   "use", use);
}

static const char *overlap_check(plan_printer *p, const plan *job) {
  plan_text spans = {0};
  VEC_EACH (item, &job->inputs) {
    const plan_var *var = *item;
    bool may_clash = false;
    VEC_EACH (other, &job->inputs) may_clash |= plan_may_clash(var, *other);
    if (!may_clash) continue;
    const char *use =
        plan_format(p->arena, "%s%s", var->is_written ? "MARGAY_WRITTEN" : "MARGAY_READ",
                    var->is_apart ? " | MARGAY_APART" : "");
    if (var->has_rows)
      use = plan_format(p->arena, "%s, %s", use, plan_print_value(p, var->sizes[1]));
    plan_write(p->arena, &spans, "%s",
               span_text(p, var->has_rows ? "span of rows" : "span", var, use));
  }
  return spans.count ? PLAN_FILL(p, "overlap", "spans", plan_string(p->arena, spans)) : "";
}

static const char *bind_cell(plan_printer *p, const plan_var *var) {
  plan_var value = *var;
  value.role = PLAN_LOCAL;
  const char *name = plan_bind(p, var, var->name);
  plan_binding_of(p, var)->is_value = !var->rank;
  return plan_format(p->arena, "%s;\n", plan_declarator(p, &value, name, false));
}

static bool needs(plan_block block, const plan_var *var) {
  VEC_EACH (s, &block)
    if ((*s)->kind == PLAN_STAGE
            ? (*s)->stage->feeder && plan_block_mentions((*s)->stage->feeder->body, var)
            : needs((*s)->body, var))
      return true;
  return plan_block_mentions(block, var);
}

// Each buffer is sent just before its first use, so that the copy overlaps earlier kernels.
static const char *on_gpu(plan_emitter *e, const plan *job) {
  plan_printer *p = &e->printer;
  arena *a = p->arena;
  plan_text arrays = {0}, pointers = {0}, body = {0};
  plan_vars buffers = {0}, sent = {0};
  VEC_EACH (var, &job->inputs)
    if ((*var)->role == PLAN_BUFFER && needs(job->body, *var)) VEC_PUSH(a, &buffers, *var);
  VEC_EACH (var, &job->temporaries) {
    plan_write(a, &pointers, "%s;\n",
               plan_declarator(p, *var, plan_bind(p, *var, (*var)->name), false));
    VEC_PUSH(a, &buffers, *var);
  }
  for (uint32_t i = 0; i < buffers.count; i++) {
    const plan_var *var = buffers.items[i];
    const char *use = plan_has_var(&job->temporaries, var) ? "0"
                      : !var->is_written                   ? "MARGAY_IN"
                      : !var->is_filled                    ? "MARGAY_IN | MARGAY_OUT"
                      : plan_is_number(var->is_filled, 1)
                          ? "MARGAY_OUT"
                          : plan_format(a, "%s ? MARGAY_OUT : MARGAY_IN | MARGAY_OUT",
                                        plan_print(p, var->is_filled));
    plan_write(a, &arrays, "%s", span_text(p, "array", var, use));
  }
  for (uint32_t at = 0; at < job->body.count; at++) {
    plan_block step = plan_part(job->body, at, at + 1);
    VEC_EACH (var, &buffers) {
      if (plan_has_var(&sent, *var) || !needs(step, *var)) continue;
      VEC_PUSH(a, &sent, *var);
      plan_write(a, &body, "%s", PLAN_FILL(p, "send", "name", plan_name(p, *var)));
    }
    plan_write(a, &body, "%s", plan_print_block(p, step));
  }
  plan_context *c = e->context;
  const plan_expr *cpu = plan_scaled(c, job->original, plan_sequential_seconds(c, job->original));
  return PLAN_FILL(p, "offload", "pointers", plan_string(a, pointers), "arrays",
                   plan_string(a, arrays), "body", plan_string(a, body), "cpu", plan_print(p, cpu),
                   "gpu", plan_print(p, plan_gpu_formula(c, job->body)), "each",
                   plan_format(a, "%.3g", model_transfer_seconds(c->gpu, 1, 0)), "byte",
                   plan_format(a, "%.3g", model_transfer_seconds(c->gpu, 0, 1)));
}

static const char *on_cpu(plan_printer *p, const plan *job) {
  arena *a = p->arena;
  plan_text start = {0};
  VEC_EACH (item, &job->temporaries) {
    const plan_var *var = *item;
    if (!var->rank) {
      plan_write(a, &start, "%s", bind_cell(p, var));
      continue;
    }
    const char *name = plan_bind(p, var, var->name);
    plan_write(a, &start, "%s",
               PLAN_FILL(p, "temporary", "declarator", plan_declarator(p, var, name, false), "name",
                         name, "type", var->type->name, "count",
                         plan_print(p, plan_plus(a, var->last, 1))));
  }
  return plan_format(a, "%s%s", plan_string(a, start), plan_print_block(p, job->body));
}

plan_emitter plan_new_emitter(plan_context *c) {
  plan_emitter e = {.context = c};
  e.printer = new_printer(&e);
  return e;
}

void plan_emit(plan_emitter *e, const plan *job) {
  plan_printer *p = &e->printer;
  arena *a = p->arena;
  e->plan = job;
  *p = new_printer(e);
  VEC_EACH (var, &job->inputs) need_type(e, (*var)->type);
  plan_map_block(a, job->inspection, need, e);
  plan_map_block(a, job->body, need, e);
  const char *parameters = parameters_of(p, job->inputs, NULL);
  plan_text checks = {0};
  if (job->applies)
    plan_write(a, &checks, "%s",
               PLAN_FILL(p, "applies", "test", plan_print(p, plan_negation(a, job->applies))));
  VEC_EACH (var, &job->probes) plan_write(a, &checks, "%s", bind_cell(p, *var));
  p->print_stage = p->is_cuda ? NULL : print_stage;
  if (job->probes.count)
    plan_write(a, &checks, "%s",
               PLAN_FILL(p, "inspection", "body", plan_print_block(p, job->inspection)));
  plan_write(a, &checks, "%s", overlap_check(p, job));
  p->print_stage = print_stage;
  const char *body = p->is_cuda ? on_gpu(e, job) : on_cpu(p, job);
  if (p->is_cuda) plan_write(a, &e->prototypes, "int %s(%s);\n", job->name, parameters);
  plan_write(a, &e->definitions, "%s\n",
             PLAN_FILL(p, "job", "origin", origin(e, job->line, job->last_line), "name", job->name,
                       "parameters", parameters, "checks", plan_string(a, checks), "body", body));
}

const char *plan_emitted_interface(plan_emitter *e) {
  arena *a = e->context->arena;
  return plan_wrapped(a, PLAN_FILL(&e->printer, "interface", "records", plan_string(a, e->records),
                                   "prototypes", plan_string(a, e->prototypes)));
}

const char *plan_emitted_code(plan_emitter *e) {
  arena *a = e->context->arena;
  const char *code = plan_string(a, e->definitions);
  return PLAN_FILL(&e->printer, "file", "support", plan_support_for(a, e->printer.is_cuda, code),
                   "code", plan_wrapped(a, code));
}

const char *plan_cuda_file(arena *a, const char *interface, const char *code, const char *callers) {
  const char *const holes[] = {"interface", interface, "code", code, "callers", callers, NULL};
  return plan_fill_from(a, true, "with callers", holes);
}
