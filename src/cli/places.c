// Where things are.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "cli/cli.h"

bool cli_in_own_tree(char path[PATH_MAX], const char *rest) {
  char tree[PATH_MAX];
  if (!realpath("/proc/self/exe", tree)) return false;
  for (int level = 0; level < 2; level++) {
    char *slash = strrchr(tree, '/');
    if (slash) *slash = '\0';
  }
  return snprintf(path, PATH_MAX, "%s/%s", tree, rest) < PATH_MAX;
}

bool cli_library_folder(char folder[PATH_MAX], diag *error) {
  if (!cli_in_own_tree(folder, "lib/margay/libmargay-audit.so"))
    return diag_fail(error, "cannot find this command's own file; is /proc mounted?");
  if (access(folder, R_OK) != 0)
    return diag_fail(error, "%s is missing; keep bin/ and lib/ together, or run make", folder);
  *strrchr(folder, '/') = '\0';
  if (strchr(folder, ':'))
    return diag_fail(error, "the loader cannot take a path with a colon; move %s", folder);
  return true;
}

static bool is_runnable(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool cli_find_command(const char *name, char path[PATH_MAX]) {
  if (strchr(name, '/')) return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
  const char *folder = getenv("PATH");
  if (!folder) folder = "/usr/local/bin:/usr/bin:/bin";
  for (;; folder++) {
    int length = (int)strcspn(folder, ":");
    if (snprintf(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? folder : ".", name) <
            PATH_MAX &&
        is_runnable(path))
      return true;
    folder += length;
    if (!*folder) return false;
  }
}

bool cli_find_nvcc(char path[PATH_MAX]) {
  if (cli_find_command("nvcc", path)) return true;
  const char *const roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
  for (size_t i = 0; i < COUNT_OF(roots); i++)
    if (roots[i] && snprintf(path, PATH_MAX, "%s/bin/nvcc", roots[i]) < PATH_MAX &&
        is_runnable(path))
      return true;
  // Set-up installs one here when the machine has none.
  return cli_in_own_tree(path, "tools/cuda/bin/nvcc") && is_runnable(path);
}

void cli_temporary_name(const char *command, char path[PATH_MAX]) {
  const char *folder = getenv("TMPDIR");
  snprintf(path, PATH_MAX, "%s/margay-%s-XXXXXX", folder && folder[0] == '/' ? folder : "/tmp",
           command);
}
