// Calls. A function of values alone stays a function; one that reaches memory is inlined.
#include <string.h>

#include "base/bits.h"
#include "loops/lower/lower.h"

enum { MOST_ARGUMENTS = 32 };

static bool is_among(const char *words, const char *name, size_t length) {
  for (const char *at = words; *at; at += strcspn(at, " ") + 1)
    if (strncmp(at, name, length) == 0 && at[length] == ' ') return true;
  return false;
}

// The name with or without the `f` of its float version.
static bool is_listed(const char *words, const char *name) {
  size_t length = strlen(name);
  return is_among(words, name, length) ||
         (length && name[length - 1] == 'f' && is_among(words, name, length - 1));
}

static const plan_expr *call_of(lowerer *l, CXCursor call, const plan_function *function) {
  const plan_expr *args[MOST_ARGUMENTS];
  uint32_t count = clang_Cursor_getNumArguments(call);
  for (uint32_t i = 0; i < count; i++) args[i] = lower_value(l, clang_Cursor_getArgument(call, i));
  plan_expr model = {.op = PLAN_CALL, .type = function->type, .function = function};
  return plan_rebuild(l->arena, &model, count, args);
}

static const plan_expr *library_call(lowerer *l, CXCursor call, CXCursor callee, const char *name) {
  static const char exact[] = "abs labs llabs fabs sqrt floor ceil trunc round rint nearbyint fmin "
                              "fmax fmod fma fdim copysign remainder lrint lround llrint llround "
                              "ldexp scalbn ";
  static const char rounded[] =
      "exp exp2 expm1 log log2 log10 log1p pow cbrt hypot sin cos tan asin "
      "acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma ";
  arena *a = l->arena;
  loops_source *s = l->region->source;
  const plan_context *c = l->region->context;
  if (strncmp(name, "__builtin_", 10) == 0) name += 10;
  const plan_expr *special =
      is_listed("inf huge_val nan ", name) ? loops_constant(a, call, lower_type(l, call)) : NULL;
  if (special) return special;
  if (is_among("expect ", name, strlen(name)))
    return lower_value(l, clang_Cursor_getArgument(call, 0));
  if (is_among("isnan ", name, strlen(name))) {
    const plan_expr *x = lower_value(l, clang_Cursor_getArgument(call, 0));
    return plan_binary(a, PLAN_NE, x, x);
  }
  bool is_exact = is_listed(exact, name);
  if ((!is_exact && !is_listed(rounded, name)) ||
      clang_getCursorType(callee).kind == CXType_FunctionNoProto)
    lower_refuse(l, call, "calls `%s`, which is not defined in this file", name);
  if (loops_has_word(s, "errno")) lower_refuse(l, call, "calls `%s`, which may set errno", name);
  if (!is_exact && c->is_exact && c->target == PLAN_CUDA)
    lower_refuse(l, call, "calls `%s`, whose last bits differ on a GPU", name);
  VEC_EACH (made, &s->made)
    if (clang_equalCursors(made->declaration, callee)) return call_of(l, call, made->thing);
  plan_function *function = ARENA_NEW(a, plan_function);
  *function = (plan_function){name, lower_type(l, call), .is_library = true, .is_exact = is_exact};
  VEC_PUSH(a, &s->made, (loops_made){callee, function});
  return call_of(l, call, function);
}

static plan_block body_of(lowerer *l, CXCursor definition) {
  loops_cursors parts = loops_children(l->arena, definition);
  VEC_PUSH(l->arena, &l->calls, definition);
  plan_block body = lower_block(l, parts.items[parts.count - 1]);
  l->calls.count--;
  return body;
}

static plan_var *bind_parameter(lowerer *l, CXCursor parameter) {
  arena *a = l->arena;
  plan_var *var =
      plan_new_var(a, loops_spelling(a, parameter), lower_type(l, parameter), PLAN_LOCAL);
  if (!*var->name) var->name = "unused";
  VEC_PUSH(a, &l->scope, (lower_binding){parameter, {.value = plan_ref(a, var)}, false});
  return var;
}

