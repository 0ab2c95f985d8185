#include "plan/affine.h"

#include <stdlib.h>

#include "plan/walk.h"

// Larger numbers stay inside atoms, so that no sum or product of ours overflows.
#define MOST_FACTOR (1LL << 24)
#define MOST_CONSTANT (1LL << 36)

plan_affine plan_affine_add(arena *a, plan_affine left, int64_t factor, plan_affine right) {
  plan_affine all = {0}, sum = {.constant = left.constant + factor * right.constant};
  VEC_EACH (term, &left.terms) VEC_PUSH(a, &all.terms, *term);
  VEC_EACH (term, &right.terms) {
    uint32_t i = 0;
    while (i < all.terms.count && !plan_equal(all.terms.items[i].atom, term->atom)) i++;
    if (i == all.terms.count) VEC_PUSH(a, &all.terms, (plan_term){term->atom, 0});
    all.terms.items[i].factor += factor * term->factor;
  }
  VEC_EACH (term, &all.terms)
    if (term->factor) VEC_PUSH(a, &sum.terms, *term);
  return sum;
}

static bool can_scale(plan_affine sum, int64_t factor) {
  if (llabs(factor) > MOST_FACTOR || llabs(sum.constant) > MOST_CONSTANT) return false;
  VEC_EACH (term, &sum.terms)
    if (llabs(term->factor) > MOST_FACTOR || llabs(term->factor * factor) > MOST_FACTOR)
      return false;
  return llabs(sum.constant * factor) <= MOST_CONSTANT;
}

static bool is_wide_signed(const plan_type *type) {
  return type->class == PLAN_SIGNED && type->bytes >= 4;
}

plan_affine plan_affine_of(arena *a, const plan_expr *e) {
  plan_affine none = {0};
  if (!is_wide_signed(e->type)) e = plan_cast(a, e->type->bytes < 4 ? &plan_int : &plan_long, e);
  switch (e->op) {
  case PLAN_INTEGER:
    if (e->integer < -MOST_CONSTANT || e->integer > MOST_CONSTANT) break;
    return (plan_affine){.constant = e->integer};
  case PLAN_CAST:
    if (!is_wide_signed(e->args[0]->type) || e->args[0]->type->bytes > e->type->bytes) break;
    return plan_affine_of(a, e->args[0]);
  case PLAN_NEGATE: return plan_affine_add(a, none, -1, plan_affine_of(a, e->args[0]));
  case PLAN_ADD:
  case PLAN_SUB:
    return plan_affine_add(a, plan_affine_of(a, e->args[0]), e->op == PLAN_ADD ? 1 : -1,
                           plan_affine_of(a, e->args[1]));
  case PLAN_MUL:
  case PLAN_SHL: {
    plan_affine left = plan_affine_of(a, e->args[0]), right = plan_affine_of(a, e->args[1]);
    if (e->op == PLAN_SHL && (right.terms.count || (uint64_t)right.constant > 24)) break;
    if (e->op == PLAN_SHL) right.constant = 1 << right.constant;
    if (!right.terms.count && can_scale(left, right.constant))
      return plan_affine_add(a, none, right.constant, left);
    if (e->op == PLAN_MUL && !left.terms.count && can_scale(right, left.constant))
      return plan_affine_add(a, none, left.constant, right);
    break;
  }
  default: break;
  }
  VEC_PUSH(a, &none.terms, (plan_term){e, 1});
  return none;
}

static const plan_expr *joined(arena *a, const plan_expr *sum, int64_t factor,
                               const plan_expr *atom) {
  const plan_expr *size = plan_number(a, sum ? llabs(factor) : factor);
  // The sum may have been wider than its atoms.
  if (atom && llabs(factor) >= 1 << 12) size = plan_cast(a, &plan_long, size);
  const plan_expr *term = !atom                      ? size
                          : plan_is_number(size, 1)  ? atom
                          : plan_is_number(size, -1) ? plan_unary(a, PLAN_NEGATE, atom)
                                                     : plan_binary(a, PLAN_MUL, size, atom);
  return sum ? plan_binary(a, factor < 0 ? PLAN_SUB : PLAN_ADD, sum, term) : term;
}

