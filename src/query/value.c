#include "query/value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "plan/text.h"

#define ORDERED_NAN 0x7ff8000000000000L

bool query_same_type(query_type one, query_type other) {
  return one.kind == other.kind && one.size == other.size && one.scale == other.scale;
}

bool query_is_numeric(query_type type) {
  return type.kind >= QUERY_INTEGER && type.kind <= QUERY_DOUBLE;
}

const char *query_type_name(arena *a, query_type type) {
  static const char *const names[] = {"NULL", "BOOLEAN",   "",         "",       "DOUBLE",
                                      "DATE", "TIMESTAMP", "INTERVAL", "VARCHAR"};
  static const char *const integers[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"};
  if (type.kind == QUERY_DECIMAL) return plan_format(a, "DECIMAL(%d,%d)", type.size, type.scale);
  return type.kind == QUERY_INTEGER ? integers[__builtin_ctz(type.size) - 3] : names[type.kind];
}

query_huge query_power_of_ten(unsigned exponent) {
  query_huge power = 1;
  while (exponent--) power *= 10;
  return power;
}

query_huge query_most(query_type type) {
  switch (type.kind) {
  case QUERY_BOOLEAN: return 1;
  case QUERY_INTEGER:
    return type.size > 64 ? query_power_of_ten(QUERY_MOST_DIGITS) - 1
                          : (query_huge)low_mask(type.size - 1U);
  case QUERY_DECIMAL: return query_power_of_ten(type.size) - 1;
  case QUERY_DOUBLE: return ORDERED_NAN;
  case QUERY_DATE: return QUERY_LAST_DAY;
  case QUERY_TIMESTAMP: return (QUERY_LAST_DAY + 1) * QUERY_DAY - 1;
  default: return 0;
  }
}

query_huge query_least(query_type type) {
  if (type.kind == QUERY_DATE) return QUERY_FIRST_DAY;
  if (type.kind == QUERY_TIMESTAMP) return QUERY_FIRST_DAY * QUERY_DAY;
  return type.kind == QUERY_BOOLEAN
             ? 0
             : -query_most(type) - (type.kind == QUERY_INTEGER && type.size <= 64);
}

int64_t query_ordered(double x) {
  int64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return isnan(x) ? ORDERED_NAN : bits < 0 ? -(bits & INT64_MAX) : bits;
}

double query_unordered(int64_t x) {
  uint64_t bits = x < 0 ? -(uint64_t)x | 1ULL << 63 : (uint64_t)x;
  double real;
  memcpy(&real, &bits, sizeof real);
  return real;
}

double query_real_of(query_type type, query_huge whole) {
  if (type.kind == QUERY_DOUBLE) return query_unordered((int64_t)whole);
  return (double)whole / (double)query_power_of_ten(type.scale);
}

int query_compare_texts(query_text one, query_text other) {
  uint32_t length = MIN_OF(one.length, other.length);
  int order = length ? memcmp(one.bytes, other.bytes, length) : 0;
  return order ? order : (one.length > other.length) - (one.length < other.length);
}

query_text query_text_of(const char *string) {
  return (query_text){string, (uint32_t)strlen(string)};
}

// These count years from March, so that a leap day is last.
int32_t query_month_start(int32_t months) {
  int32_t year = (months - 2) / 12, month = (months - 2) % 12;
  return 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719468;
}

void query_civil(int32_t days, int32_t *months, int32_t *day) {
  int32_t quarters = 4 * (days + 719468) + 3, within = quarters % 146097 | 3;
  int32_t of_year = within % 1461 / 4, month = (5 * of_year + 2) / 153;
  *months = 12 * (quarters / 146097 * 100 + within / 1461) + month + 2;
  *day = of_year - (153 * month + 2) / 5 + 1;
}

static query_text show_number(query_huge whole, unsigned scale, char *room) {
  char *end = room + QUERY_SHOWN_BYTES, *at = end;
  unsigned __int128 rest = whole < 0 ? -(unsigned __int128)whole : (unsigned __int128)whole;
  for (unsigned digits = 0; rest || digits <= scale; digits++) {
    if (digits && digits == scale) *--at = '.';
    unsigned __int128 tens = rest >> 64 ? rest / 10 : (uint64_t)rest / 10;
    *--at = (char)('0' + (int)(rest - 10 * tens));
    rest = tens;
  }
  if (whole < 0) *--at = '-';
  return (query_text){at, (uint32_t)(end - at)};
}

// The shortest that reads back as the same number.
static int show_double(double x, char *room) {
  if (!isfinite(x))
    return snprintf(room, QUERY_SHOWN_BYTES, "%s", isnan(x) ? "nan" : x < 0 ? "-inf" : "inf");
  int length = 0;
  for (int digits = 15; digits <= 17 && (!length || strtod(room, NULL) != x); digits++)
    length = snprintf(room, QUERY_SHOWN_BYTES, "%.*g", digits, x);
  if (fabs(x) >= 1e15 && fabs(x) < 1e16 && x == floor(x))
    return snprintf(room, QUERY_SHOWN_BYTES, "%.1f", x);
  return strpbrk(room, ".e") ? length : (int)(stpcpy(room + length, ".0") - room);
}

static int show_time(int64_t micros, bool has_clock, char *room) {
  int64_t days = micros / QUERY_DAY - (micros % QUERY_DAY < 0), rest = micros - days * QUERY_DAY;
  int32_t months, day, seconds = (int32_t)(rest / 1000000);
  query_civil((int32_t)days, &months, &day);
  int length =
      snprintf(room, QUERY_SHOWN_BYTES, "%04d-%02d-%02d", months / 12, months % 12 + 1, day);
  if (!has_clock) return length;
  length += snprintf(room + length, QUERY_SHOWN_BYTES / 2, " %02d:%02d:%02d.%06d",
                     seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, (int)(rest % 1000000));
  while (room[length - 1] == '0') length--;
  return length - (room[length - 1] == '.');
}

query_text query_show(query_type type, query_value value, char room[QUERY_SHOWN_BYTES]) {
  switch (type.kind) {
  case QUERY_TEXT: return value.text;
  case QUERY_BOOLEAN: return query_text_of(value.whole ? "true" : "false");
  case QUERY_DOUBLE:
    return (query_text){room, (uint32_t)show_double(query_unordered((int64_t)value.whole), room)};
  case QUERY_DATE:
    return (query_text){room, (uint32_t)show_time((int64_t)value.whole * QUERY_DAY, false, room)};
  case QUERY_TIMESTAMP:
    return (query_text){room, (uint32_t)show_time((int64_t)value.whole, true, room)};
  default: return show_number(value.whole, type.scale, room);
  }
}
