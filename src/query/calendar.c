// Dates, timestamps and intervals, as arithmetic on days and months.
#include <string.h>

#include "base/bits.h"
#include "query/algebra.h"

typedef struct unit {
  const char *name;
  int64_t months, micros;
} unit;

static const unit *unit_named(const char *name) {
  static const unit units[] = {
      {"century", 1200, 0},   {"decade", 120, 0},       {"year", 12, 0},
      {"quarter", 3, 0},      {"month", 1, 0},          {"week", 0, 7 * QUERY_DAY},
      {"day", 0, QUERY_DAY},  {"hour", 0, 3600000000},  {"minute", 0, 60000000},
      {"second", 0, 1000000}, {"millisecond", 0, 1000}, {"microsecond", 0, 1}};
  for (size_t i = 0; i < COUNT_OF(units); i++) {
    size_t length = strlen(units[i].name);
    if (strncasecmp(name, units[i].name, length) == 0 &&
        (!name[length] || strcasecmp(name + length, "s") == 0))
      return &units[i];
  }
  return NULL;
}

typedef struct builder {
  query *q;
  const char *at;
} builder;

static const query_expr *with(builder b, query_op op, const query_expr *x, const query_expr *y) {
  return QUERY_MAKE(b.q, b.at, op, QUERY_BIGINT, x, y);
}

static const query_expr *by(builder b, query_op op, const query_expr *x, int64_t constant) {
  return with(b, op, x, query_whole(b.q, QUERY_BIGINT, constant));
}

static const query_expr *remainder_of(builder b, const query_expr *x, int64_t divisor) {
  return by(b, QUERY_MOD, by(b, QUERY_ADD, by(b, QUERY_MOD, x, divisor), divisor), divisor);
}

static const query_expr *civil(builder b, const char *name, const query_expr *x) {
  return query_make(b.q, (query_expr){QUERY_CALENDAR, QUERY_BIGINT, .at = b.at, .name = name},
                    QUERY_ARGS(x));
}

static const query_expr *as(builder b, query_kind kind, const query_expr *x) {
  if (x->type.kind < QUERY_DATE && x->type.kind)
    query_fail(b.q, b.at, "type mismatch: a date is needed, not %s",
               query_type_name(&b.q->arena, x->type));
  return query_cast(b.q, b.at, x, (query_type){.kind = kind});
}

// Since January of the year 0.
static const query_expr *months_of(builder b, const query_expr *time) {
  const query_expr *date = as(b, QUERY_DATE, time);
  return by(
      b, QUERY_SUB,
      with(b, QUERY_ADD, by(b, QUERY_MUL, civil(b, "year", date), 12), civil(b, "month", date)), 1);
}

static const query_expr *timestamp(builder b, const query_expr *days) {
  return as(b, QUERY_TIMESTAMP, QUERY_MAKE(b.q, b.at, QUERY_RETYPE, QUERY_TYPE(DATE), days));
}

const query_expr *query_interval(query *q, const char *at, const query_expr *count,
                                 const char *name) {
  const unit *u = unit_named(name);
  builder b = {q, at};
  const query_expr *zero = query_whole(q, QUERY_BIGINT, 0);
  if (!u) return NULL;
  count = query_cast(q, at, count, QUERY_BIGINT);
  return QUERY_MAKE(q, at, QUERY_SPAN, QUERY_TYPE(INTERVAL),
                    u->months ? by(b, QUERY_MUL, count, u->months) : zero,
                    u->micros ? by(b, QUERY_MUL, count, u->micros) : zero);
}

const query_expr *query_span_length(query *q, const char *at, const query_expr *span) {
  builder b = {q, at};
  return with(b, QUERY_ADD, by(b, QUERY_MUL, span->args[0], 30 * QUERY_DAY), span->args[1]);
}

static bool is_zero(const query_expr *e) {
  return e->op == QUERY_CONSTANT && !e->value.is_null && !e->value.whole;
}

