// Parses a file's wanted fields on every core. The file is cut into chunks at line ends. Each chunk
// guesses the type of an undeclared field from its own values; where the guesses differ, the chunks
// that guessed too narrowly are parsed again.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "base/parallel.h"
#include "query/table/table.h"

enum {
  CHUNK_BYTES = 1 << 20,
  REGISTER_BITS = 10,
  REGISTERS = 1 << REGISTER_BITS,
  MOST_FIELD_BYTES = 1 << 28
};

// One field's values in one chunk.
typedef struct piece {
  query_type type;
  char point;
  unsigned order, orders; // of days and months: that which is taken, and those that are shown
  const char *doubtful;   // the first date that shows none
  int64_t *values, low, high;
  bool *nulls; // or NULL
  query_texts texts;
  uint8_t *registers; // of HyperLogLog, which estimates how many values are different
} piece;

typedef struct chunk {
  const char *start, *end;
  arena arena;
  piece *pieces;
  uint64_t rows, first_row;
  const char *failed_at; // or NULL
  const char *failure;
} chunk;

typedef struct loader {
  query_table *t;
  VEC(query_field *) fields;
  VEC(chunk) chunks;
  piece *settled; // for each field: the type, once the chunks have guessed
  bool is_second_pass;
  uint32_t field; // that is being finished
} loader;

// The start of the first line from `wanted`, where `at` starts a line.
static const char *line_from(const query_dialect *d, const char *at, const char *wanted,
                             const char *end) {
  const char *stop = memchr(wanted, d->line_end, (size_t)(end - wanted));
  if (!stop) return end;
  if (!d->has_quotes || !memchr(at, '"', (size_t)(stop - at))) return stop + 1;
  while (at < wanted)
    if (query_split_line(d, &at, end, NULL, 0) < 0) return end;
  return at;
}

static void cut(arena *a, loader *l) {
  const char *end = l->t->text + l->t->size;
  for (const char *at = l->t->text + l->t->dialect.start, *next; at < end; at = next) {
    next = end - at > CHUNK_BYTES ? line_from(&l->t->dialect, at, at + CHUNK_BYTES, end) : end;
    VEC_PUSH(a, &l->chunks, (chunk){at, next, .pieces = ARENA_ARRAY(a, piece, l->fields.count)});
  }
}

static void widen(piece *p, query_type type, char point) {
  query_kind low = MIN_OF(p->type.kind, type.kind), high = MAX_OF(p->type.kind, type.kind);
  bool is_chain = !low || low == high || (low == QUERY_INTEGER && high == QUERY_DOUBLE) ||
                  (low == QUERY_DATE && high == QUERY_TIMESTAMP);
  if (!is_chain || (point && p->point && point != p->point))
    p->type = QUERY_TYPE(TEXT);
  else if (type.kind == high)
    p->type = type;
  if (point) p->point = point;
}

static bool is_utf8(query_text text) {
  const unsigned char *c = (const unsigned char *)text.bytes, *end = c + text.length;
  while (c < end) {
    int more = *c < 0x80 ? 0 : *c < 0xc2 || *c > 0xf4 ? -1 : 1 + (*c >= 0xe0) + (*c >= 0xf0);
    for (c++; more > 0 && c < end && (*c & 0xc0) == 0x80; more--) c++;
    if (more) return false;
  }
  return true;
}

static bool is_null(const query_dialect *d, query_cell cell, query_type type) {
  uint32_t blanks = 0;
  while (type.kind != QUERY_TEXT && blanks < cell.text.length && cell.text.bytes[blanks] == ' ')
    blanks++;
  return d->has_nulls && blanks == cell.text.length;
}

static void note(piece *p, int64_t value) {
  uint64_t hash = (uint64_t)value * 0x9e3779b97f4a7c15U;
  hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9U;
  uint8_t *mark = &p->registers[hash >> (64 - REGISTER_BITS)],
          zeros = (uint8_t)(__builtin_clzll(hash << REGISTER_BITS | 1) + 1);
  *mark = MAX_OF(*mark, zeros);
  p->low = MIN_OF(p->low, value), p->high = MAX_OF(p->high, value);
}

