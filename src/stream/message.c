// The words of errors, and of what programs print.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stream/stream.h"

void stream_fail(stream_compiler *c, uint32_t line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(c->error->text, sizeof c->error->text, format, arguments);
  va_end(arguments);
  diag_prefix(c->error, "%s:%u", c->file, line);
  longjmp(c->escape, 1);
}

bool stream_describe_fault(const char *file, const plan_fault *fault, diag *error) {
  int value = fault->value, limit = fault->limit;
  switch (fault->site % STREAM_FAULTS) {
  case STREAM_INDEX: diag_fail(error, "index %d is outside an array of %d", value, limit); break;
  case STREAM_PEEKS:
    diag_fail(error, "the filter peeks at item %d of its input, but declares peek %d", value,
              limit);
    break;
  case STREAM_POPS: diag_fail(error, "the filter pops more than the %d it declares", limit); break;
  case STREAM_PUSHES:
    diag_fail(error, "the filter pushes more than the %d it declares", limit);
    break;
  case STREAM_FEW_PUSHES:
    diag_fail(error, "the filter declares push %d, but pushes %d", limit, value);
    break;
  default: diag_fail(error, "an integer is divided by zero");
  }
  return diag_prefix(error, "%s:%d", file, fault->site / STREAM_FAULTS);
}

// With the fewest digits, from six, that read back as the same number.
static const char *show_float(float value, bool is_imaginary, char *room) {
  const char *format = is_imaginary ? "%+.*g" : "%.*g";
  if (isnan(value)) return is_imaginary ? "+NaNi" : "NaN";
  if (isinf(value)) {
    snprintf(room, STREAM_NUMBER_BYTES, "%sInfinity", value < 0 ? "-" : is_imaginary ? "+" : "");
  } else {
    int length = 0;
    for (int digits = 6; digits <= 9 && (!length || strtof(room, NULL) != value); digits++)
      length = snprintf(room, STREAM_NUMBER_BYTES, format, digits, value);
    if (!strpbrk(room, ".e")) memcpy(room + length, ".0", sizeof ".0");
  }
  if (is_imaginary) memcpy(room + strlen(room), "i", sizeof "i");
  return room;
}

const char *stream_show(const stream_compiler *c, stream_shown how, int32_t bits,
                        char room[STREAM_NUMBER_BYTES]) {
  float value;
  memcpy(&value, &bits, sizeof value);
  switch (how) {
  case STREAM_SHOW_STRING: return c->strings.items[bits];
  case STREAM_SHOW_BOOLEAN: return bits ? "true" : "false";
  case STREAM_SHOW_INT: snprintf(room, STREAM_NUMBER_BYTES, "%d", bits); return room;
  default: return show_float(value, how == STREAM_SHOW_IMAGINARY, room);
  }
}
