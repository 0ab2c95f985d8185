// Texts of `name = value` lines with `#` comments, in which machines are described.
#pragma once

#include <stddef.h>

#include "base/diag.h"

enum { MODEL_TITLE_BYTES = 64, MODEL_MOST_TEXT_BYTES = 1 << 15 };

// A double in a structure.
typedef struct model_figure {
  const char *name;
  size_t offset;
  double least, most;
} model_figure;

// Sets what the text names, and `title` from the line of that name. `file` is for messages.
bool model_read_figures(const char *text, const char *file, const model_figure *figures,
                        size_t count, void *object, char title[MODEL_TITLE_BYTES], diag *error);
