// Prints a result as a table, as CSV, as JSON or as facts.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "query/result.h"

enum { MOST_PADDING = 60, ROWS_BETWEEN_LOOKS = 4096 };

static query_value value_at(const query_result *r, uint32_t column, uint64_t row) {
  const query_format *f = r->formats[column];
  return query_decode(
      f, query_get(r->values[column], query_width(*f), r->order ? (uint64_t)r->order[row] : row));
}

static bool is_control(char c) {
  return (unsigned char)c < ' ' || c == 0x7f;
}

// Writes the text, unless `out` is NULL, with escapes for control characters and for those of
// `special`. Returns how many characters that takes.
static uint32_t write_escaped(FILE *out, query_text text, const char *special) {
  static const char known[] = "\n\r\t", letters[] = "nrt";
  uint32_t width = 0;
  for (const char *c = text.bytes; c < text.bytes + text.length; c++) {
    char escape[8] = {*c};
    const char *which = *c && is_control(*c) ? strchr(known, *c) : NULL;
    if (is_control(*c) && !which)
      snprintf(escape, sizeof escape, "\\u%04x", *c);
    else if (which || (*special && strchr(special, *c)))
      escape[0] = '\\', escape[1] = *(which ? &letters[which - known] : c);
    for (const char *e = escape; *e; e++) {
      width += (*e & 0xc0) != 0x80;
      if (out) putc_unlocked(*e, out);
    }
  }
  return width;
}

// An empty text is quoted, so that it differs from NULL.
static void write_csv(FILE *out, query_text text) {
  bool is_quoted = !text.length;
  for (uint32_t i = 0; i < text.length; i++)
    is_quoted |= text.bytes[i] == ',' || text.bytes[i] == '"' || is_control(text.bytes[i]);
  if (is_quoted) putc_unlocked('"', out);
  for (uint32_t i = 0; i < text.length; i++) {
    if (text.bytes[i] == '"') putc_unlocked('"', out);
    putc_unlocked(text.bytes[i], out);
  }
  if (is_quoted) putc_unlocked('"', out);
}

static void write_json(FILE *out, query_text text, bool is_quoted) {
  if (is_quoted) putc_unlocked('"', out);
  write_escaped(out, text, "\"\\");
  if (is_quoted) putc_unlocked('"', out);
}

static void write_padded(FILE *out, const query_result *r, uint32_t column, query_text text,
                         uint32_t width) {
  int padding = (int)(width - MIN_OF(write_escaped(NULL, text, ""), width));
  bool is_right = query_is_numeric(r->columns.items[column]->type);
  fprintf(out, "%s%*s", column ? " | " : "", is_right ? padding : 0, "");
  write_escaped(out, text, "");
  fprintf(out, "%*s", is_right || column + 1 == r->columns.count ? 0 : padding, "");
}

static query_text shown(const query_result *r, uint32_t column, query_value value,
                        char room[QUERY_SHOWN_BYTES]) {
  return value.is_null ? query_text_of("NULL")
                       : query_show(r->columns.items[column]->type, value, room);
}

static void write_cell(const query *q, const query_result *r, uint32_t column, query_value value,
                       uint32_t width) {
  char room[QUERY_SHOWN_BYTES];
  query_text text = shown(r, column, value, room);
  query_kind kind = r->columns.items[column]->type.kind;
  if (q->layout == QUERY_AS_TABLE) {
    write_padded(q->out, r, column, text, width);
  } else if (q->layout == QUERY_AS_JSON) {
    fputs(column ? "," : "{", q->out);
    write_json(q->out, query_text_of(r->names[column]), true);
    putc_unlocked(':', q->out);
    bool is_quoted = kind > QUERY_DOUBLE ||
                     (kind == QUERY_DOUBLE && !isfinite(query_unordered((int64_t)value.whole)));
    write_json(q->out, value.is_null ? query_text_of("null") : text, is_quoted && !value.is_null);
  } else {
    if (column) putc_unlocked(q->layout == QUERY_AS_CSV ? ',' : '\t', q->out);
    if (!value.is_null && q->layout == QUERY_AS_CSV) write_csv(q->out, text);
    if (!value.is_null && q->layout == QUERY_AS_FACTS) write_escaped(q->out, text, "");
  }
}

static void write_table_head(const query *q, const query_result *r, uint32_t *widths) {
  char room[QUERY_SHOWN_BYTES];
  for (uint32_t i = 0; i < r->columns.count; i++) {
    widths[i] = write_escaped(NULL, query_text_of(r->names[i]), "");
    for (uint64_t row = 0; row < r->rows && widths[i] < MOST_PADDING; row++) {
      uint32_t own = write_escaped(NULL, shown(r, i, value_at(r, i, row), room), "");
      widths[i] = MAX_OF(widths[i], MIN_OF(own, MOST_PADDING));
    }
    write_padded(q->out, r, i, query_text_of(r->names[i]), widths[i]);
  }
  for (uint32_t i = 0; i < r->columns.count; i++) {
    fputs(i ? "-+-" : "\n", q->out);
    for (uint32_t k = 0; k < widths[i]; k++) putc_unlocked('-', q->out);
  }
  putc_unlocked('\n', q->out);
}

void query_print(query *q, const query_result *r) {
  uint32_t *widths = ARENA_ARRAY(&q->arena, uint32_t, r->columns.count + 1);
  bool is_json = q->layout == QUERY_AS_JSON;
  if (q->layout == QUERY_AS_TABLE) write_table_head(q, r, widths);
  for (uint32_t i = 0; i < r->columns.count && q->layout == QUERY_AS_CSV; i++) {
    write_csv(q->out, query_text_of(r->names[i]));
    putc_unlocked(i + 1 < r->columns.count ? ',' : '\n', q->out);
  }
  if (is_json) putc_unlocked('[', q->out);
  for (uint64_t row = 0; row < r->rows; row++) {
    if (row % ROWS_BETWEEN_LOOKS == 0 && ferror(q->out)) return;
    if (row % ROWS_BETWEEN_LOOKS == 0 && *q->is_interrupted) query_fail(q, NULL, "interrupted");
    for (uint32_t i = 0; i < r->columns.count; i++)
      write_cell(q, r, i, value_at(r, i, row), widths[i]);
    if (!r->columns.count) fputs(is_json ? "{" : "()", q->out);
    fputs(!is_json ? "\n" : row + 1 < r->rows ? "},\n " : "}", q->out);
  }
  if (is_json) fputs("]\n", q->out);
  if (q->layout == QUERY_AS_TABLE)
    fprintf(q->out, "(%" PRIu64 " row%s)\n", r->rows, r->rows == 1 ? "" : "s");
}
