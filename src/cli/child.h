// Running a program as a child, for the commands that report on it afterwards.
#pragma once

#include "cli/run.h"

// Whether a report could be saved there. `path` may be NULL.
bool cli_can_write(const char *path, diag *error);
// A symbol of the reports' plug-in, or NULL.
void *cli_load_reporter(const char *symbol, diag *error);

// Returns the child's wait status, and passes signals on to it meanwhile. `look`, if there is one,
// is called now and then, and once more at the end.
int cli_supervise(const cli_program *program, void (*look)(void *context), void *context);
// Dies by the child's signal, or returns its exit status; if that is 0, whether `has_failed`.
int cli_end_as(int status, bool has_failed);