static bool parse_cell(const query_dialect *d, piece *p, query_text text, query_huge *whole) {
  char room[QUERY_SHOWN_BYTES];
  if (!d->has_decimal_commas && query_parse(p->type, text, '.', whole)) return true;
  query_text plain = query_respelled(d, text, p->order, room, &p->orders);
  if (p->orders & QUERY_EITHER_FIRST && !p->doubtful) p->doubtful = text.bytes;
  return query_parse(p->type, plain, '.', whole) ||
         (d->separator != ',' && query_parse(p->type, plain, ',', whole));
}

static void guess(const query_dialect *d, piece *p, query_text text) {
  char point = 0, room[QUERY_SHOWN_BYTES];
  query_type type = d->has_decimal_commas ? QUERY_TYPE(TEXT) : query_infer(d, text, &point);
  if (type.kind == QUERY_TEXT)
    type = query_infer(d, query_respelled(d, text, 0, room, &(unsigned){0}), &point);
  widen(p, type, point);
}

// Returns why the cell cannot be read, or NULL.
static const char *convert_cell(const query_dialect *d, chunk *c, piece *p, query_cell cell,
                                const query_huge bounds[2], int64_t *value) {
  if (p->type.kind == QUERY_TEXT) {
    uint32_t known = p->texts.texts.count;
    *value = query_meet(&p->texts, query_unquoted(&c->arena, cell), false);
    if (*value == known && cell.text.length > MOST_FIELD_BYTES) return "is longer than 256 MiB";
    return *value < known || is_utf8(cell.text) ? NULL : "is not UTF-8; save the file as that";
  }
  query_huge whole;
  if (!parse_cell(d, p, cell.text, &whole))
    return plan_format(&c->arena, "is not of type %s", query_type_name(&c->arena, p->type));
  if (whole < bounds[0] || whole > bounds[1])
    return plan_format(&c->arena, "is out of the range of %s", query_type_name(&c->arena, p->type));
  if (whole != (int64_t)whole) return "has more than the 18 digits that a table's number may have";
  note(p, *value = (int64_t)whole);
  return NULL;
}

static void convert(const loader *l, chunk *c, uint32_t index, const query_cell *cells) {
  const query_dialect *d = &l->t->dialect;
  const query_field *field = l->fields.items[index];
  piece *p = &c->pieces[index];
  arena_free(&p->texts.arena);
  *p = (piece){l->settled[index].type,
               .order = l->settled[index].order,
               .values = ARENA_ARRAY(&c->arena, int64_t, c->rows),
               .low = INT64_MAX,
               .high = INT64_MIN,
               .registers = ARENA_ARRAY(&c->arena, uint8_t, REGISTERS)};
  for (uint64_t row = 0;
       row < c->rows && !l->settled[index].type.kind && p->type.kind != QUERY_TEXT; row++) {
    query_cell cell = cells[row * l->fields.count];
    if (!is_null(d, cell, p->type)) guess(d, p, cell.text);
  }
  const query_huge bounds[] = {query_least(p->type), query_most(p->type)};
  for (uint64_t row = 0; row < c->rows; row++) {
    query_cell cell = cells[row * l->fields.count];
    if (is_null(d, cell, p->type)) {
      if (!p->nulls) p->nulls = ARENA_ARRAY(&c->arena, bool, c->rows);
      p->nulls[row] = true;
      continue;
    }
    const char *why = convert_cell(d, c, p, cell, bounds, &p->values[row]);
    if (!why) continue;
    if (c->failed_at && c->failed_at < cell.text.bytes) return;
    c->failed_at = cell.text.bytes;
    c->failure =
        p->type.kind == QUERY_TEXT
            ? plan_format(&c->arena, "the text in column %s %s", field->name, why)
            : plan_format(&c->arena, "'%.*s' in column %s %s", (int)MIN_OF(cell.text.length, 60),
                          cell.text.bytes, field->name, why);
    return;
  }
}

