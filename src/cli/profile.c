// margay profile. The program runs as a child with the profiler inside it, which keeps its records
// in a folder. They are read once it has ended, however it ends.
#include "profile/profile.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/child.h"
#include "cli/cli.h"
#include "cli/models.h"
#include "profile/report/report.h"

typedef struct session {
  profile_report_options options;
  char folder[PATH_MAX];
} session;

static void remove_folder(const char *folder) {
  DIR *listing = opendir(folder);
  for (const struct dirent *file = NULL; listing && (file = readdir(listing));)
    unlinkat(dirfd(listing), file->d_name, 0);
  if (listing) closedir(listing);
  rmdir(folder);
}

static bool open_channel(session *s, const char *gpu_text, diag *error) {
  char path[PATH_MAX + sizeof PROFILE_GPU_FILE];
  cli_temporary_name("profile", s->folder);
  if (!mkdtemp(s->folder))
    return diag_fail(error, "cannot make %.900s: %s; set TMPDIR", s->folder, strerror(errno));
  snprintf(path, sizeof path, "%s/" PROFILE_GPU_FILE, s->folder);
  cli_set_variable(PROFILE_VARIABLE, s->options.folder = s->folder);
  if (file_write(path, gpu_text, strlen(gpu_text), error)) return true;
  remove_folder(s->folder);
  return false;
}

static int profile(cli_environment *environment, char **command, void *context) {
  session *s = context;
  profile_report_options *options = &s->options;
  diag error;
  profile_report_function *report = NULL;
  char *gpu_text = NULL;
  if (!cli_can_write(options->json, &error) || !cli_can_write(options->html, &error) ||
      !(report = (profile_report_function *)cli_load_reporter(PROFILE_REPORT_ENTRY, &error)) ||
      !(gpu_text = cli_read_gpu(options->gpu_name, &options->gpu, &error)))
    return cli_fail(CLI_USAGE, "%s", error.text);
  cli_program program;
  int status = cli_find_program(environment, command, &program);
  if (status == 0 && !open_channel(s, gpu_text, &error))
    status = cli_fail(CLI_CANNOT_RUN, "%s", error.text);
  free(gpu_text);
  if (status) return status;

  options->program = command[0];
  options->cpu = cli_this_machine();
  status = cli_supervise(&program, NULL, NULL);
  bool is_reported = report(options, &error);
  if (!is_reported) cli_fail(CLI_FAILED, "%s", error.text);
  remove_folder(s->folder);
  return cli_end_as(status, !is_reported);
}

int cli_profile(int argc, char **argv) {
  static session s = {.options.gpu_name = "h100"};
  s.options.out = stderr;
  const cli_option options[] = {{"--gpu", true, &s.options.gpu_name},
                                {"--json", true, &s.options.json},
                                {"--html", true, &s.options.html},
                                {0}};
  return cli_with_program(argc, argv, options, profile, &s);
}
