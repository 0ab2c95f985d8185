#include "base/fatal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void fatal(const char *format, ...) {
  char line[1024] = "margay: ";
  size_t length = strlen(line);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + length, sizeof line - length, format, arguments);
  va_end(arguments);
  length = strlen(line);
  line[length] = '\n';
  (void)!write(STDERR_FILENO, line, length + 1);
  abort();
}

void fatal_no_memory(void) {
  fatal("out of memory");
}

typedef struct sink {
  char **text;
  size_t *length, capacity;
} sink;

static ssize_t append(void *cookie, const char *data, size_t size) {
  sink *s = cookie;
  size_t needed = *s->length + size + 1;
  if (needed > s->capacity) {
    s->capacity = 2 * needed;
    char *larger = realloc(*s->text, s->capacity);
    if (!larger) fatal_no_memory();
    *s->text = larger;
  }
  *(char *)mempcpy(*s->text + *s->length, data, size) = '\0';
  *s->length += size;
  return (ssize_t)size;
}

static int release(void *cookie) {
  free(cookie);
  return 0;
}

FILE *fatal_memory_stream(char **text, size_t *length) {
  sink *s = malloc(sizeof *s);
  if (!s) fatal_no_memory();
  *s = (sink){text, length, 0};
  *text = NULL;
  *length = 0;
  append(s, "", 0);
  FILE *stream = fopencookie(s, "w", (cookie_io_functions_t){.write = append, .close = release});
  if (!stream) fatal_no_memory();
  return stream;
}

void *fatal_malloc(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory) fatal_no_memory();
  return memory;
}