static bool is_settled(const loader *l, const chunk *c, uint32_t index) {
  const piece *p = &c->pieces[index];
  return l->is_second_pass && p->type.kind == l->settled[index].type.kind &&
         (!p->doubtful || l->settled[index].order != QUERY_MONTH_FIRST);
}

// A blank line is a row only where there is one column, and more lines follow.
static void parse_chunk(void *context, size_t index) {
  const loader *l = context;
  const query_dialect *d = &l->t->dialect;
  chunk *c = &l->chunks.items[index];
  bool has_work = false;
  for (uint32_t i = 0; i < l->fields.count; i++) has_work |= !is_settled(l, c, i);
  if (!has_work) return;
  arena scratch = {0};
  size_t lines = 1, most = (size_t)(c->end - c->start) / MAX_OF(d->fields - 1, 1) + 1;
  for (const char *at = c->start; (at = memchr(at, d->line_end, (size_t)(c->end - at))); at++)
    lines++;
  query_cell *line = ARENA_ARRAY(&scratch, query_cell, d->fields),
             *cells = ARENA_ARRAY(&scratch, query_cell, MIN_OF(lines, most) * l->fields.count);
  const char *last = l->t->text + l->t->size;
  while (last > c->start && (last[-1] == '\n' || last[-1] == '\r')) last--;
  c->rows = 0;
  for (const char *at = c->start, *start; (start = at) < MIN_OF(c->end, last);) {
    int32_t count = query_split_line(d, &at, c->end, line, d->fields);
    if (d->fields > 1 && (!count || (count == 1 && is_null(d, line[0], QUERY_INT)))) continue;
    if ((uint32_t)MAX_OF(count, count < 0 ? count : 1) != d->fields) {
      c->failed_at = start;
      c->failure = count < 0 ? "a quoted field does not end at a separator"
                             : plan_format(&c->arena,
                                           "this line has %d fields, and the table has %u columns",
                                           count, d->fields);
      break;
    }
    for (uint32_t i = 0; i < l->fields.count; i++)
      cells[c->rows * l->fields.count + i] = line[l->fields.items[i]->place];
    c->rows++;
  }
  for (uint32_t i = 0; i < l->fields.count; i++)
    if (!is_settled(l, c, i)) convert(l, c, i, cells + i);
  arena_free(&scratch);
}

// All the dates of a column have the same order, which one of them must show.
static bool settle_order(loader *l, uint32_t index, diag *error) {
  piece *settled = &l->settled[index];
  const char *name = l->fields.items[index]->name, *doubtful = NULL;
  if (settled->type.kind == QUERY_TEXT) return true;
  VEC_EACH (c, &l->chunks) {
    settled->order |= c->pieces[index].orders & ~QUERY_EITHER_FIRST;
    if (!doubtful) doubtful = c->pieces[index].doubtful;
    if (settled->order > QUERY_MONTH_FIRST)
      return query_fail_at(
          l->t, c->start, error,
          "from here on, column %s has dates with the day first and others with the month first",
          name);
  }
  return !doubtful || settled->order ||
         query_fail_at(l->t, doubtful, error,
                       "the dates of column %s may have the day first or the month; save them as "
                       "2025-12-31, or declare it VARCHAR",
                       name);
}

static bool parse_chunks(query *q, loader *l, diag *error) {
  parallel_for(q->site->threads, l->chunks.count, parse_chunk, l);
  l->t->rows = 0;
  VEC_EACH (c, &l->chunks) {
    if (c->failed_at) return query_fail_at(l->t, c->failed_at, error, "%s", c->failure);
    c->first_row = l->t->rows;
    if ((l->t->rows += c->rows) > QUERY_MOST_ROWS)
      return query_fail_at(l->t, c->start, error, "a table has at most %d rows", QUERY_MOST_ROWS);
    for (uint32_t i = 0; i < l->fields.count; i++)
      widen(&l->settled[i], c->pieces[i].type, c->pieces[i].point);
  }
  for (uint32_t i = 0; i < l->fields.count; i++) {
    if (!l->settled[i].type.kind) l->settled[i].type = QUERY_TYPE(TEXT);
    if (!settle_order(l, i, error)) return false;
  }
  return true;
}

