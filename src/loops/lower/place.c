// Lvalues and pointers. A pointer is followed at compile time, to an array and an offset in it.
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "loops/lower/lower.h"

static lower_binding *binding_of(lowerer *l, CXCursor variable) {
  for (uint32_t i = l->scope.count; i--;)
    if (clang_equalCursors(l->scope.items[i].variable, variable)) return &l->scope.items[i];
  return NULL;
}

static const char *name_for(arena *a, const char *path) {
  plan_text name = {0};
  for (const char *c = path; *c; c++) {
    if (isalnum((unsigned char)*c) || *c == '_')
      VEC_PUSH(a, &name, *c);
    else if (name.count && c[1] && name.items[name.count - 1] != '_')
      VEC_PUSH(a, &name, '_');
  }
  return plan_string(a, name);
}

// A NULL type asks for the array that the path is or points to.
loops_outer *lower_outer(lowerer *l, CXCursor cursor, loops_outer outer, const plan_type *type) {
  loops_region *r = l->region;
  if (l->is_in_function) lower_refuse(l, cursor, "reaches outside a function");
  VEC_EACH (known, &r->outers)
    if (strcmp(known->path, outer.path) == 0 && (known->var->role == PLAN_BUFFER) == !type)
      return known;
  outer.var =
      plan_new_var(l->arena, name_for(l->arena, outer.path), type, type ? PLAN_LOCAL : PLAN_BUFFER);
  bool is_whole = strcmp(outer.var->name, outer.path) == 0;
  outer.guess =
      is_whole && type && plan_is_integer(type) ? loops_guess(r->source, outer.root) : NAN;
  outer.var->is_apart = is_whole;
  outer.is_exposed = outer.guard || (!clang_Cursor_isNull(outer.root) &&
                                     loops_is_exposed(r->source, r->function, outer.root));
  VEC_PUSH(l->arena, &r->outers, outer);
  return &r->outers.items[r->outers.count - 1];
}

// clang gives a parameter the array type that it was written with.
static bool is_true_array(lowerer *l, const lower_place *place) {
  return loops_is_array(place->type) &&
         !(place->outer.root.kind == CXCursor_ParmDecl &&
           strcmp(loops_spelling(l->arena, place->outer.root), place->outer.path) == 0);
}

static CXType target_type(CXType type) {
  return clang_getCanonicalType(loops_is_array(type) ? clang_getArrayElementType(type)
                                                     : clang_getPointeeType(type));
}

static plan_var *buffer_of(lowerer *l, CXCursor cursor, const lower_place *place) {
  arena *a = l->arena;
  plan_var *var = lower_outer(l, cursor, place->outer, NULL)->var;
  if (var->type) return var;
  const char *path = place->outer.path;
  CXType element = target_type(place->type);
  if (clang_isVolatileQualifiedType(place->type))
    lower_refuse(l, cursor, "uses a volatile pointer");
  if (element.kind == CXType_Pointer) {
    if (l->region->context->target == PLAN_CUDA)
      lower_refuse(l, cursor, "reaches the rows of `%s` through pointers, which a GPU cannot",
                   path);
    var->rank = 2, var->has_rows = true, var->is_apart = false;
    if (loops_is_array(target_type(element))) lower_refuse(l, cursor, "uses pointers to arrays");
    lower_shape(l, cursor, target_type(element), var, NULL);
  } else if (is_true_array(l, place)) {
    lower_shape(l, cursor, place->type, var, path);
  } else {
    var->rank = 1;
    var->is_apart &= place->outer.root.kind == CXCursor_ParmDecl &&
                     place->type.kind == CXType_Pointer &&
                     clang_isRestrictQualifiedType(place->type);
    lower_shape(l, cursor, element, var, plan_format(a, "%s[0]", path));
  }
  // Only a pointer can be changed by a store.
  if (is_true_array(l, place)) loops_outer_of(l->region, var)->is_exposed = false;
  return var;
}

static lower_place in_array(lowerer *l, CXCursor cursor, lower_place place) {
  if (!place.is_target) return place;
  return (lower_place){
      .array = buffer_of(l, cursor, &place), .subscripts = {plan_number(l->arena, 0)}, .count = 1};
}

static lower_place moved(lowerer *l, CXCursor cursor, lower_place place, plan_op op,
                         const plan_expr *offset) {
  arena *a = l->arena;
  place = in_array(l, cursor, place);
  if (!place.count) lower_refuse(l, cursor, "moves a pointer that is not into an array");
  if (offset->type->class != PLAN_SIGNED || offset->type->bytes < 4)
    offset = plan_cast(a, offset->type->bytes < 4 ? &plan_int : &plan_long, offset);
  const plan_expr **last = &place.subscripts[place.count - 1];
  *last = op == PLAN_ADD && plan_is_number(*last, 0)
              ? offset
              : plan_binary(a, op, plan_cast(a, &plan_long, *last), offset);
  return place;
}

