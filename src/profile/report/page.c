// The HTML page: page.html with its style, its script, the document and the source files put in.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fatal.h"
#include "base/file.h"
#include "page.inc"
#include "profile/report/parts.h"

enum { LARGEST_SOURCE = 4 << 20, DIGITS = 7 };

// An array of its lines, or null.
static json_t *read_source(const char *path) {
  struct stat status;
  size_t size = 0;
  diag ignored;
  char *text = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                   ? file_read(path, LARGEST_SOURCE, &size, &ignored)
                   : NULL;
  json_t *lines = text && strlen(text) == size ? json_array() : json_null();
  for (char *rest = json_is_array(lines) ? text : NULL; rest;) {
    char *line = strsep(&rest, "\n");
    line[strcspn(line, "\r")] = '\0';
    json_array_append_new(lines, report_string(line));
  }
  free(text);
  return lines;
}

static json_t *read_sources(const profile_entries *entries) {
  json_t *sources = json_object();
  VEC_EACH (entry, entries) {
    VEC_EACH (row, &entry->rows) {
      if (!json_object_get(sources, row->file))
        json_object_set_new(sources, row->file, read_source(row->file));
    }
  }
  return sources;
}

// No text of the user's can end the element that it is in.
static void write_data(FILE *out, json_t *data) {
  char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
  if (!text) fatal_no_memory();
  for (const char *c = text; *c; c++) *c == '<' ? fputs("\\u003c", out) : fputc(*c, out);
  free(text);
  json_decref(data);
}

static json_t *limit_words(void) {
  json_t *words = json_object();
  for (model_limit limit = 0; limit < MODEL_LIMITS; limit++)
    json_object_set_new(words, profile_limit_names[limit], json_string(profile_limit_words[limit]));
  return words;
}

// Writes up to a mark, and returns what follows it.
static const char *write_until(FILE *out, const char *text, const char *mark) {
  const char *at = strstr(text, mark);
  fwrite(text, 1, (size_t)(at - text), out);
  return at + strlen(mark);
}

char *profile_page(const json_t *document, const profile_entries *entries, size_t *size) {
  char *page = NULL;
  FILE *out = fatal_memory_stream(&page, size);
  const char *rest = write_until(out, page_html, "@STYLE@");
  fputs(page_css, out);
  rest = write_until(out, rest, "@DATA@");
  write_data(out, json_pack("{sOsoso}", "report", document, "sources", read_sources(entries),
                            "limits", limit_words()));
  rest = write_until(out, rest, "@SCRIPT@");
  fputs(page_js, out);
  fputs(rest, out);
  fclose(out);
  return page;
}