// A day that the new month lacks becomes its last.
const query_expr *query_add_interval(query *q, const char *at, const query_expr *time,
                                     const query_expr *span) {
  builder b = {q, at};
  const query_expr *result = as(b, QUERY_TIMESTAMP, time);
  if (!is_zero(span->args[0])) {
    const query_expr *months = with(b, QUERY_ADD, months_of(b, time), span->args[0]);
    const query_expr *day = by(b, QUERY_SUB,
                               with(b, QUERY_ADD, civil(b, "month_start", months),
                                    civil(b, "day", as(b, QUERY_DATE, time))),
                               1);
    const query_expr *last =
        by(b, QUERY_SUB, civil(b, "month_start", by(b, QUERY_ADD, months, 1)), 1);
    const query_expr *clock = remainder_of(b, result, QUERY_DAY);
    result = timestamp(b, query_if(q, at, QUERY_TEST(q, QUERY_LT, day, last), day, last));
    if (time->type.kind != QUERY_DATE)
      result = QUERY_MAKE(q, at, QUERY_ADD, result->type, result, clock);
  }
  return is_zero(span->args[1]) ? result
                                : QUERY_MAKE(q, at, QUERY_ADD, result->type, result, span->args[1]);
}

// How many whole units have begun since a fixed time. Weeks start on Mondays.
static const query_expr *units_of(builder b, const unit *u, const query_expr *time) {
  if (u->months) return by(b, QUERY_FLOOR, months_of(b, time), u->months);
  if (u->micros > QUERY_DAY)
    return by(b, QUERY_FLOOR, by(b, QUERY_ADD, as(b, QUERY_DATE, time), 3), 7);
  return by(b, QUERY_FLOOR, as(b, QUERY_TIMESTAMP, time), u->micros);
}

static const query_expr *truncated(builder b, const unit *u, const query_expr *time) {
  const query_expr *count = units_of(b, u, time);
  if (u->months) return timestamp(b, civil(b, "month_start", by(b, QUERY_MUL, count, u->months)));
  if (u->micros > QUERY_DAY) return timestamp(b, by(b, QUERY_SUB, by(b, QUERY_MUL, count, 7), 3));
  return QUERY_MAKE(b.q, b.at, QUERY_MUL, QUERY_TYPE(TIMESTAMP), count,
                    query_whole(b.q, QUERY_BIGINT, u->micros));
}

static const query_expr *day_of_year(builder b, const query_expr *date) {
  return with(b, QUERY_SUB, date,
              civil(b, "month_start", by(b, QUERY_MUL, civil(b, "year", date), 12)));
}

// NULL if there is no such part.
static const query_expr *part_of(builder b, const char *name, const query_expr *time) {
  const unit *u = unit_named(name);
  bool is_weekday = !strcasecmp(name, "dow") || !strcasecmp(name, "dayofweek"),
       is_iso = !strcasecmp(name, "isodow");
  bool is_of_year = !strcasecmp(name, "doy") || !strcasecmp(name, "dayofyear");
  if (time->op == QUERY_SPAN && (strcasecmp(name, "epoch") != 0 || !is_zero(time->args[0])))
    query_fail(b.q, b.at, "of an INTERVAL, only the epoch of one without months is supported");
  if (time->op == QUERY_SPAN)
    return query_operate(b.q, b.at, "/", time->args[1], query_whole(b.q, QUERY_INT, 1000000));
  if (!strcasecmp(name, "epoch"))
    return query_operate(b.q, b.at, "/", by(b, QUERY_ADD, as(b, QUERY_TIMESTAMP, time), 0),
                         query_whole(b.q, QUERY_INT, 1000000));
  if (!is_weekday && !is_iso && !is_of_year &&
      (!u || u->months > 12 || (u->micros && u->micros < 1000000)))
    return NULL;
  const query_expr *date = as(b, QUERY_DATE, time);
  if (!u)
    return by(b, QUERY_ADD,
              is_of_year ? day_of_year(b, date)
                         : remainder_of(b, by(b, QUERY_ADD, date, is_iso ? 3 : 4), 7),
              !is_weekday);
  if (u->months == 3) return by(b, QUERY_FLOOR, by(b, QUERY_ADD, civil(b, "month", date), 2), 3);
  if (u->months || u->micros == QUERY_DAY) return civil(b, u->name, date);
  if (u->micros < QUERY_DAY)
    return remainder_of(b, units_of(b, u, time), *u->name == 'h' ? 24 : 60);
  // A week belongs to the year of its Thursday.
  const query_expr *thursday = QUERY_MAKE(b.q, b.at, QUERY_RETYPE, QUERY_TYPE(DATE),
                                          by(b, QUERY_MUL, units_of(b, u, time), 7));
  return by(b, QUERY_ADD, by(b, QUERY_FLOOR, day_of_year(b, thursday), 7), 1);
}

