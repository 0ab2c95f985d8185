// Loops. One that counts becomes a PLAN_FOR with a signed counter that goes up or down by one.
#include <stdlib.h>

#include "loops/lower/lower.h"

typedef struct counting {
  CXCursor variable, limit;
  int64_t step;
  bool is_inclusive, is_unequal;
} counting;

static bool is_variable(arena *a, CXCursor expression, CXCursor variable) {
  return clang_equalCursors(loops_variable(a, expression), variable);
}

// i++, i--, i += N, i -= N, i = i + N or i = i - N
static bool read_step(arena *a, CXCursor step, counting *c) {
  step = loops_bare(a, step);
  loops_cursors parts = loops_children(a, step);
  if (!parts.count) return false;
  c->variable = loops_variable(a, parts.items[0]);
  if (clang_Cursor_isNull(c->variable)) return false;
  enum CXUnaryOperatorKind unary = clang_getCursorUnaryOperatorKind(step);
  if (unary) {
    c->step = unary == CXUnaryOperator_PostInc || unary == CXUnaryOperator_PreInc ? 1 : -1;
    return unary <= CXUnaryOperator_PreDec;
  }
  enum CXBinaryOperatorKind op = clang_getCursorBinaryOperatorKind(step);
  bool is_up = op == CXBinaryOperator_AddAssign, is_down = op == CXBinaryOperator_SubAssign;
  if (op == CXBinaryOperator_Assign) {
    step = loops_bare(a, parts.items[1]);
    op = clang_getCursorBinaryOperatorKind(step);
    is_up = op == CXBinaryOperator_Add, is_down = op == CXBinaryOperator_Sub;
    parts = loops_children(a, step);
  }
  if ((!is_up && !is_down) || !is_variable(a, parts.items[0], c->variable)) return false;
  CXType type = loops_type(parts.items[1]);
  const plan_expr *size = loops_constant(a, parts.items[1], &plan_long);
  if (!size || size->op != PLAN_INTEGER || type.kind == CXType_Float ||
      type.kind == CXType_Double || size->integer < 1 || size->integer > 1 << 20)
    return false;
  c->step = is_up ? size->integer : -size->integer;
  return true;
}

static bool read_test(arena *a, CXCursor test, counting *c) {
  test = loops_bare(a, test);
  enum CXBinaryOperatorKind op = clang_getCursorBinaryOperatorKind(test);
  if ((op < CXBinaryOperator_LT || op > CXBinaryOperator_GE) && op != CXBinaryOperator_NE)
    return false;
  loops_cursors sides = loops_children(a, test);
  bool is_left = is_variable(a, sides.items[0], c->variable);
  c->limit = sides.items[is_left];
  c->is_inclusive = op == CXBinaryOperator_LE || op == CXBinaryOperator_GE;
  bool is_less = op == CXBinaryOperator_LT || op == CXBinaryOperator_LE;
  c->is_unequal = op == CXBinaryOperator_NE;
  return is_variable(a, sides.items[!is_left], c->variable) &&
         (c->is_unequal ? llabs(c->step) == 1 : (is_less == is_left) == (c->step > 0));
}

static bool has_break(arena *a, CXCursor statement) {
  if (loops_is_loop(statement) || clang_isExpression(statement.kind)) return false;
  loops_cursors parts = loops_children(a, statement);
  VEC_EACH (part, &parts)
    if (has_break(a, *part)) return true;
  return statement.kind == CXCursor_BreakStmt;
}

static bool is_counting(lowerer *l, const CXCursor parts[4], counting *c) {
  arena *a = l->arena;
  if (clang_Cursor_isNull(parts[1]) || clang_Cursor_isNull(parts[2]) ||
      !read_step(a, parts[2], c) || !read_test(a, parts[1], c))
    return false;
  const plan_type *own = lower_type_or_null(l, loops_type(c->variable));
  const plan_type *compared = lower_type_or_null(l, loops_type(c->limit));
  if (!own || !compared || !plan_is_integer(own) || !plan_is_integer(compared) || own->bytes < 4)
    return false;
  // A signed counter that started beyond its limit would overflow, so there `!=` is `<` or `>`.
  if (c->is_unequal && (own->class != PLAN_SIGNED || compared->class != PLAN_SIGNED)) return false;
  // Going down, an unsigned counter may pass its limit by wrapping round.
  if (c->step < 0 && (own->class == PLAN_UNSIGNED || compared->class == PLAN_UNSIGNED) &&
      (c->step != -1 || c->is_inclusive || own->class != PLAN_UNSIGNED))
    return false;
  return !has_break(a, parts[3]) && !loops_changes(a, parts[3], c->variable) &&
         !loops_changes(a, parts[1], c->variable) &&
         !loops_find(a, parts[3], CXCursor_ReturnStmt).count;
}

