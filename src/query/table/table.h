// The files of the data folder, as tables whose columns are loaded when a query first needs them.
#pragma once

#include <sys/stat.h>

#include "query/column.h"
#include "query/query.h"

enum { QUERY_MOST_FIELDS = 16384 };

typedef struct query_field {
  const char *name;
  query_type declared, type; // the first is QUERY_UNKNOWN where the values decide
  uint32_t place;            // in a line
  bool is_wanted;            // to be loaded with the next one that is needed
  query_vector *vector;      // NULL until it is loaded
} query_field;

typedef struct query_dialect {
  char separator, line_end;
  bool has_quotes; // as CSV has them
  bool ends_with_separator;
  bool has_nulls; // which are empty fields
  bool has_header;
  bool has_decimal_commas; // in its first lines, so that a point marks thousands
  uint32_t fields;
  uint64_t start; // of the first row
} query_dialect;

typedef struct query_table {
  const char *name, *path;
  VEC(query_field) declaration; // from CREATE TABLE or .decl, if there is one
  char separator;               // if the declaration gives it
  bool has_header;              // likewise
  uint64_t checked;             // the last statement to look at the file

  // The rest is forgotten when the file changes.
  arena arena;
  struct stat stamp;
  const char *text; // as UTF-8
  size_t size, mapped;
  query_dialect dialect;
  VEC(query_field) fields;
  uint64_t rows;
} query_table;

typedef VEC(const char *) query_table_names;

// Those that the folder has files for, in no order.
query_table_names query_list_tables(query *q);
// The table of that name, in any case, or NULL. Its file has not been opened.
query_table *query_find_table(query *q, const char *at, const char *name);
// A new table for a file of the folder. Without `file`, one of that name is looked for when it is
// opened.
query_table *query_add_table(query *q, const char *name, const char *file);
// Makes sure that `fields` is that of the file as it is now.
void query_open_table(query *q, const char *at, query_table *t);
// Loads the field, if it has not been, along with all that are wanted.
void query_need_field(query *q, query_table *t, query_field *field);
void query_forget(query *q, query_table *t);

// What the table's own files share. Those that return false have said why in `error`.

// One field of a line. A quoted one still has its doubled quotes.
typedef struct query_cell {
  query_text text;
  bool is_quoted, has_doubled_quotes;
} query_cell;
// Reads the line at `*at`, and moves past it. Returns how many fields it has, of which up to `room`
// are kept; or -1 if a quote is misplaced.
int32_t query_split_line(const query_dialect *d, const char **at, const char *end,
                         query_cell *cells, uint32_t room);
query_text query_unquoted(arena *a, query_cell cell);
bool query_fail_at(const query_table *t, const char *at, diag *error, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
// The narrowest type that reads the text, and `point` if it has a decimal separator.
query_type query_infer(const query_dialect *d, query_text text, char *point);

// What a date shows of the order of its day and its month.
enum { QUERY_DAY_FIRST = 1, QUERY_MONTH_FIRST = 2, QUERY_EITHER_FIRST = 4 };
// The text in the plain spelling, if it is a number with marks or a local date; or as it is.
// `order` is for a date that shows none, and what it shows is added to `*seen`.
query_text query_respelled(const query_dialect *d, query_text text, unsigned order,
                           char room[QUERY_SHOWN_BYTES], unsigned *seen);

bool query_read_header(query_table *t, diag *error);
// Each wanted field that has no vector gets one, in memory from `allocate`.
typedef void *query_allocator(query *q, size_t bytes);
bool query_parse_fields(query *q, query_table *t, query_allocator *allocate, diag *error);
bool query_read_cached(query *q, query_table *t, query_field *field, query_allocator *allocate);
void query_write_cached(query *q, const query_table *t, const query_field *field);
