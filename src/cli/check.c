// margay check. The program runs as a child with the checker inside it, and appends what that finds
// to a file, which this process follows. So findings survive a crash, and come from grandchildren
// too.
#include "check/check.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fatal.h"
#include "check/report/report.h"
#include "cli/child.h"
#include "cli/cli.h"

typedef struct session {
  const char *kinds, *strict;
  report_options options;
  const report_functions *functions;
  report *report;
  char path[PATH_MAX];
  FILE *channel;
} session;

// list = item ("," item)*;  item = "-"? (KIND | "memory")
static bool read_kinds(const char *list, unsigned *kinds, diag *error) {
  *kinds = !list || list[0] == '-' ? CHECK_ALL_KINDS : 0;
  for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
    bool removes = item[0] == '-';
    const char *name = item + removes;
    size_t length = strcspn(name, ",");
    check_kind kind = 0;
    unsigned named = CHECK_MEMORY_KINDS;
    if (length != strlen("memory") || strncmp(name, "memory", length) != 0) {
      if (!check_read_kind(name, length, &kind, error)) return diag_prefix(error, "--kinds");
      named = 1U << kind;
    }
    *kinds = removes ? *kinds & ~named : *kinds | named;
  }
  return *kinds || diag_fail(error, "--kinds: that leaves nothing to look for");
}

static bool open_report(session *s, diag *error) {
  return cli_can_write(s->options.json, error) && cli_can_write(s->options.sarif, error) &&
         (s->functions = cli_load_reporter(REPORT_PLUGIN_ENTRY, error)) &&
         (s->report = s->functions->open(&s->options, error));
}

static bool open_channel(session *s, unsigned kinds, diag *error) {
  cli_temporary_name("check", s->path);
  int file = mkostemp(s->path, O_CLOEXEC);
  if (file < 0 || !(s->channel = fdopen(file, "r")))
    return diag_fail(error, "cannot make %.900s: %s; set TMPDIR", s->path, strerror(errno));
  char value[PATH_MAX + 16];
  snprintf(value, sizeof value, "%u:%s", kinds | (s->strict ? CHECK_STRICT : 0), s->path);
  cli_set_variable(CHECK_VARIABLE, value);
  return true;
}

static void read_new_lines(void *context) {
  session *s = context;
  char *line = NULL;
  size_t capacity = 0;
  ssize_t length = 0;
  while ((length = getline(&line, &capacity, s->channel)) > 0 && line[length - 1] == '\n')
    s->functions->add(s->report, line);
  if (length < 0 && !feof(s->channel)) fatal("cannot read %s: %s", s->path, strerror(errno));
  if (length > 0) fseek(s->channel, -length, SEEK_CUR);
  clearerr(s->channel);
  free(line);
}

static int supervise(session *s, const cli_program *program) {
  int status = cli_supervise(program, read_new_lines, s);
  fclose(s->channel);
  unlink(s->path);
  diag error;
  int findings = s->functions->close(s->report, &error);
  if (findings < 0) cli_fail(CLI_FAILED, "%s", error.text);
  return cli_end_as(status, findings);
}

static int check(cli_environment *environment, char **command, void *context) {
  session *s = context;
  unsigned kinds = 0;
  diag error;
  cli_program program;
  if (!read_kinds(s->kinds, &kinds, &error) || !open_report(s, &error))
    return cli_fail(CLI_USAGE, "%s", error.text);
  int status = cli_find_program(environment, command, &program);
  if (status == 0 && !open_channel(s, kinds, &error))
    status = cli_fail(CLI_CANNOT_RUN, "%s", error.text);
  return status ? status : supervise(s, &program);
}

int cli_check(int argc, char **argv) {
  static session s;
  s.options.out = stderr;
  const cli_option options[] = {{"--json", true, &s.options.json},
                                {"--sarif", true, &s.options.sarif},
                                {"--suppressions", true, &s.options.suppressions},
                                {"--kinds", true, &s.kinds},
                                {"--strict", false, &s.strict},
                                {0}};
  return cli_with_program(argc, argv, options, check, &s);
}
