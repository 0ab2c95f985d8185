// Variables, and the values of expressions. Integers wrap around, as in Java.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "stream/evaluate.h"

#define SKELETON(variable, its_name, its_type)                                                     \
  const stream_function variable = {.function = {.name = its_name, .type = &(its_type)}}
SKELETON(stream_index, "margay_index", plan_int);
SKELETON(stream_expect, "margay_expect", plan_int);
SKELETON(stream_divide, "margay_divide", plan_int);
SKELETON(stream_modulo, "margay_modulo", plan_int);
SKELETON(stream_truncate, "margay_truncate", plan_int);
SKELETON(stream_bits_of, "margay_bits_of", plan_int);
SKELETON(stream_real_of, "margay_real_of", plan_float);
SKELETON(stream_print, "margay_print", plan_int);

#define MATH(its_name, arity)                                                                      \
  {{.name = #its_name "f", .type = &plan_float, .is_library = true}, .arity = its_name}
static const stream_function maths[] = {
    MATH(sin, unary),   MATH(cos, unary),   MATH(tan, unary),    MATH(asin, unary),
    MATH(acos, unary),  MATH(atan, unary),  MATH(sinh, unary),   MATH(cosh, unary),
    MATH(tanh, unary),  MATH(exp, unary),   MATH(log, unary),    MATH(log10, unary),
    MATH(log2, unary),  MATH(sqrt, unary),  MATH(floor, unary),  MATH(ceil, unary),
    MATH(rint, unary),  MATH(fabs, unary),  MATH(atan2, binary), MATH(pow, binary),
    MATH(fmod, binary), MATH(hypot, binary)};

static const stream_cell unknown = {.is_unknown = true};

const stream_function *stream_math(const char *name) {
  size_t length = strlen(name);
  for (size_t i = 0; i < COUNT_OF(maths); i++)
    if (strlen(maths[i].function.name) == length + 1 &&
        !strncmp(maths[i].function.name, name, length))
      return &maths[i];
  return NULL;
}

plan_var *stream_new_var(stream_compiler *c, uint32_t line, const char *name, const plan_type *type,
                         const plan_exprs *sizes) {
  stream_var *v = ARENA_NEW(c->arena, stream_var);
  // C keeps the names that start with two underscores, or with one and a capital.
  bool is_reserved = name[0] == '_' || strncmp(name, "margay_", 7) == 0;
  v->var = (plan_var){is_reserved ? plan_format(c->arena, "my%s", name) : name, type,
                      .role = PLAN_LOCAL};
  v->count = 1;
  if (sizes && sizes->count > PLAN_MOST_RANK)
    stream_fail(c, line, "%s has more than %d dimensions", name, PLAN_MOST_RANK);
  for (; sizes && v->var.rank < sizes->count; v->var.rank++) {
    v->var.sizes[v->var.rank] = sizes->items[v->var.rank];
    v->count *= (uint32_t)sizes->items[v->var.rank]->integer;
  }
  if ((c->cells += v->count) > STREAM_MOST_CELLS)
    stream_fail(c, line, "the program's arrays hold more than %d values", STREAM_MOST_CELLS);
  v->birth = c->cells;
  return &v->var;
}

stream_cell *stream_cells(stream_compiler *c, const plan_var *var) {
  stream_var *v = stream_var_of(var);
  if (!v->cells) v->cells = ARENA_ARRAY(c->arena, stream_cell, v->count);
  return v->cells;
}

const plan_expr *stream_literal(arena *a, const plan_type *type, stream_cell cell) {
  return type == &plan_float ? plan_real(a, type, cell.real) : plan_number(a, cell.integer);
}

bool stream_is_unsure(const stream_run *r, const void *thing) {
  return map_get(&r->unsure, (const void *)&thing, sizeof thing);
}

void stream_note_unsure(stream_run *r, const void *thing) {
  arena *a = r->c->arena;
  if (r->is_trial && !stream_is_unsure(r, thing))
    *map_insert(a, &r->unsure, arena_copy(a, (const void *)&thing, sizeof thing), sizeof thing) = 1;
}

static stream_cell integer(int64_t value) {
  return (stream_cell){.integer = (int32_t)(uint32_t)value};
}

static stream_cell real(double value) {
  return (stream_cell){.real = (float)value};
}

stream_cell *stream_locate(stream_run *r, const plan_expr *ref) {
  size_t offset = 0;
  bool is_known = !stream_var_of(ref->var)->is_tape;
  for (uint32_t d = 0; d < ref->count; d++) {
    stream_cell subscript = stream_value(r, ref->args[d]);
    int64_t size = ref->var->sizes[d]->integer;
    is_known &= !subscript.is_unknown && subscript.integer >= 0 && subscript.integer < size;
    offset = offset * (size_t)size + (size_t)subscript.integer;
  }
  return is_known ? stream_cells(r->c, ref->var) + offset : NULL;
}

static stream_cell read_variable(stream_run *r, const plan_expr *e) {
  const stream_cell *cell = stream_locate(r, e);
  stream_var *v = stream_var_of(e->var);
  if (cell) {
    v->carries |= cell->is_carried;
    return (stream_cell){.integer = cell->integer, .is_unknown = cell->is_unknown};
  }
  if (v->cells && !v->carries && e->var->role != PLAN_TABLE) {
    for (uint32_t i = 0; i < v->count; i++) v->carries |= v->cells[i].is_carried;
    r->c->steps += v->count / 8;
  }
  return unknown;
}

// What fails for certain is an error now. The rest is left for the program to check.
static stream_cell fail_check(stream_run *r, const plan_expr *e, const stream_cell *x) {
  if (!r->doubts && !x[0].is_unknown && !x[1].is_unknown) {
    stream_describe_fault(r->c->file, &(plan_fault){x[2].integer, x[0].integer, x[1].integer},
                          r->c->error);
    longjmp(r->c->escape, 1);
  }
  stream_note_unsure(r, e);
  return unknown;
}

static stream_cell divided(stream_run *r, const plan_expr *e, stream_cell *x) {
  if (!x[1].is_unknown && !x[1].integer) x[0].is_unknown = false;
  if (x[1].is_unknown || !x[1].integer) return fail_check(r, e, x);
  if (x[1].integer == -1) stream_note_unsure(r, e);
  int64_t left = x[0].integer, right = x[1].integer;
  if (x[0].is_unknown) return unknown;
  return integer(e->function == &stream_divide.function ? left / right : left % right);
}

static stream_cell called(stream_run *r, const plan_expr *e, stream_cell *x, bool is_known) {
  const stream_function *f = (const stream_function *)e->function;
  if (f == &stream_index)
    return is_known && x[0].integer >= 0 && x[0].integer < x[1].integer ? x[0]
                                                                        : fail_check(r, e, x);
  if (f == &stream_expect)
    return is_known && x[0].integer == x[1].integer ? x[0] : fail_check(r, e, x);
  if (f == &stream_divide || f == &stream_modulo) return divided(r, e, x);
  if (!is_known) return unknown;
  char room[STREAM_NUMBER_BYTES];
  if (f == &stream_print && !r->is_trial) {
    const char *text = stream_show(r->c, x[0].integer, x[1].integer, room);
    plan_write(r->c->arena, &r->c->printed, "%s", text);
    r->c->steps += 100 + 8 * strlen(text); // so that the limit on steps is one on memory too
  }
  if (f == &stream_truncate)
    return integer(isnan(x[0].real) ? 0 : (int64_t)fmax(fmin(x[0].real, INT32_MAX), INT32_MIN));
  if (f->unary) return real(f->unary(x[0].real));
  return f->binary ? real(f->binary(x[0].real, x[1].real)) : x[0];
}

static bool compared(plan_op op, double x, double y) {
  switch (op) {
  case PLAN_LT: return x < y;
  case PLAN_GE: return x >= y;
  case PLAN_GT: return x > y;
  case PLAN_LE: return x <= y;
  case PLAN_EQ: return x == y;
  default: return x != y;
  }
}

static stream_cell real_result(plan_op op, float x, float y) {
  switch (op) {
  case PLAN_MIN: return real(y < x ? y : x);
  case PLAN_MAX: return real(y > x ? y : x);
  case PLAN_NEGATE: return real(-x);
  case PLAN_MUL: return real(x * y);
  case PLAN_DIV: return real(x / y);
  case PLAN_ADD: return real(x + y);
  case PLAN_SUB: return real(x - y);
  default: return integer(compared(op, x, y));
  }
}

// A PLAN_DIV or PLAN_MOD has a positive divisor.
static int64_t integer_result(plan_op op, int64_t x, int64_t y) {
  switch (op) {
  case PLAN_MIN: return MIN_OF(x, y);
  case PLAN_MAX: return MAX_OF(x, y);
  case PLAN_NEGATE: return -x;
  case PLAN_NOT: return !x;
  case PLAN_INVERT: return ~x;
  case PLAN_MUL: return x * y;
  case PLAN_DIV: return y ? x / y : 0;
  case PLAN_MOD: return y ? x % y : 0;
  case PLAN_ADD: return x + y;
  case PLAN_SUB: return x - y;
  case PLAN_SHL: return (int32_t)((uint32_t)x << (y & 31));
  case PLAN_SHR: return x >> (y & 31);
  case PLAN_AND: return x & y;
  case PLAN_XOR: return x ^ y;
  case PLAN_OR: return x | y;
  default: return compared(op, (double)x, (double)y);
  }
}

static stream_cell chosen(stream_run *r, const plan_expr *e) {
  stream_cell test = stream_value(r, e->args[0]);
  if (test.is_unknown) {
    r->doubts++;
    for (uint32_t i = 1; i < e->count; i++) stream_value(r, e->args[i]);
    r->doubts--;
    return unknown;
  }
  if (e->op == PLAN_SELECT) return stream_value(r, e->args[test.integer ? 1 : 2]);
  bool is_decided = (test.integer != 0) == (e->op == PLAN_EITHER);
  if (!is_decided) test = stream_value(r, e->args[1]);
  test.integer = test.integer != 0;
  return test;
}

stream_cell stream_value(stream_run *r, const plan_expr *e) {
  switch (e->op) {
  case PLAN_INTEGER: return integer(e->integer);
  case PLAN_REAL: return real(e->real);
  case PLAN_REF: return read_variable(r, e);
  case PLAN_SELECT:
  case PLAN_BOTH:
  case PLAN_EITHER: return chosen(r, e);
  default: break;
  }
  stream_cell x[3] = {0};
  bool is_known = true;
  for (uint32_t i = 0; i < e->count; i++) {
    x[i] = stream_value(r, e->args[i]);
    is_known &= !x[i].is_unknown;
  }
  r->c->steps++;
  r->size += !is_known;
  if (e->op == PLAN_CALL) return called(r, e, x, is_known);
  if (e->op == PLAN_CAST)
    return !is_known ? unknown : e->type == &plan_float ? real(x[0].integer) : x[0];
  if (e->args[0]->type == &plan_float)
    return is_known ? real_result(e->op, x[0].real, x[1].real) : unknown;
  int64_t exact = is_known ? integer_result(e->op, x[0].integer, x[1].integer) : 0;
  if (!is_known || exact != (int32_t)exact) stream_note_unsure(r, e);
  return is_known ? integer(exact) : unknown;
}

static bool is_literal(const plan_expr *e) {
  return e->op == PLAN_INTEGER || e->op == PLAN_REAL;
}

const plan_expr *stream_fold(stream_compiler *c, const plan_expr *e) {
  if (e->op == PLAN_REF || !e->count ||
      (e->op == PLAN_CALL && e->function == &stream_print.function))
    return e;
  const plan_expr *first = e->args[0];
  if (e->op == PLAN_SELECT && is_literal(first)) return e->args[first->integer ? 1 : 2];
  if (is_literal(first) && e->op == (first->integer ? PLAN_EITHER : PLAN_BOTH))
    return plan_number(c->arena, first->integer != 0);
  if (e->type == &plan_int && (e->op == PLAN_ADD || e->op == PLAN_MUL))
    for (int side = 0; side < 2; side++)
      if (plan_is_number(e->args[side], e->op == PLAN_MUL)) return e->args[!side];
  for (uint32_t i = 0; i < e->count; i++)
    if (!is_literal(e->args[i])) return e;
  stream_cell value = stream_value(&(stream_run){c, .doubts = 1}, e);
  return value.is_unknown ? e : stream_literal(c->arena, e->type, value);
}

const plan_expr *stream_call(stream_compiler *c, const stream_function *function, uint32_t count,
                             const plan_expr *const *args) {
  const plan_expr *model =
      &(plan_expr){PLAN_CALL, function->function.type, .function = &function->function};
  return stream_fold(c, plan_rebuild(c->arena, model, count, args));
}