static const query_expr *formatted(builder b, const query_expr *time, const query_expr *format) {
  query_text text = format->value.text;
  if (format->op != QUERY_CONSTANT || format->type.kind != QUERY_TEXT)
    query_fail(b.q, b.at, "the format of a date must be a constant");
  for (uint32_t i = 0; i < text.length; i++)
    if (text.bytes[i] == '%' && (++i == text.length || !strchr("aAbBdHIjmMpSuwyY%", text.bytes[i])))
      query_fail(b.q, b.at, "the format %%%.*s is not supported", i < text.length, text.bytes + i);
  query_expr call = {QUERY_TEXT_CALL, QUERY_TYPE(TEXT), .at = b.at,
                     .function = query_text_function_named("strftime")};
  return query_make(
      b.q, call,
      QUERY_ARGS(time->type.kind == QUERY_DATE ? time : as(b, QUERY_TIMESTAMP, time), format));
}

// NULL if there is no such function.
static const query_expr *other_function(builder b, const char *name, query_exprs args) {
  const query_expr *const *x = args.items;
  if (args.count == 2 && !strcmp(name, "date_add"))
    return query_operate(b.q, b.at, "+", x[0], x[1]);
  if (args.count == 2 && !strcmp(name, "strftime")) return formatted(b, x[0], x[1]);
  if (args.count == 1 && (!strcmp(name, "dayname") || !strcmp(name, "monthname")))
    return formatted(
        b, x[0],
        query_constant(b.q, QUERY_TYPE(TEXT),
                       (query_value){.text = query_text_of(*name == 'd' ? "%A" : "%B")}));
  if (args.count != 1 || strcmp(name, "last_day") != 0) return NULL;
  return QUERY_MAKE(b.q, b.at, QUERY_SUB, QUERY_TYPE(DATE),
                    civil(b, "month_start", by(b, QUERY_ADD, months_of(b, x[0]), 1)),
                    query_whole(b.q, QUERY_INT, 1));
}

const query_expr *query_date_function(query *q, const char *at, const char *name,
                                      query_exprs args) {
  builder b = {q, at};
  const query_expr *other = other_function(b, name, args);
  if (other || args.count == 1) return other ? other : part_of(b, name, args.items[0]);
  bool takes_part =
      !strcmp(name, "extract") || !strcmp(name, "date_part") || !strcmp(name, "datepart");
  bool truncates = !strcmp(name, "date_trunc"),
       subtracts = !strcmp(name, "date_diff") || !strcmp(name, "datediff");
  if (!(takes_part || truncates || subtracts) || args.count != 2U + subtracts) return NULL;
  const query_expr *first = args.items[0];
  if (first->op != QUERY_CONSTANT || first->type.kind != QUERY_TEXT)
    query_fail(q, at, "the part of a date must be a constant, such as 'year'");
  const char *part = arena_string(&q->arena, first->value.text.bytes, first->value.text.length);
  const unit *u = unit_named(part);
  const query_expr *result = takes_part  ? part_of(b, part, args.items[1])
                             : !u        ? NULL
                             : truncates ? truncated(b, u, args.items[1])
                                         : NULL;
  if (subtracts && u && u->micros > QUERY_DAY)
    result = by(
        b, QUERY_DIV,
        with(b, QUERY_SUB, as(b, QUERY_DATE, args.items[2]), as(b, QUERY_DATE, args.items[1])), 7);
  else if (subtracts && u)
    result = with(b, QUERY_SUB, units_of(b, u, args.items[2]), units_of(b, u, args.items[1]));
  if (!result) query_fail(q, at, "the date part '%.100s' is not supported", part);
  return result;
}
