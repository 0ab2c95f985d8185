// Starting a program under Margay, for the commands that do. Those that return an exit status have
// said why if it is not 0.
#pragma once

#include <limits.h>

#include "cli/environment.h"

typedef struct cli_program {
  cli_environment *environment;
  char **command;
  char path[PATH_MAX];
} cli_program;

typedef int cli_program_action(cli_environment *environment, char **command, void *context);

// Reads `run`'s options and the command's own, and hands what follows to `action`.
int cli_with_program(int argc, char **argv, const cli_option *own_options,
                     cli_program_action *action, void *context);
// Finds or builds the program, and refuses one that could only fail.
int cli_find_program(cli_environment *environment, char **command, cli_program *program);
// Replaces this process, or fails.
int cli_start_program(const cli_program *program);
