#include "query/run/flow.h"

#include <ctype.h>
#include <string.h>

#include "base/bits.h"

enum { MOST_NAME = 24 };

// A column's name as an identifier, which ends in `ending` so that it hides none of CUDA's.
static const char *identifier(arena *a, const char *name, const char *ending) {
  char own[MOST_NAME + 1] = "";
  size_t length = 0;
  for (; *name && length < MOST_NAME; name++)
    if (isalpha((unsigned char)*name) || (length && isdigit((unsigned char)*name)))
      own[length++] = (char)tolower((unsigned char)*name);
    else if (length && own[length - 1] != '_')
      own[length++] = '_';
  if (length && own[length - 1] == '_') own[--length] = '\0';
  return plan_format(a, "%s_%s", length && !strstr(own, "margay") ? own : "some", ending);
}

static const plan_expr *add_argument(query_flow *f, const char *name, const plan_type *type,
                                     query_argument argument) {
  argument.var = plan_new_var(f->arena, name, type, argument.number ? PLAN_PARAMETER : PLAN_BUFFER);
  argument.var->rank = !argument.number;
  VEC_PUSH(f->arena, &f->arguments, argument);
  return plan_ref(f->arena, argument.var);
}

const plan_expr *query_buffer(query_flow *f, const char *name, const plan_type *type,
                              plan_area *const *area, bool is_written) {
  const plan_expr *buffer = add_argument(f, name, type, (query_argument){.area = area});
  buffer->var->is_written = is_written;
  return buffer;
}

const plan_expr *query_parameter(query_flow *f, const char *name, const int64_t *number) {
  return add_argument(f, name, &plan_int, (query_argument){.number = number});
}

const plan_expr *query_at(query_flow *f, const plan_expr *buffer, const plan_expr *index) {
  return plan_element(f->arena, buffer->var, &index);
}

query_flow *query_flow_over(query *q, query_relation *input, query_columns columns,
                            const char *story) {
  query_machine *m = query_open_machine(q);
  arena *a = m->arena;
  query_flow *f = ARENA_NEW(a, query_flow);
  *f = (query_flow){q, a, input, .most_rows = (double)input->rows, .birth = m->executor.births};
  f->stage = (plan_rows){.row = plan_new_var(a, "row", &plan_int, PLAN_ITERATOR),
                         .threads = plan_row_threads(m->executor.device.gpu)};
  f->here = &f->stage.item;
  f->element = f->row = plan_ref(a, f->stage.row);
  f->status = query_buffer(f, "status", &plan_long, NULL, true);
  plan_write(a, &f->story, "%s", story);
  if (input->skipped)
    f->element =
        QUERY_OP(f, ADD, f->row, query_parameter(f, "skipped", (const int64_t *)&input->skipped));
  if (input->order)
    f->element = query_let(
        f, "element",
        query_at(f, query_buffer(f, "order", &plan_int, &input->order, false), f->element));
  for (uint32_t i = 0; i < columns.count; i++)
    query_bind(f,
               (query_binding){columns.items[i], input->vectors.items[i], .element = f->element});
  return f;
}

void query_bind(query_flow *f, query_binding binding) {
  VEC_PUSH(f->arena, &f->bindings, binding);
}

const query_binding *query_binding_of(const query_flow *f, const query_column *column) {
  for (uint32_t i = f->bindings.count; i--;)
    if (f->bindings.items[i].column == column) return &f->bindings.items[i];
  query_fail(f->q, NULL, "a subquery that uses column %s from this far out is not supported",
             column->name);
}

query_vector *query_own_vector(const query_flow *f, const query_column *column) {
  const query_binding *b = query_binding_of(f, column);
  if (b->value && b->value->column) return query_own_vector(f, b->value->column);
  return b->element == f->element ? b->vector : NULL;
}

void query_emit(query_flow *f, plan_stmt *s) {
  VEC_PUSH(f->arena, f->here, s);
}

const plan_expr *query_local(query_flow *f, const char *name, const plan_type *type,
                             const plan_expr *value) {
  const plan_expr *local = plan_ref(f->arena, plan_new_var(f->arena, name, type, PLAN_LOCAL));
  query_emit(f, plan_assign(f->arena, local, value));
  return local;
}

