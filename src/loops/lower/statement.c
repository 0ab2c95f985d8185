// Statements, and the region as a whole.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "loops/lower/lower.h"

enum { MOST_DEPTH = 200, MOST_STEPS = 20000, MOST_COPIES = 64, MOST_LOCAL_BYTES = 16384 };

void lower_refuse(lowerer *l, CXCursor cursor, const char *format, ...) {
  char what[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  bool is_placed = !clang_Cursor_isNull(cursor) && loops_is_own(l->region->source, cursor);
  loops_give_up(l->region, "line %u %s", is_placed ? loops_line(cursor) : l->line, what);
  longjmp(*l->escape, 1);
}

void lower_enter(lowerer *l, CXCursor cursor) {
  if (++l->depth > MOST_DEPTH) lower_refuse(l, cursor, "is nested over %d deep", MOST_DEPTH);
  if (++l->steps > MOST_STEPS)
    lower_refuse(l, cursor, "is past the limit of %d operations in a nest", MOST_STEPS);
}

void lower_add(lowerer *l, plan_stmt *stmt) {
  if (!stmt->line) stmt->line = l->line;
  VEC_PUSH(l->arena, l->block, stmt);
}

const plan_expr *lower_keep(lowerer *l, const char *name, const plan_expr *value) {
  const plan_expr *local =
      plan_ref(l->arena, plan_new_var(l->arena, name, value->type, PLAN_LOCAL));
  lower_add(l, plan_assign(l->arena, local, value));
  return local;
}

// Gives the first scalar of an object a value, so that its life is seen to start here.
static void mark_start(lowerer *l, lower_place place) {
  arena *a = l->arena;
  for (uint32_t rank = place.field ? 1 : place.array ? place.array->rank : 0; place.count < rank;)
    place.subscripts[place.count++] = plan_number(a, 0);
  const plan_expr *first = lower_load(l, clang_getNullCursor(), place);
  if (first->type->class == PLAN_RECORD)
    return mark_start(l, lower_field(a, first, first->type->fields.items));
  lower_add(l, plan_assign(a, first, plan_number(a, 0)));
}

static void declare(lowerer *l, CXCursor variable) {
  arena *a = l->arena;
  if (variable.kind != CXCursor_VarDecl || lower_table(l, variable)) return;
  CXCursor value = clang_Cursor_getVarDeclInitializer(variable);
  CXType type = loops_type(variable);
  const char *name = loops_spelling(a, variable);
  if (clang_Cursor_hasVarDeclGlobalStorage(variable) && !clang_isConstQualifiedType(type))
    lower_refuse(l, variable, "declares `%s`, which keeps its value between turns", name);
  if (clang_Cursor_hasAttrs(variable) || clang_Cursor_hasVarDeclExternalStorage(variable))
    lower_refuse(l, variable, "declares `%s` with attributes", name);
  if (type.kind == CXType_Pointer) {
    if (clang_Cursor_isNull(value)) VEC_PUSH(a, &l->moved, variable);
    if (!clang_Cursor_isNull(value)) lower_bind_pointer(l, variable, lower_pointer(l, value));
    return;
  }
  plan_var *var = plan_new_var(a, name, NULL, PLAN_LOCAL);
  lower_shape(l, variable, type, var, NULL);
  if (clang_Type_getSizeOf(type) > MOST_LOCAL_BYTES)
    lower_refuse(l, variable, "declares `%s`, of over %d bytes", name, MOST_LOCAL_BYTES);
  lower_place place =
      var->rank ? (lower_place){.array = var} : (lower_place){.value = plan_ref(a, var)};
  VEC_PUSH(a, &l->scope, (lower_binding){variable, place, false});
  if (clang_Cursor_isNull(value))
    mark_start(l, place);
  else
    lower_initialise(l, place, value, lower_store_initial);
}

static void branch(lowerer *l, loops_cursors parts) {
  plan_stmt *stmt = plan_if(l->arena, lower_value(l, parts.items[0]), (plan_block){0});
  stmt->line = l->line;
  stmt->body = lower_block(l, parts.items[1]);
  if (parts.count > 2) stmt->other = lower_block(l, parts.items[2]);
  lower_add(l, stmt);
}

static void leave(lowerer *l, CXCursor cursor, loops_cursors parts) {
  if (!l->calls.count) lower_refuse(l, cursor, "returns from inside the loop");
  plan_stmt *stmt = plan_new_stmt(l->arena, (plan_stmt){.kind = PLAN_RETURN});
  if (parts.count && l->result)
    lower_add(l, plan_assign(l->arena, l->result, lower_value(l, parts.items[0])));
  else if (parts.count)
    stmt->value = lower_value(l, parts.items[0]);
  lower_add(l, stmt);
}

void lower_statement(lowerer *l, CXCursor statement) {
  arena *a = l->arena;
  lower_enter(l, statement);
  if (!l->calls.count) l->line = loops_line(statement);
  loops_cursors parts = loops_children(a, statement);
  switch (statement.kind) {
  case CXCursor_NullStmt: break;
  case CXCursor_CompoundStmt:
    VEC_EACH (part, &parts) lower_statement(l, *part);
    break;
  case CXCursor_DeclStmt:
    VEC_EACH (part, &parts) declare(l, *part);
    break;
  case CXCursor_IfStmt: branch(l, parts); break;
  case CXCursor_ForStmt:
  case CXCursor_WhileStmt:
  case CXCursor_DoStmt: lower_loop(l, statement); break;
  case CXCursor_BreakStmt: lower_add(l, plan_new_stmt(a, (plan_stmt){.kind = PLAN_BREAK})); break;
  case CXCursor_ContinueStmt:
    lower_add(l, plan_new_stmt(a, (plan_stmt){.kind = PLAN_CONTINUE}));
    break;
  case CXCursor_ReturnStmt: leave(l, statement, parts); break;
  case CXCursor_SwitchStmt: lower_refuse(l, statement, "has a `switch`");
  case CXCursor_GotoStmt:
  case CXCursor_LabelStmt: lower_refuse(l, statement, "has a `goto` or a label");
  default:
    if (!clang_isExpression(statement.kind))
      lower_refuse(l, statement, "has a kind of statement that is not analysed");
    lower_effect(l, statement);
  }
  l->depth--;
}

plan_block lower_block(lowerer *l, CXCursor statement) {
  plan_block block = {0}, *outer = l->block;
  uint32_t mark = l->scope.count;
  l->block = &block;
  lower_statement(l, statement);
  l->block = outer, l->scope.count = mark;
  return block;
}

// What follows a branch that may jump moves into each of its arms.
static plan_block without_jumps(arena *a, plan_block block, plan_kind kind, uint32_t *copies) {
  plan_block result = {0};
  for (uint32_t i = 0; i < block.count && block.items[i]->kind != kind; i++) {
    plan_stmt *s = plan_new_stmt(a, *block.items[i]);
    VEC_PUSH(a, &result, s);
    if (!plan_block_jumps(plan_just(a, s), kind) || ++*copies > MOST_COPIES) continue;
    plan_block *arms[] = {&s->body, &s->other};
    for (int side = 0; side < 2; side++) {
      plan_block arm = {0};
      plan_append(a, &arm, *arms[side]);
      plan_append(a, &arm, plan_part(block, i + 1, block.count));
      *arms[side] = without_jumps(a, arm, kind, copies);
    }
    if (!s->body.count)
      s->value = plan_negation(a, s->value), s->body = s->other, s->other = (plan_block){0};
    break;
  }
  return result;
}

bool lower_without_jumps(arena *a, plan_block *block, plan_kind kind) {
  uint32_t copies = 0;
  *block = without_jumps(a, *block, kind, &copies);
  return copies <= MOST_COPIES && (kind != PLAN_RETURN || !plan_block_has(*block, kind));
}

bool loops_lower(loops_region *r) {
  jmp_buf escape;
  lowerer l = {r, r->context->arena, &escape, .block = &r->block};
  if (setjmp(escape)) return false;
  VEC_EACH (statement, &r->statements) lower_statement(&l, *statement);
  if (plan_block_jumps(r->block, PLAN_BREAK) || plan_block_jumps(r->block, PLAN_CONTINUE))
    return loops_give_up(r, "line %u jumps out", l.line);
  VEC_EACH (outer, &r->outers) {
    plan_var *var = outer->var;
    var->is_written = plan_block_writes(r->block, var);
    if (var->role == PLAN_BUFFER) continue;
    if (!var->is_written) var->role = PLAN_PARAMETER;
    // The schedule should not depend on a size that only a test run has.
    var->typical = outer->guess < 8 ? outer->guess : fmax(outer->guess, LOOPS_USUAL_SIZE);
    outer->is_read_after =
        var->is_written && (outer->is_exposed || loops_is_read_after(r->source, r->function,
                                                                     r->statements, outer->root));
  }
  return true;
}
