// Names inside a body. `%r<5000>` declares many registers, so each is made when it is first used.
#include <stdlib.h>

#include "base/bits.h"
#include "ptx/body.h"

enum { MAX_INDEX_DIGITS = 10 };

struct ptx_scope {
  ptx_scope *outer;
  map names;  // to ptx_binding
  map ranges; // from the common start of the names to their ptx_declaration
};

void ptx_open_scope(ptx_body *body) {
  ptx_enter(&body->lexer);
  ptx_scope *scope = ARENA_NEW(body->lexer.arena, ptx_scope);
  scope->outer = body->scope;
  body->scope = scope;
}

void ptx_close_scope(ptx_body *body) {
  ptx_leave(&body->lexer);
  body->scope = body->scope->outer;
}

static void *insert_copy(ptx_body *body, map *names, ptx_token name, const void *value,
                         size_t size) {
  uintptr_t *slot = map_insert(body->lexer.arena, names, name.text, name.length);
  if (*slot) ptx_fail_at(&body->lexer, name.line, "'%.*s' is declared twice", PTX_SPELLING(name));
  void *copy = arena_copy(body->lexer.arena, value, size);
  *slot = (uintptr_t)copy;
  return copy;
}

ptx_binding *ptx_bind(ptx_body *body, ptx_token name, ptx_binding binding) {
  return insert_copy(body, &body->scope->names, name, &binding, sizeof binding);
}

ptx_binding *ptx_bind_data(ptx_body *body, const ptx_declaration *declaration) {
  if (declaration->is_range) {
    insert_copy(body, &body->scope->ranges, declaration->name, declaration, sizeof *declaration);
    return NULL;
  }
  const ptx_declaration *copy = arena_copy(body->lexer.arena, declaration, sizeof *declaration);
  return ptx_bind(body, declaration->name, (ptx_binding){PTX_BOUND_DATA, .declaration = copy});
}

static void *find(const map *names, const char *text, size_t length) {
  return (void *)map_get(names, text, length);
}

// The start of a range's names may itself end in digits, so every split is tried.
static const ptx_declaration *find_range(const ptx_scope *scope, ptx_token name) {
  const ptx_declaration *found = NULL;
  uint64_t index = 0, weight = 1;
  for (unsigned digits = 1; digits < name.length && digits <= MAX_INDEX_DIGITS; digits++) {
    unsigned digit = (unsigned)(name.text[name.length - digits] - '0');
    if (digit > 9) break;
    index += digit * weight;
    weight *= 10;
    if (digit == 0 && digits > 1) continue;
    const ptx_declaration *range = find(&scope->ranges, name.text, name.length - digits);
    if (range && index < range->range_count) found = range;
  }
  return found;
}

ptx_binding *ptx_look_up(ptx_body *body, ptx_token name) {
  for (ptx_scope *scope = body->scope; scope; scope = scope->outer) {
    ptx_binding *binding = find(&scope->names, name.text, name.length);
    if (binding) return binding;
    const ptx_declaration *range = scope->ranges.count ? find_range(scope, name) : NULL;
    if (!range) continue;
    ptx_binding member = {PTX_BOUND_DATA, .declaration = range};
    return insert_copy(body, &scope->names, name, &member, sizeof member);
  }
  return NULL;
}

ir_block *ptx_find_label(const ptx_scope *scope, ptx_token name) {
  for (; scope; scope = scope->outer) {
    const ptx_binding *binding = find(&scope->names, name.text, name.length);
    if (binding && binding->kind == PTX_BOUND_LABEL) return binding->block;
  }
  return NULL;
}

unsigned ptx_leaf_count(const ptx_declaration *declaration) {
  if (!declaration->is_register) return 1;
  return declaration->lanes * (declaration->type == IR_B128 ? 2U : 1U);
}

static void make_data(ptx_body *body, ptx_binding *binding, ptx_token name) {
  const ptx_declaration *d = binding->declaration;
  ir_function *function = body->builder.function;
  arena *a = &body->builder.program->arena;
  const char *text = arena_string(a, name.text, name.length);
  if (!d->is_register) {
    ir_variable variable = d->variable;
    variable.name = text;
    VEC_PUSH(a, &function->variables, variable);
    binding->id = function->variables.count;
    return;
  }
  binding->id = function->registers.count + 1;
  for (unsigned i = 0; i < ptx_leaf_count(d); i++)
    VEC_PUSH(a, &function->registers, (ir_register){MIN_OF(ir_types[d->type].bits, 64), text});
}

ir_operand ptx_use_data(ptx_body *body, ptx_binding *binding, ptx_token name) {
  if (!binding->id) make_data(body, binding, name);
  return (ir_operand){.kind = binding->declaration->is_register ? IR_REG : IR_VARIABLE,
                      .id = binding->id - 1};
}