static plan_function *new_function(const lowerer *caller, CXCursor definition, const char *name) {
  arena *a = caller->arena;
  jmp_buf escape;
  lowerer l = {caller->region, a, &escape, .is_in_function = true, .depth = caller->depth};
  VEC_EACH (outer, &caller->calls) VEC_PUSH(a, &l.calls, *outer);
  if (setjmp(escape)) return NULL;
  plan_function *function = ARENA_NEW(a, plan_function);
  function->type = lower_type_or_null(&l, clang_getCursorResultType(definition));
  if (!function->type) return NULL;
  for (int i = 0; i < clang_Cursor_getNumArguments(definition); i++) {
    plan_var *parameter = bind_parameter(&l, clang_Cursor_getArgument(definition, i));
    VEC_PUSH(a, &function->parameters, parameter);
  }
  function->body = body_of(&l, definition);
  // Integer arithmetic is inlined, so that it can be seen through in subscripts.
  if (plan_is_integer(function->type) && !plan_block_has(function->body, PLAN_FOR) &&
      !plan_block_has(function->body, PLAN_WHILE) && function->body.count <= 4)
    return NULL;
  function->name = loops_new_name(l.region->source, plan_format(a, "%s_pure", name));
  return function;
}

static const plan_function *function_of(lowerer *l, CXCursor definition, const char *name) {
  loops_source *s = l->region->source;
  VEC_EACH (made, &s->made)
    if (clang_equalCursors(made->declaration, definition)) return made->thing;
  plan_function *function = new_function(l, definition, name);
  VEC_PUSH(l->arena, &s->made, (loops_made){definition, function});
  return function;
}

static const plan_expr *inlined(lowerer *l, CXCursor call, CXCursor definition, const char *name) {
  arena *a = l->arena;
  int count = clang_Cursor_getNumArguments(call);
  lower_place given[MOST_ARGUMENTS];
  for (int i = 0; i < count; i++) {
    CXCursor argument = clang_Cursor_getArgument(call, i);
    given[i] = lower_is_pointer(loops_type(clang_Cursor_getArgument(definition, i)))
                   ? lower_pointer(l, argument)
                   : (lower_place){.value = lower_value(l, argument)};
  }
  uint32_t mark = l->scope.count;
  for (int i = 0; i < count; i++) {
    CXCursor parameter = clang_Cursor_getArgument(definition, i);
    if (lower_is_pointer(loops_type(parameter)))
      lower_bind_pointer(l, parameter, given[i]);
    else
      lower_add(l, plan_assign(a, plan_ref(a, bind_parameter(l, parameter)), given[i].value));
  }
  const plan_expr *outer = l->result, *result = NULL;
  if (loops_type(call).kind != CXType_Void)
    result = plan_ref(
        a, plan_new_var(a, plan_format(a, "%s_result", name), lower_type(l, call), PLAN_LOCAL));
  l->result = result;
  plan_block body = body_of(l, definition);
  l->result = outer, l->scope.count = mark;
  if (!lower_without_jumps(a, &body, PLAN_RETURN))
    lower_refuse(l, call, "calls `%s`, which returns from inside a loop", name);
  // The rest of the caller's expression may already have been put together.
  plan_uses uses = plan_uses_in(a, body);
  VEC_EACH (use, &uses)
    if (result && use->is_write &&
        (use->ref->var->role != PLAN_LOCAL || loops_outer_of(l->region, use->ref->var)))
      lower_refuse(l, call, "calls `%s`, which is not pure: it changes `%s`", name,
                   use->ref->var->name);
  for (int i = 0; result && i < count; i++) {
    const plan_var *var = given[i].value ? plan_root(given[i].value)->var : given[i].array;
    if (lower_is_pointer(loops_type(clang_Cursor_getArgument(definition, i))) && var &&
        plan_block_writes(body, var))
      lower_refuse(l, call, "calls `%s`, which is not pure: it changes `%s`", name, var->name);
  }
  plan_append(a, l->block, body);
  return result;
}

const plan_expr *lower_call(lowerer *l, CXCursor call) {
  CXCursor callee = clang_getCursorReferenced(call), definition = clang_getCursorDefinition(callee);
  if (callee.kind != CXCursor_FunctionDecl) lower_refuse(l, call, "calls through a pointer");
  const char *name = loops_spelling(l->arena, callee);
  int count = clang_Cursor_getNumArguments(call);
  if (count > MOST_ARGUMENTS) lower_refuse(l, call, "passes over %d arguments", MOST_ARGUMENTS);
  if (clang_Cursor_isNull(definition) ||
      clang_Location_isInSystemHeader(clang_getCursorLocation(definition)))
    return library_call(l, call, callee, name);
  if (clang_Cursor_isVariadic(definition) || clang_Cursor_getNumArguments(definition) != count)
    lower_refuse(l, call, "calls `%s`, which takes any number of arguments", name);
  VEC_EACH (outer, &l->calls)
    if (clang_equalCursors(*outer, definition))
      lower_refuse(l, call, "calls `%s`, which calls itself", name);
  const plan_function *function = function_of(l, definition, name);
  return function ? call_of(l, call, function) : inlined(l, call, definition, name);
}
