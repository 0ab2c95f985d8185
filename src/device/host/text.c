#include "device/host/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"

static void make_room(host_text *text, size_t more) {
  if (text->length + more < text->capacity) return;
  text->capacity = (text->length + more) * 2 + 64;
  char *larger = realloc(text->characters, text->capacity);
  if (!larger) fatal_no_memory();
  text->characters = larger;
}

void host_text_add(host_text *text, const char *characters, size_t length) {
  make_room(text, length);
  if (length) memcpy(text->characters + text->length, characters, length);
  text->length += length;
  text->characters[text->length] = '\0';
}

void host_text_print(host_text *text, const char *format, ...) {
  for (int length = 0;;) {
    make_room(text, (size_t)length);
    size_t room = text->capacity - text->length;
    va_list arguments;
    va_start(arguments, format);
    length = vsnprintf(text->characters + text->length, room, format, arguments);
    va_end(arguments);
    if (length < 0) return;
    if ((size_t)length >= room) continue;
    text->length += (size_t)length;
    return;
  }
}

void host_text_keep_last(host_text *text, size_t length) {
  if (text->length <= length) return;
  const char *end = text->characters + text->length;
  const char *newline = memchr(end - length - 1, '\n', length + 1);
  const char *start = newline ? newline + 1 : end - length;
  text->length = (size_t)(end - start);
  memmove(text->characters, start, text->length + 1);
}
