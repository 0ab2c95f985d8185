#include "plan/tree.h"

#include <string.h>

#include "base/bits.h"

#define TYPE(variable, its_class, its_bytes, its_name)                                             \
  const plan_type variable = {.class = its_class, .bytes = its_bytes, .name = its_name}
TYPE(plan_bool, PLAN_BOOL, 1, "_Bool");
TYPE(plan_char, PLAN_SIGNED, 1, "char");
TYPE(plan_schar, PLAN_SIGNED, 1, "signed char");
TYPE(plan_uchar, PLAN_UNSIGNED, 1, "unsigned char");
TYPE(plan_short, PLAN_SIGNED, 2, "short");
TYPE(plan_ushort, PLAN_UNSIGNED, 2, "unsigned short");
TYPE(plan_int, PLAN_SIGNED, 4, "int");
TYPE(plan_uint, PLAN_UNSIGNED, 4, "unsigned");
TYPE(plan_long, PLAN_SIGNED, 8, "long");
TYPE(plan_ulong, PLAN_UNSIGNED, 8, "unsigned long");
TYPE(plan_llong, PLAN_SIGNED, 8, "long long");
TYPE(plan_ullong, PLAN_UNSIGNED, 8, "unsigned long long");
TYPE(plan_huge, PLAN_SIGNED, 16, "__int128"); // has no literals
TYPE(plan_float, PLAN_FLOAT, 4, "float");
TYPE(plan_double, PLAN_FLOAT, 8, "double");

bool plan_is_integer(const plan_type *type) {
  return type->class <= PLAN_UNSIGNED;
}

const plan_type *plan_common_type(const plan_type *left, const plan_type *right) {
  if ((left == &plan_ulong && right == &plan_llong) ||
      (left == &plan_llong && right == &plan_ulong))
    return &plan_ullong;
  static const plan_type *const widest_first[] = {&plan_double, &plan_float, &plan_huge,
                                                  &plan_ullong, &plan_llong, &plan_ulong,
                                                  &plan_long,   &plan_uint};
  for (size_t i = 0; i < COUNT_OF(widest_first); i++)
    if (left == widest_first[i] || right == widest_first[i]) return widest_first[i];
  return left->class == PLAN_RECORD ? left : &plan_int;
}

plan_var *plan_new_var(arena *a, const char *name, const plan_type *type, plan_role role) {
  return arena_copy(a, &(plan_var){.name = name, .type = type, .role = role}, sizeof(plan_var));
}

const plan_expr *plan_rebuild(arena *a, const plan_expr *model, uint32_t count,
                              const plan_expr *const *args) {
  plan_expr *e = arena_alloc(a, sizeof *e + count * sizeof e->args[0]);
  *e = *model;
  e->count = count;
  for (uint32_t i = 0; i < count; i++) e->args[i] = args[i];
  return e;
}

const plan_expr *plan_integer(arena *a, const plan_type *type, int64_t value) {
  if (type->class == PLAN_BOOL) value = value != 0;
  value = type->class == PLAN_SIGNED ? sign_extend(value, 8 * type->bytes)
                                     : (int64_t)zero_extend(value, 8 * type->bytes);
  return plan_rebuild(a, &(plan_expr){.op = PLAN_INTEGER, .type = type, .integer = value}, 0, NULL);
}

const plan_expr *plan_number(arena *a, int64_t value) {
  return plan_integer(a, value == (int32_t)value ? &plan_int : &plan_long, value);
}

const plan_expr *plan_real(arena *a, const plan_type *type, double value) {
  if (type == &plan_float) value = (float)value;
  return plan_rebuild(a, &(plan_expr){.op = PLAN_REAL, .type = type, .real = value}, 0, NULL);
}

const plan_expr *plan_element(arena *a, plan_var *var, const plan_expr *const *subscripts) {
  return plan_rebuild(a, &(plan_expr){.op = PLAN_REF, .type = var->type, .var = var},
                      subscripts ? var->rank : 0, subscripts);
}

const plan_expr *plan_ref(arena *a, plan_var *var) {
  return plan_element(a, var, NULL);
}