const plan_expr *plan_affine_expr(arena *a, plan_affine sum) {
  const plan_expr *e = NULL;
  VEC_EACH (term, &sum.terms)
    if (term->factor > 0) e = joined(a, e, term->factor, term->atom);
  bool starts_with_constant = !e && (sum.constant > 0 || !sum.terms.count);
  if (starts_with_constant) e = joined(a, e, sum.constant, NULL);
  VEC_EACH (term, &sum.terms)
    if (term->factor < 0) e = joined(a, e, term->factor, term->atom);
  return sum.constant && !starts_with_constant ? joined(a, e, sum.constant, NULL) : e;
}

plan_affine plan_difference(arena *a, const plan_expr *left, const plan_expr *right) {
  return plan_affine_add(a, plan_affine_of(a, left), -1, plan_affine_of(a, right));
}

static bool is_var(const plan_expr *atom, const plan_var *var) {
  return atom->op == PLAN_REF && atom->var == var;
}

int64_t plan_factor_of(plan_affine sum, const plan_var *var) {
  VEC_EACH (term, &sum.terms)
    if (is_var(term->atom, var)) return term->factor;
  return 0;
}

bool plan_is_linear_in(plan_affine sum, const plan_var *var) {
  VEC_EACH (term, &sum.terms)
    if (!is_var(term->atom, var) && plan_mentions(term->atom, var)) return false;
  return true;
}

bool plan_affine_mentions(plan_affine sum, const plan_var *var) {
  return plan_factor_of(sum, var) || !plan_is_linear_in(sum, var);
}

bool plan_is_affine(plan_affine sum) {
  VEC_EACH (term, &sum.terms)
    if (!plan_is_fixed(term->atom) &&
        !(term->atom->op == PLAN_REF && term->atom->var->role == PLAN_ITERATOR))
      return false;
  return true;
}

bool plan_same_value(arena *a, const plan_expr *left, const plan_expr *right) {
  plan_affine difference = plan_difference(a, left, right);
  return !difference.terms.count && !difference.constant;
}

const plan_expr *plan_tidy(arena *a, const plan_expr *e) {
  return plan_affine_expr(a, plan_affine_of(a, e));
}

const plan_expr *plan_plus(arena *a, const plan_expr *e, int64_t constant) {
  plan_affine sum = plan_affine_of(a, e);
  sum.constant += constant;
  return plan_affine_expr(a, sum);
}

const plan_expr *plan_sum(arena *a, const plan_expr *left, const plan_expr *right) {
  return plan_affine_expr(a,
                          plan_affine_add(a, plan_affine_of(a, left), 1, plan_affine_of(a, right)));
}

const plan_expr *plan_minus(arena *a, const plan_expr *left, const plan_expr *right) {
  return plan_affine_expr(a, plan_difference(a, left, right));
}

const plan_expr *plan_offset(arena *a, const plan_var *var, const plan_expr *const *subscripts) {
  const plan_expr *offset = plan_integer(a, &plan_long, 0);
  for (uint32_t d = 0; d < var->rank; d++) {
    if (plan_is_number(offset, 0)) {
      offset = plan_cast(a, &plan_long, subscripts[d]);
      continue;
    }
    offset = plan_binary(a, PLAN_MUL, offset, var->sizes[d]);
    if (!plan_is_number(subscripts[d], 0)) offset = plan_binary(a, PLAN_ADD, offset, subscripts[d]);
  }
  return offset;
}

static const plan_expr *without_clamp(void *context, const plan_expr *e) {
  for (int side = 0; side < 2 && (e->op == PLAN_MIN || e->op == PLAN_MAX); side++)
    if (plan_is_fixed(e->args[side])) return plan_unclamped(context, e->args[!side]);
  return NULL;
}

const plan_expr *plan_unclamped(arena *a, const plan_expr *e) {
  return plan_map(a, e, without_clamp, a);
}

int64_t plan_stride(arena *a, const plan_expr *ref, const plan_var *var) {
  int64_t stride = 0;
  for (uint32_t d = 0; d < ref->count; d++) {
    plan_affine subscript = plan_affine_of(a, plan_unclamped(a, ref->args[d]));
    const plan_expr *size = ref->var->sizes[d];
    if (!plan_is_linear_in(subscript, var) || (stride && (!size || size->op != PLAN_INTEGER)))
      return PLAN_FAR;
    stride = (stride ? stride * size->integer : 0) + plan_factor_of(subscript, var);
    if (llabs(stride) >= PLAN_FAR) return PLAN_FAR;
  }
  return stride;
}
