// Strings in an arena, for building source code.
#pragma once

#include "base/vec.h"

const char *plan_format(arena *a, const char *format, ...) __attribute__((format(printf, 2, 3)));

// A growing string. A zeroed one is empty.
typedef VEC(char) plan_text;
void plan_write(arena *a, plan_text *text, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Writes `separator` first, unless the text is empty.
void plan_write_item(arena *a, plan_text *text, const char *separator, const char *item);
const char *plan_string(arena *a, plan_text text);

// Every line, two columns further in.
const char *plan_indented(arena *a, const char *lines);
// Breaks the lines of code that are longer than 100 columns.
const char *plan_wrapped(arena *a, const char *code);
// With a ? for whatever could end or extend a comment of either kind.
const char *plan_for_comment(arena *a, const char *text);