const plan_expr *plan_cast(arena *a, const plan_type *type, const plan_expr *value) {
  if (value->type == type) return value;
  if (type == &plan_huge)
    return plan_rebuild(a, &(plan_expr){.op = PLAN_CAST, .type = type}, 1, &value);
  if (value->op == PLAN_INTEGER && plan_is_integer(type))
    return plan_integer(a, type, value->integer);
  if (value->op == PLAN_INTEGER && value->integer >= -(1LL << 53) && value->integer <= 1LL << 53 &&
      (value->integer >= 0 || value->type->class == PLAN_SIGNED))
    return plan_real(a, type, (double)value->integer);
  if (value->op == PLAN_REAL && type->class == PLAN_FLOAT) return plan_real(a, type, value->real);
  // Widening and narrowing again changes nothing.
  if (value->op == PLAN_CAST && value->args[0]->type == type && type->class != PLAN_BOOL &&
      plan_is_integer(type) == plan_is_integer(value->type) && value->type->bytes >= type->bytes &&
      value->type->class != PLAN_BOOL)
    return value->args[0];
  return plan_rebuild(a, &(plan_expr){.op = PLAN_CAST, .type = type}, 1, &value);
}

const plan_expr *plan_unary(arena *a, plan_op op, const plan_expr *value) {
  if (op != PLAN_NOT) value = plan_cast(a, plan_common_type(value->type, value->type), value);
  const plan_type *type = op == PLAN_NOT ? &plan_int : value->type;
  if (op == PLAN_NEGATE && value->op == PLAN_INTEGER)
    return plan_integer(a, type, (int64_t)-(uint64_t)value->integer);
  if (op == PLAN_NEGATE && value->op == PLAN_REAL) return plan_real(a, type, -value->real);
  if (op == PLAN_NOT && value->op == PLAN_INTEGER) return plan_number(a, !value->integer);
  return plan_rebuild(a, &(plan_expr){.op = op, .type = type}, 1, &value);
}

static const plan_expr *fold(arena *a, plan_op op, const plan_type *type, int64_t left,
                             int64_t right) {
  uint64_t x = left, y = right;
  bool is_signed = type->class == PLAN_SIGNED, divides = is_signed && right > 0;
  switch (op) {
  case PLAN_ADD: return plan_integer(a, type, (int64_t)(x + y));
  case PLAN_SUB: return plan_integer(a, type, (int64_t)(x - y));
  case PLAN_MUL: return plan_integer(a, type, (int64_t)(x * y));
  case PLAN_SHL: return y < 8 * type->bytes ? plan_integer(a, type, (int64_t)(x << y)) : NULL;
  case PLAN_DIV: return divides ? plan_integer(a, type, left / right) : NULL;
  case PLAN_MOD: return divides ? plan_integer(a, type, left % right) : NULL;
  case PLAN_FLOOR: return divides ? plan_integer(a, type, left / right - (left % right < 0)) : NULL;
  case PLAN_MIN: return is_signed ? plan_integer(a, type, MIN_OF(left, right)) : NULL;
  case PLAN_MAX: return is_signed ? plan_integer(a, type, MAX_OF(left, right)) : NULL;
  default: return NULL;
  }
}

const plan_expr *plan_binary(arena *a, plan_op op, const plan_expr *left, const plan_expr *right) {
  bool is_shift = op == PLAN_SHL || op == PLAN_SHR, is_logic = op == PLAN_BOTH || op == PLAN_EITHER;
  const plan_type *type = plan_common_type(left->type, is_shift ? left->type : right->type);
  if (!is_logic) left = plan_cast(a, type, left);
  if (!is_logic && !is_shift) right = plan_cast(a, type, right);
  const plan_expr *folded = left->op == PLAN_INTEGER && right->op == PLAN_INTEGER
                                ? fold(a, op, type, left->integer, right->integer)
                                : NULL;
  if (folded) return folded;
  if (is_logic || (op >= PLAN_LT && op <= PLAN_NE)) type = &plan_int;
  return plan_rebuild(a, &(plan_expr){.op = op, .type = type}, 2,
                      (const plan_expr *[]){left, right});
}

