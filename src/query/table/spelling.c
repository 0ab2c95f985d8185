// Numbers and dates as spreadsheets show them.
#include <stdlib.h>
#include <string.h>

#include "query/table/table.h"

static const char digits[] = "0123456789";

// The length of the mark between thousands that is here, or 0.
static size_t mark_at(const query_dialect *d, const char *at) {
  if (*at == (d->has_decimal_commas ? '.' : ','))
    return d->has_decimal_commas || d->separator != ';';
  return !strncmp(at, "\u00a0", 2) ? 2 : !strncmp(at, "\u202f", 3) ? 3 : *at == '\'';
}

static bool without_marks(const query_dialect *d, const char *text, char *room) {
  size_t sign = *text == '-', first = strspn(text + sign, digits), mark;
  const char *at = text + sign + first;
  if (!first || first > 3 || text[sign] == '0' || !mark_at(d, at)) return false;
  room = mempcpy(room, text, sign + first);
  for (; (mark = mark_at(d, at)); at += mark + 3) {
    if (strspn(at + mark, digits) != 3) return false;
    room = mempcpy(room, at + mark, 3);
  }
  memcpy(room, at, strlen(at) + 1);
  return true;
}

static long month_at(const char *at) {
  static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
  for (long month = 0; month < 12; month++)
    if (strncasecmp(at, names + 3 * month, 3) == 0) return month + 1;
  return 0;
}

// 31/12/2025, 12/31/2025, 31.12.2025 or 31 Dec 2025, and whatever follows.
static bool as_date(const char *text, unsigned order, char room[QUERY_SHOWN_BYTES],
                    unsigned *seen) {
  size_t length = strspn(text, digits);
  char mark = text[length];
  if (!length || length > 2 || !mark || !strchr("/.- ", mark)) return false;
  const char *middle = text + length + 1;
  long day = strtol(text, NULL, 10), month = month_at(middle);
  size_t width = month ? 3 : strspn(middle, digits);
  if (!width || width > (month ? 3 : 2) || (!month && mark == ' ') || middle[width] != mark ||
      strspn(middle + width + 1, digits) != 4)
    return false;
  if (!month) {
    month = strtol(middle, NULL, 10);
    unsigned own = day > 12 || mark == '.' ? QUERY_DAY_FIRST : month > 12 ? QUERY_MONTH_FIRST : 0;
    *seen |= own ? own : day != month ? QUERY_EITHER_FIRST : 0;
    if ((own ? own : order) == QUERY_MONTH_FIRST) month = day, day = strtol(middle, NULL, 10);
  }
  const char *year = middle + width + 1;
  return snprintf(room, QUERY_SHOWN_BYTES, "%.4s-%02ld-%02ld%s", year, month, day, year + 4) <
         QUERY_SHOWN_BYTES;
}

query_text query_respelled(const query_dialect *d, query_text text, unsigned order,
                           char room[QUERY_SHOWN_BYTES], unsigned *seen) {
  char own[QUERY_SHOWN_BYTES] = "";
  if (text.length < 5 || text.length >= sizeof own || memchr(text.bytes, 0, text.length))
    return text;
  memcpy(own, text.bytes, text.length);
  const char *start = own + strspn(own, " ");
  return as_date(start, order, room, seen) || without_marks(d, start, room) ? query_text_of(room)
                                                                            : text;
}
