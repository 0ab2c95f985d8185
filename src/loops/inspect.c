// An inspector: the part of a region that computes some addresses, run first to find their range.
#include "loops/extent.h"

typedef struct slicer {
  arena *arena;
  loops_probes probes;
  plan_vars needed; // the locals that the addresses depend on
} slicer;

static plan_block probe_expr(slicer *s, const plan_expr *e) {
  arena *a = s->arena;
  plan_block all = {0};
  plan_uses uses = plan_uses_of(a, e);
  VEC_EACH (use, &uses)
    VEC_EACH (probe, &s->probes) {
      if (use->ref->var != probe->buffer) continue;
      const plan_expr *place = loops_narrow_position(a, use->ref, probe->dimension);
      plan_block both = {0};
      for (int side = 0; side < 2; side++) {
        const plan_expr *end = plan_ref(a, probe->ends[side]);
        VEC_PUSH(a, &both,
                 plan_assign(a, end,
                             plan_binary(a, side ? PLAN_MAX : PLAN_MIN, end,
                                         plan_cast(a, end->type, place))));
      }
      for (const plan_place *at = use->place; at; at = at->outer)
        both = plan_just(a, plan_if(a, at->test, both));
      plan_append(a, &all, both);
    }
  return all;
}

static plan_block slice(slicer *s, plan_block block) {
  arena *a = s->arena;
  plan_block result = {0};
  VEC_EACH (item, &block) {
    plan_stmt *stmt = plan_new_stmt(a, **item);
    const plan_expr *parts[] = {stmt->lower, stmt->upper, stmt->value, stmt->target};
    plan_block probes = {0};
    bool is_update = plan_update_of(a, stmt, &(plan_update){0}); // whose value has the target in it
    for (int i = 0; i < 4 - is_update; i++) plan_append(a, &probes, probe_expr(s, parts[i]));
    VEC_EACH (probe, &probes) (*probe)->line = stmt->line;
    stmt->body = slice(s, stmt->body);
    stmt->other = slice(s, stmt->other);
    if (stmt->kind == PLAN_WHILE && probes.count) {
      plan_stmt *leave = plan_new_stmt(a, (plan_stmt){.kind = PLAN_BREAK});
      VEC_PUSH(a, &probes, plan_if(a, plan_negation(a, stmt->value), plan_just(a, leave)));
      plan_append(a, &probes, stmt->body);
      stmt->body = probes, stmt->value = plan_number(a, 1);
    } else {
      plan_append(a, &result, probes);
    }
    plan_block own = plan_just(a, stmt);
    bool matters = plan_block_jumps(own, PLAN_BREAK) || plan_block_jumps(own, PLAN_CONTINUE);
    VEC_EACH (var, &s->needed) matters |= plan_block_writes(own, *var);
    VEC_EACH (probe, &s->probes) matters |= plan_block_writes(own, probe->ends[0]);
    if (matters) VEC_PUSH(a, &result, stmt);
  }
  return result;
}

bool loops_inspect(loops_region *r, loops_probes probes, plan_block *inspection) {
  slicer s = {r->context->arena, probes, {0}};
  for (uint32_t known = UINT32_MAX; known != s.needed.count;) {
    known = s.needed.count;
    *inspection = slice(&s, r->block);
    plan_uses uses = plan_uses_in(s.arena, *inspection);
    VEC_EACH (use, &uses) {
      plan_var *var = use->ref->var;
      if (var->role == PLAN_LOCAL) plan_add_var(s.arena, &s.needed, var);
      if (var->role == PLAN_BUFFER && plan_block_writes(r->block, var)) return false;
      for (const plan_place *at = use->place; at; at = at->outer)
        if (at->loop && plan_block_has(at->loop->other, PLAN_IF) && at->loop->kind == PLAN_WHILE)
          return false;
    }
  }
  return true;
}
