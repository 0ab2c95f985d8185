// The `margay` command. Each command gets its own name as argv[0] and returns the exit status.
#pragma once

#include <limits.h>

#include "base/diag.h"

// The last two are a shell's statuses for the same troubles.
enum { CLI_FAILED = 1, CLI_USAGE = 2, CLI_CANNOT_RUN = 126, CLI_NOT_FOUND = 127 };

int cli_run(int argc, char **argv);
int cli_check(int argc, char **argv);
int cli_profile(int argc, char **argv);
int cli_env(int argc, char **argv);
int cli_devices(int argc, char **argv);
int cli_ptx(int argc, char **argv);

// Prints "margay: ..." on standard error. Returns `status`.
int cli_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
// As setenv, but it cannot fail: a program must not run without a variable that it needs.
void cli_set_variable(const char *name, const char *value);
int cli_help(void);

// A path under the folder that holds this command's bin/.
bool cli_in_own_tree(char path[PATH_MAX], const char *rest);
// The folder of Margay's libraries, found from where this command is.
bool cli_library_folder(char folder[PATH_MAX], diag *error);
// Finds a command as a shell does.
bool cli_find_command(const char *name, char path[PATH_MAX]);
// Finds the CUDA compiler.
bool cli_find_nvcc(char path[PATH_MAX]);
// A name for mkstemp or mkdtemp, in the folder for temporary files.
void cli_temporary_name(const char *command, char path[PATH_MAX]);
