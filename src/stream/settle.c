// Rewrites a filter's code with what its trial has shown.
#include <string.h>

#include "plan/walk.h"
#include "stream/filter.h"

// Marks the loops whose turns are unknown, until a target gives the others a pragma.
static const char rolled[] = "unroll 1";

// A stream may change an array after it has passed it to a filter, so the filter gets a copy.
static plan_var *table_of(stream_compiler *c, const plan_var *var) {
  stream_var *v = stream_var_of(var);
  const stream_cell *cells = stream_cells(c, var);
  if (v->table && v->copied_at == c->lowered) return v->table;
  v->copied_at = c->lowered;
  if (v->table && memcmp(stream_var_of(v->table)->cells, cells, v->count * sizeof *cells) == 0)
    return v->table;
  stream_var *table = ARENA_NEW(c->arena, stream_var);
  *table =
      (stream_var){*var, v->count, .cells = arena_copy(c->arena, cells, v->count * sizeof *cells)};
  table->var.role = PLAN_TABLE;
  for (uint32_t i = 0; i < v->count; i++)
    VEC_PUSH(c->arena, &table->var.values, stream_literal(c->arena, var->type, cells[i]));
  return v->table = &table->var;
}

static const plan_expr *settled_reference(stream_settling *s, const plan_expr *e) {
  const stream_var *v = stream_var_of(e->var);
  if (v->is_changed || v->is_tape) return e;
  bool is_known = true;
  for (uint32_t d = 0; d < e->count; d++) is_known &= e->args[d]->op == PLAN_INTEGER;
  const stream_cell *cell = is_known ? stream_locate(&(stream_run){.c = s->c}, e) : NULL;
  if (cell) return stream_literal(s->c->arena, e->type, *cell);
  return plan_element(s->c->arena, table_of(s->c, e->var), e->args);
}

static const plan_expr *settled_call(stream_settling *s, const plan_expr *e, bool is_unsure) {
  const stream_function *f = (const stream_function *)e->function;
  bool divides = f == &stream_divide || f == &stream_modulo;
  s->prints |= f == &stream_print;
  if (!divides && f != &stream_index && f != &stream_expect) return e;
  s->may_fail |= is_unsure;
  if (is_unsure) return e;
  return divides ? plan_binary(s->c->arena, f == &stream_divide ? PLAN_DIV : PLAN_MOD, e->args[0],
                               e->args[1])
                 : e->args[0];
}

static bool is_cursor(const plan_expr *e) {
  return e->op == PLAN_REF && stream_var_of(e->var)->is_cursor;
}

static const plan_expr *wrapping(arena *a, const plan_expr *e) {
  if (e->count == 2 && is_cursor(e->args[0]) && e->args[1]->op == PLAN_INTEGER) return e;
  const plan_expr *left = plan_cast(a, &plan_uint, e->args[0]);
  return plan_cast(a, &plan_int,
                   e->count == 1 ? plan_unary(a, e->op, left)
                                 : plan_binary(a, e->op, left, e->args[1]));
}

static const plan_expr *settled(stream_settling *s, const plan_expr *e) {
  if (!e) return NULL;
  const plan_expr *args[PLAN_MOST_RANK];
  for (uint32_t i = 0; i < e->count; i++) args[i] = settled(s, e->args[i]);
  const plan_expr *rebuilt = e->count ? plan_rebuild(s->c->arena, e, e->count, args) : e;
  const plan_expr *folded = stream_fold(s->c, rebuilt);
  if (folded != rebuilt) return folded;
  if (e->op == PLAN_REF) return settled_reference(s, rebuilt);
  bool is_unsure = stream_is_unsure(s->trial, e);
  if (e->op == PLAN_CALL) return settled_call(s, rebuilt, is_unsure);
  bool may_overflow =
      e->op == PLAN_ADD || e->op == PLAN_SUB || e->op == PLAN_MUL || e->op == PLAN_NEGATE;
  return is_unsure && may_overflow && e->type == &plan_int ? wrapping(s->c->arena, rebuilt)
                                                           : rebuilt;
}

plan_block stream_settle(stream_settling *s, plan_block block) {
  arena *a = s->c->arena;
  plan_block result = {0};
  VEC_EACH (item, &block) {
    plan_stmt stmt = **item;
    stmt.value = settled(s, stmt.value);
    if (stmt.kind == PLAN_DO && stmt.value->op != PLAN_CALL) continue;
    if (stmt.kind == PLAN_IF && stmt.value->op == PLAN_INTEGER) {
      plan_append(a, &result, stream_settle(s, stmt.value->integer ? stmt.body : stmt.other));
      continue;
    }
    stmt.target = settled(s, stmt.target);
    stmt.lower = settled(s, stmt.lower);
    stmt.upper = settled(s, stmt.upper);
    stmt.body = stream_settle(s, stmt.body);
    stmt.other = stream_settle(s, stmt.other);
    if (stream_is_unsure(s->trial, *item)) stmt.pragma = rolled;
    VEC_PUSH(a, &result, plan_new_stmt(a, stmt));
  }
  return result;
}

plan_block stream_with_pragma(arena *a, plan_block block, const char *pragma) {
  plan_block result = {0};
  VEC_EACH (item, &block) {
    plan_stmt *s = plan_new_stmt(a, **item);
    if (s->kind == PLAN_FOR || s->kind == PLAN_WHILE)
      s->pragma = s->pragma == rolled ? NULL : pragma;
    s->body = stream_with_pragma(a, s->body, pragma);
    s->other = stream_with_pragma(a, s->other, pragma);
    VEC_PUSH(a, &result, s);
  }
  return result;
}

static bool may_fail(const plan_expr *e) {
  for (uint32_t i = 0; e && i < e->count; i++)
    if (may_fail(e->args[i])) return true;
  return e && e->op == PLAN_CALL && e->count == 3;
}

static bool matters(const plan_stmt *s) {
  const plan_var *var = s->target ? s->target->var : NULL;
  if (s->kind == PLAN_DO || (var && (var->role != PLAN_LOCAL || stream_var_of(var)->is_live)) ||
      may_fail(s->value) || may_fail(s->target) || may_fail(s->lower) || may_fail(s->upper))
    return true;
  VEC_EACH (inner, &s->body)
    if (matters(*inner)) return true;
  VEC_EACH (inner, &s->other)
    if (matters(*inner)) return true;
  return false;
}

static void set_live(arena *a, plan_block block, bool is_live) {
  plan_uses uses = plan_uses_in(a, block);
  VEC_EACH (use, &uses) stream_var_of(use->ref->var)->is_live = is_live;
}

plan_block stream_without_dead_code(arena *a, plan_block block) {
  plan_stmt **kept = ARENA_ARRAY(a, plan_stmt *, block.count);
  uint32_t first = block.count;
  arena scratch = {0};
  for (uint32_t i = block.count; i--;) {
    if (!matters(block.items[i])) continue;
    kept[--first] = block.items[i];
    set_live(&scratch, plan_part(block, i, i + 1), true);
  }
  set_live(&scratch, block, false);
  arena_free(&scratch);
  return (plan_block){kept + first, block.count - first, block.count - first};
}
