// How a file is written: its separator, its line ends and its header; and the cutting of a line.
#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "base/bits.h"
#include "query/table/table.h"

enum { SNIFFED_LINES = 50, LONGEST_FIRST_LINE = 256 << 20 };

bool query_fail_at(const query_table *t, const char *at, diag *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->text, sizeof error->text, format, arguments);
  va_end(arguments);
  size_t line = 1;
  char end = (char)(t->dialect.line_end ? t->dialect.line_end : '\n');
  for (const char *c = t->text; (c = memchr(c, end, (size_t)(at - c))); c++) line++;
  return diag_prefix(error, "%s:%zu", t->path, line);
}

// `at` is at the opening quote. Returns what follows the closing one, or NULL.
static const char *read_quoted(const char *at, const char *end, query_cell *cell) {
  const char *close = at + 1;
  for (; (close = memchr(close, '"', (size_t)(end - close))) && close + 1 < end && close[1] == '"';
       close += 2)
    cell->has_doubled_quotes = true;
  if (!close) return NULL;
  cell->text = (query_text){at + 1, (uint32_t)(close - at - 1)};
  cell->is_quoted = true;
  return close + 1;
}

int32_t query_split_line(const query_dialect *d, const char **at, const char *end,
                         query_cell *cells, uint32_t room) {
  const char *c = *at, separator = d->separator, line_end = d->line_end;
  for (uint32_t count = 0;; c++) {
    query_cell cell = {.text.bytes = c};
    if (d->has_quotes && c < end && *c == '"') {
      if (!(c = read_quoted(c, end, &cell))) return -1;
      while (c < end && *c != line_end && (*c == ' ' || *c == '\r')) c++;
      if (c < end && *c != separator && *c != line_end) return -1;
    } else {
      while (c < end && *c != separator && *c != line_end) c++;
      cell.text.length = (uint32_t)(c - cell.text.bytes);
      cell.text.length -= cell.text.length && c[-1] == '\r' && (c == end || *c == line_end);
    }
    if (count < room) cells[count] = cell;
    count += count <= QUERY_MOST_FIELDS;
    if (c < end && *c == separator) continue;
    *at = c + (c < end);
    bool is_empty = !cell.text.length && !cell.is_quoted;
    return (int32_t)count -
           (is_empty && (count == 1 || (d->ends_with_separator && count == d->fields + 1)));
  }
}

query_text query_unquoted(arena *a, query_cell cell) {
  if (!cell.has_doubled_quotes) return cell.text;
  char *bytes = arena_alloc(a, cell.text.length);
  uint32_t length = 0;
  for (uint32_t i = 0; i < cell.text.length; i += 1 + (cell.text.bytes[i] == '"'))
    bytes[length++] = cell.text.bytes[i];
  return (query_text){bytes, length};
}

// A number that starts with 0 or +, as a postcode or a telephone number does, stays a text.
query_type query_infer(const query_dialect *d, query_text text, char *point) {
  while (text.length && *text.bytes == ' ') text.bytes++, text.length--;
  while (text.length && text.bytes[text.length - 1] == ' ') text.length--;
  if (!text.length) return QUERY_TYPE(TEXT);
  const char *c = text.bytes + (*text.bytes == '-'), *end = text.bytes + text.length, *digits = c;
  query_huge whole;
  while (c < end && isdigit((unsigned char)*c)) c++;
  if (c == digits + 4 && c < end && (*c == '-' || *c == '/')) {
    query_type type = text.length > 10 ? QUERY_TYPE(TIMESTAMP) : QUERY_TYPE(DATE);
    return query_parse(type, text, '.', &whole) ? type : QUERY_TYPE(TEXT);
  }
  if ((c > digits + 1 && *digits == '0') || *text.bytes == '+') return QUERY_TYPE(TEXT);
  if (c == end && c > digits &&
      (c - digits < 19 || (c - digits == 19 && query_parse(QUERY_BIGINT, text, '.', &whole) &&
                           whole == (int64_t)whole)))
    return QUERY_BIGINT;
  char own = (char)(c < end && *c == ',' && d->separator == ';' ? ',' : '.');
  if (query_parse(QUERY_TYPE(DOUBLE), text, own, &whole)) {
    if (c < end && *c == own) *point = own;
    return QUERY_TYPE(DOUBLE);
  }
  return text.length > 3 && query_parse(QUERY_TYPE(BOOLEAN), text, '.', &whole)
             ? QUERY_TYPE(BOOLEAN)
             : QUERY_TYPE(TEXT);
}

