// Statements, as trees.
#include "plan/walk.h"
#include "stream/lower/lower.h"

void lower_refuse(lowering *l, const syntax *s) {
  if (s->kind == SYNTAX_REFUSED) stream_fail(l->c, s->line, "%s are not supported", s->text);
  stream_fail(l->c, s->line, "%s belongs in a pipeline, a split-join or a feedback loop", s->text);
}

void lower_enter(lowering *l, const syntax *s) {
  stream_compiler *c = l->c;
  if (++c->depth > STREAM_MOST_DEPTH)
    stream_fail(c, s->line,
                "with the calls and streams around it, this is nested more than %d deep",
                STREAM_MOST_DEPTH);
  if (++c->lowered > STREAM_MOST_LOWERED)
    stream_fail(c, s->line, "the program expands to more than %d operations", STREAM_MOST_LOWERED);
  if (c->steps > STREAM_MOST_STEPS)
    stream_fail(c, s->line, "the program takes more than %d steps to compile", STREAM_MOST_STEPS);
}

static void initialise(lowering *l, lowered place, const syntax *value) {
  if (value->kind != SYNTAX_LIST || place.type->kind != TYPE_ARRAY) {
    lower_store(l, value->line, place, lower_expression(l, value));
    return;
  }
  if (value->list.count != place.type->length)
    stream_fail(l->c, value->line, "type mismatch: %u values are given for %s", value->list.count,
                place.type->name);
  for (uint32_t i = 0; i < value->list.count; i++)
    initialise(l, lower_element(l, value->line, place, plan_number(l->a, i)), value->list.items[i]);
}

static void declare(lowering *l, const syntax *s) {
  const stream_type *type = lower_type(l, s->a);
  lowered place = lower_new_place(l, s->line, s->text, type);
  if (s->b && lower_is_scalar(type)) {
    lowered value = lower_convert(l, s->line, lower_expression(l, s->b), type);
    bool is_constant =
        value.leaves[0]->op <= PLAN_REAL && l->region && !syntax_assigns(l->a, l->region, s->text);
    if (!is_constant) lower_store(l, s->line, place, value);
    if (is_constant) place = value;
  } else if (s->b) {
    initialise(l, place, s->b);
  } else if (!l->is_immediate) { // new cells are zero
    lower_clear(l, place);
  }
  lower_bind(l, s->text, place);
}

static plan_block block_of(lowering *l, const syntax *s) {
  plan_block outer = lower_begin(l);
  lower_symbol *scope = l->scope;
  if (s) lower_statement(l, s);
  l->scope = scope;
  return lower_end(l, outer);
}

static void branch(lowering *l, const syntax *s) {
  const plan_expr *test = lower_test(l, s->a);
  if (test->op == PLAN_INTEGER) {
    plan_block taken = block_of(l, test->integer ? s->b : s->c);
    plan_append(l->a, &l->block, taken);
    return;
  }
  plan_stmt *result = plan_if(l->a, test, block_of(l, s->b));
  result->other = block_of(l, s->c);
  lower_emit(l, result);
}

// Turns `for (int i = lower; i < upper; i++)` into a PLAN_FOR, if the body lets it be one.
static void count_turns(lowering *l, const syntax *s, plan_stmt *loop) {
  const plan_expr *test = loop->value;
  if (!s->a || s->a->list.count != 1 || s->a->list.items[0]->kind != SYNTAX_DECLARE ||
      !l->block.count || loop->other.count != 1 || (test->op != PLAN_LT && test->op != PLAN_LE))
    return;
  const plan_expr *i = l->scope->value.leaves[0], *upper = test->args[1];
  const plan_stmt *start = l->block.items[l->block.count - 1], *step = loop->other.items[0];
  const plan_expr *one = plan_number(l->a, 1);
  if (i->type != &plan_int || !plan_equal(test->args[0], i) || !plan_equal(start->target, i) ||
      !plan_equal(step->target, i) ||
      !plan_equal(step->value, plan_binary(l->a, PLAN_ADD, i, one)) ||
      plan_mentions(upper, i->var) || plan_block_writes(loop->body, i->var) ||
      plan_block_changes(loop->body, upper) || plan_block_jumps(loop->body, PLAN_BREAK) ||
      plan_block_jumps(loop->body, PLAN_CONTINUE))
    return;
  i->var->role = PLAN_ITERATOR;
  l->block.count--;
  *loop = *plan_for(l->a, i->var, start->value,
                    test->op == PLAN_LE ? lower_op(l, PLAN_ADD, upper, one) : upper, loop->body);
  loop->line = s->line;
}

