// Findings as a compiler would print them.
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fatal.h"
#include "check/report/parts.h"

enum { LONGEST_SOURCE_LINE = 160, LONGEST_NAME = 200, MOST_CALLERS = 4 };

// Control characters could rewrite the terminal.
void report_print_plainly(FILE *out, const char *text, size_t most) {
  size_t length = strlen(text), shown = length > most ? most : length;
  while (shown < length && shown && (text[shown] & 0xc0) == 0x80) shown--;
  for (size_t i = 0; i < shown; i++)
    fputc(text[i] == '\t'                                   ? ' '
          : (unsigned char)text[i] < ' ' || text[i] == 0x7f ? '?'
                                                            : text[i],
          out);
  if (shown < length) fputs("...", out);
}

const char *report_short_path(const char *path) {
  char folder[PATH_MAX];
  size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
  return length > 1 && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1
                                                                                 : path;
}

static void print_position(FILE *out, const json_t *place) {
  report_print_plainly(out, report_short_path(report_text(place, "file")), PATH_MAX);
  fprintf(out, ":%d", report_number(place, "line"));
}

void report_print_source(FILE *out, const char *path, int number) {
  static const char mark[] = "\xef\xbb\xbf";
  struct stat status;
  FILE *file =
      number > 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
  if (!file) return;
  char *line = NULL;
  size_t capacity = 0;
  int read = 0;
  // A line of PTX is counted in text that its binary only contains.
  for (ssize_t length = 0; read < number && (length = getline(&line, &capacity, file)) >= 0; read++)
    if (memchr(line, 0, (size_t)length)) break;
  if (read == number) {
    line[strcspn(line, "\r\n")] = '\0';
    fprintf(out, "%6d | ", number);
    report_print_plainly(out, line + (strncmp(line, mark, strlen(mark)) == 0 ? strlen(mark) : 0),
                         LONGEST_SOURCE_LINE);
    fputc('\n', out);
  }
  free(line);
  fclose(file);
}

static void print_triple(FILE *out, const json_t *part, const char *key) {
  int x = 0, y = 0, z = 0;
  json_unpack(json_object_get(part, key), "[iii]", &x, &y, &z);
  fprintf(out, "%s (%d,%d,%d)", key, x, y, z);
}

static void print_context(FILE *out, const json_t *part) {
  const json_t *callers = json_object_get(part, "callers");
  if (!report_number(part, "line") && *report_text(part, "function")) {
    fputs("         in ", out);
    report_print_plainly(out, report_text(part, "function"), LONGEST_NAME);
    fputc('\n', out);
  }
  for (size_t i = 0; i < json_array_size(callers) && i < MOST_CALLERS; i++) {
    fputs("         called from ", out);
    print_position(out, json_array_get(callers, i));
    fputc('\n', out);
  }
  if (!json_object_get(part, "kernel")) return;
  fputs("         by ", out);
  print_triple(out, part, "thread");
  fputs(" of ", out);
  print_triple(out, part, "block");
  fputs(" in ", out);
  report_print_plainly(out, report_text(part, "kernel"), LONGEST_NAME);
  fputc('\n', out);
}

static void print_part(FILE *out, const json_t *part, const char *kind) {
  if (json_object_get(part, "file"))
    print_position(out, part);
  else
    fputs(kind ? "?:0" : "margay", out);
  fprintf(out, kind ? ": error: %s: " : ": note: %s", kind ? kind : "");
  report_print_plainly(out, report_text(part, "message"), SIZE_MAX);
  fputc('\n', out);
  report_print_source(out, report_text(part, "file"), report_number(part, "line"));
  print_context(out, part);
}

// It goes out in one piece, as the program writes to the same stream.
void report_print_finding(FILE *out, const json_t *finding) {
  char *text = NULL;
  size_t length = 0;
  FILE *whole = fatal_memory_stream(&text, &length);
  print_part(whole, finding, report_text(finding, "kind"));
  const json_t *notes = json_object_get(finding, "notes");
  for (size_t i = 0; i < json_array_size(notes); i++)
    print_part(whole, json_array_get(notes, i), NULL);
  fclose(whole);
  fwrite(text, 1, length, out);
  free(text);
}
