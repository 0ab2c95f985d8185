// The job's inputs, and the C that passes them.
#include <string.h>

#include "loops/region.h"
#include "plan/emit/print.h"

static bool may_change(const loops_region *r, const plan_var *written, const loops_outer *value) {
  if (written->role != PLAN_BUFFER || !written->is_written ||
      (written->is_apart && value->var->is_apart))
    return false;
  const plan_type *one = written->type, *other = value->var->type;
  if (value->var->role == PLAN_BUFFER) return one->class == PLAN_RECORD;
  return r->source->has_loose_types || one->bytes == 1 || one->class == PLAN_RECORD ||
         other->class == PLAN_RECORD || other->bytes == 1 ||
         (one->bytes == other->bytes && plan_is_integer(one) == plan_is_integer(other));
}

// A value is read once, before the job, so its address joins the check for overlaps.
static void watch(loops_region *r, loops_outer value) {
  arena *a = r->context->arena;
  bool is_pointer = value.var->role == PLAN_BUFFER, is_at_risk = false;
  if (!value.is_exposed || (is_pointer && !value.var->rank)) return;
  VEC_EACH (written, &r->job.inputs) is_at_risk |= may_change(r, *written, &value);
  if (!is_at_risk) return;
  plan_var *place = plan_new_var(a, plan_format(a, "%s_place", value.var->name),
                                 is_pointer ? &plan_ulong : value.var->type, PLAN_BUFFER);
  place->first = place->last = plan_number(a, 0);
  place->is_apart = value.var->is_apart;
  value.var = place;
  VEC_PUSH(a, &r->outers, value);
  VEC_PUSH(a, &r->job.inputs, place);
}

void loops_list_inputs(loops_region *r) {
  arena *a = r->context->arena;
  for (int is_buffer = 0; is_buffer < 2; is_buffer++)
    VEC_EACH (outer, &r->outers)
      if (is_buffer ? outer->var->role == PLAN_BUFFER && plan_block_mentions(r->block, outer->var)
                    : outer->var->role == PLAN_PARAMETER)
        VEC_PUSH(a, &r->job.inputs, outer->var);
  for (uint32_t count = r->outers.count, i = 0; i < count; i++)
    if (plan_has_var(&r->job.inputs, r->outers.items[i].var)) watch(r, r->outers.items[i]);
}

static const char *argument_for(arena *a, const loops_outer *outer) {
  plan_printer printer = {.arena = a};
  const plan_var *var = outer->var;
  bool is_record = var->type->class == PLAN_RECORD;
  if (var->role == PLAN_PARAMETER)
    return is_record ? plan_format(a, "*(const %s *)&%s", var->type->name, outer->path)
                     : outer->path;
  const char *pointer = plan_format(a, "%s%s", var->rank ? "" : "&", outer->path);
  if (var->rank <= 1 && !is_record && var->type != &plan_ulong) return pointer;
  return plan_format(a, "(%s)%s", plan_declarator(&printer, var, "", !var->is_written), pointer);
}

const char *loops_call_text(loops_region *r) {
  arena *a = r->context->arena;
  plan_text arguments = {0}, tests = {0};
  loops_words guards = {0};
  VEC_EACH (var, &r->job.inputs) {
    const loops_outer *outer = loops_outer_of(r, *var);
    plan_write_item(a, &arguments, ", ", argument_for(a, outer));
    bool is_new = outer->guard;
    VEC_EACH (guard, &guards) is_new = is_new && strcmp(*guard, outer->guard) != 0;
    if (!is_new) continue;
    VEC_PUSH(a, &guards, outer->guard);
    plan_write(a, &tests, "%s && ", outer->guard);
  }
  return plan_format(a, tests.count ? "(%s%s(%s))" : "%s%s(%s)", plan_string(a, tests), r->job.name,
                     plan_string(a, arguments));
}