// The fields of the first line, times the share of the next ones that have as many.
static double score_of(query_dialect d, const char *at, const char *end) {
  int32_t first = query_split_line(&d, &at, end, NULL, 0), lines = 1, alike = 1;
  for (int32_t count = first; count >= 0 && at < end && lines < SNIFFED_LINES;)
    if ((count = query_split_line(&d, &at, end, NULL, 0))) lines++, alike += count == first;
  return first < 2 ? 0 : 1e6 * alike / lines + first;
}

static bool ends_in(const query_table *t, const char *ending) {
  const char *dot = strrchr(t->path, '.');
  return dot && strcasecmp(dot, ending) == 0;
}

static const char *sniff(query_table *t) {
  query_dialect *d = &t->dialect;
  const char *at = t->text, *end = at + t->size;
  bool is_csv = ends_in(t, ".csv"), is_tbl = ends_in(t, ".tbl"),
       is_facts = !is_csv && !is_tbl && !ends_in(t, ".tsv");
  *d = (query_dialect){is_csv   ? ','
                       : is_tbl ? '|'
                                : '\t',
                       '\n', !is_tbl && !is_facts, is_tbl, .has_nulls = !is_facts};
  if (!memchr(at, '\n', t->size) && memchr(at, '\r', t->size)) d->line_end = '\r';
  if (t->size >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0) at += 3;
  bool is_told =
      is_csv && end - at > 5 && strncasecmp(at, "sep=", 4) == 0 && (at[5] == '\r' || at[5] == '\n');
  if (is_told) d->separator = at[4], at += 5;
  while (at < end && (*at == '\r' || *at == '\n') && d->has_quotes) at++;
  if (t->separator) d->separator = t->separator;
  for (const char *other = ";\t|"; *other && is_csv && !is_told && !t->separator; other++) {
    query_dialect tried = *d;
    tried.separator = *other;
    if (score_of(tried, at, end) > score_of(*d, at, end)) *d = tried;
  }
  return at;
}

static const char *name_of(query_table *t, query_cell cell) {
  query_text text = query_unquoted(&t->arena, cell);
  while (text.length && isspace((unsigned char)*text.bytes)) text.bytes++, text.length--;
  while (text.length && isspace((unsigned char)text.bytes[text.length - 1])) text.length--;
  return arena_string(&t->arena, text.bytes, text.length);
}

static bool is_value(const query_dialect *d, query_text text) {
  char room[QUERY_SHOWN_BYTES];
  return query_infer(d, query_respelled(d, text, 0, room, &(unsigned){0}), &(char){0}).kind !=
         QUERY_TEXT;
}

// A declared table has a header if the first line has its names, in any order, or has texts in all
// its other columns.
static void match_declaration(query_table *t, const query_cell *cells) {
  query_dialect *d = &t->dialect;
  uint32_t named = 0, typed = 0, misfits = 0;
  VEC_EACH (declared, &t->declaration) {
    query_field field = *declared;
    const query_cell *own = &cells[t->fields.count];
    for (field.place = 0;
         field.place < d->fields && strcasecmp(name_of(t, cells[field.place]), field.name) != 0;)
      field.place++;
    named += field.place < d->fields;
    if (field.declared.kind != QUERY_TEXT && field.declared.kind && t->fields.count < d->fields &&
        own->text.length)
      typed++, misfits += !is_value(d, own->text) &&
                          !query_parse(field.declared, own->text, '.', &(query_huge){0}) &&
                          !query_parse(field.declared, own->text, ',', &(query_huge){0});
    VEC_PUSH(&t->arena, &t->fields, field);
  }
  bool is_named = named == t->fields.count && d->has_nulls;
  d->has_header = is_named || t->has_header || (d->has_quotes && typed && misfits == typed);
  for (uint32_t i = 0; i < t->fields.count && !is_named; i++) t->fields.items[i].place = i;
  if (!is_named) d->fields = t->fields.count;
}

// A first line is data if it has a number or a date above another of the same kind, and no text
// above one.
static bool looks_like_header(query_table *t, const query_cell *cells, const char *next) {
  const query_dialect *d = &t->dialect;
  query_cell *below = ARENA_ARRAY(&t->arena, query_cell, d->fields);
  query_split_line(d, &next, t->text + t->size, below, d->fields);
  bool has_value = false;
  for (uint32_t i = 0; i < d->fields; i++) {
    if (cells[i].text.length && !is_value(d, cells[i].text) && is_value(d, below[i].text))
      return true;
    has_value |= is_value(d, cells[i].text);
  }
  return !has_value && d->has_quotes;
}

