// Variables and their parts: naming, reading and writing them.
#include <string.h>

#include "base/bits.h"
#include "stream/lower/lower.h"

void lower_emit(lowering *l, plan_stmt *stmt) {
  VEC_PUSH(l->a, &l->block, stmt);
}

stream_flow lower_flush(lowering *l) {
  stream_flow flow = stream_execute(&(stream_run){.c = l->c}, l->block);
  l->block.count = 0;
  return flow;
}

plan_block lower_begin(lowering *l) {
  return lower_end(l, (plan_block){0});
}

plan_block lower_end(lowering *l, plan_block outer) {
  plan_block inner = l->block;
  l->block = outer;
  return inner;
}

lowered lower_scalar(lowering *l, const stream_type *type, const plan_expr *e) {
  return (lowered){type, .leaves = arena_copy(l->a, (const void *)&e, sizeof e)};
}

static lowered with_room(lowering *l, lowered value) {
  value.leaves = ARENA_ARRAY(l->a, const plan_expr *, value.type->leaves);
  return value;
}

static void make_leaves(lowering *l, uint32_t line, const char *name, const stream_type *type,
                        plan_exprs *sizes, const plan_expr ***next) {
  if (type->kind == TYPE_ARRAY) {
    // C has no empty arrays.
    VEC_PUSH(l->a, sizes, plan_number(l->a, MAX_OF(type->length, 1)));
    make_leaves(l, line, name, type->element, sizes, next);
    sizes->count--;
  } else if (lower_is_scalar(type)) {
    *(*next)++ = plan_ref(l->a, stream_new_var(l->c, line, name, lower_word_type(type), sizes));
  } else {
    VEC_EACH (member, &type->members)
      make_leaves(l, line, plan_format(l->a, "%s_%s", name, member->name), member->type, sizes,
                  next);
  }
}

lowered lower_new_place(lowering *l, uint32_t line, const char *name, const stream_type *type) {
  if (type == &type_void) stream_fail(l->c, line, "a value is needed here, not void");
  lowered place = with_room(l, (lowered){type, .is_place = true});
  make_leaves(l, line, name, type, &(plan_exprs){0}, &(const plan_expr **){place.leaves});
  return place;
}

void lower_bind(lowering *l, const char *name, lowered value) {
  l->scope = arena_copy(l->a, &(lower_symbol){l->scope, name, value, l->level}, sizeof *l->scope);
}

// What is frozen and has known subscripts is a literal.
static lowered resolved(lowering *l, lowered value) {
  if (!value.is_frozen || !lower_is_scalar(value.type) || value.leaves[0]->op != PLAN_REF)
    return value;
  const plan_expr *ref = value.leaves[0];
  for (uint32_t d = 0; d < ref->count; d++)
    if (ref->args[d]->op != PLAN_INTEGER) return value;
  stream_cell cell = stream_value(&(stream_run){.c = l->c}, ref);
  return lower_scalar(l, value.type, stream_literal(l->a, ref->type, cell));
}

lowered lower_name(lowering *l, const syntax *s) {
  const lower_symbol *symbol = l->scope;
  for (; symbol && strcmp(symbol->name, s->text) != 0; l->c->steps++) symbol = symbol->outer;
  if (!symbol) stream_fail(l->c, s->line, "%s is not declared", s->text);
  lowered value = symbol->value;
  value.is_frozen |= symbol->level < l->level;
  value.is_place &= !value.is_frozen;
  return resolved(l, value);
}

const plan_expr *lower_check(lowering *l, const stream_function *function, const plan_expr *value,
                             const plan_expr *limit, uint32_t line, stream_fault fault) {
  return STREAM_CALL(l->c, function, value, limit,
                     plan_number(l->a, (int64_t)line * STREAM_FAULTS + fault));
}

static const plan_expr *subscripted(arena *a, const plan_expr *ref, const plan_expr *index) {
  const plan_expr *subscripts[PLAN_MOST_RANK];
  memcpy((void *)subscripts, (const void *)ref->args, ref->count * sizeof *subscripts);
  subscripts[ref->count] = index;
  return plan_rebuild(a, ref, ref->count + 1, subscripts);
}

lowered lower_element(lowering *l, uint32_t line, lowered array, const plan_expr *index) {
  if (array.type->kind != TYPE_ARRAY)
    stream_fail(l->c, line, "type mismatch: %s is not an array", array.type->name);
  index = lower_check(l, &stream_index, index, plan_number(l->a, array.type->length), line,
                      STREAM_INDEX);
  lowered element = with_room(l, array);
  element.type = array.type->element;
  for (uint32_t i = 0; i < array.type->leaves; i++)
    element.leaves[i] = subscripted(l->a, array.leaves[i], index);
  return resolved(l, element);
}

