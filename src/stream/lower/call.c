// Helper functions, which are inlined. Arrays are passed by reference, and the rest by value.
#include <string.h>

#include "plan/walk.h"
#include "stream/lower/lower.h"

enum { MOST_CALL_DEPTH = 32, MOST_ELSES = 64 };

struct lower_call {
  const lower_call *outer;
  const syntax *function;
  lowered result;
  plan_var *returned; // set by a return inside a loop
  uint32_t depth;
};

static plan_stmt *jump(lowering *l) {
  return plan_new_stmt(l->a, (plan_stmt){.kind = PLAN_BREAK});
}

void lower_return(lowering *l, const syntax *s) {
  lower_call *call = l->call;
  if (!call) stream_fail(l->c, s->line, "return belongs in a function");
  if (!s->a != (call->result.type == &type_void))
    stream_fail(l->c, s->line, "type mismatch: %s returns %s", call->function->text,
                call->result.type->name);
  if (s->a) lower_store(l, s->line, call->result, lower_expression(l, s->a));
  if (l->is_in_loop) {
    if (!call->returned)
      call->returned = stream_new_var(l->c, s->line, "returned", &plan_int, NULL);
    lower_emit(l, plan_assign(l->a, plan_ref(l->a, call->returned), plan_number(l->a, 1)));
  }
  lower_emit(l, jump(l));
}

void lower_pass_return(lowering *l, const syntax *loop) {
  if (l->call && l->call->returned && syntax_has(loop, SYNTAX_RETURN))
    lower_emit(l, plan_if(l->a, plan_ref(l->a, l->call->returned), plan_just(l->a, jump(l))));
}

static bool ends_in_break(plan_block block) {
  return block.count && block.items[block.count - 1]->kind == PLAN_BREAK;
}

// Takes away the returns that nothing follows, after making an else of what follows an early one.
static void drop_last_returns(arena *a, plan_block *block, uint32_t depth) {
  for (uint32_t i = 0; depth < MOST_ELSES && i < block->count; i++) {
    plan_stmt *s = block->items[i];
    if (s->kind == PLAN_BREAK) block->count = i;
    if (s->kind != PLAN_IF || (i + 1 < block->count && !ends_in_break(s->body))) continue;
    plan_append(a, &s->other, plan_part(*block, i + 1, block->count));
    block->count = i + 1;
    drop_last_returns(a, &s->body, depth + 1);
    drop_last_returns(a, &s->other, depth + 1);
  }
}

// A return is a break from a loop of one turn.
static void inline_body(lowering *l, lower_call *call) {
  lowering outer = *l;
  l->block = (plan_block){0};
  l->call = call;
  l->is_in_loop = l->is_immediate = false;
  lower_statement(l, call->function->d);
  plan_block body = lower_end(l, outer.block);
  l->call = outer.call, l->is_in_loop = outer.is_in_loop, l->is_immediate = outer.is_immediate;
  if (call->returned)
    lower_emit(l, plan_assign(l->a, plan_ref(l->a, call->returned), plan_number(l->a, 0)));
  drop_last_returns(l->a, &body, 0);
  if (plan_block_jumps(body, PLAN_BREAK)) {
    VEC_PUSH(l->a, &body, jump(l));
    lower_emit(l, plan_new_stmt(l->a, (plan_stmt){PLAN_WHILE, call->function->line,
                                                  .value = plan_number(l->a, 1), .body = body}));
  } else {
    plan_append(l->a, &l->block, body);
  }
}

void lower_body(lowering *l, const syntax *function) {
  inline_body(l, &(lower_call){.function = function, .result = {.type = &type_void}});
}

void lower_parameter(lowering *l, const syntax *parameter, uint32_t line, lowered value,
                     const syntax *user) {
  const stream_type *type = lower_type_like(l, parameter->a, value.type);
  value = lower_convert(l, line, value, type);
  bool is_written = syntax_assigns(l->a, user, parameter->text), is_literal = true;
  for (uint32_t i = 0; i < type->leaves; i++) is_literal &= value.leaves[i]->op <= PLAN_REAL;
  // A stream gets a copy of an array only if it writes to it.
  bool is_shared = type->kind == TYPE_ARRAY && (user->kind == SYNTAX_FUNCTION || !is_written);
  if (!is_shared && (is_written || !is_literal)) {
    lowered copy = lower_new_place(l, line, parameter->text, type);
    lower_store(l, line, copy, value);
    value = copy;
  }
  lower_bind(l, parameter->text, value);
}

lowered lower_call_of(lowering *l, const syntax *s) {
  const syntax *function = syntax_member(l->a, l->filter, SYNTAX_FUNCTION, s->text);
  lower_symbol *caller = l->scope, *own = function ? l->members : l->statics;
  if (!function) function = syntax_member(l->a, l->program, SYNTAX_FUNCTION, s->text);
  if (!function && strchr(s->text, '.'))
    stream_fail(l->c, s->line,
                "there is no helper function %s; teleport messages are not supported", s->text);
  if (!function || !function->a || function->a->kind != SYNTAX_TYPE) return lower_builtin(l, s);
  lower_call call = {l->call, function, .depth = l->call ? l->call->depth + 1 : 0};
  for (const lower_call *outer = l->call; outer; outer = outer->outer)
    if (outer->function == function)
      stream_fail(l->c, s->line, "%s calls itself; recursive functions are not supported", s->text);
  if (call.depth > MOST_CALL_DEPTH)
    stream_fail(l->c, s->line, "calls are nested more than %d deep", MOST_CALL_DEPTH);
  if (s->list.count != function->list.count)
    stream_fail(l->c, s->line, "%s() takes %u, not %u, arguments", s->text, function->list.count,
                s->list.count);
  lowered *values = ARENA_ARRAY(l->a, lowered, s->list.count);
  for (uint32_t i = 0; i < s->list.count; i++) {
    values[i] = lower_expression(l, s->list.items[i]);
    if (l->is_immediate) values[i] = lower_now(l, values[i]);
    for (uint32_t later = i + 1; later < s->list.count; later++)
      values[i] = lower_before(l, values[i], s->list.items[i], s->list.items[later]);
  }
  l->scope = own;
  for (uint32_t i = 0; i < s->list.count; i++)
    lower_parameter(l, function->list.items[i], s->line, values[i], function);
  call.result.type = lower_type(l, function->a);
  if (call.result.type != &type_void) {
    call.result = lower_new_place(l, s->line, "result", call.result.type);
    lower_clear(l, call.result);
  }
  inline_body(l, &call);
  l->scope = caller;
  return call.result;
}
