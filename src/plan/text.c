#include "plan/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { COLUMNS = 100 };

static char *formatted(arena *a, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  char *text = arena_alloc(a, size);
  vsnprintf(text, size, format, again);
  va_end(again);
  return text;
}

const char *plan_format(arena *a, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = formatted(a, format, arguments);
  va_end(arguments);
  return text;
}

void plan_write(arena *a, plan_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (const char *c = formatted(a, format, arguments); *c; c++) VEC_PUSH(a, text, *c);
  va_end(arguments);
}

void plan_write_item(arena *a, plan_text *text, const char *separator, const char *item) {
  plan_write(a, text, "%s%s", text->count ? separator : "", item);
}

const char *plan_string(arena *a, plan_text text) {
  return text.count ? arena_string(a, text.items, text.count) : "";
}

const char *plan_indented(arena *a, const char *lines) {
  plan_text text = {0};
  for (int length; *lines; lines += length + (lines[length] != '\0')) {
    length = (int)strcspn(lines, "\n");
    plan_write(a, &text, "%s%.*s\n", length && *lines != '#' ? "  " : "", length, lines);
  }
  return plan_string(a, text);
}

// The space to break at: after a comma or an operator, in the fewest brackets, and late.
static int break_in(const char *line, int room) {
  int best = 0, best_depth = 0, depth = 0;
  for (int i = 1; i < room && line[i] != '"' && strncmp(line + i, "//", 2) != 0; i++) {
    depth += (strchr("([{", line[i]) != NULL) - (strchr(")]}", line[i]) != NULL);
    if (line[i] != ' ' || !strchr(",;=+-*/&|?:", line[i - 1]) || i < room / 3) continue;
    int rank = 3 * depth + (strchr(",;", line[i - 1]) ? 0 : strchr("*/", line[i - 1]) ? 2 : 1);
    if (!best || rank <= best_depth) best = i, best_depth = rank;
  }
  return best;
}

static int last_space(const char *line, int room) {
  while (room > 2 && line[room] != ' ') room--;
  return room > 2 ? room : 0;
}

const char *plan_wrapped(arena *a, const char *code) {
  plan_text text = {0};
  while (*code) {
    int indent = (int)strspn(code, " "), more = 0;
    code += indent;
    int length = (int)strcspn(code, "\n");
    bool is_comment = *code == '/', is_directive = *code == '#';
    const char *lead = "";
    while (indent + more + length > COLUMNS && !is_directive) {
      int at = (is_comment ? last_space : break_in)(code, COLUMNS - indent - more);
      if (!at) break;
      plan_write(a, &text, "%*s%s%.*s\n", indent, "", lead, at, code);
      code += at + 1, length -= at + 1;
      lead = is_comment ? "//  " : "    ", more = 4;
    }
    plan_write(a, &text, "%*s%s%.*s\n", length ? indent : 0, "", lead, length, code);
    code += length + (code[length] != '\0');
  }
  return plan_string(a, text);
}

const char *plan_for_comment(arena *a, const char *text) {
  char *safe = arena_string(a, text, strlen(text));
  for (char *c = safe; *c; c++)
    if ((unsigned char)*c < ' ' || *c == '\\' || (*c == '/' && c > safe && strchr("*?", c[-1])))
      *c = '?';
  return safe;
}
