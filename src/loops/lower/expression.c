// Values and effects.
#include "loops/lower/lower.h"

static const plan_op operators[] = {
    [CXBinaryOperator_Mul] = PLAN_MUL,   [CXBinaryOperator_MulAssign] = PLAN_MUL,
    [CXBinaryOperator_Div] = PLAN_DIV,   [CXBinaryOperator_DivAssign] = PLAN_DIV,
    [CXBinaryOperator_Rem] = PLAN_MOD,   [CXBinaryOperator_RemAssign] = PLAN_MOD,
    [CXBinaryOperator_Add] = PLAN_ADD,   [CXBinaryOperator_AddAssign] = PLAN_ADD,
    [CXBinaryOperator_Sub] = PLAN_SUB,   [CXBinaryOperator_SubAssign] = PLAN_SUB,
    [CXBinaryOperator_Shl] = PLAN_SHL,   [CXBinaryOperator_ShlAssign] = PLAN_SHL,
    [CXBinaryOperator_Shr] = PLAN_SHR,   [CXBinaryOperator_ShrAssign] = PLAN_SHR,
    [CXBinaryOperator_And] = PLAN_AND,   [CXBinaryOperator_AndAssign] = PLAN_AND,
    [CXBinaryOperator_Xor] = PLAN_XOR,   [CXBinaryOperator_XorAssign] = PLAN_XOR,
    [CXBinaryOperator_Or] = PLAN_OR,     [CXBinaryOperator_OrAssign] = PLAN_OR,
    [CXBinaryOperator_LT] = PLAN_LT,     [CXBinaryOperator_GT] = PLAN_GT,
    [CXBinaryOperator_LE] = PLAN_LE,     [CXBinaryOperator_GE] = PLAN_GE,
    [CXBinaryOperator_EQ] = PLAN_EQ,     [CXBinaryOperator_NE] = PLAN_NE,
    [CXBinaryOperator_LAnd] = PLAN_BOTH, [CXBinaryOperator_LOr] = PLAN_EITHER};

// Lowers an operand that is not always computed, with its effects apart.
static const plan_expr *aside(lowerer *l, CXCursor cursor, plan_block *effects) {
  plan_block *outer = l->block;
  uint32_t mark = l->scope.count;
  l->block = effects;
  const plan_expr *value = NULL;
  if (loops_type(cursor).kind == CXType_Void)
    lower_effect(l, cursor);
  else
    value = lower_value(l, cursor);
  l->block = outer, l->scope.count = mark;
  return value;
}

static const plan_expr *choice(lowerer *l, const plan_expr *test, const plan_expr *values[2],
                               plan_block effects[2]) {
  arena *a = l->arena;
  if (values[0] && values[1] && !effects[0].count && !effects[1].count)
    return plan_select(a, test, values[0], values[1]);
  const plan_expr *result = NULL;
  if (values[0] && values[1]) {
    result = plan_ref(a, plan_new_var(a, "choice", values[0]->type, PLAN_LOCAL));
    for (int i = 0; i < 2; i++) VEC_PUSH(a, &effects[i], plan_assign(a, result, values[i]));
  }
  plan_stmt *branch = plan_if(a, test, effects[0]);
  branch->other = effects[1];
  lower_add(l, branch);
  return result;
}

static const plan_expr *conditional(lowerer *l, loops_cursors parts) {
  const plan_expr *test = lower_value(l, parts.items[0]);
  plan_block effects[2] = {0};
  const plan_expr *values[2];
  for (int i = 0; i < 2; i++) values[i] = aside(l, parts.items[1 + i], &effects[i]);
  return choice(l, test, values, effects);
}

static const plan_expr *logical(lowerer *l, plan_op op, loops_cursors parts) {
  arena *a = l->arena;
  const plan_expr *left = lower_value(l, parts.items[0]);
  plan_block effects[2] = {0};
  bool is_either = op == PLAN_EITHER;
  const plan_expr *right = aside(l, parts.items[1], &effects[is_either]), *values[2];
  if (!effects[is_either].count) return plan_binary(a, op, left, right);
  values[is_either] = plan_binary(a, PLAN_NE, right, plan_number(a, 0));
  values[!is_either] = plan_number(a, is_either);
  return choice(l, left, values, effects);
}

static const plan_expr *target_of(lowerer *l, CXCursor cursor) {
  if (lower_is_pointer(loops_type(cursor))) lower_refuse(l, cursor, "steps a pointer");
  const plan_expr *target = lower_load(l, cursor, lower_object(l, cursor));
  const plan_expr *root = plan_root(target);
  if (root->op != PLAN_REF || root->var->role == PLAN_ITERATOR || root->var->role == PLAN_TABLE)
    lower_refuse(l, cursor, "assigns to a counter or a constant");
  return target;
}

// Returns the new value if it is wanted.
static const plan_expr *store(lowerer *l, const plan_expr *target, const plan_expr *value,
                              bool is_wanted) {
  value = plan_cast(l->arena, target->type, value);
  if (is_wanted && value->op > PLAN_REAL) value = lower_keep(l, "value", value);
  lower_add(l, plan_assign(l->arena, target, value));
  return value;
}

