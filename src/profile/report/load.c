// Reads the records, and merges those of one kernel and the rows of one line.
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "profile/report/parts.h"

enum { LARGEST_RECORD = 1 << 30 };

typedef struct loader {
  arena *arena;
  profile_entries *entries;
  map names; // to 1 + an entry's index
  report_symbols symbols;
  const char *next, *end; // a record's strings
} loader;

static const char *take_string(loader *l) {
  if (l->next >= l->end) return "";
  const char *text = l->next;
  l->next += strlen(text) + 1;
  return text;
}

static char *keep(loader *l, const char *text) {
  return arena_string(l->arena, text, strlen(text));
}

static json_t *position(const char *file, const char *line) {
  return json_pack("{sosI}", "file", report_string(file), "line",
                   (json_int_t)strtoll(line, NULL, 10));
}

static void take_row(loader *l, profile_entry *entry, const char *ptx_file,
                     const profile_counts *counts) {
  json_t *frames = json_array();
  json_t *part = json_pack("{sssoso}", "kernel", "", "ptx", position(ptx_file, take_string(l)),
                           "frames", frames);
  bool has_lines = false;
  for (const char *line = take_string(l); *line; line = take_string(l)) {
    json_array_append_new(frames, position(take_string(l), line));
    has_lines |= strcmp(line, "0") != 0;
  }
  if (counts->instructions > 0 || counts->seconds > 0) {
    json_t *place = report_resolve(&l->symbols, part);
    const char *file = report_text(place, "file");
    VEC_PUSH(l->arena, &entry->rows,
             (profile_row){keep(l, file), report_number(place, "line"), !has_lines, *counts});
    json_decref(place);
  }
  json_decref(part);
}

static profile_entry *entry_of(loader *l, const char *symbol) {
  json_t *plain = report_demangle(symbol);
  char *name = keep(l, json_string_value(plain));
  // Numba's tags are a hundred characters of its options.
  for (char *tag = NULL, *end = NULL; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
    memmove(tag, end + 1, strlen(end + 1) + 1);
  json_decref(plain);
  uintptr_t *number = map_insert(l->arena, &l->names, name, strlen(name));
  if (!*number) {
    VEC_PUSH(l->arena, l->entries, (profile_entry){name, .born = UINT64_MAX});
    *number = l->entries->count;
  }
  return &l->entries->items[*number - 1];
}

// One that its process did not live to finish is passed over.
static void take_record(loader *l, const profile_record *record, size_t size) {
  if (size < sizeof *record || record->bytes != size || !record->started ||
      record->row_count > (size - sizeof *record) / sizeof *record->rows)
    return;
  l->next = (const char *)(record->rows + record->row_count);
  l->end = (const char *)record + size;
  profile_entry *entry = entry_of(l, take_string(l));
  if (record->born < entry->born) {
    entry->born = record->born;
    entry->metrics = record->metrics;
    entry->first = record->first;
  }
  profile_add(&entry->total, &record->total, sizeof entry->total, 1);
  entry->unfinished += record->started - (uint64_t)record->total.launches;
  const char *ptx_file = take_string(l);
  for (uint32_t i = 0; i < record->row_count; i++) take_row(l, entry, ptx_file, &record->rows[i]);
}

static int by_place(const void *a, const void *b) {
  const profile_row *x = a, *y = b;
  if (x->is_ptx != y->is_ptx) return x->is_ptx - y->is_ptx;
  int order = strcmp(x->file, y->file);
  return order ? order : (x->line > y->line) - (x->line < y->line);
}

static int by_time(const void *a, const void *b) {
  const profile_entry *x = a, *y = b;
  float first = (float)x->total.counts.seconds, second = (float)y->total.counts.seconds;
  return first != second ? (first < second) - (first > second) : strcmp(x->name, y->name);
}

static void merge_rows(profile_entry *entry) {
  profile_row *rows = entry->rows.items;
  if (!rows) return;
  qsort(rows, entry->rows.count, sizeof *rows, by_place);
  uint32_t count = 1;
  for (uint32_t i = 1; i < entry->rows.count; i++) {
    if (by_place(&rows[count - 1], &rows[i]) == 0)
      profile_add(&rows[count - 1].counts, &rows[i].counts, sizeof rows->counts, 1);
    else
      rows[count++] = rows[i];
  }
  entry->rows.count = count;
}

bool profile_load(arena *a, const char *folder, profile_entries *entries, diag *error) {
  DIR *listing = opendir(folder);
  if (!listing) return diag_fail(error, "cannot read %.900s: %s", folder, strerror(errno));
  loader l = {a, entries, .names = {0}};
  bool is_read = true;
  for (const struct dirent *file = NULL; is_read && (file = readdir(listing));) {
    if (strncmp(file->d_name, PROFILE_RECORD_PREFIX, strlen(PROFILE_RECORD_PREFIX)) != 0) continue;
    char path[PATH_MAX];
    size_t size = 0;
    snprintf(path, sizeof path, "%s/%s", folder, file->d_name);
    void *record = file_read(path, LARGEST_RECORD, &size, error);
    if ((is_read = record)) take_record(&l, record, size);
    free(record);
  }
  closedir(listing);
  report_symbols_free(&l.symbols);
  VEC_EACH (entry, entries) merge_rows(entry);
  if (entries->count) qsort(entries->items, entries->count, sizeof *entries->items, by_time);
  return is_read;
}
