#include "cli/engine/engine.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "device/host/machine.h"

static atomic_bool is_interrupted;
static volatile sig_atomic_t caught;

static const char *variable(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

static bool read_arguments(cli_engine *engine, int argc, char **argv, const cli_option *own_options,
                           diag *error) {
  cli_environment environment = {.own_options = own_options};
  bool is_good = true, has_options = true;
  for (int next = 1; next < argc && is_good;) {
    if (has_options && strcmp(argv[next], "--") == 0)
      has_options = false, next++;
    else if (has_options && argv[next][0] == '-' && argv[next][1])
      is_good = cli_read_option(&environment, argv, &next, error);
    else if (engine->operand)
      is_good = diag_fail(error, "%s takes one file, not also '%.500s'", argv[0], argv[next]);
    else
      engine->operand = argv[next++];
  }
  VEC_EACH (each, &environment.variables) cli_set_variable(each->name, each->value);
  arena_free(&environment.arena);
  return is_good;
}

static void find_toolkit(cli_engine *engine) {
  char nvcc[PATH_MAX];
  if (!cli_find_nvcc(nvcc) || !realpath(nvcc, engine->toolkit)) return;
  for (int level = 0; level < 2 && strrchr(engine->toolkit, '/'); level++)
    *strrchr(engine->toolkit, '/') = '\0';
  engine->site.toolkit = engine->toolkit;
}

int cli_engine_start(cli_engine *engine, int argc, char **argv, const cli_option *own_options) {
  diag error;
  engine->is_interrupted = &is_interrupted;
  if (!read_arguments(engine, argc, argv, own_options, &error))
    return cli_fail(CLI_USAGE, "%s", error.text);
  if (strcmp(variable("MARGAY_DEVICE", ""), "auto") == 0)
    cli_set_variable("MARGAY_DEVICE", device_has_driver(&error) ? "gpu" : "cpu");
  rt_settings *settings = &engine->settings;
  if (!rt_settings_read(settings, &error)) return cli_fail(CLI_USAGE, "%s", error.text);
  if (strchr(settings->device, ','))
    return cli_fail(CLI_USAGE, "%s runs on one device, not on '%s'", argv[0], settings->device);
  if (strcmp(settings->device, "gpu") != 0 && !cli_library_folder(engine->libraries, &error))
    return cli_fail(CLI_CANNOT_RUN, "%s", error.text);
  engine->site =
      (plan_site){settings->device, engine->libraries,
                  .cache = settings->cache_folder[0] ? settings->cache_folder : NULL,
                  .compiler = variable("MARGAY_CC", "cc"),
                  .threads = settings->threads ? settings->threads : host_processor_count()};
  find_toolkit(engine);
  return 0;
}

static void interrupt(int number) {
  caught = number;
  is_interrupted = true;
}

void cli_engine_catch_signals(void) {
  struct sigaction once = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
  sigaction(SIGINT, &once, NULL);
  sigaction(SIGTERM, &once, NULL);
  signal(SIGPIPE, SIG_IGN);
}

int cli_engine_end(int status) {
  if (caught) raise(caught);
  return status;
}

bool cli_read_switches(const char *list, const char *const *names, unsigned *switches,
                       diag *error) {
  for (size_t length; list && *list; list += length + (list[length] != '\0')) {
    length = strcspn(list, ",");
    unsigned i = 0;
    while (names[i] && (strncmp(names[i], list, length) != 0 || names[i][length])) i++;
    if (!names[i] && (length != 3 || strncmp(list, "all", 3) != 0))
      return diag_fail(error, "--without: there is no optimisation '%.*s'; see margay --help",
                       (int)(length % 100), list);
    *switches |= names[i] ? 1U << i : (1U << i) - 1;
  }
  return true;
}

bool cli_read_number(const char *flag, const char *text, int64_t least, int64_t most,
                     int64_t *number, diag *error) {
  if (!text) return true;
  char *end = NULL;
  errno = 0;
  *number = strtoll(text, &end, 10);
  return (*text && !*end && !errno && *number >= least && *number <= most) ||
         diag_fail(error, "%s: '%.100s' is not a whole number from %" PRId64 " to %" PRId64, flag,
                   text, least, most);
}
