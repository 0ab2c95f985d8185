#include "cli/query/prompt.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"

enum { REMEMBERED = 1000 };

static atomic_bool *is_interrupted;

static void interrupt(int number) {
  (void)number;
  *is_interrupted = true;
}

// The first Ctrl-C ends the statement after its present kernel. A second one ends the program.
static void catch_interrupt(void) {
  *is_interrupted = false;
  sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESETHAND}, NULL);
}

static const char *prompt_of(EditLine *editor) {
  const plan_text *statement;
  el_get(editor, EL_CLIENTDATA, &statement);
  return statement->count ? "   ...> " : "margay> ";
}

static void remember(History *lines, const char *path, const char *statement) {
  HistEvent event;
  file_draft draft;
  diag ignored;
  history(lines, &event, H_ENTER, statement);
  if (!path || !file_draft_open(&draft, path, &ignored)) return;
  FILE *file = fdopen(dup(draft.descriptor), "w");
  bool is_written = file && history(lines, &event, H_SAVE_FP, file) >= 0;
  file_draft_close(&draft, file && fclose(file) == 0 && is_written, &ignored);
}

static bool is_farewell(const char *line) {
  line += *line == '.' || *line == '\\';
  size_t length = strcspn(line, "; \r\n");
  return (length == 1 && *line == 'q') ||
         (length == 4 && (!strncasecmp(line, "quit", 4) || !strncasecmp(line, "exit", 4)));
}

static void converse(query *q, EditLine *editor, History *lines, const char *path) {
  plan_text statement = {0};
  el_set(editor, EL_CLIENTDATA, &statement);
  for (diag error;;) {
    int length;
    catch_interrupt();
    const char *line = el_gets(editor, &length);
    if (!line || length <= 0) putchar('\n');
    if (*is_interrupted) {
      statement.count = 0;
      el_reset(editor);
      continue;
    }
    if (!line || length <= 0 || (!statement.count && is_farewell(line))) return;
    plan_write(&q->lasting, &statement, "%s", line);
    if (!query_sql_is_whole(plan_string(&q->lasting, statement))) continue;
    while (statement.count && statement.items[statement.count - 1] == '\n') statement.count--;
    const char *text = arena_string(&q->lasting, statement.items, statement.count);
    statement.count = 0;
    if (*text) remember(lines, path, text);
    if (!query_run_sql(q, "input", text, strlen(text), &error))
      cli_fail(CLI_FAILED, "%s", error.text);
  }
}

void cli_prompt(query *q) {
  const char *home = getenv("HOME"),
             *path = home && *home ? plan_format(&q->lasting, "%s/.margay_history", home) : NULL;
  HistEvent event;
  is_interrupted = q->is_interrupted;
  setlocale(LC_CTYPE, "");
  EditLine *editor = el_init("margay", stdin, stdout, stderr);
  History *lines = history_init();
  history(lines, &event, H_SETSIZE, REMEMBERED);
  history(lines, &event, H_SETUNIQUE, 1);
  if (path) history(lines, &event, H_LOAD, path);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_PROMPT, prompt_of);
  el_set(editor, EL_HIST, history, lines);
  el_source(editor, NULL);
  puts("End each statement with a semicolon. SHOW TABLES lists the tables, and Ctrl-D leaves.");
  converse(q, editor, lines, path);
  el_end(editor);
  history_end(lines);
}
