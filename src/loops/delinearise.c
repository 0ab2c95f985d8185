// Splits a[i * n + j] into a[i][j], where 0 <= j < n can be shown, or checked at run time.
#include <stdlib.h>

#include "loops/region.h"

enum { LEAST_CONSTANT_ROW = 16 };

// Whether an atom is `size` times something, which it then gives.
static const plan_expr *multiple_of(arena *a, const plan_expr *atom, const plan_expr *size) {
  if (plan_same_value(a, atom, size)) return plan_number(a, 1);
  if (atom->op == PLAN_CAST && atom->args[0]->type->class == PLAN_SIGNED &&
      atom->args[0]->type->bytes <= atom->type->bytes)
    return multiple_of(a, atom->args[0], size);
  if (atom->op != PLAN_MUL || atom->type->class != PLAN_SIGNED) return NULL;
  for (int side = 2; side--;) {
    const plan_expr *part = multiple_of(a, atom->args[side], size);
    if (!part) continue;
    return plan_is_number(part, 1) ? atom->args[!side]
                                   : plan_binary(a, PLAN_MUL, part, atom->args[!side]);
  }
  return NULL;
}

// sum = parts[0] * size + parts[1]. A lone multiple of the size goes to the first if `is_greedy`.
static void divide(arena *a, plan_affine sum, const plan_expr *size, bool is_greedy,
                   plan_affine parts[2]) {
  int64_t constant = size->op == PLAN_INTEGER ? size->integer : 0;
  parts[0] = (plan_affine){0}, parts[1] = (plan_affine){.constant = sum.constant};
  VEC_EACH (term, &sum.terms) {
    const plan_expr *times = constant ? NULL : multiple_of(a, term->atom, size);
    if (times && (is_greedy || times->op != PLAN_INTEGER))
      parts[0] = plan_affine_add(a, parts[0], term->factor, plan_affine_of(a, times));
    else if (constant && term->factor % constant == 0)
      VEC_PUSH(a, &parts[0].terms, (plan_term){term->atom, term->factor / constant});
    else
      VEC_PUSH(a, &parts[1].terms, *term);
  }
  if (!constant) return;
  int64_t shifted = sum.constant + (is_greedy && constant >= LEAST_CONSTANT_ROW ? constant / 2 : 0);
  parts[0].constant = shifted / constant - (shifted % constant < 0);
  parts[1].constant -= parts[0].constant * constant;
}

static bool split_use(loops_region *r, const plan_use *use, const plan_expr *size,
                      loops_truth least, plan_space *needs, const plan_expr *subscripts[2]) {
  arena *a = r->context->arena;
  for (int attempt = 0; attempt < 4; attempt++) {
    plan_affine parts[2];
    divide(a, plan_affine_of(a, use->ref->args[0]), size, attempt % 2 == 0, parts);
    plan_affine room = plan_affine_add(a, plan_affine_of(a, plan_plus(a, size, -1)), -1, parts[1]);
    plan_space own = plan_space_join(a, *needs, (plan_space){0});
    loops_truth wanted = attempt < 2 ? LOOPS_LIKELY : least;
    const plan_expr *column = plan_affine_expr(a, parts[1]);
    if (plan_mentions_role(column, PLAN_BUFFER) || plan_mentions_role(column, PLAN_LOCAL) ||
        loops_require(r, parts[1], use->place, &own) < wanted ||
        loops_require(r, room, use->place, &own) < wanted)
      continue;
    *needs = own;
    for (int i = 0; i < 2; i++) subscripts[i] = plan_affine_expr(a, parts[i]);
    return true;
  }
  return false;
}

static void add_size(arena *a, plan_exprs *sizes, const plan_expr *size) {
  VEC_EACH (known, sizes)
    if (plan_equal(*known, size)) return;
  VEC_PUSH(a, sizes, size);
}

static void add_factors(arena *a, const plan_expr *e, plan_exprs *sizes) {
  while (e->op == PLAN_CAST && e->args[0]->type->class == PLAN_SIGNED) e = e->args[0];
  if (e->op == PLAN_MUL) {
    add_factors(a, e->args[1], sizes);
    add_factors(a, e->args[0], sizes);
  } else if (plan_is_fixed(e) && e->op != PLAN_INTEGER) {
    add_size(a, sizes, plan_tidy(a, e));
  }
}

