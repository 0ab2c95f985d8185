// What the commands that compile plans and run them share: `stream` and `query`.
#pragma once

#include <stdatomic.h>

#include "cli/environment.h"
#include "plan/run/device.h"
#include "runtime/settings.h"

typedef struct cli_engine {
  rt_settings settings;
  plan_site site;
  char libraries[PATH_MAX], toolkit[PATH_MAX];
  const char *operand; // the one argument that is no option, or NULL
  atomic_bool *is_interrupted;
} cli_engine;

// Reads --device, --threads and the command's own options, in any order. Returns an exit status.
int cli_engine_start(cli_engine *engine, int argc, char **argv, const cli_option *own_options);
// From now on, the first Ctrl-C only sets `is_interrupted`, and a closed pipe is an error of write.
void cli_engine_catch_signals(void);
// Dies of the signal that has been caught, if one has.
int cli_engine_end(int status);
// Bit n of the result stands for names[n], of which the last is NULL. `list` may be NULL.
bool cli_read_switches(const char *list, const char *const *names, unsigned *switches, diag *error);
// Leaves `*number` as it is if `text` is NULL.
bool cli_read_number(const char *flag, const char *text, int64_t least, int64_t most,
                     int64_t *number, diag *error);