// The counter's value before the loop: what the first clause has just given it, if it can be said.
static const plan_expr *start_of(lowerer *l, const plan_expr *counter, uint32_t first) {
  const plan_stmt *last = l->block->count > first ? l->block->items[l->block->count - 1] : NULL;
  if (!last || !plan_equal(last->target, counter) || plan_mentions(last->value, counter->var))
    return lower_keep(l, "start", counter);
  l->block->count--;
  return last->value;
}

static plan_block counted_body(lowerer *l, CXCursor body, CXCursor variable,
                               const plan_expr *value) {
  uint32_t mark = l->scope.count;
  VEC_PUSH(l->arena, &l->scope, (lower_binding){variable, {.value = value}, false});
  plan_block block = lower_block(l, body);
  l->scope.count = mark;
  if (!lower_without_jumps(l->arena, &block, PLAN_CONTINUE))
    lower_refuse(l, body, "has too many paths to a `continue`");
  return block;
}

static void counted_loop(lowerer *l, const CXCursor parts[4], const counting *c, uint32_t first) {
  arena *a = l->arena;
  uint32_t line = l->line;
  const plan_expr *counter = lower_load(l, c->variable, lower_variable(l, parts[2], c->variable));
  if (counter->op != PLAN_REF || counter->var->role != PLAN_LOCAL)
    lower_refuse(l, parts[2], "steps the counter of an outer loop");
  const plan_type *type = counter->type == &plan_int ? &plan_int : &plan_long;
  const plan_expr *start = plan_cast(a, type, start_of(l, counter, first));
  uint32_t before = l->block->count;
  const plan_expr *limit = lower_value(l, c->limit);
  plan_block limit_effects = plan_part(*l->block, before, l->block->count);
  bool is_unsigned = limit->type->class == PLAN_UNSIGNED, is_up = c->step > 0;
  bool may_wrap = is_unsigned && (limit->type->bytes == 8 || counter->type == &plan_int);
  if (limit->type != &plan_int) limit = plan_cast(a, &plan_long, limit);
  const plan_expr *end = plan_plus(a, limit, c->is_inclusive ? (is_up ? 1 : -1) : 0);

  plan_var *var = plan_new_var(a, counter->var->name, type, PLAN_ITERATOR);
  plan_stmt *loop = plan_for(a, var, is_up ? start : plan_plus(a, end, 1),
                             is_up ? end : plan_plus(a, start, 1), (plan_block){0});
  const plan_expr *value = plan_ref(a, var), *lower = loop->lower, *upper = loop->upper;
  const plan_expr *final = plan_binary(a, is_up ? PLAN_MAX : PLAN_MIN, start, end);
  loop->descends = c->step == -1, loop->line = line;
  if (llabs(c->step) > 1) {
    const plan_expr *step = plan_number(a, c->step), *size = plan_number(a, llabs(c->step));
    var->name = plan_format(a, "%s_step", var->name);
    loop->lower = plan_number(a, 0);
    loop->upper = plan_binary(a, PLAN_FLOOR,
                              plan_plus(a, plan_minus(a, upper, lower), size->integer - 1), size);
    value = plan_sum(a, start, plan_binary(a, PLAN_MUL, step, value));
    final = plan_binary(a, PLAN_MAX, loop->upper, loop->lower);
    final = plan_sum(a, start, plan_binary(a, PLAN_MUL, step, final));
  }
  loop->body = counted_body(l, parts[3], c->variable, plan_cast(a, counter->type, value));
  plan_uses uses = plan_uses_in(a, limit_effects);
  bool is_changed = plan_block_changes(loop->body, limit) || plan_mentions(limit, counter->var) ||
                    plan_block_changes(loop->body, start);
  VEC_EACH (use, &uses)
    is_changed |= plan_block_writes(loop->body, use->ref->var) || use->ref->var == counter->var ||
                  (use->is_write && plan_mentions(start, use->ref->var));
  if (is_changed || loops_find(a, c->limit, CXCursor_CompoundAssignOperator).count ||
      plan_block_mentions(loop->body, counter->var))
    lower_refuse(l, parts[1], "has a loop that changes its own bounds");
  plan_block whole = plan_just(a, loop);
  VEC_PUSH(a, &whole, plan_assign(a, counter, final));
  l->line = line;
  if (!may_wrap || (lower->op == PLAN_INTEGER && lower->integer >= 0)) {
    VEC_EACH (stmt, &whole) lower_add(l, *stmt);
    return;
  }
  // A negative start is a huge one.
  const plan_expr *zero = plan_number(a, 0);
  plan_stmt *guard = plan_if(a,
                             plan_binary(a, PLAN_EITHER, plan_binary(a, PLAN_GE, lower, zero),
                                         plan_binary(a, PLAN_LT, upper, zero)),
                             whole);
  guard->other = plan_just(a, plan_assign(a, counter, start));
  lower_add(l, guard);
}

