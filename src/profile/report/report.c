#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "base/file.h"
#include "profile/report/parts.h"

// Sums are added in the order in which launches end, which can change their last digits.
enum { DIGITS = 7 };

static bool save_json(const char *path, const json_t *document, diag *error) {
  char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(DIGITS));
  if (!text) fatal_no_memory();
  size_t length = strlen(text);
  text[length] = '\n';
  bool is_saved = file_write(path, text, length + 1, error);
  free(text);
  return is_saved;
}

static bool save_page(const char *path, const json_t *document, const profile_entries *entries,
                      diag *error) {
  size_t size = 0;
  char *page = profile_page(document, entries, &size);
  bool is_saved = file_write(path, page, size, error);
  free(page);
  return is_saved;
}

__attribute__((visibility("default"))) profile_report_function margay_profile_report;

bool margay_profile_report(const profile_report_options *options, diag *error) {
  arena memory = {0};
  profile_entries entries = {0};
  bool is_done = profile_load(&memory, options->folder, &entries, error);
  if (is_done) {
    json_t *document = profile_document(options, &entries);
    profile_print(options->out, document);
    is_done = !options->json || save_json(options->json, document, error);
    is_done &= !options->html || save_page(options->html, document, &entries, error);
    json_decref(document);
  }
  arena_free(&memory);
  return is_done;
}
