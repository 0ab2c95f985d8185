#include "stream/filter.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/bits.h"
#include "plan/walk.h"

enum { LONG_SIZE = 64 };

// Work or prework, on its way.
typedef struct draft {
  const syntax *syntax;
  lower_tape in, out;
  plan_block body;
  stream_run trial;
} draft;

static int32_t rate_of(lowering *l, const syntax *s) {
  return s ? lower_count(l, s, "a rate") : 0;
}

static lower_tape tape_of(lowering *l, uint32_t line, const stream_type *type, bool is_input,
                          int32_t rate, int32_t reach) {
  int64_t words = (int64_t)reach * type->words;
  if (reach && type == &type_void)
    stream_fail(l->c, line, "type mismatch: a filter whose %s is void declares a rate for it",
                is_input ? "input" : "output");
  if (words > STREAM_MOST_WORDS)
    stream_fail(l->c, line, "a firing moves more than %d values", STREAM_MOST_WORDS);
  lower_tape tape = {
      type, stream_new_var(l->c, line, is_input ? "in" : "out", lower_word_type(type), NULL),
      stream_new_var(l->c, line, is_input ? "popped" : "pushed", &plan_int, NULL), rate, reach};
  tape.words->role = PLAN_BUFFER, tape.words->rank = 1, tape.words->is_written = !is_input;
  tape.words->sizes[0] = plan_number(l->a, words);
  stream_var_of(tape.words)->is_tape = stream_var_of(tape.cursor)->is_cursor = true;
  lower_emit(l, plan_assign(l->a, plan_ref(l->a, tape.cursor), plan_number(l->a, 0)));
  return tape;
}

// There is no such check of pops: programs count on the rest being dropped.
static void expect_pushes(lowering *l, uint32_t line, const lower_tape *tape) {
  const plan_expr *check = lower_check(l, &stream_expect, plan_ref(l->a, tape->cursor),
                                       plan_number(l->a, tape->rate), line, STREAM_FEW_PUSHES);
  lower_emit(l, plan_new_stmt(l->a, (plan_stmt){.kind = PLAN_DO, .value = check}));
}

static void lower_draft(lowering *l, const stream_filter *f, draft *d) {
  const syntax *s = d->syntax;
  l->is_immediate = true;
  int32_t peek = rate_of(l, s->a), pop = rate_of(l, s->b), push = rate_of(l, s->c);
  l->is_immediate = false;
  d->in = tape_of(l, s->line, f->input, true, pop, MAX_OF(peek, pop));
  d->out = tape_of(l, s->line, f->output, false, push, push);
  l->in = &d->in, l->out = &d->out;
  lower_body(l, s);
  expect_pushes(l, s->line, &d->out);
  d->body = lower_begin(l);
}

// A field that only init assigns to is a constant, and can give an array its length.
static void freeze_fields(lowering *l, const lower_symbol *outside) {
  for (lower_symbol *symbol = l->scope; symbol != outside; symbol = symbol->outer) {
    bool is_fixed = symbol->value.type->kind <= TYPE_COMPLEX;
    VEC_EACH (member, &l->filter->list)
      if ((*member)->kind == SYNTAX_FUNCTION && strcmp((*member)->text, "init") != 0)
        is_fixed = is_fixed && !syntax_assigns(l->a, *member, symbol->name);
    symbol->value.is_frozen |= is_fixed;
  }
}

static void add_written(arena *a, plan_block block, plan_vars *vars) {
  VEC_EACH (item, &block) {
    plan_var *var = (*item)->target ? (*item)->target->var : (*item)->var;
    if (var && !stream_var_of(var)->is_changed) VEC_PUSH(a, vars, var);
    if (var) stream_var_of(var)->is_changed = true;
    add_written(a, (*item)->body, vars);
    add_written(a, (*item)->other, vars);
  }
}

// Whatever a firing may read before it has written it is state.
static void try_out(stream_compiler *c, draft *d, plan_vars written, uint64_t last_field) {
  stream_cell **kept = ARENA_ARRAY(c->arena, stream_cell *, written.count);
  for (uint32_t i = 0; i < written.count; i++) {
    stream_var *v = stream_var_of(written.items[i]);
    kept[i] = v->cells;
    v->cells = ARENA_ARRAY(c->arena, stream_cell, v->count);
    for (uint32_t k = 0; k < v->count; k++)
      v->cells[k] = (stream_cell){.is_unknown = true, .is_carried = v->birth <= last_field};
  }
  d->trial = (stream_run){c, .is_trial = true};
  stream_try(&d->trial, d->body);
  for (uint32_t i = 0; i < written.count; i++) stream_var_of(written.items[i])->cells = kept[i];
}

typedef struct hasher {
  XXH3_state_t state;
  uint32_t vars;
  uint64_t round;
} hasher;

static void mix(hasher *h, uint64_t word) {
  XXH3_128bits_update(&h->state, &word, sizeof word);
}

static void mix_var(hasher *h, const plan_var *var) {
  stream_var *v = stream_var_of(var);
  if (v->hashed_in != h->round) {
    v->hashed_in = h->round, v->number = h->vars++;
    mix(h, var->role), mix(h, var->rank), mix(h, (uintptr_t)var->type);
    for (uint32_t d = 0; d < var->rank; d++) mix(h, (uint64_t)var->sizes[d]->integer);
    VEC_EACH (value, &var->values) mix(h, (uint64_t)(*value)->integer);
  }
  mix(h, v->number);
}