// What the first subscripts suggest for the length of a row: constants, and then the others.
static plan_exprs candidates(arena *a, const plan_uses *uses, const plan_var *buffer) {
  plan_exprs sizes = {0}, others = {0};
  VEC_EACH (use, uses) {
    if (use->ref->var != buffer) continue;
    plan_affine sum = plan_affine_of(a, use->ref->args[0]);
    int64_t least = 0, moving = 0;
    bool is_product = false;
    VEC_EACH (term, &sum.terms) {
      if (!plan_mentions_role(term->atom, PLAN_ITERATOR)) continue;
      moving++;
      if (llabs(term->factor) > 1 && (!least || llabs(term->factor) < least))
        least = llabs(term->factor);
      if (term->atom->op == PLAN_MUL) is_product = true, add_factors(a, term->atom, &others);
    }
    if (least && moving > 1 && (is_product || least >= LEAST_CONSTANT_ROW))
      add_size(a, &sizes, plan_number(a, least));
  }
  VEC_EACH (size, &others) add_size(a, &sizes, *size);
  return sizes;
}

typedef struct splitter {
  plan_swaps swaps;
  arena *arena;
} splitter;

// Subscripts may themselves read the buffer.
static const plan_expr *with_rows(void *context, const plan_expr *e) {
  splitter *s = context;
  VEC_EACH (swap, &s->swaps) {
    if (swap->from != e) continue;
    const plan_expr *args[PLAN_MOST_RANK];
    for (uint32_t d = 0; d < swap->to->count; d++)
      args[d] = plan_map(s->arena, swap->to->args[d], with_rows, s);
    return plan_rebuild(s->arena, swap->to, swap->to->count, args);
  }
  return NULL;
}

static bool split_buffer(loops_region *r, plan_var *buffer, const plan_uses *uses,
                         const plan_expr *size) {
  arena *a = r->context->arena;
  plan_space needs = {0};
  splitter s = {.arena = a};
  // Rows are only a convenience for what is not written, and so are not worth a doubtful check.
  loops_truth least = buffer->is_written && size->op != PLAN_INTEGER ? LOOPS_MAYBE : LOOPS_LIKELY;
  VEC_EACH (use, uses) {
    if (use->ref->var != buffer) continue;
    const plan_expr *args[PLAN_MOST_RANK];
    if (!split_use(r, use, size, least, &needs, args)) return false;
    for (uint32_t d = 1; d < buffer->rank; d++) args[d + 1] = use->ref->args[d];
    const plan_expr *split = plan_rebuild(a, use->ref, buffer->rank + 1, args);
    VEC_EACH (known, &s.swaps)
      if (known->from == use->ref && !plan_equal(known->to, split)) return false;
    VEC_PUSH(a, &s.swaps, (plan_swap){use->ref, split});
  }
  loops_assume(r, needs);
  for (uint32_t d = buffer->rank++; d > 1; d--) buffer->sizes[d] = buffer->sizes[d - 1];
  buffer->sizes[0] = NULL, buffer->sizes[1] = size;
  r->block = plan_map_block(a, r->block, with_rows, &s);
  return true;
}

// Programs do run off the end of a row and into the next, and then the rows cannot be told apart.
static bool stays_in_rows(loops_region *r, const plan_uses *uses) {
  arena *a = r->context->arena;
  VEC_EACH (use, uses) {
    const plan_var *var = use->ref->var;
    for (uint32_t d = 1; var->role == PLAN_BUFFER && d < var->rank; d++) {
      plan_affine subscript = plan_affine_of(a, use->ref->args[d]);
      if (!plan_is_affine(subscript) || !loops_is_plain(a, use->place)) continue;
      plan_space needs = {0};
      if (!loops_require(r, subscript, use->place, &needs) ||
          (var->sizes[d] &&
           !loops_require(r, plan_difference(a, plan_plus(a, var->sizes[d], -1), use->ref->args[d]),
                          use->place, &needs)))
        return loops_give_up(r, "line %u runs off the end of a row of `%s`", use->stmt->line,
                             var->name);
      loops_assume(r, needs);
    }
  }
  return true;
}

bool loops_delinearise(loops_region *r) {
  arena *a = r->context->arena;
  plan_uses uses = plan_uses_in(a, r->block);
  if (!stays_in_rows(r, &uses)) return false;
  VEC_EACH (outer, &r->outers) {
    plan_var *buffer = outer->var;
    if (buffer->role != PLAN_BUFFER || !buffer->rank || buffer->has_rows) continue;
    outer->length = buffer->sizes[0] ? plan_cast(a, &plan_long, buffer->sizes[0]) : NULL;
    for (uint32_t d = 1; outer->length && d < buffer->rank; d++)
      outer->length = plan_binary(a, PLAN_MUL, outer->length, buffer->sizes[d]);
    plan_exprs sizes = candidates(a, &uses, buffer);
    for (uint32_t i = 0; i < sizes.count && buffer->rank < PLAN_MOST_RANK;) {
      if (!split_buffer(r, buffer, &uses, sizes.items[i++])) continue;
      uses = plan_uses_in(a, r->block);
      sizes = candidates(a, &uses, buffer), i = 0;
    }
  }
  return true;
}
