#include "plan/emit/unit.h"

#include <string.h>

#include "plan/emit/skeleton.h"
#include "plan/walk.h"

static plan_printer printer_for(const plan_unit *u) {
  return (plan_printer){.arena = u->arena, .is_cuda = u->is_cuda};
}

const char *plan_unit_name(plan_unit *u, const char *wish) {
  for (const char *name = wish;;) {
    uintptr_t uses = (*map_insert(u->arena, &u->names, name, strlen(name)))++;
    if (!uses && !plan_is_reserved(name, u->is_cuda)) return name;
    name = strncmp(name, "margay_", 7) == 0
               ? plan_format(u->arena, "my_%s", name)
               : plan_format(u->arena, "%s_%u", name, (unsigned)uses + 1);
  }
}

void plan_unit_function(plan_unit *u, const plan_function *function) {
  arena *a = u->arena;
  plan_printer p = printer_for(u);
  plan_text parameters = {0}, types = {0};
  VEC_EACH (item, &function->parameters) {
    const plan_var *var = *item;
    const char *name = plan_bind(&p, var, var->name), *text;
    if (u->is_cuda && !var->is_written) {
      const char *type = plan_bind(&p, NULL, "Window");
      plan_write_item(a, &types, ", ", plan_format(a, "class %s", type));
      text = plan_format(a, "const %s %s", type, name);
    } else {
      text = plan_declarator(&p, var, plan_format(a, "__restrict %s", name), !var->is_written);
    }
    plan_write_item(a, &parameters, ", ", text);
  }
  plan_write(a, &u->text, "// %s\n%s%s\n", function->comment,
             types.count ? plan_format(a, "template <%s>\n", plan_string(a, types)) : "",
             PLAN_FILL(&p, "unit function", "how",
                       function->is_long ? "__attribute__((noinline))" : "inline", "name",
                       function->name, "parameters",
                       parameters.count ? plan_string(a, parameters) : "void", "body",
                       plan_print_block(&p, function->body)));
}

void plan_unit_static(plan_unit *u, const plan_var *var) {
  plan_printer p = printer_for(u);
  plan_text values = {0};
  VEC_EACH (value, &var->values) plan_write_item(u->arena, &values, ", ", plan_print(&p, *value));
  plan_write(u->arena, &u->text, values.count ? "static %s = {%s};\n\n" : "static %s;%s\n\n",
             plan_declarator(&p, var, var->name, false), plan_string(u->arena, values));
}

void plan_unit_entry(plan_unit *u, const char *name, const char *comment, plan_vars ports,
                     plan_var *count, plan_block body) {
  plan_printer p = printer_for(u);
  plan_text pointers = {0};
  plan_bind(&p, count, count->name);
  for (uint32_t i = 0; i < ports.count; i++) {
    const plan_var *var = ports.items[i];
    const char *own = plan_format(u->arena, "__restrict %s", plan_bind(&p, var, var->name));
    plan_write(u->arena, &pointers, "%s = ports[%u];\n",
               plan_declarator(&p, var, own, !var->is_written), i);
  }
  plan_write(u->arena, &u->text, "%s\n",
             PLAN_FILL(&p, "unit entry", "cold",
                       plan_block_mentions(body, count) ? "" : "__attribute__((cold)) ", "comment",
                       comment, "name", name, "count", plan_name(&p, count), "pointers",
                       plan_string(u->arena, pointers), "body", plan_print_block(&p, body)));
}

const char *plan_unit_code(plan_unit *u) {
  const char *code = plan_string(u->arena, u->text);
  return plan_format(u->arena, "%s%s", plan_support_for(u->arena, u->is_cuda, code),
                     plan_wrapped(u->arena, code));
}

const plan_expr *plan_array_from(arena *a, plan_var *array, const plan_expr *offset) {
  const plan_expr *whole = plan_ref(a, array);
  if (plan_is_number(offset, 0)) return whole;
  // With the offset's type, so that the printer sees nothing to convert.
  whole = plan_rebuild(a, &(plan_expr){PLAN_REF, offset->type, .var = array}, 0, NULL);
  return plan_binary(a, PLAN_ADD, whole, offset);
}

plan_stmt *plan_do(arena *a, const plan_function *function, plan_exprs arguments) {
  const plan_expr *model = &(plan_expr){PLAN_CALL, &plan_int, .function = function};
  return plan_new_stmt(
      a, (plan_stmt){.kind = PLAN_DO,
                     .value = plan_rebuild(a, model, arguments.count, arguments.items)});
}
