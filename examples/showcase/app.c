#include "app.h"

#include <cuda_runtime_api.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void app_fail(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s: ", program_invocation_short_name);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(status);
}

void *app_allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) app_fail(APP_FAILED, "out of memory for %zu bytes", count * size);
  return memory;
}

double app_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

void app_check_cuda(int status, const char *file, int line) {
  if (status != cudaSuccess)
    app_fail(APP_FAILED, "%s:%d: %s", basename(file), line, cudaGetErrorString(status));
}

void app_need_cuda(char **argv) {
  int devices = 0;
  cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess && devices) return;
  const char *auditors = getenv("LD_AUDIT");
  if (auditors && strstr(auditors, "libmargay-audit"))
    app_fail(APP_FAILED, "Margay offers no device: %s", cudaGetErrorString(status));

  char self[PATH_MAX], margay[PATH_MAX + sizeof "margay"];
  if (!realpath("/proc/self/exe", self))
    app_fail(APP_FAILED, "cannot find this program's own file; is /proc mounted?");
  snprintf(margay, sizeof margay, "%.*smargay", (int)(basename(self) - self), self);
  int count = 0;
  while (argv[count]) count++;
  char **words = app_allocate(count + 3, sizeof *words);
  words[0] = "margay", words[1] = "run", words[2] = self;
  memcpy(words + 3, argv + 1, count * sizeof *words);
  execv(margay, words);
  execvp("margay", words);
  app_fail(APP_FAILED, "there is no GPU, and no margay beside this program or on the PATH");
}
