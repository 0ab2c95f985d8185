#include "model/figures.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r";

static char *trim(char *text) {
  text += strspn(text, blanks);
  for (size_t end = strlen(text); end && strchr(blanks, text[end - 1]);) text[--end] = '\0';
  return text;
}

// The program that we are in may have a locale with decimal commas.
static bool read_number(const char *text, double *number) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  char *end = NULL;
  *number = strtod_l(text, &end, plain);
  freelocale(plain);
  return end != text && !*end;
}

static bool set_figure(const model_figure *figure, const char *value, void *object, diag *error) {
  double number = 0;
  if (!read_number(value, &number) || !(number >= figure->least && number <= figure->most))
    return diag_fail(error, "%s must be a number from %g to %g, not '%s'", figure->name,
                     figure->least, figure->most, value);
  memcpy((char *)object + figure->offset, &number, sizeof number);
  return true;
}

static bool read_line(char *line, const model_figure *figures, size_t count, void *object,
                      char *title, diag *error) {
  if (!*trim(line)) return true;
  char *equals = strchr(line, '=');
  if (!equals) return diag_fail(error, "expected NAME = VALUE");
  *equals = '\0';
  const char *name = trim(line), *value = trim(equals + 1);
  if (strcmp(name, "title") == 0) return snprintf(title, MODEL_TITLE_BYTES, "%s", value) >= 0;
  for (size_t i = 0; i < count; i++)
    if (strcmp(name, figures[i].name) == 0) return set_figure(&figures[i], value, object, error);
  return diag_fail(error, "unknown name '%s'", name);
}

bool model_read_figures(const char *text, const char *file, const model_figure *figures,
                        size_t count, void *object, char title[MODEL_TITLE_BYTES], diag *error) {
  for (unsigned number = 1; *text; number++) {
    char line[256];
    size_t length = strcspn(text, "#\n");
    if (length >= sizeof line) return diag_fail(error, "%s:%u: the line is too long", file, number);
    snprintf(line, sizeof line, "%.*s", (int)length, text);
    if (!read_line(line, figures, count, object, title, error))
      return diag_prefix(error, "%s:%u", file, number);
    text = strchrnul(text, '\n');
    text += *text != '\0';
  }
  return true;
}
