#include "loops/pragma.h"

#include <string.h>

static bool starts_with(const loops_pragma *pragma, const char *words) {
  size_t length = strlen(words);
  return strncmp(pragma->text, words, length) == 0 && strchr(" ", pragma->text[length]);
}

const char *loops_check_pragmas(const loops_source *s) {
  VEC_EACH (pragma, &s->pragmas) {
    if (!starts_with(pragma, "margay") || strcmp(pragma->text, "margay off") == 0 ||
        strcmp(pragma->text, "margay on") == 0)
      continue;
    unsigned line;
    clang_getFileLocation(clang_getLocationForOffset(s->unit, s->file, pragma->start), NULL, &line,
                          NULL, NULL);
    return plan_format(s->arena, "%s:%u: error: `#pragma margay` takes `off` or `on`\n", s->path,
                       line);
  }
  return NULL;
}

bool loops_is_off(const loops_source *s, uint32_t offset) {
  const loops_pragma *before = NULL, *after = NULL;
  VEC_EACH (pragma, &s->pragmas) {
    if (!starts_with(pragma, "margay")) continue;
    if (pragma->start < offset) before = pragma;
    if (pragma->start > offset && !after) after = pragma;
  }
  if (!before || starts_with(before, "margay on")) return false;
  if (after && starts_with(after, "margay on")) return true;
  VEC_EACH (function, &s->functions) {
    unsigned end;
    clang_getExpansionLocation(clang_getRangeEnd(clang_getCursorExtent(*function)), NULL, NULL,
                               NULL, &end);
    if (end > before->start) return offset < end;
  }
  return false;
}

bool loops_is_hinted(const loops_source *s, uint32_t offset) {
  bool is_inside = false;
  VEC_EACH (pragma, &s->pragmas) {
    if (pragma->start > offset) break;
    if (starts_with(pragma, "scop") || starts_with(pragma, "species kernel")) is_inside = true;
    if (starts_with(pragma, "endscop") || starts_with(pragma, "species endkernel"))
      is_inside = false;
  }
  return is_inside;
}

bool loops_drops_pragma(const loops_pragma *pragma, bool has_openmp, bool is_before_call) {
  if (starts_with(pragma, "omp")) return !has_openmp;
  return starts_with(pragma, "margay") ||
         (is_before_call &&
          (starts_with(pragma, "GCC ivdep") || starts_with(pragma, "GCC unroll") ||
           starts_with(pragma, "unroll") || starts_with(pragma, "clang loop")));
}
