// Prints names, types and expressions.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plan/affine.h"
#include "plan/emit/print.h"
#include "plan/emit/skeleton.h"

enum { LOOSEST = 0, TERM = 12, UNARY = 14, PRIMARY = 15 };

static const struct {
  const char *spelling;
  int precedence;
} ops[] = {
#define OP(name, spelling, precedence, ...) {spelling, precedence},
#include "plan/ops.def"
};

static bool is_taken(const plan_printer *p, const char *name) {
  VEC_EACH (binding, &p->scope)
    if (strcmp(binding->name, name) == 0) return true;
  return plan_is_reserved(name, p->is_cuda);
}

const char *plan_bind(plan_printer *p, const plan_var *var, const char *wish) {
  const char *name = wish;
  for (int n = 2; is_taken(p, name); n++) name = plan_format(p->arena, "%s_%d", wish, n);
  VEC_PUSH(p->arena, &p->scope, (plan_binding){.var = var, .name = name});
  return name;
}

plan_binding *plan_binding_of(plan_printer *p, const plan_var *var) {
  for (uint32_t i = p->scope.count; i--;)
    if (p->scope.items[i].var == var) return &p->scope.items[i];
  return NULL;
}

const char *plan_name(plan_printer *p, const plan_var *var) {
  const plan_binding *binding = plan_binding_of(p, var);
  return binding ? binding->name : var->name;
}

const char *plan_type_name(const plan_printer *p, const plan_type *type) {
  return type == &plan_bool && p->is_cuda ? "bool" : type->name;
}

// C++ has no arrays of variable size, so those are spelled flat.
static bool is_flat(const plan_var *var) {
  for (uint32_t d = 1; d < var->rank && !var->has_rows; d++)
    if (var->sizes[d]->op != PLAN_INTEGER) return true;
  return false;
}

const char *plan_declarator(plan_printer *p, const plan_var *var, const char *name, bool is_const) {
  plan_text text = {0};
  bool is_pointer = var->role == PLAN_BUFFER;
  bool has_sizes = !is_flat(var) && !var->has_rows && var->rank > is_pointer;
  plan_write(p->arena, &text, "%s%s ", is_const && !var->has_rows ? "const " : "",
             plan_type_name(p, var->type));
  plan_write(p->arena, &text,
             var->has_rows ? "*const *%s"
             : !is_pointer ? "%s"
             : has_sizes   ? "(*%s)"
                           : "*%s",
             name);
  for (uint32_t d = is_pointer; has_sizes && d < var->rank; d++)
    plan_write(p->arena, &text, "[%" PRId64 "]", var->sizes[d]->integer);
  return plan_string(p->arena, text);
}

const char *plan_argument(plan_printer *p, const plan_var *var) {
  const plan_binding *binding = plan_binding_of(p, var);
  return plan_format(p->arena, "%s%s", binding && binding->is_value ? "&" : "", plan_name(p, var));
}

static const char *integer_text(arena *a, const plan_expr *e) {
  const plan_type *type = e->type;
  const char *size = type->bytes < 8 ? "" : strstr(type->name, "long long") ? "LL" : "L";
  if (type->class == PLAN_UNSIGNED && type->bytes >= 4)
    return plan_format(a, "%" PRIu64 "u%s", (uint64_t)e->integer, size);
  if (e->integer == (type->bytes == 8 ? INT64_MIN : INT32_MIN))
    return plan_format(a, "(%" PRId64 "%s - 1)", e->integer + 1, size);
  return plan_format(a, "%" PRId64 "%s", e->integer, size);
}

