#include "options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app.h"
#include "picture.h"

static void describe_values(const option *o, char *text, size_t room) {
  *text = '\0';
  if (!o->words && !o->text) snprintf(text, room, "%.10g to %.10g", o->least, o->most);
  for (const char *const *word = o->words; word && *word; word++)
    snprintf(text + strlen(text), room - strlen(text), "%s%s",
             word == o->words ? ""
             : word[1]        ? ", "
                              : " or ",
             *word);
}

static void print_help(const option *table, const char *usage, const char *notes) {
  printf("Usage: %s\n\n", usage);
  for (const option *o = table; o->flag; o++) {
    char values[200];
    describe_values(o, values, sizeof values);
    printf("  %s %-*s %s%s%s", o->flag, 24 - (int)strlen(o->flag), o->value, o->help,
           *values ? ": " : "", values);
    if (o->words)
      printf(" (%s)", o->words[*o->integer]);
    else if (o->integer && *o->integer >= o->least)
      printf(" (%d)", *o->integer);
    else if (o->real && *o->real >= o->least)
      printf(" (%g)", *o->real);
    else if (o->text && *o->text)
      printf(" (%s)", *o->text);
    putchar('\n');
  }
  printf("\n%s", notes);
}

static bool store(const option *o, const char *value) {
  if (o->text) return (*o->text = value) != NULL;
  if (o->words) {
    for (*o->integer = 0; o->words[*o->integer]; ++*o->integer)
      if (strcmp(o->words[*o->integer], value) == 0) return true;
    return false;
  }
  char *end;
  double number = strtod(value, &end);
  if (end == value || *end || !(number >= o->least && number <= o->most)) return false;
  if (o->real)
    *o->real = (float)number;
  else
    *o->integer = (int)number;
  return o->real || number == floor(number);
}

const char *options_read(char **argv, const option *table, bool takes_file, const char *usage,
                         const char *notes) {
  for (char **word = argv + 1; *word; word++)
    if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
      print_help(table, usage, notes);
      exit(0);
    }
  const char *file = NULL;
  for (argv++; *argv; argv++) {
    const char *word = *argv;
    if (*word != '-') {
      if (file || !takes_file) app_fail(APP_USAGE, "unexpected argument '%s'; see --help", word);
      file = word;
      continue;
    }
    size_t length = strcspn(word, "=");
    const option *o = table;
    while (o->flag && (strncmp(o->flag, word, length) != 0 || o->flag[length])) o++;
    if (!o->flag) app_fail(APP_USAGE, "unknown option '%s'; see --help", word);
    const char *value = word[length] ? word + length + 1 : *++argv;
    if (!value || !*value) app_fail(APP_USAGE, "%s needs a value", o->flag);
    if (store(o, value)) continue;
    char values[200];
    describe_values(o, values, sizeof values);
    app_fail(APP_USAGE, "%s takes %s%s, not '%s'", o->flag,
             o->words  ? ""
             : o->real ? "a number from "
                       : "a whole number from ",
             values, value);
  }
  if (takes_file && !file) app_fail(APP_USAGE, "usage: %s", usage);
  return file;
}

void options_size(const char *text, int *width, int *height) {
  char *end;
  long across = strtol(text, &end, 10), down = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
  if (*end || across < 1 || down < 1 || across > PICTURE_LONGEST_SIDE ||
      down > PICTURE_LONGEST_SIDE)
    app_fail(APP_USAGE, "--size takes WIDTHxHEIGHT, each from 1 to %d, not '%s'",
             PICTURE_LONGEST_SIDE, text);
  *width = (int)across, *height = (int)down;
}
