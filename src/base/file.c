#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_errno(diag *error, const char *path) {
  return diag_fail(error, "%s: %s", path, strerror(errno));
}

// Reads to the end, not to the stated size, which pipes and /proc do not have.
static char *read_all(int fd, size_t expected, size_t limit, size_t *size) {
  size_t capacity = expected + 4096;
  char *data = malloc(capacity);
  for (*size = 0; data;) {
    ssize_t got = read(fd, data + *size, capacity - *size - 1);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) break;
    if (got == 0) {
      data[*size] = 0;
      return data;
    }
    *size += (size_t)got;
    if (*size > limit) break;
    if (*size + 1 < capacity) continue;
    char *larger = realloc(data, capacity *= 2);
    if (!larger) break;
    data = larger;
  }
  free(data);
  return NULL;
}

char *file_read(const char *path, size_t limit, size_t *size, diag *error) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) {
    fail_errno(error, path);
    return NULL;
  }
  struct stat status;
  *size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
  char *data = *size <= limit ? read_all(fd, *size, limit, size) : NULL;
  if (!data && *size > limit)
    diag_fail(error, "%s: larger than the limit of %zu bytes", path, limit);
  else if (!data)
    fail_errno(error, path);
  close(fd);
  return data;
}

bool file_draft_write(file_draft *draft, const void *data, size_t size, diag *error) {
  for (const char *next = data; size;) {
    ssize_t written = write(draft->descriptor, next, size);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return fail_errno(error, draft->path);
    next += written;
    size -= (size_t)written;
  }
  return true;
}

// A pipe, a device, or a link such as /dev/stdout, none of which may be replaced.
static bool is_special(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 &&
         (!S_ISREG(status.st_mode) || strncmp(path, "/dev/std", strlen("/dev/std")) == 0 ||
          strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
          strncmp(path, "/proc/", strlen("/proc/")) == 0);
}

// Such a file goes with its process, however that ends. Not every file system has them.
static int open_nameless(const char *path) {
  char folder[PATH_MAX];
  const char *slash = strrchr(path, '/');
  snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
  return access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                                            : -1;
}

bool file_draft_open(file_draft *draft, const char *path, diag *error) {
  *draft = (file_draft){.descriptor = -1};
  static unsigned drafts;
  if (snprintf(draft->name, sizeof draft->name, "%s.%d-%u.part", path, getpid(),
               __atomic_fetch_add(&drafts, 1, __ATOMIC_RELAXED)) >= (int)sizeof draft->name)
    return diag_fail(error, "%s: the name is too long", path);
  if (is_special(path)) {
    draft->kind = FILE_IN_PLACE;
    draft->descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  } else if ((draft->descriptor = open_nameless(path)) < 0) {
    draft->kind = FILE_NAMED;
    draft->descriptor =
        open(draft->name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
  }
  if (draft->descriptor < 0) return fail_errno(error, path);
  draft->path = path;
  return true;
}

// A link cannot replace a file, so the draft takes its own name first.
static bool give_name(const file_draft *draft) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", draft->descriptor);
  unlink(draft->name);
  return linkat(AT_FDCWD, link, AT_FDCWD, draft->name, AT_SYMLINK_FOLLOW) == 0;
}

bool file_draft_close(file_draft *draft, bool keeps, diag *error) {
  bool is_kept = keeps && (draft->kind != FILE_NAMELESS || give_name(draft));
  is_kept = close(draft->descriptor) == 0 && is_kept &&
            (draft->kind == FILE_IN_PLACE || rename(draft->name, draft->path) == 0);
  if (is_kept) return true;
  if (keeps) fail_errno(error, draft->path);
  if (draft->kind != FILE_IN_PLACE) unlink(draft->name);
  return !keeps;
}

bool file_write(const char *path, const void *data, size_t size, diag *error) {
  file_draft draft;
  if (!file_draft_open(&draft, path, error)) return false;
  bool is_written = file_draft_write(&draft, data, size, error);
  return file_draft_close(&draft, is_written, error) && is_written;
}

bool file_make_folder(const char *path, diag *error) {
  char partial[PATH_MAX];
  size_t length = strlen(path);
  if (length >= sizeof partial) return diag_fail(error, "%s: the name is too long", path);
  for (size_t end = 1; end <= length; end++) {
    if (end < length && path[end] != '/') continue;
    memcpy(partial, path, end);
    partial[end] = 0;
    if (mkdir(partial, 0700) != 0 && errno != EEXIST) return fail_errno(error, partial);
  }
  return true;
}

bool file_is_same(const char *one, const char *other) {
  struct stat first, second;
  return one && other && stat(one, &first) == 0 && stat(other, &second) == 0 &&
         S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
