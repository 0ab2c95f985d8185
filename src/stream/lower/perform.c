// Runs the code that sets a program up. What adds streams or declares arrays is followed a
// statement at a time, since lengths and arguments depend on what has run; the rest is lowered
// whole, so that a long loop costs no memory.
#include "stream/lower/lower.h"

static bool builds(const syntax *s) {
  return s->kind == SYNTAX_ADD || s->kind == SYNTAX_ROUTE || s->kind == SYNTAX_ENQUEUE;
}

static bool needs_following(const syntax *s, const void *context) {
  (void)context;
  return builds(s) || (s->kind == SYNTAX_DECLARE && s->a->list.count);
}

static bool is_true(lowering *l, const syntax *test) {
  return !test ||
         lower_now(l, lower_scalar(l, &type_boolean, lower_test(l, test))).leaves[0]->integer;
}

static void perform_loop(lowering *l, const syntax *s, lower_builder *builder) {
  if (s->a) lower_perform(l, s->a, builder);
  bool was_in_loop = l->is_in_loop;
  l->is_in_loop = true;
  for (bool is_first = true; (is_first && s->is_late) || is_true(l, s->b); is_first = false) {
    // This is met before the limit itself, unless a turn is very long.
    if (++l->c->lowered > STREAM_MOST_LOWERED - STREAM_MOST_LOWERED / 64)
      stream_fail(l->c, s->line, "this loop has not ended at compile time");
    lower_symbol *scope = l->scope;
    if (lower_perform(l, s->d, builder) == STREAM_BREAKS) break;
    l->scope = scope;
    if (s->c) lower_perform(l, s->c, builder);
  }
  l->is_in_loop = was_in_loop;
}

static stream_flow follow(lowering *l, const syntax *s, lower_builder *builder) {
  stream_flow flow = STREAM_ON;
  lower_symbol *scope = l->scope;
  l->c->depth++; // which is tested at the next expression or stream
  if (s->kind == SYNTAX_LOOP) perform_loop(l, s, builder);
  if (s->kind == SYNTAX_IF) {
    const syntax *taken = is_true(l, s->a) ? s->b : s->c;
    if (taken) flow = lower_perform(l, taken, builder);
  }
  for (uint32_t i = 0; i < s->list.count && flow == STREAM_ON; i++)
    flow = lower_perform(l, s->list.items[i], builder);
  if (s->kind != SYNTAX_SEQUENCE) l->scope = scope;
  l->c->depth--;
  return flow;
}

stream_flow lower_perform(lowering *l, const syntax *s, lower_builder *builder) {
  bool is_compound = s->kind == SYNTAX_BLOCK || s->kind == SYNTAX_IF || s->kind == SYNTAX_LOOP;
  l->is_immediate = true;
  l->region = NULL;
  if (s->kind == SYNTAX_SEQUENCE || (is_compound && syntax_any(s, needs_following, NULL)))
    return follow(l, s, builder);
  l->is_immediate = !is_compound;
  if (builder && builds(s))
    builder->take(builder, l, s);
  else
    lower_statement(l, s);
  l->is_immediate = true;
  return lower_flush(l);
}

void lower_initialise(lowering *l, const syntax *members) {
  l->filter = members;
  VEC_EACH (member, &members->list) {
    l->members = l->scope;
    if ((*member)->kind != SYNTAX_FUNCTION) lower_perform(l, *member, NULL);
  }
  l->members = l->scope;
  const syntax *init = syntax_member(l->a, members, SYNTAX_FUNCTION, "init");
  if (init && syntax_has(init, SYNTAX_RETURN))
    lower_body(l, init);
  else if (init)
    lower_perform(l, init->d, NULL);
  lower_flush(l);
}
