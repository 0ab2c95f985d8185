// The files in plan/skeletons, which are built in. Each is a list of sections that start with a
// line "//// NAME". In a section, $word is a hole; one that is alone on its line takes whole lines.
// A section whose name starts with "margay_" is printed once, if the code mentions that name.
#pragma once

#include <stdbool.h>

#include "base/arena.h"

// The holes come as pairs of a word and its text, up to a NULL.
const char *plan_fill_from(arena *a, bool is_cuda, const char *section, const char *const *holes);
#define PLAN_FILL(printer, section, ...)                                                           \
  plan_fill_from((printer)->arena, (printer)->is_cuda, section,                                    \
                 (const char *const[]){__VA_ARGS__, NULL})

// The "margay_" sections that the code needs.
const char *plan_support_for(arena *a, bool is_cuda, const char *code);
// Whether the language or the skeletons have a use for the name.
bool plan_is_reserved(const char *name, bool is_cuda);
