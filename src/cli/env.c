// margay env.
#include <stdio.h>

#include "cli/cli.h"
#include "cli/environment.h"

static void print_export(const cli_variable *variable) {
  printf("export %s='", variable->name);
  for (const char *c = variable->value; *c; c++)
    if (*c == '\'')
      fputs("'\\''", stdout);
    else
      putchar(*c);
  puts("'");
}

int cli_env(int argc, char **argv) {
  cli_environment environment = {0};
  diag error;
  int next, status = 0;
  if (!cli_environment_read(&environment, argc, argv, &next, &error))
    status = cli_fail(CLI_USAGE, "%s", error.text);
  else if (environment.wants_help)
    status = cli_help();
  else if (next < argc)
    status = cli_fail(CLI_USAGE, "env takes only options, not '%s'", argv[next]);
  else
    VEC_EACH (variable, &environment.variables) print_export(variable);
  arena_free(&environment.arena);
  return status;
}
