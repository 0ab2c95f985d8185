// Compiles C for the host with the user's compiler, and loads it.
#include <cpuid.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "plan/run/cache.h"

enum { MOST_LIBRARY_BYTES = 1 << 30 };

#define OPTIONS                                                                                    \
  "-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fwrapv", "-fPIC", "-shared",   \
      "-w"

static bool run_compiler(const plan_site *site, char *source, char *library, diag *error) {
  // gcc 12.2 fuses products of complex numbers in spite of -ffp-contract=off, if it has the means.
  char *arguments[] = {(char *)site->compiler,
                       OPTIONS,
                       source,
                       "-o",
                       library,
                       "-lm",
                       site->is_exact ? "-mno-fma" : NULL,
                       "-mno-fma4",
                       "-mno-avx512f",
                       NULL};
  pid_t child;
  int status = 0, failure = posix_spawnp(&child, site->compiler, NULL, NULL, arguments, environ);
  if (failure)
    return diag_fail(error, "cannot start the C compiler %s: %s; install gcc, or set MARGAY_CC",
                     site->compiler, strerror(failure));
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0 ||
         diag_fail(error, "%s could not compile the code for the host", site->compiler);
}

static bool compile(const plan_site *site, const char *code, plan_image *image, diag *error) {
  const char *temporary = getenv("TMPDIR");
  char folder[PATH_MAX - 16], source[PATH_MAX], library[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/margay-XXXXXX",
           temporary && *temporary == '/' ? temporary : "/tmp");
  if (!mkdtemp(folder))
    return diag_fail(error, "cannot make %.800s: %s; set TMPDIR", folder, strerror(errno));
  snprintf(source, sizeof source, "%s/host.c", folder);
  snprintf(library, sizeof library, "%s/host.so", folder);
  if (file_write(source, code, strlen(code), error) && run_compiler(site, source, library, error))
    image->bytes = file_read(library, MOST_LIBRARY_BYTES, &image->size, error);
  unlink(source), unlink(library), rmdir(folder);
  return image->bytes;
}

// The descriptor stays open, since the loader would take the next one of that number for this.
static void *load(plan_image image, diag *error) {
  char path[64];
  int file = memfd_create("margay-host", MFD_CLOEXEC);
  if (file < 0 || write(file, image.bytes, image.size) != (ssize_t)image.size)
    return diag_fail(error, "cannot hold the code for the host: %s", strerror(errno)), NULL;
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  void *library = dlopen(path, RTLD_NOW);
  if (!library) diag_fail(error, "cannot load the code for the host: %s", dlerror());
  return library;
}

void *plan_load_c(const plan_site *site, const char *code, diag *error) {
  unsigned model[4] = {0}, features[4] = {0};
  __get_cpuid(1, &model[0], &model[1], &model[2], &model[3]);
  __get_cpuid_count(7, 0, &features[0], &features[1], &features[2], &features[3]);
  char how[PATH_MAX + 64];
  snprintf(how, sizeof how, "%s %d %x %x %x %x", site->compiler, site->is_exact, model[0], model[2],
           features[1], features[2]);
  plan_image image = {0};
  if (!plan_cache_read(site, how, code, &image)) {
    if (!compile(site, code, &image, error)) return NULL;
    plan_cache_write(site, how, code, image);
  }
  void *library = load(image, error);
  free(image.bytes);
  return library;
}
