#include "runtime/results.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fatal.h"
#include "base/file.h"
#include "runtime/runtime.h"

bool rt_result_path_check(const char *path, diag *error) {
  char folder[PATH_MAX];
  struct stat status;
  const char *slash = strrchr(path, '/');
  if (strlen(path) > PATH_MAX / 2)
    return diag_fail(error, "the path is longer than %d bytes", PATH_MAX / 2);
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
    return diag_fail(error, "%s is not a plain file", path);
  snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
  return access(folder, W_OK) == 0 ||
         diag_fail(error, "cannot write %s: %s", path, strerror(errno));
}

bool rt_result_open(rt_result *result, const char *path, diag *error) {
  char folder[PATH_MAX] = "";
  if (*path != '/' && !getcwd(folder, sizeof folder))
    return diag_fail(error, "cannot write %s: %s", path, strerror(errno));
  size_t length = (size_t)snprintf(result->path, PATH_MAX, "%s%s", folder, *folder ? "/" : "");
  for (const char *c = path; *c && length < PATH_MAX; c++) {
    bool is_process = c[0] == '%' && c[1] == 'p';
    length +=
        (size_t)(is_process ? snprintf(result->path + length, PATH_MAX - length, "%d", getpid())
                            : snprintf(result->path + length, PATH_MAX - length, "%c", *c));
    c += is_process;
  }
  if (length >= PATH_MAX) return diag_fail(error, "the path of %s is too long", path);
  result->out = fatal_memory_stream(&result->text, &result->length);
  return true;
}

void rt_result_save(rt_result *result) {
  diag error;
  fclose(result->out);
  if (!file_write(result->path, result->text, result->length, &error))
    rt_get_options()->report(error.text);
  free(result->text);
  result->out = NULL;
}

char *rt_readable_name(const char *symbol) {
  typedef char *demangler(const char *name, char *buffer, size_t *size, int *status);
  static demangler *_Atomic demangle;
  if (!demangle) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library) demangle = (demangler *)dlsym(library, "__cxa_demangle");
  }
  char *name = demangle && symbol[0] == '_' ? demangle(symbol, NULL, NULL, NULL) : NULL;
  return name ? name : rt_duplicate(symbol, strlen(symbol) + 1);
}
