// Constants, the names of types, and casts.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "query/sql/sql.h"

static const query_expr *number(query *q, const char *at, const char *digits) {
  const char *point = strchr(digits, '.');
  size_t count = strlen(digits) - (*digits == '-') - (point != NULL);
  query_type type = point ? (query_type){QUERY_DECIMAL, (uint8_t)count, (uint8_t)strlen(point + 1)}
                          : QUERY_HUGEINT;
  if (count > QUERY_MOST_DIGITS || strpbrk(digits, "eE")) type = QUERY_TYPE(DOUBLE);
  query_huge whole = 0;
  if (!query_parse(type, query_text_of(digits), '.', &whole))
    query_fail(q, at, "this number is out of range");
  return query_whole(q, type.kind == QUERY_INTEGER && whole == (int64_t)whole ? QUERY_BIGINT : type,
                     whole);
}

const query_expr *query_literal_of(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *at = query_place(s, body);
  const json_t *value = QUERY_GET(body, "sval");
  if (value)
    return query_constant(q, QUERY_TYPE(TEXT),
                          (query_value){.text = query_text_of(query_string(value, "sval"))});
  if ((value = QUERY_GET(body, "fval"))) return number(q, at, query_string(value, "fval"));
  if ((value = QUERY_GET(body, "boolval")))
    return query_whole(q, QUERY_TYPE(BOOLEAN), json_object_size(value));
  if (QUERY_GET(body, "isnull")) return query_null(q, QUERY_TYPE(UNKNOWN));
  if (!(value = QUERY_GET(body, "ival"))) query_refuse(s, body, "a string of bits");
  if (json_object_size(value) || *at != '-')
    return query_whole(q, QUERY_INT, json_integer_value(QUERY_GET(value, "ival")));
  const query_token *t = query_token_at(s->text, at); // the tree has lost a negative number
  while (t->length && !isdigit((unsigned char)*t->at)) t++;
  return query_whole(q, QUERY_INT, -strtol(t->at, NULL, 10));
}

static int64_t modifier(query_scope *s, const json_t *type_name, size_t index, int64_t otherwise) {
  const json_t *body =
      query_body(json_array_get(QUERY_GET(type_name, "typmods"), index), "A_Const");
  return body ? (int64_t)query_literal_of(s, body)->value.whole : otherwise;
}

query_type query_type_named(query_scope *s, const json_t *type_name) {
  static const struct {
    const char *names;
    query_kind kind;
    uint8_t size;
  } types[] = {{" bool boolean ", QUERY_BOOLEAN, 0},
               {" tinyint int1 ", QUERY_INTEGER, 8},
               {" int2 short ", QUERY_INTEGER, 16},
               {" int4 int integer int32 ", QUERY_INTEGER, 32},
               {" int8 bigint long int64 ", QUERY_INTEGER, 64},
               {" hugeint ", QUERY_INTEGER, 128},
               {" numeric ", QUERY_DECIMAL, 0},
               {" double float8 float4 ", QUERY_DOUBLE, 0},
               {" date ", QUERY_DATE, 0},
               {" timestamp datetime ", QUERY_TIMESTAMP, 0},
               {" interval ", QUERY_INTERVAL, 0},
               {" varchar bpchar text string ", QUERY_TEXT, 0}};
  const char *name = query_word(QUERY_GET(type_name, "names"), -1),
             *spaced = plan_format(&s->q->arena, " %s ", name);
  if (QUERY_GET(type_name, "arrayBounds")) query_refuse(s, type_name, "an array type");
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    if (!strstr(types[i].names, spaced)) continue;
    if (types[i].kind != QUERY_DECIMAL) return (query_type){types[i].kind, .size = types[i].size};
    int64_t digits = modifier(s, type_name, 0, 18),
            scale = modifier(s, type_name, 1, QUERY_GET(type_name, "typmods") ? 0 : 3);
    if (digits < 1 || digits > QUERY_MOST_DIGITS || scale < 0 || scale > digits)
      query_fail(s->q, query_place(s, type_name),
                 "a DECIMAL has 1 to %d digits, and at most that many decimals", QUERY_MOST_DIGITS);
    return (query_type){QUERY_DECIMAL, (uint8_t)digits, (uint8_t)scale};
  }
  query_refuse(s, type_name, plan_format(&s->q->arena, "the type %.100s", name));
}

// A number, with its unit after the literal; or pairs of a number and a unit.
static const query_expr *interval(query_scope *s, const json_t *type_name, const query_expr *e) {
  static const char *const units[] = {
      [1] = "month", "year", "day", [10] = "hour", "minute", "second"};
  query *q = s->q;
  const char *at = query_place(s, type_name), *given = NULL;
  int64_t fields = modifier(s, type_name, 0, 0);
  for (size_t i = 0; i < COUNT_OF(units); i++)
    if (fields == 1 << i) given = units[i];
  if (e->op != QUERY_CONSTANT || e->type.kind != QUERY_TEXT || e->value.is_null ||
      (fields && !given))
    query_refuse(s, type_name, "this form of INTERVAL");
  char *rest = arena_string(&q->arena, e->value.text.bytes, e->value.text.length);
  const query_expr *sum = NULL;
  do {
    const char *start = rest;
    int64_t count = strtoll(start, &rest, 10);
    const char *unit = rest + strspn(rest, " ");
    size_t length = strcspn(unit, " ");
    const query_expr *span =
        rest == start
            ? NULL
            : query_interval(q, at, query_whole(q, QUERY_BIGINT, count),
                             length || !given ? arena_string(&q->arena, unit, length) : given);
    if (!span)
      query_fail(q, at, "an INTERVAL must be whole numbers with units, such as '1 year 2 days'");
    sum = sum ? query_operate(q, at, "+", sum, span) : span;
    rest = (char *)unit + length + strspn(unit + length, " ");
  } while (*rest);
  return sum;
}

const query_expr *query_bind_cast(query_scope *s, const json_t *body) {
  const json_t *type_name = QUERY_GET(body, "typeName");
  query_type type = query_type_named(s, type_name);
  const query_expr *e = query_bind_expression(s, QUERY_GET(body, "arg"));
  return type.kind == QUERY_INTERVAL ? interval(s, type_name, e)
                                     : query_cast(s->q, query_place(s, body), e, type);
}
