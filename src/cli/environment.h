// The variables under which a process, and its children, have Margay as their CUDA.
#pragma once

#include "base/diag.h"
#include "base/vec.h"

typedef struct cli_variable {
  const char *name, *value;
} cli_variable;

// An option of one command. `*value` becomes what follows it, or "1".
typedef struct cli_option {
  const char *flag;
  bool takes_value;
  const char **value;
} cli_option;

// A zeroed one is empty. Later variables override earlier ones.
typedef struct cli_environment {
  arena arena;
  VEC(cli_variable) variables;
  const cli_option *own_options; // the command's, up to one with no flag; or NULL
  bool wants_help;
} cli_environment;

// Turns the options at the start of a command's arguments into variables, and adds the loader's.
// `*next` is the first argument that is not an option.
bool cli_environment_read(cli_environment *environment, int argc, char **argv, int *next,
                          diag *error);
// Takes one: --flag, --flag VALUE or --flag=VALUE.
bool cli_read_option(cli_environment *environment, char **argv, int *next, diag *error);