// The shortest that reads back as the same number.
static const char *real_text(arena *a, const plan_expr *e) {
  const char *suffix = e->type == &plan_float ? "f" : "", *text = NULL;
  const char *sign = signbit(e->real) ? "-" : "";
  if (isnan(e->real)) return plan_format(a, "%s__builtin_nan%s(\"\")", sign, suffix);
  if (isinf(e->real)) return plan_format(a, "%s__builtin_huge_val%s()", sign, suffix);
  for (int digits = 6; digits <= 17; digits++) {
    text = plan_format(a, "%.*g", digits, e->real);
    if ((*suffix ? strtof(text, NULL) : strtod(text, NULL)) == e->real) break;
  }
  return plan_format(a, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0", suffix);
}

static const char *print(plan_printer *p, const plan_expr *e, int least);

static const plan_expr *uncast(arena *a, const plan_expr *e) {
  if (e->op == PLAN_INTEGER && e->integer >= 0 && e->integer <= INT32_MAX)
    return plan_number(a, e->integer);
  return e->op == PLAN_CAST ? e->args[0] : e;
}

// Leaves out the conversions that C would make between the two.
static void print_pair(plan_printer *p, const plan_expr *const *pair, const int least[2],
                       const char *texts[2]) {
  const plan_expr *shown[2] = {pair[0], pair[1]};
  for (int side = 1; side >= 0; side--) {
    const plan_expr *bare = uncast(p->arena, shown[side]);
    if (plan_common_type(bare->type, shown[!side]->type) == pair[side]->type) shown[side] = bare;
  }
  for (int side = 0; side < 2; side++) texts[side] = print(p, shown[side], least[side]);
}

static const char *reference_text(plan_printer *p, const plan_expr *e) {
  arena *a = p->arena;
  const plan_binding *binding = plan_binding_of(p, e->var);
  const char *name = plan_name(p, e->var);
  if (e->var->role == PLAN_BUFFER && !e->var->rank && binding && !binding->is_value)
    return plan_format(a, "*%s", name);
  if (is_flat(e->var) && binding)
    return plan_format(a, "%s[%s]", name, plan_print(p, plan_offset(a, e->var, e->args)));
  for (uint32_t d = 0; d < e->count; d++) {
    const plan_expr *subscript = e->args[d], *bare = uncast(a, subscript);
    if (plan_is_integer(bare->type) && bare->type->bytes < subscript->type->bytes &&
        subscript->type->class == PLAN_SIGNED)
      subscript = bare;
    name = plan_format(a, "%s[%s]", name, plan_print(p, subscript));
  }
  return name;
}

static const char *call_text(plan_printer *p, const plan_expr *e) {
  plan_text args = {0};
  for (uint32_t i = 0; i < e->count; i++)
    plan_write_item(p->arena, &args, ", ", plan_print(p, e->args[i]));
  const char *name = e->op == PLAN_CALL ? e->function->name : ops[e->op].spelling;
  // The C that is printed includes no header, which could clash with the program's own names.
  bool is_builtin = e->op == PLAN_CALL && e->function->is_library && !p->is_cuda;
  return plan_format(p->arena, "%s%s(%s)", is_builtin ? "__builtin_" : "", name,
                     plan_string(p->arena, args));
}

// A GPU saturates where x86 keeps the low bits of a wider integer.
static const char *cast_prefix(plan_printer *p, const plan_expr *e) {
  bool differs = p->is_cuda && e->args[0]->type->class == PLAN_FLOAT && plan_is_integer(e->type) &&
                 e->type != &plan_bool;
  return !differs ? "" : e->type->bytes < 4 ? "(int)" : e->type == &plan_uint ? "(long)" : "";
}

static const char *binary_text(plan_printer *p, const plan_expr *e) {
  int precedence = ops[e->op].precedence;
  bool is_shift = e->op == PLAN_SHL || e->op == PLAN_SHR;
  int least[2] = {precedence, precedence + 1};
  // Few remember how these bind, so their operands get brackets.
  for (int side = 0; side < 2; side++) {
    bool is_chained = !side && e->args[0]->op == e->op && e->op >= PLAN_AND;
    if (is_chained) continue;
    if (is_shift || (e->op >= PLAN_AND && e->op <= PLAN_OR)) least[side] = UNARY;
    if (e->op == PLAN_EITHER) least[side] = ops[PLAN_BOTH].precedence + 1;
    if (e->op >= PLAN_LT && e->op <= PLAN_NE) least[side] = ops[PLAN_LT].precedence + 1;
  }
  const char *texts[2];
  if (is_shift || e->op >= PLAN_BOTH) {
    for (int side = 0; side < 2; side++) texts[side] = print(p, e->args[side], least[side]);
  } else {
    print_pair(p, e->args, least, texts);
  }
  return plan_format(p->arena, "%s %s %s", texts[0], ops[e->op].spelling, texts[1]);
}

static const char *bare_text(plan_printer *p, const plan_expr *e) {
  arena *a = p->arena;
  const char *texts[2];
  switch (e->op) {
  case PLAN_INTEGER: return integer_text(a, e);
  case PLAN_REAL: return real_text(a, e);
  case PLAN_REF: return reference_text(p, e);
  case PLAN_FIELD:
    texts[0] = plan_format(a, "%s.%s", print(p, e->args[0], PRIMARY), e->field->name);
    return e->count > 1 ? plan_format(a, "%s[%s]", texts[0], plan_print(p, e->args[1])) : texts[0];
  case PLAN_CALL:
  case PLAN_MIN:
  case PLAN_MAX:
  case PLAN_FLOOR: return call_text(p, e);
  case PLAN_CAST:
    return plan_format(a, "(%s)%s%s", plan_type_name(p, e->type), cast_prefix(p, e),
                       print(p, e->args[0], UNARY));
  case PLAN_NEGATE:
  case PLAN_NOT:
  case PLAN_INVERT:
    texts[0] = print(p, e->args[0], UNARY);
    return plan_format(a, *texts[0] == '-' ? "%s(%s)" : "%s%s", ops[e->op].spelling, texts[0]);
  case PLAN_SELECT:
    print_pair(p, e->args + 1, (int[]){ops[e->op].precedence + 1, ops[e->op].precedence}, texts);
    return plan_format(a, "%s ? %s : %s", print(p, e->args[0], ops[e->op].precedence + 1), texts[0],
                       texts[1]);
  default: return binary_text(p, e);
  }
}

static const char *print(plan_printer *p, const plan_expr *e, int least) {
  const char *text = bare_text(p, e);
  int precedence = ops[e->op].precedence;
  if (precedence == PRIMARY && strchr("*-", *text)) precedence = UNARY;
  return precedence < least ? plan_format(p->arena, "(%s)", text) : text;
}

const char *plan_print(plan_printer *p, const plan_expr *e) {
  return print(p, e, LOOSEST);
}

const char *plan_print_term(plan_printer *p, const plan_expr *e) {
  return print(p, e, TERM);
}

const char *plan_print_factor(plan_printer *p, const plan_expr *e) {
  return print(p, e, UNARY);
}

const char *plan_print_value(plan_printer *p, const plan_expr *e) {
  bool must_show =
      e->op == PLAN_CAST && e->args[0]->type->class == PLAN_FLOAT && plan_is_integer(e->type);
  return plan_print(p, must_show ? e : uncast(p->arena, e));
}

const char *plan_describe(arena *a, const plan_expr *e) {
  plan_printer p = {.arena = a, .is_cuda = true};
  plan_text text = {0};
  for (const char *c = plan_print(&p, e); *c; c++) {
    if (strncmp(c, "margay_", 7) == 0) c += 7;
    if (strncmp(c, "(long)", 6) == 0) c += 6;
    VEC_PUSH(a, &text, *c);
  }
  return plan_string(a, text);
}