// What the lines after the first tell.
typedef struct sample {
  const char *header; // a line of only texts, with values in the next and none before it; or NULL
  bool ends_empty;    // each of them
} sample;

static sample look_below(query_table *t, const char *at) {
  query_dialect *d = &t->dialect, whole = *d, commas = {.has_decimal_commas = true};
  query_cell *cells = ARENA_ARRAY(&t->arena, query_cell, QUERY_MOST_FIELDS);
  const char *end = t->text + t->size, *texts = NULL;
  sample s = {.ends_empty = at < end};
  bool has_had_values = false;
  whole.ends_with_separator = false;
  for (int line = 0; line < SNIFFED_LINES && at < end; line++) {
    const char *start = at;
    int32_t count = query_split_line(&whole, &at, end, cells, QUERY_MOST_FIELDS), values = 0,
            blanks = 0;
    if (count < 0 || count > QUERY_MOST_FIELDS) break;
    for (int32_t i = 0; i < count; i++) {
      char point = 0, room[QUERY_SHOWN_BYTES];
      query_infer(d, query_respelled(&commas, cells[i].text, 0, room, &(unsigned){0}), &point);
      d->has_decimal_commas |= point == ',';
      values += is_value(d, cells[i].text), blanks += !cells[i].text.length;
    }
    if (count > 1) s.ends_empty &= !cells[count - 1].text.length;
    if (values && !has_had_values) s.header = texts;
    has_had_values |= values, texts = count > 1 && !blanks ? start : NULL;
  }
  return s;
}

static void name_fields(query_table *t, const query_cell *cells) {
  map seen = {0};
  for (uint32_t i = 0; i < t->dialect.fields; i++) {
    const char *name = t->dialect.has_header ? name_of(t, cells[i]) : "";
    if (!*name)
      name = plan_format(&t->arena, t->dialect.fields > 10 ? "column%02u" : "column%u", i);
    uintptr_t uses = (*map_insert(&t->arena, &seen, name, strlen(name)))++;
    VEC_PUSH(&t->arena, &t->fields,
             (query_field){uses ? plan_format(&t->arena, "%s_%u", name, (unsigned)uses) : name,
                           .place = i});
  }
}

bool query_read_header(query_table *t, diag *error) {
  if (t->size > LONGEST_FIRST_LINE && !memchr(t->text, '\n', LONGEST_FIRST_LINE) &&
      !memchr(t->text, '\r', LONGEST_FIRST_LINE))
    return query_fail_at(t, t->text, error, "this line is longer than %d MiB",
                         LONGEST_FIRST_LINE >> 20);
  query_dialect *d = &t->dialect;
  const char *start = sniff(t), *next = start, *end = t->text + t->size;
  query_cell *cells = ARENA_ARRAY(&t->arena, query_cell, QUERY_MOST_FIELDS + 1);
  int32_t count = query_split_line(d, &next, end, cells, QUERY_MOST_FIELDS + 1);
  if (count < 0)
    return query_fail_at(t, start, error, "a quoted field does not end at a separator");
  if (count > QUERY_MOST_FIELDS)
    return query_fail_at(t, start, error, "there are more than %d columns", QUERY_MOST_FIELDS);
  if (memchr(start, 0, (size_t)(next - start)))
    return query_fail_at(t, start, error, "this is not text; save the table as CSV");
  if (!count && !t->declaration.count)
    return query_fail_at(t, start, error,
                         "the file is empty; give it a header, or declare it with CREATE TABLE");
  sample below = look_below(t, next);
  int32_t filled = 0;
  for (int32_t i = 0; i < count; i++) filled += cells[i].text.length > 0;
  if (below.header && d->has_quotes && !t->declaration.count && (count == 1 || 2 * filled <= count))
    return query_fail_at(t, below.header, error,
                         "this seems to be the header; remove the title above it, or declare the "
                         "table with CREATE TABLE");
  d->ends_with_separator =
      count > 1 && !cells[count - 1].text.length &&
      (d->ends_with_separator ||
       (t->declaration.count ? (uint32_t)count == t->declaration.count + 1 : below.ends_empty));
  d->fields = (uint32_t)count - d->ends_with_separator;
  if (t->declaration.count) {
    match_declaration(t, cells);
  } else {
    d->has_header = d->has_nulls && looks_like_header(t, cells, next);
    name_fields(t, cells);
  }
  d->start = (uint64_t)((d->has_header ? next : start) - t->text);
  return true;
}
