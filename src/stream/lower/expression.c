// Expressions, whose operands are taken from left to right.
#include <string.h>

#include "stream/lower/lower.h"

static bool writes(const syntax *s, const void *context) {
  (void)context;
  return s->kind == SYNTAX_ASSIGN || (s->kind == SYNTAX_CALL && !lower_is_pure_builtin(s->text) &&
                                      strcmp(s->text, "pop") != 0 && strcmp(s->text, "peek") != 0);
}

static bool calls(const syntax *s, const void *name) {
  return syntax_is(s, SYNTAX_CALL, name);
}

static bool disturbs(const syntax *earlier, const syntax *later) {
  return syntax_any(later, writes, NULL) ||
         (syntax_any(later, calls, "pop") &&
          (syntax_any(earlier, calls, "pop") || syntax_any(earlier, calls, "peek")));
}

lowered lower_before(lowering *l, lowered value, const syntax *earlier, const syntax *later) {
  if (value.type->kind == TYPE_ARRAY || !disturbs(earlier, later)) return value;
  return lower_keep(l, earlier->line, value);
}

// The same place, with subscripts that `later` cannot change.
static lowered pinned(lowering *l, lowered place, const syntax *s, const syntax *later) {
  if (s->kind == SYNTAX_NAME || !disturbs(s, later)) return place;
  const plan_expr **leaves = ARENA_ARRAY(l->a, const plan_expr *, place.type->leaves);
  for (uint32_t i = 0; i < place.type->leaves; i++) {
    const plan_expr *ref = place.leaves[i], *subscripts[PLAN_MOST_RANK];
    if (ref->op != PLAN_REF) return place;
    for (uint32_t d = 0; d < ref->count; d++)
      subscripts[d] = lower_keep(l, s->line, lower_scalar(l, &type_int, ref->args[d])).leaves[0];
    leaves[i] = plan_rebuild(l->a, ref, ref->count, subscripts);
  }
  place.leaves = leaves;
  return place;
}

static lowered assignment(lowering *l, const syntax *s, bool is_wanted) {
  lowered place = lower_expression(l, s->a);
  // In a[a[0]] = 1, the assignment itself changes the subscript.
  place = pinned(l, place, s->a, is_wanted ? s : s->b);
  lowered old = place;
  if (*s->text)
    old = s->is_late && is_wanted ? lower_keep(l, s->line, place)
                                  : lower_before(l, place, s->a, s->b);
  lowered value = lower_expression(l, s->b);
  if (*s->text)
    value = lower_cast(l, s->line, lower_binary(l, s->line, s->text, old, value), place.type);
  lower_store(l, s->line, place, value);
  return s->is_late ? old : place;
}

// One of the two sides of a test, which is lowered apart because it may not run.
typedef struct arm {
  plan_block block;
  lowered value;
} arm;

static arm arm_of(lowering *l, const syntax *s) {
  plan_block outer = lower_begin(l);
  bool was_immediate = l->is_immediate;
  l->is_immediate = false;
  lowered value = lower_expression(l, s);
  l->is_immediate = was_immediate;
  return (arm){lower_end(l, outer), value};
}

static lowered choice(lowering *l, uint32_t line, const plan_expr *test, arm yes, arm no) {
  const stream_type *type =
      yes.value.type->kind > no.value.type->kind ? yes.value.type : no.value.type;
  yes.value = lower_convert(l, line, yes.value, type);
  no.value = lower_convert(l, line, no.value, type);
  if (lower_is_scalar(type) && !yes.block.count && !no.block.count)
    return lower_scalar(l, type, plan_select(l->a, test, yes.value.leaves[0], no.value.leaves[0]));
  lowered result = lower_new_place(l, line, "chosen", type);
  lower_clear(l, result);
  plan_stmt *branch = plan_if(l->a, test, (plan_block){0});
  plan_block outer = lower_end(l, yes.block);
  lower_store(l, line, result, yes.value);
  branch->body = lower_end(l, no.block);
  lower_store(l, line, result, no.value);
  branch->other = lower_end(l, outer);
  lower_emit(l, branch);
  return result;
}

static const plan_expr *truth_of(lowering *l, uint32_t line, lowered value) {
  if (value.type->kind > TYPE_INT)
    stream_fail(l->c, line, "type mismatch: a test needs a boolean, not %s", value.type->name);
  return lower_cast(l, line, value, &type_boolean).leaves[0];
}

