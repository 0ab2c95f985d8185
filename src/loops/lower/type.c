// Types, shapes and initialisers.
#include <string.h>

#include "base/bits.h"
#include "loops/lower/lower.h"

enum { MOST_INITIALISED = 4096 };

bool lower_is_pointer(CXType type) {
  return type.kind == CXType_Pointer || loops_is_array(type);
}

static uint32_t alignment_of(const plan_type *type) {
  uint32_t most = type->class == PLAN_RECORD ? 1 : type->bytes;
  VEC_EACH (field, &type->fields) most = MAX_OF(most, alignment_of(field->type));
  return most;
}

// Ours is declared anew, so it must have the layout that its fields give it.
static bool add_fields(lowerer *l, CXCursor declaration, plan_type *record) {
  loops_cursors members = loops_children(l->arena, declaration);
  uint64_t end = 0;
  VEC_EACH (member, &members) {
    if (member->kind != CXCursor_FieldDecl) continue;
    CXType type = loops_type(*member);
    plan_field field = {.name = loops_spelling(l->arena, *member)};
    if (type.kind == CXType_ConstantArray) {
      field.count = (uint32_t)clang_getArraySize(type);
      type = clang_getCanonicalType(clang_getArrayElementType(type));
    }
    field.type = type.kind == CXType_Pointer ? &plan_ulong : lower_type_or_null(l, type);
    if (!field.type || clang_Cursor_isBitField(*member)) return false;
    uint32_t alignment = alignment_of(field.type);
    end = (end + alignment - 1) / alignment * alignment;
    if ((long long)end * 8 != clang_Cursor_getOffsetOfField(*member)) return false;
    end += (uint64_t)MAX_OF(field.count, 1) * field.type->bytes;
    VEC_PUSH(l->arena, &record->fields, field);
  }
  uint32_t alignment = alignment_of(record);
  return end && (end + alignment - 1) / alignment * alignment == record->bytes;
}

static const plan_type *record_type(lowerer *l, CXType type) {
  loops_source *s = l->region->source;
  CXCursor declaration = clang_getCursorDefinition(clang_getTypeDeclaration(type));
  if (declaration.kind != CXCursor_StructDecl) return NULL;
  VEC_EACH (made, &s->made)
    if (clang_equalCursors(made->declaration, declaration)) return made->thing;
  plan_type *record = ARENA_NEW(l->arena, plan_type);
  *record = (plan_type){.class = PLAN_RECORD, .bytes = (uint32_t)clang_Type_getSizeOf(type)};
  if (!add_fields(l, declaration, record)) return NULL;
  const char *name = loops_spelling(l->arena, declaration);
  if (!*name || strchr(name, ' ')) name = "unnamed";
  record->name = plan_format(l->arena, "struct %s",
                             loops_new_name(s, plan_format(l->arena, "%s_fields", name)));
  VEC_PUSH(l->arena, &s->made, (loops_made){declaration, record});
  return record;
}

const plan_type *lower_type_or_null(lowerer *l, CXType type) {
  static const plan_type *const scalars[] = {
      [CXType_Bool] = &plan_bool,        [CXType_Char_S] = &plan_char,
      [CXType_Char_U] = &plan_uchar,     [CXType_SChar] = &plan_schar,
      [CXType_UChar] = &plan_uchar,      [CXType_Short] = &plan_short,
      [CXType_UShort] = &plan_ushort,    [CXType_Int] = &plan_int,
      [CXType_UInt] = &plan_uint,        [CXType_Long] = &plan_long,
      [CXType_ULong] = &plan_ulong,      [CXType_LongLong] = &plan_llong,
      [CXType_ULongLong] = &plan_ullong, [CXType_Float] = &plan_float,
      [CXType_Double] = &plan_double};
  type = clang_getCanonicalType(type);
  if (clang_isVolatileQualifiedType(type)) return NULL;
  if (type.kind == CXType_Enum)
    return lower_type_or_null(l, clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type)));
  if (type.kind == CXType_Record) return record_type(l, type);
  const plan_type *scalar = type.kind < COUNT_OF(scalars) ? scalars[type.kind] : NULL;
  return scalar && clang_Type_getSizeOf(type) == scalar->bytes ? scalar : NULL;
}

static const plan_type *supported(lowerer *l, CXCursor cursor, CXType type) {
  const plan_type *own = lower_type_or_null(l, type);
  if (!own)
    lower_refuse(l, cursor, "uses a value of type `%s`", loops_type_spelling(l->arena, type));
  return own;
}

