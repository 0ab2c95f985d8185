// The pieces of the profile's report. The text and the page are both made from the JSON document
// that docs/profile.md describes.
#pragma once

#include "check/report/parts.h"
#include "profile/record.h"
#include "profile/report/report.h"

typedef struct profile_row {
  const char *file;
  int line;
  bool is_ptx;
  profile_counts counts;
} profile_row;

// All the records of kernels with one name.
typedef struct profile_entry {
  const char *name;
  uint64_t born, unfinished;
  model_metrics metrics;
  profile_totals first, total;
  VEC(profile_row) rows; // by file and line
} profile_entry;

typedef VEC(profile_entry) profile_entries;

// load.c: the slowest first.
bool profile_load(arena *a, const char *folder, profile_entries *entries, diag *error);

// figures.c
json_t *profile_document(const profile_report_options *options, const profile_entries *entries);
json_t *profile_number(double x);
extern const char *const profile_limit_names[MODEL_LIMITS],
    *const profile_limit_words[MODEL_LIMITS];

static inline double profile_ratio(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

static inline double profile_value(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

// advice.c: what to fix, the most rewarding first.
json_t *profile_advise(const model_gpu *gpu, const profile_entry *entry);

// text.c
void profile_print(FILE *out, const json_t *document);

// page.c: the caller frees it.
char *profile_page(const json_t *document, const profile_entries *entries, size_t *size);
