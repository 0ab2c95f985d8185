// Recognises the assignments that reductions and votes are made of.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "plan/walk.h"

// Sums, products and bitwise operations give the same low bits however wide they are computed.
static const plan_expr *unwidened(const plan_expr *e, const plan_type *target) {
  while (e->op == PLAN_CAST && plan_is_integer(e->args[0]->type) == plan_is_integer(target) &&
         e->args[0]->type->bytes >= target->bytes && e->args[0]->type->class != PLAN_BOOL)
    e = e->args[0];
  return e;
}

static bool contains(const plan_expr *e, const plan_expr *part) {
  for (uint32_t i = 0; i < e->count; i++)
    if (contains(e->args[i], part)) return true;
  return plan_equal(e, part);
}

// What is left of a chain of `op` without the target, or NULL.
static const plan_expr *rest_of(arena *a, const plan_expr *e, const plan_expr *target, plan_op op) {
  e = unwidened(e, target->type);
  if (e->op != op && !(op == PLAN_ADD && e->op == PLAN_SUB)) return NULL;
  for (int side = 0; side < (e->op == PLAN_SUB ? 1 : 2); side++) {
    const plan_expr *other = e->args[!side];
    if (contains(other, target)) continue;
    if (plan_equal(unwidened(e->args[side], target->type), target))
      return e->op == PLAN_SUB ? plan_unary(a, PLAN_NEGATE, other) : other;
    const plan_expr *rest = rest_of(a, e->args[side], target, op);
    if (rest) return plan_binary(a, e->op, plan_cast(a, e->type, rest), other);
  }
  return NULL;
}

// The value in the target's type, if it was only widened from that.
static const plan_expr *narrowed(const plan_expr *e, const plan_type *type) {
  bool is_kept = e->op == PLAN_CAST && e->args[0]->type == type && e->type->bytes > type->bytes &&
                 (e->type->class == type->class || e->type->class == PLAN_SIGNED) &&
                 plan_is_integer(e->type) == plan_is_integer(type);
  return is_kept ? e->args[0] : e->type == type ? e : NULL;
}

static bool extreme_of(const plan_expr *e, const plan_expr *target, plan_update *update) {
  if (e->op == PLAN_CAST) e = e->args[0];
  const plan_expr *const *pair = e->args;
  if (e->op == PLAN_MIN || e->op == PLAN_MAX) {
    update->op = e->op;
  } else if (e->op == PLAN_CALL && e->function->is_library &&
             (!strncmp(e->function->name, "fmin", 4) || !strncmp(e->function->name, "fmax", 4))) {
    update->op = e->function->name[2] == 'i' ? PLAN_MIN : PLAN_MAX;
  } else if (e->op == PLAN_SELECT && e->args[0]->op >= PLAN_LT && e->args[0]->op <= PLAN_LE) {
    pair = e->args[0]->args;
    bool is_less = e->args[0]->op == PLAN_LT || e->args[0]->op == PLAN_LE;
    bool is_straight = plan_equal(pair[0], e->args[1]) && plan_equal(pair[1], e->args[2]);
    if (!is_straight && !(plan_equal(pair[0], e->args[2]) && plan_equal(pair[1], e->args[1])))
      return false;
    update->op = is_less == is_straight ? PLAN_MIN : PLAN_MAX;
  } else {
    return false;
  }
  for (int side = 0; side < 2; side++) {
    update->operand = narrowed(pair[!side], target->type);
    if (update->operand && plan_equal(narrowed(pair[side], target->type), target) &&
        !contains(update->operand, target))
      return true;
  }
  return false;
}

bool plan_update_of(arena *a, const plan_stmt *stmt, plan_update *update) {
  if (stmt->kind != PLAN_ASSIGN || stmt->target->op != PLAN_REF) return false;
  const plan_type *type = stmt->target->type;
  if (type->class == PLAN_BOOL || type->class == PLAN_RECORD) return false;
  static const plan_op chains[] = {PLAN_ADD, PLAN_MUL, PLAN_AND, PLAN_OR, PLAN_XOR};
  for (size_t i = 0; i < COUNT_OF(chains); i++) {
    const plan_expr *rest = rest_of(a, stmt->value, stmt->target, chains[i]);
    if (!rest) continue;
    *update = (plan_update){chains[i], plan_cast(a, type, rest)};
    return true;
  }
  return extreme_of(stmt->value, stmt->target, update);
}

const plan_expr *plan_identity(arena *a, plan_op op, const plan_type *type) {
  if (op != PLAN_MIN && op != PLAN_MAX)
    return plan_cast(a, type, plan_number(a, op == PLAN_MUL ? 1 : op == PLAN_AND ? -1 : 0));
  if (type->class == PLAN_FLOAT) return plan_real(a, type, op == PLAN_MIN ? INFINITY : -INFINITY);
  uint64_t most = low_mask(8 * type->bytes - (type->class == PLAN_SIGNED));
  return plan_integer(a, type, (int64_t)(op == PLAN_MIN ? most : ~most));
}
