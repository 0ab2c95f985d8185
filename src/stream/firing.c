// The statements of one firing, for the host and for kernels alike.
#include <string.h>

#include "base/bits.h"
#include "stream/parts.h"

plan_var *stream_array(arena *a, const char *name, const stream_channel *channel, plan_role role,
                       int64_t words) {
  plan_var *var = plan_new_var(a, name, lower_word_type(channel->type), role);
  var->rank = 1;
  var->sizes[0] = plan_number(a, MAX_OF(words, 1));
  return var;
}

const plan_expr *stream_affine(stream_compiler *c, const plan_expr *base, int64_t factor,
                               const plan_expr *index) {
  if (!factor) return base;
  index = stream_fold(c, plan_binary(c->arena, PLAN_MUL, plan_number(c->arena, factor), index));
  return stream_fold(c, plan_binary(c->arena, PLAN_ADD, base, index));
}

static const plan_function *function_of(stream_emitter *e, const stream_code *code,
                                        const char *pragma) {
  arena *a = e->unit.arena;
  const void *key[] = {code, pragma};
  uintptr_t *known =
      map_insert(a, &e->functions, arena_copy(a, (const void *)key, sizeof key), sizeof key);
  if (*known) return (const plan_function *)*known;
  plan_function *function = arena_copy(a, &code->function, sizeof *function);
  function->name = plan_unit_name(&e->unit, function->name);
  function->body = stream_with_pragma(a, function->body, pragma);
  plan_unit_function(&e->unit, function);
  e->may_fail |= code->may_fail;
  *known = (uintptr_t)function;
  return function;
}

static plan_stmt *call_filter(stream_emitter *e, const stream_firing *f) {
  arena *a = e->unit.arena;
  const stream_node *node = f->node;
  const stream_code *code =
      f->is_first && node->has_prework ? node->filter->prework : node->filter->work;
  plan_exprs arguments = {0};
  VEC_EACH (parameter, &code->function.parameters) {
    if (*parameter != code->in && *parameter != code->out) break;
    bool is_output = *parameter == code->out;
    const stream_spot *spot = &f->spots[is_output ? node->inputs.count : 0];
    // Code that a check keeps from running may mention a channel that the filter has not got.
    bool exists = (is_output ? node->outputs : node->inputs).count;
    const plan_expr *none =
        plan_ref(a, plan_new_var(a, plan_format(a, "(%s *)0", (*parameter)->type->name), &plan_int,
                                 PLAN_VERBATIM));
    VEC_PUSH(a, &arguments, exists ? plan_array_from(a, spot->array, spot->offset) : none);
  }
  VEC_EACH (var, &f->state) VEC_PUSH(a, &arguments, plan_ref(a, *var));
  return plan_do(a, function_of(e, code, f->pragma), arguments);
}

static plan_stmt *copy(stream_emitter *e, const stream_firing *f, stream_spot to, stream_spot from,
                       int64_t words) {
  stream_compiler *c = e->g->c;
  arena *a = c->arena;
  int64_t lanes = f->lane ? f->lanes : 1,
          turns = (int64_t)divide_up((uint64_t)words, (uint64_t)lanes);
  plan_var *k = plan_new_var(a, "k", &plan_int, PLAN_ITERATOR);
  const plan_expr *zero = plan_number(a, 0);
  const plan_expr *at = stream_affine(c, f->lane ? plan_ref(a, f->lane) : zero,
                                      turns > 1 ? lanes : 0, plan_ref(a, k));
  plan_stmt *s = plan_assign(
      a, plan_element(a, to.array, (const plan_expr *[]){stream_affine(c, to.offset, 1, at)}),
      plan_element(a, from.array, (const plan_expr *[]){stream_affine(c, from.offset, 1, at)}));
  if (words % lanes)
    s = plan_if(a, plan_binary(a, PLAN_LT, at, plan_number(a, words)), plan_just(a, s));
  if (turns == 1) return s;
  s = plan_for(a, k, zero, plan_number(a, turns), plan_just(a, s));
  s->pragma = f->pragma;
  return s;
}

plan_block stream_fire(stream_emitter *e, const stream_firing *f) {
  arena *a = e->unit.arena;
  const stream_node *node = f->node;
  if (node->filter) return plan_just(a, call_filter(e, f));
  bool joins = node->kind == STREAM_JOINER;
  const stream_ports *branches = joins ? &node->inputs : &node->outputs;
  stream_spot trunk = f->spots[joins ? branches->count : 0];
  plan_block block = {0};
  for (uint32_t i = 0; i < branches->count; i++) {
    stream_spot branch = f->spots[i + !joins];
    int64_t words = branches->items[i]->rate;
    if (words)
      VEC_PUSH(a, &block, copy(e, f, joins ? trunk : branch, joins ? branch : trunk, words));
    if (node->kind != STREAM_REPEATER)
      trunk.offset = stream_affine(e->g->c, trunk.offset, 1, plan_number(a, words));
  }
  return block;
}

const char *stream_part_title(arena *a, const stream_part *part) {
  enum { MOST_NAMES = 8 };
  const char *names[MOST_NAMES];
  uint32_t counts[MOST_NAMES] = {0}, found = 0, others = 0;
  VEC_EACH (node, &part->nodes) {
    uint32_t i = 0;
    while (i < found && strcmp(names[i], (*node)->name) != 0) i++;
    if (i == found && found < MOST_NAMES) names[found++] = (*node)->name;
    ++*(i < MOST_NAMES ? &counts[i] : &others);
  }
  plan_text text = {0};
  for (uint32_t i = 0; i < found; i++)
    plan_write_item(a, &text, ", ",
                    counts[i] > 1 ? plan_format(a, "%u %s", counts[i], names[i]) : names[i]);
  if (others) plan_write(a, &text, " and %u more", others);
  return plan_string(a, text);
}