const plan_expr *plan_select(arena *a, const plan_expr *test, const plan_expr *yes,
                             const plan_expr *no) {
  const plan_type *type = plan_common_type(yes->type, no->type);
  yes = plan_cast(a, type, yes), no = plan_cast(a, type, no);
  if (test->op == PLAN_INTEGER) return test->integer ? yes : no;
  return plan_rebuild(a, &(plan_expr){.op = PLAN_SELECT, .type = type}, 3,
                      (const plan_expr *[]){test, yes, no});
}

const plan_expr *plan_both(arena *a, const plan_expr *left, const plan_expr *right) {
  if (!left || !right) return left ? left : right;
  return plan_binary(a, PLAN_BOTH, left, right);
}

const plan_expr *plan_negation(arena *a, const plan_expr *test) {
  if (test->op == PLAN_BOTH || test->op == PLAN_EITHER)
    return plan_binary(a, test->op == PLAN_BOTH ? PLAN_EITHER : PLAN_BOTH,
                       plan_negation(a, test->args[0]), plan_negation(a, test->args[1]));
  // Each comparison stands beside its opposite, which only integers have.
  if (test->op >= PLAN_LT && test->op <= PLAN_NE && plan_is_integer(test->args[0]->type))
    return plan_binary(a, PLAN_LT + ((test->op - PLAN_LT) ^ 1), test->args[0], test->args[1]);
  return test->op == PLAN_NOT ? test->args[0] : plan_unary(a, PLAN_NOT, test);
}

bool plan_equal(const plan_expr *left, const plan_expr *right) {
  if (left == right) return true;
  if (!left || !right || left->op != right->op || left->type != right->type ||
      left->integer != right->integer || left->count != right->count)
    return false;
  for (uint32_t i = 0; i < left->count; i++)
    if (!plan_equal(left->args[i], right->args[i])) return false;
  return true;
}

bool plan_is_number(const plan_expr *e, int64_t value) {
  return e && e->op == PLAN_INTEGER && e->integer == value;
}

const plan_expr *plan_root(const plan_expr *target) {
  while (target->op == PLAN_FIELD) target = target->args[0];
  return target;
}

plan_stmt *plan_new_stmt(arena *a, plan_stmt stmt) {
  return arena_copy(a, &stmt, sizeof stmt);
}

plan_stmt *plan_assign(arena *a, const plan_expr *target, const plan_expr *value) {
  return plan_new_stmt(a, (plan_stmt){.kind = PLAN_ASSIGN,
                                      .target = target,
                                      .value = plan_cast(a, target->type, value)});
}

plan_stmt *plan_if(arena *a, const plan_expr *test, plan_block body) {
  return plan_new_stmt(a, (plan_stmt){.kind = PLAN_IF, .value = test, .body = body});
}

plan_stmt *plan_for(arena *a, plan_var *var, const plan_expr *lower, const plan_expr *upper,
                    plan_block body) {
  return plan_new_stmt(
      a, (plan_stmt){.kind = PLAN_FOR, .var = var, .lower = lower, .upper = upper, .body = body});
}

plan_block plan_just(arena *a, plan_stmt *stmt) {
  plan_block block = {0};
  VEC_PUSH(a, &block, stmt);
  return block;
}

plan_block plan_part(plan_block block, uint32_t from, uint32_t to) {
  return from < to ? (plan_block){block.items + from, to - from, to - from} : (plan_block){0};
}

void plan_append(arena *a, plan_block *block, plan_block more) {
  VEC_EACH (stmt, &more) VEC_PUSH(a, block, *stmt);
}

bool plan_has_var(const plan_vars *vars, const plan_var *var) {
  VEC_EACH (other, vars)
    if (*other == var) return true;
  return false;
}

void plan_add_var(arena *a, plan_vars *vars, plan_var *var) {
  if (!plan_has_var(vars, var)) VEC_PUSH(a, vars, var);
}
