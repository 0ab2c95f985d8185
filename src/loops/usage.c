#include "loops/usage.h"

#include <math.h>

enum { MOST_GUESS_DEPTH = 6 };

// The variable that an lvalue is, or is a part of.
static CXCursor owner_of(arena *a, CXCursor cursor) {
  for (cursor = loops_bare(a, cursor); cursor.kind == CXCursor_MemberRefExpr;) {
    cursor = loops_bare(a, loops_children(a, cursor).items[0]);
    if (loops_type(cursor).kind != CXType_Record) return clang_getNullCursor();
  }
  return loops_variable(a, cursor);
}

static CXCursor operand_of(arena *a, CXCursor operation) {
  return owner_of(a, loops_children(a, operation).items[0]);
}

static bool is_assignment(CXCursor cursor) {
  return cursor.kind == CXCursor_BinaryOperator &&
         clang_getCursorBinaryOperatorKind(cursor) == CXBinaryOperator_Assign;
}

// The variables that the code assigns to, steps, or takes the address of; with repeats.
static loops_cursors changed_in(arena *a, CXCursor code) {
  loops_cursors changed = {0}, plain = loops_find(a, code, CXCursor_BinaryOperator),
                compound = loops_find(a, code, CXCursor_CompoundAssignOperator),
                unary = loops_find(a, code, CXCursor_UnaryOperator);
  VEC_EACH (one, &plain)
    if (is_assignment(*one)) VEC_PUSH(a, &changed, operand_of(a, *one));
  VEC_EACH (one, &compound) VEC_PUSH(a, &changed, operand_of(a, *one));
  VEC_EACH (one, &unary) {
    enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(*one);
    if (kind >= CXUnaryOperator_PostInc && kind <= CXUnaryOperator_AddrOf)
      VEC_PUSH(a, &changed, operand_of(a, *one));
  }
  return changed;
}

bool loops_changes(arena *a, CXCursor code, CXCursor variable) {
  loops_cursors changed = changed_in(a, code);
  VEC_EACH (one, &changed)
    if (clang_equalCursors(*one, variable)) return true;
  return false;
}

// What is known of a declaration. Every nest asks, so the syntax is searched only once.
typedef struct facts {
  CXCursor declaration;
  struct facts *next; // with the same hash
  // Of a function:
  loops_cursors calls;
  map variables;
  bool is_surveyed;
  // Of a variable in one:
  bool is_changed, is_exposed;
} facts;

static facts *facts_of(arena *a, map *all, CXCursor declaration) {
  unsigned hash = clang_hashCursor(declaration);
  facts *first = (facts *)map_get(all, &hash, sizeof hash);
  for (facts *f = first; f; f = f->next)
    if (clang_equalCursors(f->declaration, declaration)) return f;
  facts *added = arena_copy(a, &(facts){declaration, .next = first}, sizeof *added);
  *map_insert(a, all, arena_copy(a, &hash, sizeof hash), sizeof hash) = (uintptr_t)added;
  return added;
}

static const facts *use_of(loops_source *s, CXCursor function, CXCursor variable) {
  arena *a = s->arena;
  facts *f = facts_of(a, &s->facts, function);
  if (!f->is_surveyed) {
    loops_cursors changed = changed_in(a, function),
                  unary = loops_find(a, function, CXCursor_UnaryOperator),
                  members = loops_find(a, function, CXCursor_MemberRefExpr);
    VEC_EACH (one, &changed) facts_of(a, &f->variables, *one)->is_changed = true;
    VEC_EACH (one, &unary)
      if (clang_getCursorUnaryOperatorKind(*one) == CXUnaryOperator_AddrOf)
        facts_of(a, &f->variables, operand_of(a, *one))->is_exposed = true;
    VEC_EACH (member, &members)
      if (loops_is_array(loops_type(*member)))
        facts_of(a, &f->variables, owner_of(a, *member))->is_exposed = true;
    f->is_surveyed = true;
  }
  return facts_of(a, &f->variables, variable);
}

static loops_cursors calls_of(loops_source *s, CXCursor function) {
  arena *a = s->arena;
  for (; s->callers_seen < s->functions.count; s->callers_seen++) {
    loops_cursors calls = loops_find(a, s->functions.items[s->callers_seen], CXCursor_CallExpr);
    VEC_EACH (call, &calls) {
      facts *callee = facts_of(a, &s->facts, clang_getCursorDefinition(*call));
      VEC_PUSH(a, &callee->calls, *call);
    }
  }
  return facts_of(a, &s->facts, function)->calls;
}

bool loops_is_exposed(loops_source *s, CXCursor function, CXCursor variable) {
  return clang_Cursor_hasVarDeclGlobalStorage(variable) == 1 || clang_Cursor_hasAttrs(variable) ||
         use_of(s, function, variable)->is_exposed;
}

// Follows the region's value through the function, in the order of execution.
typedef struct trace {
  const loops_source *source;
  loops_cursors region;
  CXCursor variable;
  bool holds;  // the variable may have that value here
  bool jumped; // or at a `break`, a `continue` or the head of a `switch` in this loop
  bool is_read;
} trace;

static void follow(trace *t, CXCursor cursor);