static bool only_assigns(plan_block block) {
  VEC_EACH (s, &block)
    if ((*s)->kind != PLAN_ASSIGN) return false;
  return true;
}

// For a loop whose test or step needs statements: those go first in the body, where `continue`
// reaches them, and the first turn passes over what it must.
static void open_out(lowering *l, const syntax *s, plan_stmt *loop, plan_block before_test) {
  arena *a = l->a;
  const plan_expr *started = plan_ref(a, stream_new_var(l->c, s->line, "started", &plan_int, NULL));
  plan_block body = {0}, leave = plan_just(a, plan_new_stmt(a, (plan_stmt){.kind = PLAN_BREAK}));
  VEC_PUSH(a, &before_test, plan_if(a, plan_unary(a, PLAN_NOT, loop->value), leave));
  VEC_PUSH(a, &body, plan_if(a, started, s->is_late ? before_test : loop->other));
  if (!s->is_late) plan_append(a, &body, before_test);
  VEC_PUSH(a, &body, plan_assign(a, started, plan_number(a, 1)));
  plan_append(a, &body, loop->body);
  lower_emit(l, plan_assign(a, started, plan_number(a, 0)));
  *loop = (plan_stmt){PLAN_WHILE, s->line, .value = plan_number(a, 1), .body = body};
}

static void loop_of(lowering *l, const syntax *s) {
  if (s->a) lower_statement(l, s->a);
  plan_stmt *loop = plan_new_stmt(l->a, (plan_stmt){PLAN_WHILE, .line = s->line});
  plan_block outer = lower_begin(l);
  loop->value = s->b ? lower_test(l, s->b) : plan_number(l->a, 1);
  plan_block before_test = lower_end(l, outer);
  bool was_in_loop = l->is_in_loop;
  l->is_in_loop = true;
  loop->body = block_of(l, s->d);
  l->is_in_loop = was_in_loop;
  loop->other = block_of(l, s->c);
  if (s->is_late || before_test.count || !only_assigns(loop->other))
    open_out(l, s, loop, before_test);
  else
    count_turns(l, s, loop);
  lower_emit(l, loop);
  lower_pass_return(l, s);
}

static void in_scope(lowering *l, const syntax *s) {
  lower_symbol *scope = l->scope;
  const syntax *region = l->region;
  l->region = s;
  if (s->kind == SYNTAX_LOOP) loop_of(l, s);
  VEC_EACH (item, &s->list) lower_statement(l, *item);
  l->scope = scope;
  l->region = region;
}

void lower_statement(lowering *l, const syntax *s) {
  lower_enter(l, s);
  switch (s->kind) {
  case SYNTAX_DECLARE: declare(l, s); break;
  case SYNTAX_SEQUENCE:
    VEC_EACH (item, &s->list) lower_statement(l, *item);
    break;
  case SYNTAX_BLOCK:
  case SYNTAX_LOOP: in_scope(l, s); break;
  case SYNTAX_IF: branch(l, s); break;
  case SYNTAX_RETURN: lower_return(l, s); break;
  case SYNTAX_BREAK:
  case SYNTAX_CONTINUE:
    if (!l->is_in_loop) stream_fail(l->c, s->line, "%s belongs in a loop", s->text);
    lower_emit(l,
               plan_new_stmt(l->a, (plan_stmt){.kind = s->kind == SYNTAX_BREAK ? PLAN_BREAK
                                                                               : PLAN_CONTINUE}));
    break;
  default: lower_effect(l, s);
  }
  l->c->depth--;
}
