// Bytes as a table in each format, with inferred and with declared types.
#include <unistd.h>

#include "fuzz.h"
#include "queries.h"
#include "query/table/table.h"

// Reads every value back, which touches all that the loader has made.
static void load(query *q, void *context) {
  query_table *t = context;
  char room[QUERY_SHOWN_BYTES];
  query_open_table(q, NULL, t);
  VEC_EACH (field, &t->fields) field->is_wanted = true;
  VEC_EACH (field, &t->fields) {
    query_need_field(q, t, field);
    const query_format *f = &field->vector->format;
    for (uint64_t row = 0; row < t->rows; row++) {
      query_value value = query_decode(f, query_get(field->vector->host, query_width(*f), row));
      if (value.is_null ? !f->is_nullable : value.whole < f->low) abort();
      if (!value.is_null) query_show(field->type, value, room);
    }
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const names[] = {"t.csv", "t.tsv", "t.tbl", "t.facts"};
  static const query_type types[] = {{QUERY_DATE, 0, 0}, {QUERY_TEXT, 0, 0}, {QUERY_DECIMAL, 9, 2}};
  static query q;
  char folder[] = P_tmpdir "/margay-fuzz-XXXXXX";
  diag error;
  if (!mkdtemp(folder)) abort();
  fuzz_open_query(&q, folder);
  query_table *t = query_add_table(&q, "t", names[size % 2 ? 0 : size / 2 % 4]);
  FILE *file = fopen(t->path, "w");
  if (!file || (size && fwrite(data, 1, size, file) != size) || fclose(file) != 0) abort();
  for (size_t i = 0; i < 3 && size % 3 == 0; i++)
    VEC_PUSH(&q.lasting, &t->declaration, (query_field){&"day"[i], .declared = types[i]});
  query_attempt(&q, load, t, &error);
  unlink(t->path);
  rmdir(folder);
  query_close(&q);
  return 0;
}
