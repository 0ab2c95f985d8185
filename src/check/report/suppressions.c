// line = (KIND | "*") ":" PATTERN | "#" comment | nothing
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "base/file.h"
#include "check/check.h"
#include "check/report/parts.h"

enum { LARGEST_FILE = 1 << 20 };

static char *trimmed(char *text) {
  while (isspace((unsigned char)*text)) text++;
  for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);) text[--end] = '\0';
  return text;
}

static bool read_line(json_t *suppressions, char *line, diag *error) {
  line = trimmed(line);
  if (!*line || *line == '#') return true;
  char *colon = strchr(line, ':');
  if (!colon || !*trimmed(colon + 1))
    return diag_fail(error, "expected KIND:PATTERN, such as race:my_kernel");
  *colon = '\0';
  const char *kind = trimmed(line);
  if (strcmp(kind, "*") != 0 && !check_read_kind(kind, strlen(kind), &(check_kind){0}, error))
    return false;
  json_array_append_new(suppressions, json_pack("{ssso}", "kind", kind, "pattern",
                                                report_string(trimmed(colon + 1))));
  return true;
}

json_t *report_read_suppressions(const char *path, diag *error) {
  static const char mark[] = "\xef\xbb\xbf";
  size_t size = 0;
  char *text = file_read(path, LARGEST_FILE, &size, error);
  if (!text) return NULL;
  json_t *suppressions = json_array();
  bool is_good =
      strlen(text) == size || diag_fail(error, "%s is not UTF-8 text; save it as that", path);
  char *line = text + (strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0);
  for (unsigned number = 1; is_good && *line; number++) {
    size_t length = strcspn(line, "\r\n");
    char *next = line + length +
                 (line[length] == '\r' && line[length + 1] == '\n' ? 2 : line[length] != '\0');
    line[length] = '\0';
    is_good = read_line(suppressions, line, error) || diag_prefix(error, "%s:%u", path, number);
    line = next;
  }
  free(text);
  if (!is_good) json_decref(suppressions);
  return is_good ? suppressions : NULL;
}

// The pattern must match all of a part of the text that starts and ends at one of these.
static bool matches_part(const char *pattern, const char *text, const char *starts,
                         const char *ends) {
  bool is_found = false;
  char *copy = strdup(text);
  if (!copy) fatal_no_memory();
  for (size_t end = strlen(copy); end && !is_found; end--) {
    if (copy[end] && !strchr(ends, copy[end])) continue;
    copy[end] = '\0';
    for (size_t start = 0; start < end && !is_found; start++)
      is_found =
          (!start || strchr(starts, copy[start - 1])) && fnmatch(pattern, copy + start, 0) == 0;
  }
  free(copy);
  return is_found;
}

static bool matches_place(const char *pattern, const json_t *place) {
  enum { LONGEST_NAME = 512 };
  char position[4096 + 16], name[LONGEST_NAME];
  snprintf(position, sizeof position, "%s:%d", report_text(place, "file"),
           report_number(place, "line"));
  snprintf(name, sizeof name, "%s",
           report_text(place, json_object_get(place, "kernel") ? "kernel" : "function"));
  static const char unnamed[] = "(anonymous namespace)";
  for (char *at = name; (at = strstr(at, unnamed));) memset(at, ' ', strlen(unnamed));
  name[strcspn(name, "<(")] = '\0';
  if (matches_part(pattern, position, "/", ":") || matches_part(pattern, name, " :", ""))
    return true;
  const json_t *callers = json_object_get(place, "callers");
  for (size_t i = 0; i < json_array_size(callers); i++)
    if (matches_place(pattern, json_array_get(callers, i))) return true;
  return false;
}

bool report_is_suppressed(const json_t *suppressions, const json_t *finding) {
  const char *kind = report_text(finding, "kind");
  // A race is found from whichever side comes second.
  const json_t *other =
      strcmp(kind, "race") == 0 ? json_array_get(json_object_get(finding, "notes"), 0) : NULL;
  for (size_t i = 0; i < json_array_size(suppressions); i++) {
    const json_t *rule = json_array_get(suppressions, i);
    const char *pattern = report_text(rule, "pattern");
    if (fnmatch(report_text(rule, "kind"), kind, 0) == 0 &&
        (matches_place(pattern, finding) || (other && matches_place(pattern, other))))
      return true;
  }
  return false;
}
