// Prints statements, and decides where locals are declared.
#include <string.h>

#include "plan/affine.h"
#include "plan/emit/print.h"
#include "plan/shape.h"

// Whether the block gives the variable a value before any read, so that no value need outlive it.
static bool sets_first(arena *a, plan_block block, const plan_var *var) {
  for (uint32_t i = 0; i < block.count; i++) {
    const plan_stmt *s = block.items[i];
    if (!plan_block_mentions(plan_part(block, i, i + 1), var)) continue;
    if (plan_mentions(s->value, var) || plan_mentions(s->lower, var) ||
        plan_mentions(s->upper, var))
      return false;
    if (s->kind == PLAN_ASSIGN) return plan_equal(s->target, plan_ref(a, (plan_var *)var));
    bool is_last = !plan_block_mentions(plan_part(block, i + 1, block.count), var);
    if (is_last && !plan_block_mentions(s->other, var)) return sets_first(a, s->body, var);
    return s->kind == PLAN_IF && sets_first(a, s->body, var) && sets_first(a, s->other, var);
  }
  return false;
}

static bool belongs_inside(arena *a, plan_block rest, const plan_var *var) {
  const plan_stmt *s = rest.items[0];
  if (s->kind == PLAN_STAGE) return true;
  return s->kind != PLAN_ASSIGN && var->role == PLAN_LOCAL &&
         !plan_block_mentions(plan_part(rest, 1, rest.count), var) &&
         !plan_block_mentions(s->other, var) && !plan_mentions(s->value, var) &&
         (s->kind == PLAN_IF || sets_first(a, plan_part(rest, 0, 1), var));
}

static const char *values_text(plan_printer *p, const plan_var *table, uint32_t dimension,
                               uint32_t *next) {
  if (dimension == table->rank) return plan_print(p, table->values.items[(*next)++]);
  plan_text text = {0};
  for (int64_t i = 0; i < table->sizes[dimension]->integer; i++)
    plan_write_item(p->arena, &text, ", ", values_text(p, table, dimension + 1, next));
  return plan_format(p->arena, "{%s}", plan_string(p->arena, text));
}

// Declares what the first statement of `rest` needs. Returns the variable that it can declare
// itself.
static plan_var *declare(plan_printer *p, plan_block rest, plan_text *text) {
  arena *a = p->arena;
  const plan_stmt *s = rest.items[0];
  plan_uses uses = plan_uses_in(a, plan_part(rest, 0, 1));
  plan_var *own = NULL;
  VEC_EACH (use, &uses) {
    plan_var *var = use->ref->var;
    if ((var->role != PLAN_LOCAL && var->role != PLAN_TABLE) || plan_binding_of(p, var)) continue;
    if (p->print_stage && s->kind != PLAN_ASSIGN) continue;
    if (belongs_inside(a, rest, var)) continue;
    const char *declarator = plan_declarator(p, var, plan_bind(p, var, var->name), false);
    if (var->role == PLAN_TABLE)
      plan_write(a, text, "static const %s = %s;\n", declarator,
                 values_text(p, var, 0, &(uint32_t){0}));
    else if (s->kind == PLAN_ASSIGN && sets_first(a, plan_part(rest, 0, 1), var))
      own = var;
    else
      plan_write(a, text, "%s;\n", declarator);
  }
  return own;
}

static const char *assignment_text(plan_printer *p, const plan_stmt *s) {
  static const char *const signs[] = {
#define OP(name, spelling, ...) spelling,
#include "plan/ops.def"
  };
  arena *a = p->arena;
  const plan_binding *binding = plan_binding_of(p, plan_root(s->target)->var);
  plan_update update;
  if (binding && binding->bins && plan_update_of(a, s, &update))
    return plan_format(a, "%s.vote(%s, %s)", binding->bins,
                       plan_print_value(p, plan_offset(a, s->target->var, s->target->args)),
                       plan_print_value(p, update.operand));
  const char *target = plan_print(p, s->target);
  const plan_expr *e = s->value;
  if (e->op == PLAN_CAST && plan_is_integer(e->type) == plan_is_integer(e->args[0]->type))
    e = e->args[0];
  bool is_compound =
      (e->op >= PLAN_MUL && e->op <= PLAN_SHR) || (e->op >= PLAN_AND && e->op <= PLAN_OR);
  const plan_type *promoted = plan_common_type(s->target->type, s->target->type);
  if (!is_compound || !plan_equal(e->args[0], plan_cast(a, e->type, s->target)) ||
      plan_common_type(promoted, e->op == PLAN_SHL || e->op == PLAN_SHR ? promoted : e->type) !=
          e->type)
    return plan_format(a, "%s = %s", target, plan_print_value(p, s->value));
  if ((e->op == PLAN_ADD || e->op == PLAN_SUB) && plan_is_number(e->args[1], 1) && *target != '*' &&
      s->target->type != &plan_bool)
    return plan_format(a, "%s%s%s", target, signs[e->op], signs[e->op]);
  const plan_expr *operand = e->args[1];
  if (operand->op == PLAN_CAST && operand->type == e->type &&
      plan_common_type(promoted, operand->args[0]->type) == e->type && e->op != PLAN_SHL &&
      e->op != PLAN_SHR)
    operand = operand->args[0];
  return plan_format(a, "%s %s= %s", target, signs[e->op], plan_print(p, operand));
}