const plan_type *lower_type(lowerer *l, CXCursor cursor) {
  return supported(l, cursor, clang_getCursorType(cursor));
}

// The variable that gave an array its size may have changed since, so the array itself is asked.
static const plan_expr *variable_size(lowerer *l, CXCursor cursor, const plan_var *var,
                                      const char *path) {
  arena *a = l->arena;
  if (!path) lower_refuse(l, cursor, "declares an array of variable size");
  const char *text = plan_format(a, "(long)(sizeof %s / sizeof %s[0])", path, path);
  loops_outer outer = {.path = text, .root = clang_getNullCursor()};
  plan_var *size = lower_outer(l, cursor, outer, &plan_long)->var;
  size->name = plan_format(a, "%s_size%u", var->name, var->rank);
  return plan_ref(a, size);
}

void lower_shape(lowerer *l, CXCursor cursor, CXType type, plan_var *var, const char *path) {
  for (type = clang_getCanonicalType(type); loops_is_array(type); var->rank++) {
    if (clang_isVolatileQualifiedType(type)) lower_refuse(l, cursor, "uses a volatile array");
    if (var->rank == PLAN_MOST_RANK)
      lower_refuse(l, cursor, "uses an array of more than %d dimensions", PLAN_MOST_RANK);
    if (type.kind == CXType_ConstantArray)
      var->sizes[var->rank] = plan_number(l->arena, clang_getArraySize(type));
    else if (type.kind == CXType_VariableArray)
      var->sizes[var->rank] = variable_size(l, cursor, var, path);
    else if (var->rank)
      lower_refuse(l, cursor, "uses rows of unknown size");
    type = clang_getCanonicalType(clang_getArrayElementType(type));
    if (path) path = plan_format(l->arena, "%s[0]", path);
  }
  var->type = supported(l, cursor, type);
}

// The items of a list in braces, each of which must stand for one whole part.
static loops_cursors items_of(lowerer *l, CXCursor value, int64_t parts) {
  loops_cursors items = {0};
  if (!clang_Cursor_isNull(value) && value.kind != CXCursor_InitListExpr)
    lower_refuse(l, value, "has an initialiser without all its braces");
  if (!clang_Cursor_isNull(value)) items = loops_children(l->arena, value);
  VEC_EACH (item, &items)
    if (loops_type(*item).kind == CXType_Void || items.count > parts)
      lower_refuse(l, value, "has an initialiser with designators, or without all its braces");
  if (parts > MOST_INITIALISED) lower_refuse(l, value, "initialises a long array");
  // {0} clears anything.
  if (items.count == 1 && loops_bare(l->arena, items.items[0]).kind == CXCursor_IntegerLiteral &&
      plan_is_number(loops_constant(l->arena, loops_bare(l->arena, items.items[0]), &plan_long), 0))
    items.count = 0;
  return items;
}

void lower_initialise(lowerer *l, lower_place place, CXCursor value, lower_filler *each) {
  arena *a = l->arena;
  CXCursor none = clang_getNullCursor();
  if (place.field ? !place.count : place.array && place.count < place.array->rank) {
    int64_t size = place.field ? place.field->count : place.array->sizes[place.count]->integer;
    loops_cursors items = items_of(l, value, size);
    place.count++;
    for (uint32_t i = 0; i < size; i++) {
      place.subscripts[place.count - 1] = plan_number(a, i);
      lower_initialise(l, place, i < items.count ? items.items[i] : none, each);
    }
    return;
  }
  const plan_expr *target = lower_load(l, value, place);
  if (target->type->class != PLAN_RECORD ||
      (!clang_Cursor_isNull(value) && value.kind != CXCursor_InitListExpr))
    return each(l, target, value);
  loops_cursors items = items_of(l, value, target->type->fields.count);
  for (uint32_t i = 0; i < target->type->fields.count; i++)
    lower_initialise(l, lower_field(a, target, &target->type->fields.items[i]),
                     i < items.count ? items.items[i] : none, each);
}

void lower_store_initial(lowerer *l, const plan_expr *target, CXCursor value) {
  const plan_expr *e =
      clang_Cursor_isNull(value) ? plan_number(l->arena, 0) : lower_value(l, value);
  if (e->type != target->type && target->type->class == PLAN_RECORD)
    lower_refuse(l, value, "has an initialiser without all its braces");
  lower_add(l, plan_assign(l->arena, target, e));
}