// What an object of array or pointer type points to.
static lower_place decayed(lowerer *l, CXCursor cursor, lower_place place) {
  if (place.is_target) place = in_array(l, cursor, place);
  if (place.outer.path) {
    place.is_target = true;
    return is_true_array(l, &place) ? in_array(l, cursor, place) : place;
  }
  if (place.field ? place.count || loops_type(cursor).kind == CXType_Pointer
                  : !place.array || place.count == place.array->rank)
    lower_refuse(l, cursor, "follows a pointer that it has loaded");
  place.subscripts[place.count++] = plan_number(l->arena, 0);
  return place;
}

lower_place lower_field(arena *a, const plan_expr *record, const plan_field *field) {
  if (field->count) return (lower_place){.value = record, .field = field};
  plan_expr model = {.op = PLAN_FIELD, .type = field->type, .field = field};
  return (lower_place){.value = plan_rebuild(a, &model, 1, &record)};
}

static lower_place along_path(lowerer *l, lower_place place, const char *path, CXType type) {
  loops_outer *outer = &place.outer;
  if (place.is_target)
    outer->guard =
        outer->guard ? plan_format(l->arena, "%s && %s", outer->guard, outer->path) : outer->path;
  outer->path = path;
  place.type = type, place.is_target = false;
  return place;
}

// Whether the region mentions the record other than to pick a field.
static bool is_used_whole(lowerer *l, CXCursor variable) {
  int balance = 0;
  VEC_EACH (statement, &l->region->statements) {
    loops_cursors names = loops_find(l->arena, *statement, CXCursor_DeclRefExpr);
    loops_cursors members = loops_find(l->arena, *statement, CXCursor_MemberRefExpr);
    VEC_EACH (name, &names)
      balance += (int)clang_equalCursors(loops_variable(l->arena, *name), variable);
    VEC_EACH (member, &members)
      balance -= (int)clang_equalCursors(
          loops_variable(l->arena, loops_children(l->arena, *member).items[0]), variable);
  }
  return balance;
}

static lower_place member_of(lowerer *l, CXCursor cursor) {
  arena *a = l->arena;
  CXCursor base = loops_children(a, cursor).items[0], field = clang_getCursorReferenced(cursor);
  const char *name = loops_spelling(a, cursor);
  if (clang_Cursor_isBitField(field) || !*name ||
      clang_getCursorSemanticParent(field).kind != CXCursor_StructDecl ||
      clang_Cursor_isAnonymousRecordDecl(clang_getCursorSemanticParent(field)))
    lower_refuse(l, cursor, "uses a bit-field, or a member of a union or of an unnamed struct");
  lower_place place =
      lower_is_pointer(loops_type(base)) ? lower_pointer(l, base) : lower_object(l, base);
  if (place.outer.path)
    return along_path(
        l, place, plan_format(a, "%s%s%s", place.outer.path, place.is_target ? "->" : ".", name),
        loops_type(cursor));
  const plan_expr *record = lower_load(l, base, place);
  VEC_EACH (own, &record->type->fields)
    if (strcmp(own->name, name) == 0) return lower_field(a, record, own);
  lower_refuse(l, cursor, "uses the field `%s`", name);
}

static void add_to_table(lowerer *l, const plan_expr *target, CXCursor value) {
  const plan_expr *e = clang_Cursor_isNull(value)
                           ? plan_cast(l->arena, target->type, plan_number(l->arena, 0))
                           : loops_constant(l->arena, value, target->type);
  plan_var *table = target->var;
  if (e && (e->op == PLAN_INTEGER || e->op == PLAN_REAL)) VEC_PUSH(l->arena, &table->values, e);
}

// A small array of constants goes into the code.
static plan_var *table_of(lowerer *l, CXCursor variable) {
  enum { MOST_TABLE_BYTES = 1024 };
  CXCursor definition = clang_getCursorDefinition(variable);
  CXCursor value = clang_Cursor_getVarDeclInitializer(definition);
  CXType type = loops_type(definition);
  if (value.kind != CXCursor_InitListExpr || type.kind != CXType_ConstantArray ||
      !clang_isConstQualifiedType(type) || clang_Type_getSizeOf(type) > MOST_TABLE_BYTES)
    return NULL;
  plan_var *table = plan_new_var(l->arena, loops_spelling(l->arena, variable), NULL, PLAN_TABLE);
  lowerer attempt = *l;
  jmp_buf escape;
  attempt.escape = &escape;
  if (setjmp(escape)) return NULL;
  lower_shape(&attempt, variable, type, table, NULL);
  if (table->type->class == PLAN_RECORD) return NULL;
  lower_initialise(&attempt, (lower_place){.array = table}, value, add_to_table);
  return table->values.count * table->type->bytes == clang_Type_getSizeOf(type) ? table : NULL;
}