static lowered logic(lowering *l, const syntax *s) {
  bool is_both = *s->text == '&';
  const plan_expr *left = lower_test(l, s->a);
  arm right = arm_of(l, s->b),
      decided = {.value = lower_scalar(l, &type_boolean, plan_number(l->a, !is_both))};
  const plan_expr *second = truth_of(l, s->line, right.value);
  if (!right.block.count)
    return lower_scalar(l, &type_boolean,
                        lower_op(l, is_both ? PLAN_BOTH : PLAN_EITHER, left, second));
  right.value = lower_scalar(l, &type_boolean, second);
  return choice(l, s->line, left, is_both ? right : decided, is_both ? decided : right);
}

static lowered operation(lowering *l, const syntax *s) {
  if (strcmp(s->text, "&&") == 0 || strcmp(s->text, "||") == 0) return logic(l, s);
  lowered left = lower_before(l, lower_expression(l, s->a), s->a, s->b);
  return lower_binary(l, s->line, s->text, left, lower_expression(l, s->b));
}

static lowered value_of(lowering *l, const syntax *s) {
  arena *a = l->a;
  switch (s->kind) {
  case SYNTAX_INT:
    return lower_scalar(l, &type_int, plan_integer(a, &plan_int, (int64_t)s->number));
  case SYNTAX_BOOLEAN: return lower_scalar(l, &type_boolean, plan_number(a, s->number != 0));
  case SYNTAX_REAL: return lower_scalar(l, &type_float, plan_real(a, &plan_float, s->number));
  case SYNTAX_IMAGINARY:
    return lower_complex(l, plan_real(a, &plan_float, 0), plan_real(a, &plan_float, s->number));
  case SYNTAX_NAME: return lower_name(l, s);
  case SYNTAX_MEMBER: return lower_member(l, s->line, lower_expression(l, s->a), s->text);
  case SYNTAX_CALL: return lower_call_of(l, s);
  case SYNTAX_UNARY: return lower_unary(l, s->line, s->text, lower_expression(l, s->a));
  case SYNTAX_BINARY: return operation(l, s);
  case SYNTAX_ASSIGN: return assignment(l, s, true);
  case SYNTAX_CAST: return lower_cast(l, s->line, lower_expression(l, s->b), lower_type(l, s->a));
  case SYNTAX_INDEX: {
    lowered array = pinned(l, lower_expression(l, s->a), s->a, s->b);
    return lower_element(l, s->line, array, lower_as(l, s->b, &type_int));
  }
  case SYNTAX_CHOICE: {
    const plan_expr *test = lower_test(l, s->a);
    arm yes = arm_of(l, s->b);
    return choice(l, s->line, test, yes, arm_of(l, s->c));
  }
  case SYNTAX_STRING: stream_fail(l->c, s->line, "a string can only be printed");
  case SYNTAX_LIST: stream_fail(l->c, s->line, "type mismatch: a list in braces is for an array");
  default: lower_refuse(l, s);
  }
}

lowered lower_expression(lowering *l, const syntax *s) {
  lower_enter(l, s);
  lowered value = value_of(l, s);
  l->c->depth--;
  return value;
}

void lower_effect(lowering *l, const syntax *s) {
  if (s->kind == SYNTAX_ASSIGN)
    assignment(l, s, false);
  else
    lower_expression(l, s);
}

const plan_expr *lower_as(lowering *l, const syntax *s, const stream_type *type) {
  return lower_convert(l, s->line, lower_expression(l, s), type).leaves[0];
}

const plan_expr *lower_test(lowering *l, const syntax *s) {
  return truth_of(l, s->line, lower_expression(l, s));
}

int32_t lower_count(lowering *l, const syntax *s, const char *what) {
  const plan_expr *e = lower_as(l, s, &type_int);
  if (l->is_immediate) e = lower_now(l, lower_scalar(l, &type_int, e)).leaves[0];
  if (e->op != PLAN_INTEGER) stream_fail(l->c, s->line, "%s must be known at compile time", what);
  if (e->integer < 0) stream_fail(l->c, s->line, "%s is negative: %d", what, (int)e->integer);
  return (int32_t)e->integer;
}