lowered lower_member(lowering *l, uint32_t line, lowered whole, const char *name) {
  if (lower_is_scalar(whole.type) && (strcmp(name, "real") == 0 || strcmp(name, "imag") == 0))
    whole = lower_convert(l, line, whole, &type_complex);
  VEC_EACH (member, &whole.type->members) {
    if (whole.type->kind == TYPE_ARRAY) break;
    if (strcmp(member->name, name) == 0) {
      whole.type = member->type;
      return resolved(l, whole);
    }
    whole.leaves += member->type->leaves;
  }
  stream_fail(l->c, line, "%s has no member %s", whole.type->name, name);
}

static uint32_t words_below(const plan_expr *ref) {
  uint32_t words = 1;
  for (uint32_t d = ref->count; ref->op == PLAN_REF && d < ref->var->rank; d++)
    words *= (uint32_t)ref->var->sizes[d]->integer;
  return words;
}

static void each_in_leaf(lowering *l, const plan_expr *ref, uint32_t leaf, const plan_expr *word,
                         lower_action *action, const void *context) {
  if (ref->op != PLAN_REF || ref->count == ref->var->rank) {
    action(l, ref, leaf, word, context);
    return;
  }
  plan_var *k = stream_new_var(l->c, 0, "k", &plan_int, NULL);
  k->role = PLAN_ITERATOR;
  const plan_expr *element = subscripted(l->a, ref, plan_ref(l->a, k));
  word =
      lower_op(l, PLAN_ADD, word,
               lower_op(l, PLAN_MUL, plan_number(l->a, words_below(element)), plan_ref(l->a, k)));
  plan_block outer = lower_begin(l);
  each_in_leaf(l, element, leaf, word, action, context);
  plan_block body = lower_end(l, outer);
  lower_emit(l, plan_for(l->a, k, plan_number(l->a, 0), ref->var->sizes[ref->count], body));
}

void lower_each(lowering *l, lowered place, lower_action *action, const void *context) {
  for (uint32_t i = 0, word = 0; i < place.type->leaves && place.type->words; i++) {
    each_in_leaf(l, place.leaves[i], i, plan_number(l->a, word), action, context);
    word += words_below(place.leaves[i]);
  }
}

static void clear_one(lowering *l, const plan_expr *ref, uint32_t leaf, const plan_expr *word,
                      const void *context) {
  (void)leaf, (void)word, (void)context;
  lower_emit(l, plan_assign(l->a, ref, plan_number(l->a, 0)));
}

void lower_clear(lowering *l, lowered place) {
  lower_each(l, place, clear_one, NULL);
}

static void copy_one(lowering *l, const plan_expr *ref, uint32_t leaf, const plan_expr *word,
                     const void *context) {
  (void)word;
  const plan_expr *from = ((const lowered *)context)->leaves[leaf];
  while (from->op == PLAN_REF && from->count < from->var->rank)
    from = subscripted(l->a, from, ref->args[ref->count - (from->var->rank - from->count)]);
  lower_emit(l, plan_assign(l->a, ref, from));
}

lowered lower_keep(lowering *l, uint32_t line, lowered value) {
  bool is_fixed = value.type != &type_void;
  for (uint32_t i = 0; i < value.type->leaves; i++)
    is_fixed &= value.leaves[i]->op == PLAN_INTEGER || value.leaves[i]->op == PLAN_REAL;
  if (is_fixed) return value;
  lowered copy = lower_new_place(l, line, "value", value.type);
  lower_each(l, copy, copy_one, &value);
  return copy;
}

void lower_store(lowering *l, uint32_t line, lowered place, lowered value) {
  if (!place.is_place)
    stream_fail(l->c, line,
                "this cannot be assigned to: it is no variable, or belongs to a static block or an "
                "enclosing stream");
  value = lower_convert(l, line, value, place.type);
  // Its second half may read the first half of the place.
  if (place.type == &type_complex && !value.is_place) value = lower_keep(l, line, value);
  lower_each(l, place, copy_one, &value);
}

lowered lower_now(lowering *l, lowered value) {
  lower_flush(l);
  if (value.type->kind > TYPE_COMPLEX) return value;
  lowered literals = with_room(l, (lowered){.type = value.type});
  for (uint32_t i = 0; i < value.type->leaves; i++) {
    const plan_expr *leaf = value.leaves[i];
    literals.leaves[i] =
        stream_literal(l->a, leaf->type, stream_value(&(stream_run){.c = l->c}, leaf));
  }
  return literals;
}