static const plan_expr *binary(lowerer *l, CXCursor cursor, loops_cursors parts, bool is_wanted) {
  enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(cursor);
  if (kind == CXBinaryOperator_Comma) {
    lower_effect(l, parts.items[0]);
    if (is_wanted) return lower_value(l, parts.items[1]);
    lower_effect(l, parts.items[1]);
    return NULL;
  }
  if (kind == CXBinaryOperator_Assign && !is_wanted && lower_is_pointer(loops_type(cursor))) {
    lower_assign_pointer(l, parts.items[0], parts.items[1]);
    return NULL;
  }
  plan_op op = operators[kind];
  if (op == PLAN_BOTH || op == PLAN_EITHER) return logical(l, op, parts);
  if (kind < CXBinaryOperator_Assign) {
    const plan_expr *left = lower_value(l, parts.items[0]);
    return plan_binary(l->arena, op, left, lower_value(l, parts.items[1]));
  }
  const plan_expr *target = target_of(l, parts.items[0]), *value = lower_value(l, parts.items[1]);
  if (kind != CXBinaryOperator_Assign) value = plan_binary(l->arena, op, target, value);
  return store(l, target, value, is_wanted);
}

static const plan_expr *unary(lowerer *l, CXCursor cursor, CXCursor operand, bool is_wanted) {
  arena *a = l->arena;
  enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(cursor);
  switch (kind) {
  case CXUnaryOperator_Plus:
  case CXUnaryOperator_Extension: return lower_value(l, operand);
  case CXUnaryOperator_Minus: return plan_unary(a, PLAN_NEGATE, lower_value(l, operand));
  case CXUnaryOperator_Not: return plan_unary(a, PLAN_INVERT, lower_value(l, operand));
  case CXUnaryOperator_LNot: return plan_unary(a, PLAN_NOT, lower_value(l, operand));
  case CXUnaryOperator_Deref: return lower_load(l, cursor, lower_object(l, cursor));
  default: break;
  }
  if (kind > CXUnaryOperator_PreDec) lower_refuse(l, cursor, "uses a pointer or a complex number");
  const plan_expr *target = target_of(l, operand);
  bool is_post = kind <= CXUnaryOperator_PostDec;
  bool is_up = kind == CXUnaryOperator_PostInc || kind == CXUnaryOperator_PreInc;
  const plan_expr *old = is_post && is_wanted ? lower_keep(l, "old", target) : NULL;
  const plan_expr *new =
      store(l, target, plan_binary(a, is_up ? PLAN_ADD : PLAN_SUB, target, plan_number(a, 1)),
            is_wanted && !is_post);
  return is_post ? old : new;
}

static const plan_expr *constant(lowerer *l, CXCursor cursor) {
  const plan_type *type = lower_type(l, cursor);
  return type->class == PLAN_RECORD ? NULL : loops_constant(l->arena, cursor, type);
}

static const plan_expr *literal_record(lowerer *l, CXCursor cursor, CXCursor list) {
  const plan_expr *record =
      plan_ref(l->arena, plan_new_var(l->arena, "record", lower_type(l, cursor), PLAN_LOCAL));
  if (record->type->class != PLAN_RECORD) lower_refuse(l, cursor, "has a scalar in braces");
  lower_initialise(l, (lower_place){.value = record}, list, lower_store_initial);
  return record;
}

static const plan_expr *compute(lowerer *l, CXCursor cursor, bool is_wanted) {
  arena *a = l->arena;
  loops_cursors parts = loops_children(a, cursor);
  CXCursor last = parts.count ? parts.items[parts.count - 1] : clang_getNullCursor();
  const plan_expr *value = NULL;
  switch (cursor.kind) {
  case CXCursor_UnexposedExpr:
    if (clang_equalCursors(loops_bare(a, cursor), cursor)) break;
    // fall through
  case CXCursor_ParenExpr:
  case CXCursor_CStyleCastExpr:
    if (is_wanted) return lower_value(l, last);
    lower_effect(l, last);
    return NULL;
  case CXCursor_IntegerLiteral:
  case CXCursor_FloatingLiteral:
  case CXCursor_CharacterLiteral:
  case CXCursor_UnaryExpr: value = constant(l, cursor); break;
  case CXCursor_DeclRefExpr:
    if ((value = constant(l, cursor))) break;
    // fall through
  case CXCursor_MemberRefExpr:
  case CXCursor_ArraySubscriptExpr: return lower_load(l, cursor, lower_object(l, cursor));
  case CXCursor_UnaryOperator: return unary(l, cursor, last, is_wanted);
  case CXCursor_BinaryOperator:
  case CXCursor_CompoundAssignOperator: return binary(l, cursor, parts, is_wanted);
  case CXCursor_ConditionalOperator: return conditional(l, parts);
  case CXCursor_CallExpr: return lower_call(l, cursor);
  case CXCursor_CompoundLiteralExpr: return literal_record(l, cursor, last);
  default: break;
  }
  if (!value) lower_refuse(l, cursor, "has a kind of expression that is not analysed");
  return value;
}

const plan_expr *lower_value(lowerer *l, CXCursor expression) {
  lower_enter(l, expression);
  const plan_type *type = lower_type(l, expression);
  const plan_expr *value = compute(l, expression, true);
  if (!value) lower_refuse(l, expression, "uses a value that is not there");
  l->depth--;
  return plan_cast(l->arena, type, value);
}

void lower_effect(lowerer *l, CXCursor expression) {
  lower_enter(l, expression);
  compute(l, expression, false);
  l->depth--;
}
