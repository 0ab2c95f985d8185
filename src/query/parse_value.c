// Values from their text, for files and for casts.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "query/value.h"

typedef struct cursor {
  const char *at, *end;
} cursor;

static bool take(cursor *c, char wanted) {
  bool is_there = c->at < c->end && *c->at == wanted;
  c->at += is_there;
  return is_there;
}

static bool at_digit(const cursor *c) {
  return c->at < c->end && (unsigned)(*c->at - '0') < 10;
}

// Returns -1 if there is no digit.
static int small_number(cursor *c, int most_digits) {
  int number = at_digit(c) ? 0 : -1;
  for (; most_digits-- && at_digit(c); c->at++) number = 10 * number + (*c->at - '0');
  return number;
}

// A number as digits and a power of ten. Digits past the 38th only raise the power.
typedef struct digits {
  query_huge mantissa;
  int exponent;
  bool is_negative;
} digits;

static bool read_digits(cursor *c, char point, digits *d) {
  *d = (digits){.is_negative = take(c, '-')};
  if (!d->is_negative) take(c, '+');
  int count = 0, significant = 0;
  uint64_t head = 0;
  for (bool is_fraction = false;; c->at++, count++) {
    if (!at_digit(c) && !is_fraction) is_fraction = take(c, point);
    if (!at_digit(c)) break;
    significant += significant || *c->at != '0';
    if (significant <= 19)
      d->mantissa = head = 10 * head + (uint64_t)(*c->at - '0');
    else if (significant <= QUERY_MOST_DIGITS)
      d->mantissa = 10 * d->mantissa + (*c->at - '0');
    d->exponent += (significant > QUERY_MOST_DIGITS) - is_fraction;
  }
  if (count && (take(c, 'e') || take(c, 'E'))) {
    bool falls = take(c, '-');
    if (!falls) take(c, '+');
    int power = small_number(c, 4);
    if (power < 0) return false;
    d->exponent += falls ? -power : power;
  }
  return count && c->at == c->end;
}

static bool parse_whole(cursor c, unsigned scale, char point, query_huge *whole) {
  digits d;
  if (!read_digits(&c, point, &d)) return false;
  int shift = d.mantissa ? d.exponent + (int)scale : 0;
  if (shift < 0) {
    query_huge unit = query_power_of_ten((unsigned)(shift < -QUERY_MOST_DIGITS ? 0 : -shift));
    d.mantissa =
        shift < -QUERY_MOST_DIGITS ? 0 : d.mantissa / unit + (d.mantissa % unit >= unit / 2);
  }
  for (; shift > 0; shift--)
    if (__builtin_mul_overflow(d.mantissa, 10, &d.mantissa)) return false;
  *whole = d.is_negative ? -d.mantissa : d.mantissa;
  return true;
}

static bool parse_double(cursor c, char point, query_huge *whole) {
  static const double exact[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  digits d;
  bool is_number = read_digits(&(cursor){c.at, c.end}, point, &d);
  if (is_number && d.mantissa < 1L << 53 && d.exponent <= 0 && d.exponent >= -15) {
    double x = (double)(int64_t)d.mantissa / exact[-d.exponent];
    *whole = query_ordered(d.is_negative ? -x : x);
    return true;
  }
  char copy[512], *end = NULL;
  size_t length = (size_t)(c.end - c.at);
  if (!length || length >= sizeof copy) return false;
  for (size_t i = 0; i < length; i++) copy[i] = (char)(c.at[i] == point ? '.' : c.at[i]);
  copy[length] = '\0';
  double x = strtod(copy, &end);
  *whole = query_ordered(x);
  return !*end && (is_number ? isfinite(x) : !strpbrk(copy, "0123456789("));
}

static bool parse_clock(cursor *c, int64_t *micros) {
  int hour = small_number(c, 2), minute = take(c, ':') ? small_number(c, 2) : -1;
  int second = take(c, ':') ? small_number(c, 2) : 0;
  *micros = ((hour * 60L + minute) * 60 + second) * 1000000;
  if (take(c, '.'))
    for (int64_t unit = 100000; at_digit(c); c->at++, unit /= 10) *micros += unit * (*c->at - '0');
  take(c, 'Z');
  return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60;
}

static bool parse_time(cursor c, bool keeps_clock, query_huge *whole) {
  const char *start = c.at;
  int year = small_number(&c, 4);
  char between = (char)(c.at == start + 4 && c.at < c.end && *c.at == '/' ? '/' : '-');
  int month = c.at == start + 4 && take(&c, between) ? small_number(&c, 2) : -1;
  int day = take(&c, between) ? small_number(&c, 2) : -1;
  if (year < 1 || month < 1 || month > 12 || day < 1) return false;
  int64_t days = query_month_start(12 * year + month - 1) + day - 1, micros = 0;
  if (day > 28 && days >= query_month_start(12 * year + month)) return false;
  if ((take(&c, ' ') || take(&c, 'T')) && !parse_clock(&c, &micros)) return false;
  *whole = keeps_clock ? days * QUERY_DAY + micros : days;
  return c.at == c.end;
}

static bool parse_boolean(cursor c, query_huge *whole) {
  static const char *const words[] = {"false", "true", "f", "t", "0", "1", "no", "yes"};
  size_t length = (size_t)(c.end - c.at);
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    *whole = i % 2;
    if (strlen(words[i]) == length && strncasecmp(words[i], c.at, length) == 0) return true;
  }
  return false;
}

bool query_parse(query_type type, query_text text, char point, query_huge *whole) {
  cursor c = {text.bytes, text.bytes + text.length};
  while (take(&c, ' ')) continue;
  while (c.end > c.at && c.end[-1] == ' ') c.end--;
  switch (type.kind) {
  case QUERY_BOOLEAN: return parse_boolean(c, whole);
  case QUERY_DOUBLE: return parse_double(c, point, whole);
  case QUERY_DATE:
  case QUERY_TIMESTAMP: return parse_time(c, type.kind == QUERY_TIMESTAMP, whole);
  default: return parse_whole(c, type.scale, point, whole);
  }
}
