#include "cli/child.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bits.h"
#include "check/report/report.h"
#include "cli/cli.h"

enum { LOOK_NANOSECONDS = 20000000, SIGNAL_STATUS = 128 };

// A long run should not end in a report that cannot be saved.
bool cli_can_write(const char *path, diag *error) {
  char copy[PATH_MAX];
  struct stat status;
  if (!path) return true;
  if (!*path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
    return diag_fail(error, "'%.900s' is not the name of a file", path);
  snprintf(copy, sizeof copy, "%s", path);
  return access(dirname(copy), W_OK | X_OK) == 0 ||
         diag_fail(error, "cannot write %.900s: %s", path, strerror(errno));
}

void *cli_load_reporter(const char *symbol, diag *error) {
  char folder[PATH_MAX], path[PATH_MAX + sizeof REPORT_PLUGIN_FILE];
  if (!cli_library_folder(folder, error)) return NULL;
  snprintf(path, sizeof path, "%s/" REPORT_PLUGIN_FILE, folder);
  void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL),
       *found = plugin ? dlsym(plugin, symbol) : NULL;
  if (!found) diag_fail(error, "cannot load the reporter (%s); reinstall Margay", dlerror());
  return found;
}

// A terminal sends its signals to the child itself.
static int follow(pid_t child, const sigset_t *signals, void (*look)(void *), void *context) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info;
    int number = sigtimedwait(signals, &info, &(struct timespec){.tv_nsec = LOOK_NANOSECONDS});
    if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) kill(child, number);
    if (look) look(context);
  }
  if (look) look(context);
  return status;
}

int cli_supervise(const cli_program *program, void (*look)(void *context), void *context) {
  static const int passed_on[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
  sigset_t signals, before;
  sigemptyset(&signals);
  for (size_t i = 0; i < COUNT_OF(passed_on); i++) sigaddset(&signals, passed_on[i]);
  sigprocmask(SIG_BLOCK, &signals, &before);
  signal(SIGCHLD, SIG_DFL);
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    _exit(cli_start_program(program));
  }
  return child > 0
             ? follow(child, &signals, look, context)
             : W_EXITCODE(cli_fail(CLI_CANNOT_RUN, "cannot start a process: %s", strerror(errno)),
                          0);
}

int cli_end_as(int status, bool has_failed) {
  if (!WIFSIGNALED(status))
    return WEXITSTATUS(status) ? WEXITSTATUS(status) : has_failed ? CLI_FAILED : 0;
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, WTERMSIG(status));
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(WTERMSIG(status), SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &own, NULL);
  raise(WTERMSIG(status));
  return SIGNAL_STATUS + WTERMSIG(status);
}
