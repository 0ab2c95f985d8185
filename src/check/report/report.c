// Collects findings, and folds those that are at the same lines.
#include "check/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "base/file.h"
#include "check/check.h"
#include "check/report/parts.h"

struct report {
  report_options options;
  report_symbols symbols;
  json_t *suppressions;
  json_t *findings;
  json_t *by_key; // the findings, suppressed ones too
  json_t *by_id;  // {"finding", "count"} for each of the checker's
  int suppressed, processes;
  bool has_lost_line;
};

// Jansson would leave out of a report whatever it had no memory for. Only the command loads this.
__attribute__((constructor)) static void make_failures_fatal(void) {
  json_set_alloc_funcs(fatal_malloc, free);
}

static report *open_report(const report_options *options, diag *error) {
  json_t *suppressions =
      options->suppressions ? report_read_suppressions(options->suppressions, error) : json_array();
  if (!suppressions) return NULL;
  report *r = fatal_malloc(sizeof *r);
  *r = (report){*options, .suppressions = suppressions, .findings = json_array(),
                .by_key = json_object(), .by_id = json_object()};
  return r;
}

// `part` is as the checker sent it, and `place` as it is shown.
static json_t *key_of_place(const json_t *place, const json_t *part) {
  // On the host a wrapper's line says little, so its callers count too. Without lines, only their
  // addresses tell one function's calls apart.
  const json_t *calls = report_number(place, "line") ? json_object_get(place, "callers")
                                                     : json_object_get(part, "stack");
  char *callers = json_object_get(place, "kernel") ? NULL : json_dumps(calls, 0);
  json_t *key =
      json_sprintf("%s:%d %s %s", report_text(place, "file"), report_number(place, "line"),
                   report_text(place, "function"), callers ? callers : "");
  free(callers);
  return key;
}

static json_t *key_of(const json_t *finding, const json_t *parts, check_kind kind) {
  const json_t *notes = json_object_get(finding, "notes");
  json_t *keys[] = {key_of_place(finding, json_array_get(parts, 0)),
                    kind == CHECK_RACE
                        ? key_of_place(json_array_get(notes, 0), json_array_get(parts, 1))
                        : key_of_place(NULL, NULL)};
  const char *texts[] = {json_string_value(keys[0]), json_string_value(keys[1])};
  bool swaps = strcmp(texts[0], texts[1]) > 0;
  // A leak's message has its total, so one of another size is no repeat.
  json_t *key = json_sprintf("%d %s %s %s", kind, texts[swaps], texts[!swaps],
                             kind == CHECK_LEAK ? report_text(finding, "message") : "");
  for (unsigned i = 0; i < 2; i++) json_decref(keys[i]);
  return key;
}

static void count(report *r, const char *id, json_int_t times) {
  json_t *entry = json_object_get(r->by_id, id), *known = json_object_get(entry, "count");
  json_t *total = json_object_get(json_object_get(entry, "finding"), "count");
  if (!entry || times < json_integer_value(known)) return;
  json_integer_set(total, json_integer_value(total) + times - json_integer_value(known));
  json_integer_set(known, times);
}

static void add_finding(report *r, const json_t *line) {
  check_kind kind = (unsigned)report_number(line, "kind") % CHECK_KIND_COUNT;
  const json_t *parts = json_object_get(line, "parts");
  json_t *finding = json_pack("{sssi}", "kind", check_kinds[kind].name, "count", 0),
         *notes = json_array();
  json_object_update_new(finding, report_resolve(&r->symbols, json_array_get(parts, 0)));
  for (size_t i = 1; i < json_array_size(parts); i++)
    json_array_append_new(notes, report_resolve(&r->symbols, json_array_get(parts, i)));
  json_object_set_new(finding, "notes", notes);
  json_t *key = key_of(finding, parts, kind),
         *first = json_object_get(r->by_key, json_string_value(key));
  if (!first) {
    json_object_set(r->by_key, json_string_value(key), first = finding);
    bool is_suppressed = report_is_suppressed(r->suppressions, finding);
    r->suppressed += is_suppressed;
    if (!is_suppressed) json_array_append(r->findings, finding);
    if (!is_suppressed) report_print_finding(r->options.out, finding);
  }
  json_object_set_new(r->by_id, report_text(line, "id"),
                      json_pack("{sOsi}", "finding", first, "count", 0));
  count(r, report_text(line, "id"), 1);
  json_decref(key);
  json_decref(finding);
}

static void add_notice(report *r, const char *text) {
  if (!*text) {
    r->processes++;
  } else if (!json_object_get(r->by_key, text)) {
    json_object_set_new(r->by_key, text, json_true());
    fprintf(r->options.out, "margay: %s\n", text);
  }
}

static void add_line(report *r, char *text) {
  json_t *valid = report_string(text), *line = json_loads(json_string_value(valid), 0, NULL);
  if (json_object_get(line, "parts"))
    add_finding(r, line);
  else if (json_object_get(line, "count"))
    count(r, report_text(line, "id"), json_integer_value(json_object_get(line, "count")));
  else if (line)
    add_notice(r, report_text(line, "notice"));
  else
    r->has_lost_line = true;
  json_decref(line);
  json_decref(valid);
}

static void print_summary(const report *r) {
  FILE *out = r->options.out;
  size_t total = json_array_size(r->findings);
  if (total && r->symbols.lacked_device_lines)
    fputs("margay: a kernel has no line information, so its PTX lines are shown; build with "
          "-lineinfo\n",
          out);
  if (total && r->symbols.lacked_host_lines)
    fputs("margay: host code has no line information; build with -g\n", out);
  if (!r->processes) fputs("margay: the program did not use CUDA, so nothing was checked\n", out);
  if (!r->processes) return;
  fprintf(out, total ? "margay: %zu error%s" : "margay: no errors", total, total == 1 ? "" : "s");
  const char *separator = ": ";
  for (unsigned kind = 0; kind < CHECK_KIND_COUNT; kind++) {
    unsigned own = 0;
    for (size_t i = 0; i < total; i++)
      own +=
          strcmp(report_text(json_array_get(r->findings, i), "kind"), check_kinds[kind].name) == 0;
    if (own) fprintf(out, "%s%u %s", separator, own, check_kinds[kind].name);
    if (own) separator = ", ";
  }
  if (r->suppressed) fprintf(out, " (%d suppressed)", r->suppressed);
  fputc('\n', out);
}

// Takes the document.
static bool save(const char *path, json_t *document, diag *error) {
  char *text = json_dumps(document, JSON_INDENT(2));
  if (!text) fatal_no_memory();
  size_t length = strlen(text);
  text[length] = '\n';
  bool is_saved = file_write(path, text, length + 1, error);
  free(text);
  json_decref(document);
  return is_saved;
}

static int close_report(report *r, diag *error) {
  const report_options *options = &r->options;
  print_summary(r);
  bool is_saved =
      !options->json ||
      save(options->json, json_pack("{sOsi}", "findings", r->findings, "suppressed", r->suppressed),
           error);
  is_saved &= !options->sarif || save(options->sarif, report_sarif(r->findings), error);
  if (is_saved && r->has_lost_line)
    is_saved = diag_fail(error, "a finding was cut short, perhaps by a full disk");
  int total = is_saved ? (int)json_array_size(r->findings) : -1;
  json_t *owned[] = {r->suppressions, r->findings, r->by_key, r->by_id};
  for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) json_decref(owned[i]);
  report_symbols_free(&r->symbols);
  free(r);
  return total;
}

__attribute__((visibility("default")))
const report_functions margay_report = {open_report, add_line, close_report};
