#include "query/query.h"

#include <jansson.h>
#include <stdarg.h>
#include <string.h>

#include "query/run/machine.h"

#include "query/table/table.h"

void query_give_up(query *q) {
  longjmp(q->escape, 1);
}

void query_fail(query *q, const char *at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(q->error->text, sizeof q->error->text, format, arguments);
  va_end(arguments);
  VEC_EACH (script, &q->scripts) {
    if ((uintptr_t)at - (uintptr_t)script->text > script->length) continue;
    unsigned line = 1, column = 1;
    for (const char *c = script->text; c < at; c++) {
      bool ends_line = *c == '\n' || (*c == '\r' && c[1] != '\n');
      line += ends_line, column = ends_line ? 1 : column + ((*c & 0xc0) != 0x80);
    }
    diag_prefix(q->error, "%s:%u:%u", script->name, line, column);
  }
  query_give_up(q);
}

const char *query_add_script(query *q, const char *name, const char *text, size_t length,
                             diag *error) {
  if (memchr(text, 0, length))
    return diag_fail(error, "%s has NUL bytes; save it as UTF-8 text", name), NULL;
  if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) text += 3, length -= 3;
  char *copy = arena_string(&q->lasting, text, length);
  VEC_PUSH(&q->lasting, &q->scripts,
           (query_script){arena_string(&q->lasting, name, strlen(name)), copy, length});
  return copy;
}

static bool guarded(query *q, void (*action)(query *q, void *context), void *context) {
  if (setjmp(q->escape)) return false;
  action(q, context);
  return true;
}

bool query_attempt(query *q, void (*action)(query *q, void *context), void *context, diag *error) {
  q->error = error;
  q->statement++;
  q->nodes = q->visits = q->open_views = 0;
  memset(q->seconds, 0, sizeof q->seconds);
  double start = plan_now();
  bool is_done = guarded(q, action, context);
  double running = plan_now() - start;
  for (int phase = 0; phase < QUERY_PHASES; phase++) running -= q->seconds[phase];
  if (is_done && q->is_timed && q->nodes)
    fprintf(stderr, "margay: seconds: loading %.6f, compiling %.6f, running %.6f, printing %.6f\n",
            q->seconds[QUERY_LOADING], q->seconds[QUERY_COMPILING], running,
            q->seconds[QUERY_PRINTING]);
  if (q->machine) query_end_statement(q);
  VEC_EACH (tree, &q->trees) json_decref(*tree);
  memset(&q->trees, 0, sizeof q->trees);
  arena_free(&q->arena);
  return is_done;
}

void query_close(query *q) {
  VEC_EACH (table, &q->tables) query_forget(q, *table);

  if (q->machine) query_close_machine(q);
  arena_free(&q->lasting);
}