plan_var *lower_table(lowerer *l, CXCursor variable) {
  loops_source *s = l->region->source;
  if (!loops_is_array(loops_type(variable)) || variable.kind == CXCursor_ParmDecl) return NULL;
  VEC_EACH (made, &s->made)
    if (clang_equalCursors(made->declaration, variable)) return made->thing;
  plan_var *table = table_of(l, variable);
  VEC_PUSH(l->arena, &s->made, (loops_made){variable, table});
  return table;
}

// Whether the name of a callee's variable means the same just before the region.
static bool is_visible(lowerer *l, CXCursor variable) {
  loops_region *r = l->region;
  arena *a = l->arena;
  if (clang_getCursorLexicalParent(variable).kind != CXCursor_TranslationUnit ||
      (loops_is_own(r->source, variable) && loops_start(variable) > loops_start(r->function)))
    return false;
  const char *name = loops_spelling(a, variable);
  for (int pass = 0; pass < 2; pass++) {
    loops_cursors own = loops_find(a, r->function, pass ? CXCursor_VarDecl : CXCursor_ParmDecl);
    VEC_EACH (other, &own)
      if (strcmp(loops_spelling(a, *other), name) == 0) return false;
  }
  return true;
}

lower_place lower_variable(lowerer *l, CXCursor use, CXCursor variable) {
  const char *name = loops_spelling(l->arena, variable);
  const lower_binding *binding = binding_of(l, variable);
  if (binding && !binding->is_pointer) return binding->place;
  plan_var *table = lower_table(l, variable);
  if (table) return (lower_place){.array = table};
  bool is_moved = binding;
  VEC_EACH (other, &l->moved) is_moved |= clang_equalCursors(*other, variable);
  if (is_moved) lower_refuse(l, use, "changes the pointer `%s`", name);
  if (l->calls.count && !is_visible(l, variable))
    lower_refuse(l, use, "calls a function that uses `%s`, which the loop cannot name", name);
  CXCursor definition = clang_getCursorDefinition(variable);
  lower_place place = {.outer = {.path = name, .root = variable},
                       .type = loops_type(clang_Cursor_isNull(definition) ? variable : definition)};
  if (place.type.kind == CXType_Record && is_used_whole(l, variable) &&
      lower_type_or_null(l, place.type))
    return (lower_place){.value = lower_load(l, use, place)};
  return place;
}

static lower_place object_of(lowerer *l, CXCursor cursor) {
  arena *a = l->arena;
  loops_cursors parts = loops_children(a, cursor);
  CXCursor variable = loops_variable(a, cursor);
  if (!clang_Cursor_isNull(variable)) return lower_variable(l, cursor, variable);
  if (cursor.kind == CXCursor_MemberRefExpr) return member_of(l, cursor);
  if (cursor.kind == CXCursor_ArraySubscriptExpr) {
    int base = !lower_is_pointer(loops_type(parts.items[0]));
    lower_place place = lower_pointer(l, parts.items[base]);
    return moved(l, cursor, place, PLAN_ADD, lower_value(l, parts.items[!base]));
  }
  if (clang_getCursorUnaryOperatorKind(cursor) == CXUnaryOperator_Deref)
    return lower_pointer(l, parts.items[0]);
  if (loops_type(cursor).kind == CXType_Record)
    return (lower_place){.value = lower_keep(l, "record", lower_value(l, cursor))};
  lower_refuse(l, cursor, "uses a pointer whose target is not known");
}

lower_place lower_object(lowerer *l, CXCursor lvalue) {
  lower_enter(l, lvalue);
  lower_place place = object_of(l, loops_bare(l->arena, lvalue));
  l->depth--;
  return place;
}

// Rows of variable size are the same only if they come from one declaration.
static bool is_same_type(CXType one, CXType other) {
  if (clang_equalTypes(clang_getUnqualifiedType(one), clang_getUnqualifiedType(other))) return true;
  return loops_is_array(one) && loops_is_array(other) && clang_getArraySize(one) > 0 &&
         clang_getArraySize(one) == clang_getArraySize(other) &&
         is_same_type(target_type(one), target_type(other));
}

