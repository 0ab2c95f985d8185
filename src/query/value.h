// SQL's types, and single values of them on the host.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef __int128 query_huge;

// Everything but a double and a text is a whole number: of tenths, days or microseconds.
typedef enum query_kind {
  QUERY_UNKNOWN, // of a bare NULL
  QUERY_BOOLEAN,
  QUERY_INTEGER,
  QUERY_DECIMAL,
  QUERY_DOUBLE,
  QUERY_DATE,
  QUERY_TIMESTAMP,
  QUERY_INTERVAL, // only until it is added to a date
  QUERY_TEXT,
} query_kind;

typedef struct query_type {
  uint8_t kind;
  uint8_t size; // an integer's bits, or a decimal's digits
  uint8_t scale;
} query_type;

enum { QUERY_MOST_DIGITS = 38, QUERY_FIRST_DAY = -719162, QUERY_LAST_DAY = 2932896 };
#define QUERY_DAY 86400000000L // in microseconds
#define QUERY_TYPE(kind, ...) ((query_type){QUERY_##kind, .size = __VA_ARGS__ + 0})
#define QUERY_INT QUERY_TYPE(INTEGER, 32)
#define QUERY_BIGINT QUERY_TYPE(INTEGER, 64)
#define QUERY_HUGEINT QUERY_TYPE(INTEGER, 128)

typedef struct query_text {
  const char *bytes;
  uint32_t length;
} query_text;

// A double's `whole` is an integer of the same order.
typedef struct query_value {
  query_huge whole;
  query_text text;
  bool is_null;
} query_value;

bool query_same_type(query_type one, query_type other);
bool query_is_numeric(query_type type);
const char *query_type_name(arena *a, query_type type);
query_huge query_power_of_ten(unsigned exponent);
query_huge query_least(query_type type);
query_huge query_most(query_type type);

int64_t query_ordered(double x);
double query_unordered(int64_t x);
// Any number as a double.
double query_real_of(query_type type, query_huge whole);

int query_compare_texts(query_text one, query_text other);
query_text query_text_of(const char *string);

// The month is counted from January of the year 0.
int32_t query_month_start(int32_t months);
void query_civil(int32_t days, int32_t *months, int32_t *day);

// Reads any type but text, without checking its range. `point` is the decimal separator. A number
// with too many decimals is rounded.
bool query_parse(query_type type, query_text text, char point, query_huge *whole);
enum { QUERY_SHOWN_BYTES = 64 };
// The result is in `room`, unless it is a text.
query_text query_show(query_type type, query_value value, char room[QUERY_SHOWN_BYTES]);
