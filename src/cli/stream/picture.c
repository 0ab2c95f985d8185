#include "cli/stream/picture.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static bool draw(const char *kind, FILE *input, int output, diag *error) {
  char *arguments[] = {"dot", "-T", (char *)kind, NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child;
  int status = 0, failure = posix_spawnp(&child, "dot", &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure)
    return diag_fail(error, "a .%s needs Graphviz's dot; install graphviz, or name a .dot file",
                     kind);
  return (waitpid(child, &status, 0) == child && !status) ||
         diag_fail(error, "dot could not draw the graph");
}

bool cli_save_graph(const char *path, const char *text, diag *error) {
  const char *dot = strrchr(path, '.');
  if (!dot || (strcmp(dot, ".svg") != 0 && strcmp(dot, ".png") != 0 && strcmp(dot, ".pdf") != 0))
    return file_write(path, text, strlen(text), error);
  FILE *input = tmpfile();
  file_draft draft;
  bool is_drawn = (input && fputs(text, input) >= 0 && fseek(input, 0, SEEK_SET) == 0) ||
                  diag_fail(error, "cannot make a temporary file");
  if (is_drawn && (is_drawn = file_draft_open(&draft, path, error))) {
    is_drawn = draw(dot + 1, input, draft.descriptor, error);
    is_drawn = file_draft_close(&draft, is_drawn, error) && is_drawn;
  }
  if (input) fclose(input);
  return is_drawn;
}
