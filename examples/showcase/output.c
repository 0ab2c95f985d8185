#include "output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app.h"

static bool is_special(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static bool finish(output *out, bool is_good) {
  int error = errno;
  if (out->draft && !is_good) unlink(out->draft);
  free(out->draft), free(out->path);
  errno = error;
  return is_good;
}

bool output_open(output *out, const char *path) {
  *out = (output){0};
  struct stat status;
  if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
    out->path = realpath(path, NULL); // a link stays a link
    if (!out->path) out->path = strdup(path);
    if (!out->path || asprintf(&out->draft, "%s.%d.draft", out->path, getpid()) < 0)
      app_fail(APP_FAILED, "out of memory");
  }
  out->file = out->draft ? fopen(out->draft, "wbx") : fopen(path, "wb");
  return out->file || finish(out, false);
}

bool output_close(output *out) {
  bool is_good = !ferror(out->file);
  is_good &= fclose(out->file) == 0;
  return finish(out, is_good && (!out->draft || rename(out->draft, out->path) == 0));
}

void output_require(const char *path) {
  output out;
  if (is_special(path)) return;
  if (!output_open(&out, path)) app_fail(APP_FAILED, "cannot write %s: %s", path, strerror(errno));
  fclose(out.file);
  finish(&out, false);
}
