// margay check. The program runs as a child with the checker inside it, and appends what that finds
// to a file, which this process follows. So findings survive a crash, and come from grandchildren
// too.
#include "check/check.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check/report/report.h"
#include "cli/cli.h"
#include "cli/run.h"

enum { LOOK_NANOSECONDS = 20000000, SIGNAL_STATUS = 128 };

typedef struct session {
  const char *kinds, *strict;
  report_options options;
  const report_functions *functions;
  report *report;
  char path[PATH_MAX];
  FILE *channel;
} session;

// list = item ("," item)*;  item = "-"? (KIND | "memory")
static bool read_kinds(const char *list, unsigned *kinds, diag *error) {
  *kinds = !list || list[0] == '-' ? CHECK_ALL_KINDS : 0;
  for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
    bool removes = item[0] == '-';
    const char *name = item + removes;
    size_t length = strcspn(name, ",");
    check_kind kind = 0;
    unsigned named = CHECK_MEMORY_KINDS;
    if (length != strlen("memory") || strncmp(name, "memory", length) != 0) {
      if (!check_read_kind(name, length, &kind, error)) return diag_prefix(error, "--kinds");
      named = 1U << kind;
    }
    *kinds = removes ? *kinds & ~named : *kinds | named;
  }
  return *kinds || diag_fail(error, "--kinds: that leaves nothing to look for");
}

// A long run should not end in a report that cannot be saved.
static bool can_write(const char *path, diag *error) {
  char copy[PATH_MAX];
  struct stat status;
  if (!path) return true;
  if (!*path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
    return diag_fail(error, "'%.900s' is not the name of a file", path);
  snprintf(copy, sizeof copy, "%s", path);
  return access(dirname(copy), W_OK | X_OK) == 0 ||
         diag_fail(error, "cannot write %.900s: %s", path, strerror(errno));
}

static bool open_report(session *s, diag *error) {
  char folder[PATH_MAX], path[PATH_MAX + sizeof REPORT_PLUGIN_FILE];
  if (!can_write(s->options.json, error) || !can_write(s->options.sarif, error) ||
      !cli_library_folder(folder, error))
    return false;
  snprintf(path, sizeof path, "%s/" REPORT_PLUGIN_FILE, folder);
  void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  s->functions = plugin ? dlsym(plugin, REPORT_PLUGIN_ENTRY) : NULL;
  if (!s->functions)
    return diag_fail(error, "cannot load the reporter (%s); reinstall Margay", dlerror());
  return (s->report = s->functions->open(&s->options, error));
}

static bool open_channel(session *s, unsigned kinds, diag *error) {
  const char *folder = getenv("TMPDIR");
  snprintf(s->path, sizeof s->path, "%s/margay-check-XXXXXX",
           folder && folder[0] == '/' ? folder : "/tmp");
  int file = mkostemp(s->path, O_CLOEXEC);
  if (file < 0 || !(s->channel = fdopen(file, "r")))
    return diag_fail(error, "cannot make %.900s: %s; set TMPDIR", s->path, strerror(errno));
  char value[PATH_MAX + 16];
  snprintf(value, sizeof value, "%u:%s", kinds | (s->strict ? CHECK_STRICT : 0), s->path);
  setenv(CHECK_VARIABLE, value, true);
  return true;
}

static void read_new_lines(session *s) {
  char *line = NULL;
  size_t capacity = 0;
  for (ssize_t length = 0; (length = getline(&line, &capacity, s->channel)) > 0;) {
    if (line[length - 1] != '\n') {
      fseek(s->channel, -length, SEEK_CUR);
      break;
    }
    s->functions->add(s->report, line);
  }
  clearerr(s->channel);
  free(line);
}

// Returns the child's wait status. A terminal sends its signals to the child itself.
static int follow(session *s, pid_t child, const sigset_t *signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info;
    int number = sigtimedwait(signals, &info, &(struct timespec){.tv_nsec = LOOK_NANOSECONDS});
    if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) kill(child, number);
    read_new_lines(s);
  }
  read_new_lines(s);
  return status;
}

static int end_as(int status, int findings) {
  if (!WIFSIGNALED(status))
    return WEXITSTATUS(status) ? WEXITSTATUS(status) : findings ? CLI_FAILED : 0;
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, WTERMSIG(status));
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(WTERMSIG(status), SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &own, NULL);
  raise(WTERMSIG(status));
  return SIGNAL_STATUS + WTERMSIG(status);
}

static int supervise(session *s, const cli_program *program) {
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
  int status =
      child > 0
          ? follow(s, child, &signals)
          : W_EXITCODE(cli_fail(CLI_CANNOT_RUN, "cannot start a process: %s", strerror(errno)), 0);
  fclose(s->channel);
  unlink(s->path);
  diag error;
  int findings = s->functions->close(s->report, &error);
  if (findings < 0) cli_fail(CLI_FAILED, "%s", error.text);
  return end_as(status, findings);
}

static int check(cli_environment *environment, char **command, void *context) {
  session *s = context;
  unsigned kinds = 0;
  diag error;
  cli_program program;
  if (!read_kinds(s->kinds, &kinds, &error) || !open_report(s, &error))
    return cli_fail(CLI_USAGE, "%s", error.text);
  int status = cli_find_program(environment, command, &program);
  if (status == 0 && !open_channel(s, kinds, &error))
    status = cli_fail(CLI_CANNOT_RUN, "%s", error.text);
  return status ? status : supervise(s, &program);
}

int cli_check(int argc, char **argv) {
  static session s;
  s.options.out = stderr;
  const cli_option options[] = {{"--json", true, &s.options.json},
                                {"--sarif", true, &s.options.sarif},
                                {"--suppressions", true, &s.options.suppressions},
                                {"--kinds", true, &s.kinds},
                                {"--strict", false, &s.strict},
                                {0}};
  return cli_with_program(argc, argv, options, check, &s);
}