// `head`, and then the block, with braces unless it is one plain line.
static const char *headed(plan_printer *p, const char *head, plan_block block, bool needs_braces) {
  uint32_t mark = p->scope.count;
  const char *body = plan_print_block(p, block), *end = strchr(body, '\n');
  bool is_plain =
      block.count == 1 && end && !end[1] && !strstr(body, "//") &&
      !(block.items[0]->target && plan_root(block.items[0]->target)->var->role == PLAN_LOCAL &&
        !plan_binding_of(p, plan_root(block.items[0]->target)->var));
  p->scope.count = mark;
  return plan_format(p->arena, is_plain && !needs_braces ? "%s\n%s" : "%s {\n%s}\n", head,
                     plan_indented(p->arena, body));
}

static const char *if_text(plan_printer *p, const plan_stmt *s) {
  arena *a = p->arena;
  const char *text =
      headed(p, plan_format(a, "if (%s)", plan_print(p, s->value)), s->body, s->other.count);
  if (!s->other.count) return text;
  uint32_t mark = p->scope.count;
  const char *other = plan_print_block(p, s->other);
  p->scope.count = mark;
  bool is_chain = s->other.count == 1 && strncmp(other, "if (", 4) == 0;
  return plan_format(a, is_chain ? "%.*s else %s" : "%.*s else {\n%s}\n", (int)strlen(text) - 1,
                     text, is_chain ? other : plan_indented(a, other));
}

static const char *loop_text(plan_printer *p, const plan_stmt *s) {
  arena *a = p->arena;
  uint32_t mark = p->scope.count;
  const char *head;
  if (s->kind == PLAN_FOR) {
    const char *name = plan_bind(p, s->var, s->var->name), *type = s->var->type->name;
    head = s->descends ? plan_format(a, "for (%s %s = %s; %s >= %s; %s--)", type, name,
                                     plan_print_value(p, plan_plus(a, s->upper, -1)), name,
                                     plan_print_term(p, s->lower), name)
                       : plan_format(a, "for (%s %s = %s; %s < %s; %s++)", type, name,
                                     plan_print_value(p, s->lower), name,
                                     plan_print_term(p, s->upper), name);
  } else {
    plan_text steps = {0};
    VEC_EACH (step, &s->other) plan_write_item(a, &steps, ", ", assignment_text(p, *step));
    head = plan_format(a, steps.count ? "for (; %s; %s)" : "while (%s)%s", plan_print(p, s->value),
                       plan_string(a, steps));
  }
  const char *pragma = s->pragma;
  if (!pragma && !p->is_cuda && !p->print_stage && plan_is_short(a, s)) pragma = "GCC unroll 9";
  if (pragma) head = plan_format(a, "#pragma %s\n%s", pragma, head);
  const char *text = headed(p, head, s->body, false);
  p->scope.count = mark;
  return text;
}

static const char *stmt_text(plan_printer *p, const plan_stmt *s) {
  switch (s->kind) {
  case PLAN_ASSIGN: return plan_format(p->arena, "%s;\n", assignment_text(p, s));
  case PLAN_DO: return plan_format(p->arena, "%s;\n", plan_print(p, s->value));
  case PLAN_IF: return if_text(p, s);
  case PLAN_FOR:
  case PLAN_WHILE: return loop_text(p, s);
  case PLAN_BREAK: return "break;\n";
  case PLAN_CONTINUE: return "continue;\n";
  case PLAN_RETURN: return plan_format(p->arena, "return %s;\n", plan_print_value(p, s->value));
  case PLAN_STAGE: return p->print_stage ? p->print_stage(p, s) : plan_print_block(p, s->body);
  }
  return "";
}

const char *plan_print_block(plan_printer *p, plan_block block) {
  plan_text text = {0};
  uint32_t mark = p->scope.count;
  for (uint32_t i = 0; i < block.count; i++) {
    const plan_stmt *s = block.items[i];
    const plan_var *own = declare(p, plan_part(block, i, block.count), &text);
    if (own)
      plan_write(p->arena, &text, "%s = %s;\n", plan_declarator(p, own, plan_name(p, own), false),
                 plan_print_value(p, s->value));
    else
      plan_write(p->arena, &text, "%s", stmt_text(p, s));
  }
  p->scope.count = mark;
  return plan_string(p->arena, text);
}
