// margay query.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "cli/cli.h"
#include "cli/engine/engine.h"
#include "cli/query/prompt.h"

// Trees are walked by recursion, and may be as deep as the limits of query.h allow.
enum { STACK_BYTES = 256 << 20 };

typedef struct command {
  cli_engine engine;
  const char *text, *format, *without, *memory, *emit, *is_timed, *explains;
  query query;
  plan_unit emitted;
  int status;
} command;

static bool ends_in(const char *path, const char *ending) {
  const char *dot = path ? strrchr(path, '.') : NULL;
  return dot && strcasecmp(dot, ending) == 0;
}

static bool is_datalog(const char *path) {
  return ends_in(path, ".dl") || ends_in(path, ".logic");
}

static bool read_values(command *c, diag *error) {
  static const char *const switches[] = {"fusion", "fission", NULL}, *const layouts[] = {
                                                                         "table", "csv", "json"};
  query *q = &c->query;
  const char *file = c->engine.operand;
  int64_t mebibytes = 0;
  q->site = &c->engine.site, q->out = stdout, q->is_timed = c->is_timed,
  q->is_interrupted = c->engine.is_interrupted;
  q->only_explains = c->explains;
  q->layout = is_datalog(file) && !c->format ? QUERY_AS_FACTS : QUERY_AS_TABLE;
  while (c->format && strcmp(c->format, layouts[q->layout]) != 0)
    if (++q->layout == COUNT_OF(layouts))
      return diag_fail(error, "--format: '%.100s' is not table, csv or json", c->format);
  if (file && c->text) return diag_fail(error, "query takes a file or -c, not both");
  if (file && file_is_same(c->emit, file))
    return diag_fail(error, "%s is the program, and would be overwritten", file);
  if (!q->folder) q->folder = ".";
  if (c->emit) c->emitted = (plan_unit){&q->lasting, .is_cuda = true}, q->emitted = &c->emitted;
  if (!cli_read_switches(c->without, switches, &q->without, error) ||
      !cli_read_number("--memory", c->memory, 1, 1 << 24, &mebibytes, error))
    return false;
  q->memory = (uint64_t)mebibytes << 20;
  return true;
}

static bool run_file(query *q, const char *path, diag *error) {
  size_t size = 0;
  bool is_input = strcmp(path, "-") == 0;
  char *text = file_read(is_input ? "/dev/stdin" : path, QUERY_MOST_SOURCE_BYTES, &size, error);
  bool is_done =
      text &&
      (is_datalog(path) ? query_run_datalog(q, path, text, size, ends_in(path, ".logic"), error)
                        : query_run_sql(q, is_input ? "<stdin>" : path, text, size, error));
  free(text);
  return is_done;
}

static bool run_all(command *c, diag *error) {
  query *q = &c->query;
  const char *file = c->engine.operand,
             *schema = plan_format(&q->lasting, "%s/schema.sql", q->folder);
  if (access(plan_format(&q->lasting, "%s/.", q->folder), R_OK) != 0)
    return diag_fail(error, "--data: %s is not a folder that can be read", q->folder);
  if (access(schema, F_OK) == 0 && !file_is_same(file, schema) && !run_file(q, schema, error))
    return false;
  if (c->text) return query_run_sql(q, "-c", c->text, strlen(c->text), error);
  if (file || !isatty(STDIN_FILENO)) return run_file(q, file ? file : "-", error);
  cli_prompt(q);
  return true;
}

static void *run(void *context) {
  command *c = context;
  diag error;
  bool is_done = run_all(c, &error);
  const char *code = c->emit ? plan_unit_code(&c->emitted) : NULL;
  if (!is_done || (code && !file_write(c->emit, code, strlen(code), &error)))
    c->status = cli_fail(CLI_FAILED, "%s", error.text);
  query_close(&c->query);
  return NULL;
}

int main(int argc, char **argv) {
  static command c;
  const cli_option options[] = {{"-c", true, &c.text},
                                {"--data", true, &c.query.folder},
                                {"--format", true, &c.format},
                                {"--without", true, &c.without},
                                {"--memory", true, &c.memory},
                                {"--emit", true, &c.emit},
                                {"--time", false, &c.is_timed},
                                {"--explain", false, &c.explains},
                                {0}};
  diag error;
  int status = cli_engine_start(&c.engine, argc, argv, options);
  if (status) return status;
  if (!read_values(&c, &error)) return cli_fail(CLI_USAGE, "%s", error.text);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  if ((status = pthread_create(&thread, &attributes, run, &c)))
    return cli_fail(CLI_CANNOT_RUN, "cannot start a thread: %s", strerror(status));
  pthread_join(thread, NULL);
  return c.status;
}
