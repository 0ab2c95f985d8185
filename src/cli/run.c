// margay run. The program replaces this process, so its streams, signals and status are its own.
#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

#include "cli/source.h"
#include "cuda/takeover/binary.h"
#include "runtime/settings.h"

static bool is_source(const char *name) {
  const char *dot = strrchr(name, '.');
  return dot && strcmp(dot, ".cu") == 0;
}

static int find_program(const char *name, char path[PATH_MAX]) {
  if (!cli_find_command(name, path)) {
    if (!strchr(name, '/') && access(name, F_OK) == 0)
      return cli_fail(CLI_NOT_FOUND, "%s is not on PATH; for the file here, write ./%s", name,
                      name);
    return cli_fail(CLI_NOT_FOUND, "%s is not on PATH; give the path of a program or a .cu file",
                    name);
  }
  struct stat status;
  if (stat(path, &status) != 0)
    return cli_fail(errno == ENOENT ? CLI_NOT_FOUND : CLI_CANNOT_RUN,
                    "cannot run %s: %s; give the path of a program or a .cu file", name,
                    strerror(errno));
  if (!S_ISREG(status.st_mode))
    return cli_fail(CLI_CANNOT_RUN, "%s is not a file; give a program or a .cu file", name);
  if (access(path, X_OK) != 0)
    return cli_fail(CLI_CANNOT_RUN, "%s is not executable; if it is a program, chmod +x it", name);
  return 0;
}

// Asks the loader, as ldd does, whether it would fail to find a library of the program's.
static bool is_missing(const char *path, const char *library) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    cli_set_variable("LD_TRACE_LOADED_OBJECTS", "1");
    execl(path, path, NULL);
    _exit(CLI_CANNOT_RUN);
  }
  close(ends[1]);
  FILE *listing = fdopen(ends[0], "r");
  bool missing = false;
  for (char line[PATH_MAX]; listing && fgets(line, sizeof line, listing);)
    missing = missing || (strstr(line, library) && strstr(line, "=> not found"));
  if (listing) fclose(listing);
  if (child > 0) waitpid(child, NULL, 0);
  return missing;
}

// Refuses a program that could only fail, while that can still be said plainly.
static int check_binary(const char *name, const char *path, const cuda_binary *binary) {
  Elf64_Phdr interpreter;
  if (cuda_binary_find(binary, ".nvFatBinSegment").records.data &&
      !cuda_binary_segment(binary, PT_INTERP, 0, &interpreter))
    return cli_fail(CLI_CANNOT_RUN, "%s does not use the dynamic loader; link it without -static",
                    name);
  if (cuda_binary_is_stripped(binary)) return cli_fail(CLI_CANNOT_RUN, CUDA_STRIPPED_MESSAGE, name);
  const char *needed;
  for (size_t i = 0; (needed = cuda_binary_needed(binary, i)); i++) {
    // One that is there is explained when it is first used: the program may never use it.
    const char *closed = cuda_closed_library(needed);
    if (closed && is_missing(path, needed))
      return cli_fail(CLI_CANNOT_RUN, CUDA_CLOSED_MESSAGE, name, closed);
  }
  return 0;
}

static int check_program(const char *name, const char *path) {
  cuda_binary binary;
  if (!cuda_binary_open(path, &binary)) return 0; // a script, perhaps
  int status = check_binary(name, path, &binary);
  cuda_binary_close(&binary);
  return status;
}

static void export_variables(const cli_environment *environment, const char *prefix) {
  VEC_EACH (variable, &environment->variables) {
    if (strncmp(variable->name, prefix, strlen(prefix)) == 0)
      cli_set_variable(variable->name, variable->value);
  }
}

// Only the driver's presence is checked: starting it takes up to a second.
static bool has_devices(const rt_settings *settings, diag *error) {
  return !strstr(settings->device, "gpu") || device_has_driver(error);
}

int cli_find_program(cli_environment *environment, char **command, cli_program *program) {
  export_variables(environment, "MARGAY_");
  rt_settings settings;
  diag error;
  if (!rt_settings_read(&settings, &error)) return cli_fail(CLI_USAGE, "%s", error.text);

  if (!has_devices(&settings, &error)) return cli_fail(CLI_CANNOT_RUN, "%s", error.text);

  program->environment = environment;
  program->command = command;
  const char *name = command[0];
  char *path = program->path;
  int status = is_source(name) ? cli_build_source(name, settings.cache_folder, path)
                               : find_program(name, path);
  return status ? status : check_program(name, path);
}

int cli_start_program(const cli_program *program) {
  const char *name = program->command[0];
  export_variables(program->environment, "");
  execv(program->path, program->command);
  if (errno == ENOENT)
    return cli_fail(CLI_CANNOT_RUN, "cannot run %s: the interpreter that it names is missing",
                    name);
  return cli_fail(CLI_CANNOT_RUN,
                  "cannot run %s: %s; give a program for this machine or a .cu file", name,
                  strerror(errno));
}

int cli_with_program(int argc, char **argv, const cli_option *own_options,
                     cli_program_action *action, void *context) {
  cli_environment environment = {.own_options = own_options};
  diag error;
  int next, status;
  if (!cli_environment_read(&environment, argc, argv, &next, &error))
    status = cli_fail(CLI_USAGE, "%s", error.text);
  else if (environment.wants_help)
    status = cli_help();
  else if (next >= argc)
    status = cli_fail(CLI_USAGE, "%s needs a program or a .cu file; see margay --help", argv[0]);
  else
    status = action(&environment, argv + next, context);
  arena_free(&environment.arena);
  return status;
}

static int run(cli_environment *environment, char **command, void *context) {
  (void)context;
  cli_program program;
  int status = cli_find_program(environment, command, &program);
  return status ? status : cli_start_program(&program);
}

int cli_run(int argc, char **argv) {
  return cli_with_program(argc, argv, NULL, run, NULL);
}
