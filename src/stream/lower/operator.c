// Conversions and arithmetic.
#include <string.h>

#include "base/bits.h"
#include "stream/lower/lower.h"

const plan_expr *lower_op(lowering *l, plan_op op, const plan_expr *left, const plan_expr *right) {
  return stream_fold(l->c, plan_binary(l->a, op, left, right));
}

lowered lower_complex(lowering *l, const plan_expr *real, const plan_expr *imaginary) {
  const plan_expr *both[] = {real, imaginary};
  return (lowered){&type_complex, .leaves = arena_copy(l->a, (const void *)both, sizeof both)};
}

lowered lower_cast(lowering *l, uint32_t line, lowered value, const stream_type *type) {
  if (lower_same_type(value.type, type)) return value;
  if (!lower_is_scalar(value.type) || type->kind > TYPE_COMPLEX)
    stream_fail(l->c, line, "type mismatch: %s is given where %s is needed", value.type->name,
                type->name);
  const plan_expr *e = value.leaves[0];
  if (type->kind >= TYPE_FLOAT)
    e = plan_cast(l->a, &plan_float, e);
  else if (type->kind <= TYPE_BIT && value.type->kind > TYPE_BIT)
    e = lower_op(l, PLAN_NE, e, plan_number(l->a, 0));
  else if (value.type == &type_float)
    e = STREAM_CALL(l->c, &stream_truncate, e);
  return type == &type_complex ? lower_complex(l, e, plan_real(l->a, &plan_float, 0))
                               : lower_scalar(l, type, e);
}

// An int becomes a bit without a cast, since that is how programs write 0 and 1.
lowered lower_convert(lowering *l, uint32_t line, lowered value, const stream_type *type) {
  bool narrows = lower_is_scalar(value.type) && type->kind < value.type->kind;
  if (narrows && (value.type == &type_float || (type == &type_boolean && value.type == &type_int)))
    stream_fail(l->c, line,
                "type mismatch: %s is given where %s is needed; write (%s) to convert it",
                value.type->name, type->name, type->name);
  return lower_cast(l, line, value, type);
}

static const plan_expr *negated(lowering *l, plan_op op, const plan_expr *e) {
  return stream_fold(l->c, plan_unary(l->a, op, e));
}

lowered lower_unary(lowering *l, uint32_t line, const char *sign, lowered x) {
  type_kind widest = *sign == '-' || *sign == '+' ? TYPE_COMPLEX : TYPE_INT;
  if (x.type->kind > widest)
    stream_fail(l->c, line, "type mismatch: %s does not apply to %s", sign, x.type->name);
  if (*sign == '+') return x;
  if (*sign == '!' || (*sign == '~' && x.type != &type_int))
    return lower_scalar(l, *sign == '!' ? &type_boolean : x.type,
                        negated(l, PLAN_NOT, x.leaves[0]));
  const plan_expr *first = negated(l, *sign == '~' ? PLAN_INVERT : PLAN_NEGATE, x.leaves[0]);
  if (x.type == &type_complex) return lower_complex(l, first, negated(l, PLAN_NEGATE, x.leaves[1]));
  return lower_scalar(l, x.type == &type_float ? x.type : &type_int, first);
}

// a * b OP c * d
static const plan_expr *products(lowering *l, const plan_expr *a, const plan_expr *b, plan_op op,
                                 const plan_expr *c, const plan_expr *d) {
  return lower_op(l, op, lower_op(l, PLAN_MUL, a, b), lower_op(l, PLAN_MUL, c, d));
}

static const plan_expr *const *parts_of(lowering *l, uint32_t line, lowered z, bool is_reread) {
  return lower_cast(l, line, is_reread && !z.is_place ? lower_keep(l, line, z) : z, &type_complex)
      .leaves;
}

static lowered complex_result(lowering *l, uint32_t line, plan_op op, lowered x, lowered y) {
  bool scales = op == PLAN_MUL || op == PLAN_DIV;
  if (op == PLAN_MUL && x.type != &type_complex) return complex_result(l, line, op, y, x);
  const plan_expr *const *a = parts_of(l, line, x, scales), *const *b =
                                                                parts_of(l, line, y, scales);
  if (op == PLAN_EQ || op == PLAN_NE)
    return lower_scalar(l, &type_boolean,
                        lower_op(l, op == PLAN_EQ ? PLAN_BOTH : PLAN_EITHER,
                                 lower_op(l, op, a[0], b[0]), lower_op(l, op, a[1], b[1])));
  if (!scales || y.type != &type_complex)
    return lower_complex(l, lower_op(l, op, a[0], b[0]), lower_op(l, op, a[1], b[!scales]));
  if (op == PLAN_MUL)
    return lower_complex(l, products(l, a[0], b[0], PLAN_SUB, a[1], b[1]),
                         products(l, a[0], b[1], PLAN_ADD, a[1], b[0]));
  const plan_expr *norm = products(l, b[0], b[0], PLAN_ADD, b[1], b[1]);
  return lower_complex(l, lower_op(l, op, products(l, a[0], b[0], PLAN_ADD, a[1], b[1]), norm),
                       lower_op(l, op, products(l, a[1], b[0], PLAN_SUB, a[0], b[1]), norm));
}

static const plan_expr *integer_result(lowering *l, uint32_t line, plan_op op, const plan_expr *x,
                                       const plan_expr *y) {
  if (op == PLAN_SHL || op == PLAN_SHR) y = lower_op(l, PLAN_AND, y, plan_number(l->a, 31));
  if ((op != PLAN_DIV && op != PLAN_MOD) || (y->op == PLAN_INTEGER && y->integer > 0))
    return lower_op(l, op, x, y);
  return lower_check(l, op == PLAN_DIV ? &stream_divide : &stream_modulo, x, y, line,
                     STREAM_DIVIDES);
}

static plan_op op_of(const char *sign) {
  static const char *const signs[] = {
#define OP(name, spelling, ...) spelling,
#include "plan/ops.def"
  };
  plan_op op = PLAN_MUL;
  while (strcmp(signs[op], sign) != 0) op++;
  return op;
}

lowered lower_binary(lowering *l, uint32_t line, const char *sign, lowered x, lowered y) {
  plan_op op = op_of(sign);
  bool is_bitwise = op >= PLAN_AND, compares = op >= PLAN_LT && op <= PLAN_NE;
  type_kind widest = is_bitwise || op == PLAN_SHL || op == PLAN_SHR ? TYPE_INT
                     : op == PLAN_MOD || (compares && op < PLAN_EQ) ? TYPE_FLOAT
                                                                    : TYPE_COMPLEX;
  const stream_type *type = x.type->kind > y.type->kind ? x.type : y.type;
  if (type->kind > widest)
    stream_fail(l->c, line, "type mismatch: %s does not apply to %s and %s", sign, x.type->name,
                y.type->name);
  if (type == &type_complex) return complex_result(l, line, op, x, y);
  if (type != &type_float && !is_bitwise) type = &type_int;
  const plan_expr *left = lower_cast(l, line, x, type).leaves[0],
                  *right = lower_cast(l, line, y, type).leaves[0];
  const plan_expr *e = type != &type_float ? integer_result(l, line, op, left, right)
                       : op == PLAN_MOD    ? STREAM_CALL(l->c, stream_math("fmod"), left, right)
                                           : lower_op(l, op, left, right);
  return lower_scalar(l, compares ? &type_boolean : type, e);
}