static void copy_piece(void *context, size_t index) {
  const loader *l = context;
  const chunk *c = &l->chunks.items[index];
  const piece *p = &c->pieces[l->field];
  const query_vector *v = l->fields.items[l->field]->vector;
  uint32_t width = query_width(v->format);
  for (uint64_t row = 0; row < c->rows; row++) {
    query_huge value = p->nulls && p->nulls[row] ? v->format.high + 1
                       : v->format.dictionary    ? p->texts.codes[p->values[row]]
                                                 : p->values[row];
    query_set(v->host, width, c->first_row + row, value);
  }
}

static double estimate_distinct(const loader *l) {
  double sum = 0, empty = 0;
  for (int i = 0; i < REGISTERS; i++) {
    uint8_t most = 0;
    VEC_EACH (c, &l->chunks) most = MAX_OF(most, c->pieces[l->field].registers[i]);
    sum += exp2(-most), empty += !most;
  }
  double estimate = 0.72 * REGISTERS * REGISTERS / sum;
  return estimate < 2.5 * REGISTERS && empty ? REGISTERS * log(REGISTERS / empty) : estimate;
}

static bool finish_field(query *q, loader *l, query_allocator *allocate, diag *error) {
  query_table *t = l->t;
  query_field *field = l->fields.items[l->field];
  query_vector v = {field->name, {INT64_MAX, .high = INT64_MIN}, .count = t->rows};
  query_texts **parts = ARENA_ARRAY(&q->arena, query_texts *, l->chunks.count);
  for (uint32_t i = 0; i < l->chunks.count; i++) {
    piece *p = &l->chunks.items[i].pieces[l->field];
    v.format = (query_format){MIN_OF(v.format.low, p->low), MAX_OF(v.format.high, p->high),
                              .is_nullable = v.format.is_nullable || p->nulls};
    parts[i] = &p->texts;
  }
  if (v.format.low > v.format.high) v.format.low = v.format.high = 0;
  field->type = l->settled[l->field].type;
  if (field->type.kind == QUERY_TEXT) {
    v.format.dictionary =
        query_make_dictionary(&t->arena, parts, l->chunks.count, q->site->threads);
    v.format.high = MAX_OF(v.format.dictionary->count, 1) - 1;
  }
  v.distinct = MIN_OF(v.format.dictionary ? INFINITY : estimate_distinct(l),
                      MIN_OF((double)(v.format.high - v.format.low + 1), (double)t->rows));
  if (!(v.host = allocate(q, t->rows * query_width(v.format))))
    return diag_fail(error, "%s: out of memory for column %s", t->path, field->name);
  field->vector = arena_copy(&t->arena, &v, sizeof v);
  parallel_for(q->site->threads, l->chunks.count, copy_piece, l);
  return true;
}

bool query_parse_fields(query *q, query_table *t, query_allocator *allocate, diag *error) {
  loader l = {.t = t};
  VEC_EACH (field, &t->fields)
    if (field->is_wanted && !field->vector) VEC_PUSH(&q->arena, &l.fields, field);
  l.settled = ARENA_ARRAY(&q->arena, piece, l.fields.count);
  for (uint32_t i = 0; i < l.fields.count; i++) l.settled[i].type = l.fields.items[i]->declared;
  cut(&q->arena, &l);
  bool is_good = parse_chunks(q, &l, error);
  l.is_second_pass = true;
  is_good = is_good && parse_chunks(q, &l, error);
  for (; is_good && l.field < l.fields.count; l.field++)
    is_good = finish_field(q, &l, allocate, error);
  VEC_EACH (c, &l.chunks) {
    for (uint32_t i = 0; i < l.fields.count; i++) arena_free(&c->pieces[i].texts.arena);
    arena_free(&c->arena);
  }
  return is_good;
}