static void mix_expression(hasher *h, const plan_expr *e) {
  mix(h, e ? (uintptr_t)e->type + ((uint64_t)e->op << 48) : 0);
  if (!e) return;
  if (e->op == PLAN_REF)
    mix_var(h, e->var);
  else
    mix(h, (uint64_t)e->integer);
  for (uint32_t i = 0; i < e->count; i++) mix_expression(h, e->args[i]);
}

static void mix_block(hasher *h, plan_block block) {
  mix(h, block.count);
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    mix(h, s->kind);
    if (s->var) mix_var(h, s->var);
    mix_expression(h, s->target), mix_expression(h, s->value);
    mix_expression(h, s->lower), mix_expression(h, s->upper);
    mix_block(h, s->body), mix_block(h, s->other);
  }
}

// The first code that was equal to this.
static const stream_code *shared(stream_compiler *c, const stream_code *code) {
  hasher h = {.round = ++c->lowered};
  XXH3_128bits_reset(&h.state);
  mix(&h, code->line), mix(&h, (uint64_t)code->pop);
  VEC_EACH (var, &code->function.parameters) mix_var(&h, *var);
  mix_block(&h, code->function.body);
  XXH128_hash_t hash = XXH3_128bits_digest(&h.state);
  uintptr_t *known =
      map_insert(c->arena, &c->filters, arena_copy(c->arena, &hash, sizeof hash), sizeof hash);
  if (!*known) *known = (uintptr_t)arena_copy(c->arena, code, sizeof *code);
  return (const stream_code *)*known;
}

static const stream_code *finish(stream_compiler *c, const stream_filter *f, const draft *d,
                                 const char *name) {
  arena *a = c->arena;
  stream_settling settling = {c, .trial = &d->trial};
  plan_block body = stream_without_dead_code(a, stream_settle(&settling, d->body));
  stream_code code = {{plan_format(a, "%s_%s", name, d->syntax->text), .body = body},
                      d->syntax->line,
                      .peek = (int64_t)d->in.reach * f->input->words,
                      .pop = (int64_t)d->in.rate * f->input->words,
                      .push = (int64_t)d->out.rate * f->output->words,
                      .in = d->in.words,
                      .out = d->out.words,
                      .size = d->trial.size + 1,
                      .is_irregular = d->trial.is_irregular,
                      .prints = settling.prints,
                      .may_fail = settling.may_fail};
  code.function.is_long = code.size > LONG_SIZE;
  code.function.comment =
      plan_format(a, "%s:%u: peek %d, pop %d, push %d", plan_for_comment(a, c->file), code.line,
                  d->in.reach, d->in.rate, d->out.rate);
  if (code.peek || plan_block_mentions(body, code.in))
    VEC_PUSH(a, &code.function.parameters, code.in);
  if (code.push || plan_block_mentions(body, code.out))
    VEC_PUSH(a, &code.function.parameters, code.out);
  VEC_EACH (var, &f->state) VEC_PUSH(a, &code.function.parameters, *var);
  return shared(c, &code);
}

const stream_filter *stream_make_filter(lowering *l, const syntax *s, const char *name,
                                        const stream_type *input, const stream_type *output) {
  arena *a = l->a;
  stream_filter *f = arena_copy(a, &(stream_filter){input, .output = output}, sizeof *f);
  const lower_symbol *outside = l->members;
  lower_initialise(l, s->d);
  freeze_fields(l, outside);
  draft drafts[] = {{.syntax = syntax_member(l->a, s->d, SYNTAX_FUNCTION, "work")},
                    {.syntax = syntax_member(l->a, s->d, SYNTAX_FUNCTION, "prework")}};
  if (!drafts[0].syntax) stream_fail(l->c, s->line, "filter %s has no work function", name);
  uint32_t count = drafts[1].syntax ? 2 : 1;
  plan_vars written = {0};
  uint64_t last_field = l->c->cells;
  for (uint32_t i = 0; i < count; i++) lower_draft(l, f, &drafts[i]);
  if (l->seed) stream_var_of(l->seed)->birth = 0;
  if (l->count) stream_var_of(l->count)->birth = 0;
  for (uint32_t i = 0; i < count; i++) {
    const plan_expr *firings = l->count ? plan_ref(a, l->count) : NULL;
    if (firings)
      VEC_PUSH(a, &drafts[i].body,
               plan_assign(a, firings, lower_op(l, PLAN_ADD, firings, plan_number(a, 1))));
    add_written(a, drafts[i].body, &written);
  }
  for (uint32_t i = 0; i < count; i++) try_out(l->c, &drafts[i], written, last_field);
  VEC_EACH (var, &written) {
    if (!stream_var_of(*var)->carries) continue;
    (*var)->role = PLAN_BUFFER, (*var)->is_written = true;
    VEC_PUSH(a, &f->state, *var);
  }
  f->work = finish(l->c, f, &drafts[0], name);
  if (drafts[1].syntax) f->prework = finish(l->c, f, &drafts[1], name);
  return f;
}
