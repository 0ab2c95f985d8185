// Algorithmic species, in the notation of Nugteren, Custers and Corporaal (2013).
#include <string.h>

#include "plan/emit/print.h"
#include "plan/space.h"

typedef struct span {
  const plan_expr *first, *last; // NULL if not known
} span;

typedef struct pattern {
  enum { ELEMENT, NEIGHBOURHOOD, CHUNK, FULL, SHARED } kind;
  span all[PLAN_MOST_RANK];  // over the stage; of a neighbourhood, its centres
  span item[PLAN_MOST_RANK]; // in one item, from its own place
  plan_affine own[PLAN_MOST_RANK];
} pattern;

// An end that takes more to say is given as the end of the array.
enum { MOST_END_SIZE = 11 };

static const plan_expr *if_short(const plan_expr *e) {
  return e && plan_size(e) <= MOST_END_SIZE ? e : NULL;
}

static span span_of(arena *a, plan_affine sum, const plan_place *place) {
  return (span){plan_extreme(a, sum, place, -1), plan_extreme(a, sum, place, 1)};
}

static span joined(plan_context *c, plan_space known, span one, span other) {
  if (!one.first || !one.last || !other.first || !other.last) return (span){0};
  return (span){plan_space_outermost(c, known, PLAN_MIN, one.first, other.first),
                plan_space_outermost(c, known, PLAN_MAX, one.last, other.last)};
}

static pattern pattern_of(arena *a, const plan_stmt *stage, const plan_use *use) {
  pattern p = {.kind = ELEMENT};
  bool moves = false, is_spread = false, overlaps = false, is_known = true;
  for (uint32_t d = 0; d < use->ref->count; d++) {
    plan_affine subscript = plan_affine_of(a, plan_unclamped(a, use->ref->args[d])), rest = {0};
    rest.constant = subscript.constant;
    bool has_axis = false, has_inner = false, is_dense = false;
    VEC_EACH (term, &subscript.terms) {
      bool is_var = term->atom->op == PLAN_REF,
           is_axis = is_var && plan_is_axis(stage, term->atom->var);
      bool is_inner = is_var && !is_axis && plan_block_writes(stage->body, term->atom->var);
      bool is_outer = is_var && !is_inner && term->atom->var->role == PLAN_ITERATOR;
      VEC_PUSH(a, is_outer ? &p.own[d].terms : &rest.terms, *term);
      has_axis |= is_axis, has_inner |= is_inner;
      is_dense |= is_axis && (term->factor == 1 || term->factor == -1);
    }
    p.all[d] = span_of(a, subscript, use->place);
    p.item[d] = span_of(a, rest, use->place);
    is_known &= p.all[d].first && p.all[d].last;
    moves |= has_axis, is_spread |= has_inner, overlaps |= has_inner && is_dense;
  }
  if (plan_shared_of(stage, use->ref->var))
    p.kind = SHARED;
  else if (!moves || !is_known)
    p.kind = FULL;
  else if (is_spread)
    p.kind = overlaps ? NEIGHBOURHOOD : CHUNK;
  return p;
}

static void merge(plan_context *c, plan_space known, pattern *into, const pattern *more,
                  uint32_t rank) {
  arena *a = c->arena;
  bool is_same = true, is_dense = false;
  for (uint32_t d = 0; d < rank; d++) {
    plan_affine gap = plan_affine_add(a, into->own[d], -1, more->own[d]);
    if (gap.terms.count && into->kind != SHARED) into->kind = FULL;
    bool differs = !plan_equal(into->item[d].first, more->item[d].first) ||
                   !plan_equal(into->item[d].last, more->item[d].last);
    is_same &= !differs;
    VEC_EACH (term, &into->own[d].terms) is_dense |= differs && term->factor * term->factor == 1;
    into->all[d] = joined(c, known, into->all[d], more->all[d]);
    into->item[d] = joined(c, known, into->item[d], more->item[d]);
  }
  if (more->kind > into->kind) into->kind = more->kind;
  if (!is_same && into->kind == ELEMENT) into->kind = is_dense ? NEIGHBOURHOOD : CHUNK;
}

static const char *spans_text(arena *a, const span *spans, uint32_t rank) {
  plan_text text = {0};
  for (uint32_t d = 0; d < rank; d++) {
    bool is_known = if_short(spans[d].first) && if_short(spans[d].last);
    plan_write_item(a, &text, ",", is_known ? plan_describe(a, spans[d].first) : "*");
    if (is_known) plan_write(a, &text, ":%s", plan_describe(a, spans[d].last));
  }
  plan_text tight = {0};
  VEC_EACH (c, &text)
    if (*c != ' ') VEC_PUSH(a, &tight, *c);
  return rank ? plan_string(a, tight) : "0:0";
}

// Whether an earlier statement of the item has set what is read.
static bool is_own_result(const plan_uses *uses, const plan_use *read) {
  for (const plan_use *use = uses->items; use < read; use++)
    for (const plan_place *place = read->place; use->is_write && place; place = place->outer)
      if (place == use->place && plan_equal(use->ref, read->ref)) return true;
  return false;
}

static void describe(plan_context *c, const plan_stmt *stage, const plan_uses *uses,
                     const plan_use *first, plan_text *text) {
  static const char *const names[] = {"element", "neighbourhood", "chunk", "full", "shared"};
  arena *a = c->arena;
  const plan_var *var = first->ref->var;
  pattern p = pattern_of(a, stage, first);
  VEC_EACH (use, uses) {
    if (use->ref->var != var || use->is_write != first->is_write) continue;
    if (!use->is_write && is_own_result(uses, use)) continue;
    pattern more = pattern_of(a, stage, use);
    merge(c, plan_space_at(a, use->place), &p, &more, var->rank);
  }
  for (uint32_t d = 0; d < var->rank; d++) {
    if (p.kind == NEIGHBOURHOOD && p.own[d].terms.count)
      p.all[d] = span_of(a, p.own[d], first->place);
    if ((if_short(p.all[d].first) && if_short(p.all[d].last)) || !var->sizes[d]) continue;
    p.all[d] = (span){plan_number(a, 0), plan_plus(a, var->sizes[d], -1)};
  }
  // Items that write different elements each own theirs, wherever those are.
  if (first->is_write && (p.kind == FULL || p.kind == NEIGHBOURHOOD))
    p.kind = p.kind == FULL ? ELEMENT : CHUNK;
  plan_write_item(a, text, " ^ ", var->name);
  plan_write(a, text, "[%s]|%s", spans_text(a, p.all, var->rank), names[p.kind]);
  if (p.kind == NEIGHBOURHOOD || p.kind == CHUNK)
    plan_write(a, text, "(%s)", spans_text(a, p.item, var->rank));
}

const char *plan_species(plan_context *c, const plan_stmt *stage) {
  arena *a = c->arena;
  plan_uses uses = plan_uses_in(a, stage->body);
  plan_text sides[2] = {0};
  plan_vars seen[2] = {0};
  VEC_EACH (use, &uses) {
    plan_var *var = use->ref->var;
    if ((var->role != PLAN_BUFFER && var->role != PLAN_TABLE) ||
        plan_has_var(&seen[use->is_write], var))
      continue;
    if (!use->is_write && (plan_shared_of(stage, var) || is_own_result(&uses, use))) continue;
    VEC_PUSH(a, &seen[use->is_write], var);
    describe(c, stage, &uses, use, &sides[use->is_write]);
  }
  return plan_format(a, "%s -> %s", sides[0].count ? plan_string(a, sides[0]) : "0:0|void",
                     sides[1].count ? plan_string(a, sides[1]) : "0:0|void");
}