static void follow_loop(trace *t, CXCursor loop, loops_cursors children) {
  CXCursor parts[4];
  bool is_for = loop.kind == CXCursor_ForStmt, was_jumped = t->jumped;
  if (is_for && !loops_for_parts(t->source, loop, parts)) {
    t->is_read = true;
    return;
  }
  CXCursor order[3] = {is_for ? parts[1] : children.items[0], is_for ? parts[3] : children.items[1],
                       is_for ? parts[2] : clang_getNullCursor()};
  if (is_for) follow(t, parts[0]);
  t->jumped = false;
  bool ever = t->holds, started_with;
  do {
    started_with = t->holds = ever;
    for (int i = 0; i < 3; i++) {
      follow(t, order[i]);
      ever |= t->holds |= t->jumped;
    }
  } while (ever != started_with);
  t->holds = ever, t->jumped = was_jumped;
}

static void follow(trace *t, CXCursor cursor) {
  arena *a = t->source->arena;
  if (clang_Cursor_isNull(cursor) || t->is_read) return;
  VEC_EACH (statement, &t->region) {
    if (cursor.kind != statement->kind ||
        !clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(*statement)))
      continue;
    t->holds = true;
    return;
  }
  loops_cursors children = loops_children(a, cursor);
  if (loops_is_loop(cursor)) return follow_loop(t, cursor, children);
  if (is_assignment(cursor) &&
      clang_equalCursors(loops_variable(a, children.items[0]), t->variable)) {
    follow(t, children.items[1]);
    t->holds = false;
    return;
  }
  bool is_sequence = cursor.kind == CXCursor_CompoundStmt || cursor.kind == CXCursor_DeclStmt ||
                     clang_getCursorBinaryOperatorKind(cursor) == CXBinaryOperator_Comma;
  if (cursor.kind == CXCursor_DeclRefExpr)
    t->is_read |= t->holds && clang_equalCursors(loops_variable(a, cursor), t->variable);
  if (cursor.kind == CXCursor_BreakStmt || cursor.kind == CXCursor_ContinueStmt ||
      cursor.kind == CXCursor_SwitchStmt)
    t->jumped |= t->holds;
  if (cursor.kind == CXCursor_CaseStmt || cursor.kind == CXCursor_DefaultStmt)
    t->holds |= t->jumped;
  t->holds |= cursor.kind == CXCursor_LabelStmt;
  // Any part of something else may be passed over.
  VEC_EACH (child, &children) {
    bool held = t->holds;
    follow(t, *child);
    t->holds |= held && !is_sequence;
  }
  t->holds |= cursor.kind == CXCursor_SwitchStmt && t->jumped;
  if (clang_equalCursors(cursor, t->variable)) t->holds = false;
}

bool loops_is_read_after(const loops_source *s, CXCursor function, loops_cursors statements,
                         CXCursor variable) {
  trace t = {.source = s, .region = statements, .variable = variable};
  follow(&t, function);
  return t.is_read;
}

const plan_expr *loops_constant(arena *a, CXCursor expression, const plan_type *type) {
  CXEvalResult result = clang_Cursor_Evaluate(expression);
  if (!result) return NULL;
  const plan_expr *value = NULL;
  if (clang_EvalResult_getKind(result) == CXEval_Float)
    value = plan_real(a, &plan_double, clang_EvalResult_getAsDouble(result));
  else if (clang_EvalResult_getKind(result) == CXEval_Int && clang_EvalResult_isUnsignedInt(result))
    value = plan_integer(a, &plan_ulong, (int64_t)clang_EvalResult_getAsUnsigned(result));
  else if (clang_EvalResult_getKind(result) == CXEval_Int)
    value = plan_integer(a, &plan_long, clang_EvalResult_getAsLongLong(result));
  clang_EvalResult_dispose(result);
  return value ? plan_cast(a, type, value) : NULL;
}

static double guess_variable(loops_source *s, CXCursor variable, int depth);

static double guess_value(loops_source *s, CXCursor expression, int depth) {
  if (clang_Cursor_isNull(expression) || depth > MOST_GUESS_DEPTH) return NAN;
  const plan_expr *value = loops_constant(s->arena, expression, &plan_double);
  if (value) return value->op == PLAN_REAL ? value->real : NAN;
  CXCursor bare = loops_bare(s->arena, expression);
  if (bare.kind != CXCursor_BinaryOperator)
    return guess_variable(s, loops_variable(s->arena, bare), depth + 1);
  loops_cursors sides = loops_children(s->arena, bare);
  double left = guess_value(s, sides.items[0], depth + 1);
  double right = guess_value(s, sides.items[1], depth + 1);
  switch (clang_getCursorBinaryOperatorKind(bare)) {
  case CXBinaryOperator_Add: return left + right;
  case CXBinaryOperator_Sub: return left - right;
  case CXBinaryOperator_Mul: return left * right;
  case CXBinaryOperator_Div: return right ? floor(left / right) : NAN;
  default: return NAN;
  }
}

static double guess_variable(loops_source *s, CXCursor variable, int depth) {
  if (clang_Cursor_isNull(variable)) return NAN;
  CXCursor function = clang_getCursorSemanticParent(variable);
  if (function.kind == CXCursor_FunctionDecl && use_of(s, function, variable)->is_changed)
    return NAN;
  if (variable.kind == CXCursor_VarDecl)
    return guess_value(s, clang_Cursor_getVarDeclInitializer(variable), depth);
  int place = clang_Cursor_getNumArguments(function) - 1;
  while (place > 0 && !clang_equalCursors(clang_Cursor_getArgument(function, place), variable))
    place--;
  double most = NAN;
  loops_cursors calls = calls_of(s, function);
  VEC_EACH (call, &calls) {
    double value = guess_value(s, clang_Cursor_getArgument(*call, place), depth + 1);
    if (isnan(value)) return NAN;
    most = fmax(most, value);
  }
  return most;
}

double loops_guess(loops_source *s, CXCursor variable) {
  return guess_variable(s, variable, 0);
}
