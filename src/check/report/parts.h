// The pieces of the report plug-in. A finding is the JSON object that docs/check.md describes: a
// message with a place, and "notes" that are messages with places too.
#pragma once

#include <jansson.h>

#include "base/diag.h"
#include "base/map.h"

static inline const char *report_text(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static inline int report_number(const json_t *object, const char *key) {
  return (int)json_integer_value(json_object_get(object, key));
}

// A JSON string, with `?` for bytes that are not UTF-8.
json_t *report_string(const char *text);

// symbols.c

// A zeroed one is ready.
typedef struct report_symbols {
  arena arena;
  map modules;
  struct report_module *first;
  bool lacked_device_lines, lacked_host_lines;
} report_symbols;

// A symbol as it is in the source.
json_t *report_demangle(const char *name);
// Turns a part of the checker's line into a message with a place in the user's source.
json_t *report_resolve(report_symbols *s, const json_t *part);
void report_symbols_free(report_symbols *s);

// text.c
void report_print_finding(FILE *out, const json_t *finding);
// At most so many bytes of it, with `?` for control characters.
void report_print_plainly(FILE *out, const char *text, size_t most);
// A line of a source file, if it can be read.
void report_print_source(FILE *out, const char *path, int number);
// As it is shown: relative to the working folder, if it is in there.
const char *report_short_path(const char *path);

// suppressions.c
// An array of {"kind", "pattern"}, or NULL.
json_t *report_read_suppressions(const char *path, diag *error);
bool report_is_suppressed(const json_t *suppressions, const json_t *finding);

// sarif.c
json_t *report_sarif(const json_t *findings);
