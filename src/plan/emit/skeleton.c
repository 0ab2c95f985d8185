#include "plan/emit/skeleton.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "base/bits.h"
#include "plan/text.h"

#define MARK "//// "

static const struct {
  const char *name, *text;
} files[] = {
#include "skeletons.inc"
};

static bool is_for(size_t file, bool is_cuda) {
  return strstr(files[file].name, is_cuda ? ".cu.in" : ".c.in") ||
         strstr(files[file].name, ".h.in");
}

static bool is_word(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

static size_t word_length(const char *text) {
  size_t length = 0;
  while (is_word(text[length])) length++;
  return length;
}

static const char *section_at(arena *a, const char *mark) {
  const char *start = strchr(mark, '\n') + 1, *end = strstr(start, "\n" MARK);
  return arena_string(a, start, end ? (size_t)(end - start) : strlen(start));
}

static const char *hole_text(const char *const *holes, const char *word, size_t length) {
  for (; *holes; holes += 2)
    if (strlen(holes[0]) == length && memcmp(holes[0], word, length) == 0) return holes[1];
  assert(!"a skeleton has a hole that its emitter does not fill");
  return "";
}

static void fill_line(arena *a, plan_text *text, const char *line, const char *const *holes) {
  size_t indent = strspn(line, " "), length = word_length(line + indent + 1);
  if (line[indent] == '$' && line[indent + 1 + length] == '\n') {
    const char *lines = hole_text(holes, line + indent + 1, length);
    for (size_t i = 0; i < indent; i += 2) lines = plan_indented(a, lines);
    plan_write(a, text, "%s", lines);
    return;
  }
  for (; *line != '\n'; line++) {
    if (*line != '$') {
      VEC_PUSH(a, text, *line);
      continue;
    }
    bool is_braced = line[1] == '{';
    length = word_length(line + 1 + is_braced);
    plan_write(a, text, "%s", hole_text(holes, line + 1 + is_braced, length));
    line += length + (size_t)2 * is_braced;
  }
  VEC_PUSH(a, text, '\n');
}

const char *plan_fill_from(arena *a, bool is_cuda, const char *section, const char *const *holes) {
  const char *wanted = plan_format(a, MARK "%s\n", section), *mark = NULL;
  for (size_t i = 0; i < COUNT_OF(files) && !mark; i++)
    if (is_for(i, is_cuda)) mark = strstr(files[i].text, wanted);
  assert(mark);
  plan_text text = {0};
  for (const char *line = section_at(a, mark); *line; line = strchr(line, '\n') + 1)
    fill_line(a, &text, line, holes);
  return plan_string(a, text);
}

static bool has_word(const char *text, const char *word, size_t length) {
  for (const char *at = text; (at = strchr(at, *word)); at++)
    if (strncmp(at, word, length) == 0 && !is_word(at[length]) && (at == text || !is_word(at[-1])))
      return true;
  return false;
}

// A section mentions only those that stand before it, so they are gone through backwards.
const char *plan_support_for(arena *a, bool is_cuda, const char *code) {
  VEC(const char *) marks = {0};
  for (size_t i = 0; i < COUNT_OF(files); i++)
    for (const char *at = files[i].text; is_for(i, is_cuda) && (at = strstr(at, MARK "margay_"));
         at++)
      VEC_PUSH(a, &marks, at);
  const char *support = "";
  for (uint32_t i = marks.count; i--;) {
    bool is_needed = false;
    for (const char *name = marks.items[i] + strlen(MARK); name[-1] == ' ';
         name += word_length(name) + 1)
      is_needed |=
          has_word(code, name, word_length(name)) || has_word(support, name, word_length(name));
    if (is_needed) support = plan_format(a, "%s\n%s", section_at(a, marks.items[i]), support);
  }
  return support;
}

bool plan_is_reserved(const char *name, bool is_cuda) {
  const char *wanted = MARK "reserved\n";
  for (size_t i = 0; i < COUNT_OF(files); i++) {
    const char *mark = is_for(i, is_cuda) ? strstr(files[i].text, wanted) : NULL;
    if (mark && has_word(mark + strlen(wanted), name, strlen(name))) return true;
  }
  return strncmp(name, "margay_", 7) == 0;
}