// A test with effects moves into the body, and a `do` has its test there at the end.
static void open_loop(lowerer *l, CXCursor cursor, CXCursor test, CXCursor step, CXCursor body) {
  arena *a = l->arena;
  plan_stmt *loop = plan_new_stmt(a, (plan_stmt){.kind = PLAN_WHILE, .line = l->line});
  plan_block *outer = l->block, check = {0};
  uint32_t mark = l->scope.count;
  l->block = &check;
  loop->value = clang_Cursor_isNull(test) ? plan_number(a, 1) : lower_value(l, test);
  l->block = outer, l->scope.count = mark;
  bool is_do = cursor.kind == CXCursor_DoStmt, is_once = is_do && plan_is_number(loop->value, 0);
  if (check.count || is_do) {
    plan_stmt *leave = plan_new_stmt(a, (plan_stmt){.kind = PLAN_BREAK});
    VEC_PUSH(a, &check, plan_if(a, plan_negation(a, loop->value), plan_just(a, leave)));
    loop->value = plan_number(a, 1);
  }
  plan_block inside = lower_block(l, body);
  if (!clang_Cursor_isNull(step)) loop->other = lower_block(l, step);
  bool has_plain_step = true;
  VEC_EACH (stmt, &loop->other) has_plain_step &= (*stmt)->kind == PLAN_ASSIGN;
  if ((is_do || !has_plain_step) && !lower_without_jumps(a, &inside, PLAN_CONTINUE))
    lower_refuse(l, body, "has too many paths to a `continue`");
  if (is_once && !plan_block_jumps(inside, PLAN_BREAK) && check.count == 1)
    return plan_append(a, l->block, inside);
  plan_append(a, &loop->body, is_do ? inside : check);
  plan_append(a, &loop->body, is_do ? check : inside);
  if (!has_plain_step) plan_append(a, &loop->body, loop->other), loop->other = (plan_block){0};
  lower_add(l, loop);
}

static void any_loop(lowerer *l, CXCursor loop) {
  if (loop.kind != CXCursor_ForStmt) {
    loops_cursors parts = loops_children(l->arena, loop);
    bool is_do = loop.kind == CXCursor_DoStmt;
    return open_loop(l, loop, parts.items[is_do], clang_getNullCursor(), parts.items[!is_do]);
  }
  CXCursor parts[4];
  if (!loops_for_parts(l->region->source, loop, parts))
    lower_refuse(l, loop, "has a `for` from a macro that lacks a clause");
  uint32_t mark = l->scope.count, first = l->block->count, line = l->line;
  if (!clang_Cursor_isNull(parts[0])) lower_statement(l, parts[0]);
  l->line = line;
  counting c;
  if (is_counting(l, parts, &c))
    counted_loop(l, parts, &c, first);
  else
    open_loop(l, loop, parts[1], parts[2], parts[3]);
  l->scope.count = mark;
}

void lower_loop(lowerer *l, CXCursor loop) {
  enum { MOST_LOOPS = 16 }; // each is analysed with all that are inside it
  if (++l->loops > MOST_LOOPS) lower_refuse(l, loop, "is inside %d other loops", MOST_LOOPS);
  any_loop(l, loop);
  l->loops--;
}