const plan_expr *query_let(query_flow *f, const char *name, const plan_expr *value) {
  return !value || (!value->count && value->op != PLAN_CALL)
             ? value
             : query_local(f, name, value->type, value);
}

void query_loop(query_flow *f, plan_stmt loop) {
  plan_stmt *s = plan_new_stmt(f->arena, loop);
  query_emit(f, s);
  f->here = &s->body;
}

void query_require(query_flow *f, const plan_expr *test) {
  if (!test) return;
  query_loop(f, (plan_stmt){PLAN_IF, .value = test});
  f->drops = true;
}

void query_check_that(query_flow *f, const char *at, const char *message, const plan_expr *is_bad,
                      plan_stmt *fix) {
  arena *a = f->arena;
  VEC_PUSH(a, &f->checks, (query_check){at, message});
  plan_stmt *report = plan_assign(a, query_at(f, f->status, plan_number(a, PLAN_FAILED_CHECK)),
                                  plan_number(a, f->checks.count));
  plan_block body = plan_just(a, f->guard ? plan_if(a, f->guard, plan_just(a, report)) : report);
  if (fix) VEC_PUSH(a, &body, fix);
  query_emit(f, plan_if(a, is_bad, body));
}

const plan_type *query_element_type(uint32_t width) {
  static const plan_type *const types[] = {&plan_schar, &plan_short, &plan_int, &plan_long,
                                           &plan_huge};
  return types[__builtin_ctz(width)];
}

static const plan_expr *vector_buffer(query_flow *f, const char *name, query_vector *v,
                                      bool is_scanned) {
  query_address(f->q, v); // which keeps it on the device
  VEC_EACH (argument, &f->arguments)
    if (argument->vector == v)
      return argument->is_scanned &= is_scanned, plan_ref(f->arena, argument->var);
  return add_argument(f, identifier(f->arena, name, "column"),
                      query_element_type(query_width(v->format)),
                      (query_argument){.vector = v, .is_scanned = is_scanned});
}

query_term query_load(query_flow *f, const char *name, query_type type, query_vector *v,
                      const plan_expr *element, const plan_expr *is_absent) {
  query_format format = v->format;
  if (format.low == format.high && !format.is_nullable)
    return query_whole_term(f, type, format, NULL, is_absent);
  const plan_expr *e = query_at(f, vector_buffer(f, name, v, element == f->row), element);
  if (is_absent) e = plan_select(f->arena, is_absent, query_literal(f, 0), e);
  e = query_local(f, identifier(f->arena, name, "value"), plan_common_type(e->type, &plan_int), e);
  return query_whole_term(
      f, type, format, e,
      query_either(f, is_absent, format.is_nullable ? QUERY_BY(f, GT, e, format.high) : NULL));
}

const plan_expr *query_call(query_flow *f, const char *name, const plan_type *type, uint32_t count,
                            const plan_expr *const *args) {
  const plan_function *function =
      arena_copy(f->arena, &(plan_function){name, .type = type}, sizeof *function);
  return plan_rebuild(f->arena, &(plan_expr){PLAN_CALL, type, .function = function}, count, args);
}

const plan_expr *query_literal(query_flow *f, query_huge value) {
  arena *a = f->arena;
  if (value == (int64_t)value) return plan_number(a, (int64_t)value);
  const plan_expr *high = plan_cast(a, &plan_huge, plan_number(a, (int64_t)(value >> 64)));
  return QUERY_OP(f, OR, QUERY_BY(f, SHL, high, 64), plan_integer(a, &plan_ulong, (int64_t)value));
}

const plan_expr *query_either(query_flow *f, const plan_expr *one, const plan_expr *other) {
  if (!one || !other || plan_equal(one, other)) return one ? one : other;
  return QUERY_OP(f, EITHER, one, other);
}

const plan_expr *query_is_set(query_flow *f, const plan_expr *null) {
  return null ? plan_negation(f->arena, null) : NULL;
}