static lower_place pointer_of(lowerer *l, CXCursor expression) {
  arena *a = l->arena;
  CXCursor cursor = loops_bare(a, expression);
  loops_cursors parts = loops_children(a, cursor);
  CXCursor inner = cursor.kind == CXCursor_CStyleCastExpr ? parts.items[parts.count - 1] : cursor;
  if (!lower_is_pointer(loops_type(inner)) ||
      !is_same_type(target_type(loops_type(expression)), target_type(loops_type(inner))))
    lower_refuse(l, cursor, "converts a pointer");
  if (cursor.kind == CXCursor_CStyleCastExpr) return lower_pointer(l, inner);
  const lower_binding *binding = binding_of(l, loops_variable(a, cursor));
  if (binding && binding->is_pointer) return binding->place;
  enum CXBinaryOperatorKind op = clang_getCursorBinaryOperatorKind(cursor);
  if (op == CXBinaryOperator_Add || op == CXBinaryOperator_Sub) {
    int base = !lower_is_pointer(loops_type(parts.items[0]));
    lower_place place = lower_pointer(l, parts.items[base]);
    return moved(l, cursor, place, op == CXBinaryOperator_Add ? PLAN_ADD : PLAN_SUB,
                 lower_value(l, parts.items[!base]));
  }
  enum CXUnaryOperatorKind unary = clang_getCursorUnaryOperatorKind(cursor);
  if (unary == CXUnaryOperator_AddrOf) return lower_object(l, parts.items[0]);
  if (op || (unary && unary != CXUnaryOperator_Deref)) lower_refuse(l, cursor, "steps a pointer");
  return decayed(l, cursor, lower_object(l, cursor));
}

lower_place lower_pointer(lowerer *l, CXCursor expression) {
  lower_enter(l, expression);
  lower_place place = pointer_of(l, expression);
  l->depth--;
  return place;
}

const plan_expr *lower_load(lowerer *l, CXCursor cursor, lower_place place) {
  arena *a = l->arena;
  if (place.is_target)
    place =
        along_path(l, place, plan_format(a, "(*%s)", place.outer.path), target_type(place.type));
  if (place.outer.path)
    return plan_ref(a, lower_outer(l, cursor, place.outer, lower_type(l, cursor))->var);
  if (place.field && place.count) {
    plan_expr model = {.op = PLAN_FIELD, .type = place.field->type, .field = place.field};
    return plan_rebuild(a, &model, 2, (const plan_expr *[]){place.value, place.subscripts[0]});
  }
  if (place.field || (place.array && place.count < place.array->rank))
    lower_refuse(l, cursor, "uses a pointer as a value");
  return place.array ? plan_element(a, place.array, place.subscripts) : place.value;
}

// The same object, whatever its subscripts' variables become.
static const plan_expr *pinned(lowerer *l, const char *name, const plan_expr *object) {
  const plan_expr *args[PLAN_MOST_RANK];
  for (uint32_t i = 0; i < object->count; i++)
    args[i] = object->op == PLAN_FIELD && !i ? pinned(l, name, object->args[i])
                                             : lower_keep(l, name, object->args[i]);
  return plan_rebuild(l->arena, object, object->count, args);
}

void lower_bind_pointer(lowerer *l, CXCursor variable, lower_place target) {
  const char *name = plan_format(l->arena, "%s_at", loops_spelling(l->arena, variable));
  for (uint32_t d = 0; d < target.count; d++)
    if (target.subscripts[d]->op != PLAN_INTEGER)
      target.subscripts[d] = lower_keep(l, name, target.subscripts[d]);
  if (target.value) target.value = pinned(l, name, target.value);
  VEC_PUSH(l->arena, &l->scope, (lower_binding){variable, target, true});
}

// A pointer that is set once in a block is known to the end of it, and must not be used beyond.
void lower_assign_pointer(lowerer *l, CXCursor target, CXCursor value) {
  loops_region *r = l->region;
  CXCursor variable = loops_variable(l->arena, target);
  if (clang_Cursor_isNull(variable)) lower_refuse(l, target, "stores a pointer");
  lower_place place = lower_pointer(l, value);
  bool is_free = !binding_of(l, variable) && !l->calls.count;
  VEC_EACH (outer, &r->outers) is_free &= !clang_equalCursors(outer->root, variable);
  VEC_EACH (other, &l->scope) is_free &= !clang_equalCursors(other->place.outer.root, variable);
  if (!is_free || loops_is_exposed(r->source, r->function, variable) ||
      loops_is_read_after(r->source, r->function, r->statements, variable))
    lower_refuse(l, target, "changes the pointer `%s`", loops_spelling(l->arena, variable));
  VEC_PUSH(l->arena, &l->moved, variable);
  lower_bind_pointer(l, variable, place);
}
