// Whole files.
#pragma once

#include <limits.h>
#include <stddef.h>

#include "base/diag.h"

// Reads a file of at most `limit` bytes. The caller frees the result, which ends with an added NUL.
char *file_read(const char *path, size_t limit, size_t *size, diag *error);
// Writes beside `path` and renames, so that a reader sees the old file or all of the new one.
// A pipe or a device is written in place.
bool file_write(const char *path, const void *data, size_t size, diag *error);
// Whether both name one regular file. Either may be NULL.
bool file_is_same(const char *one, const char *other);
// Makes a folder and its missing parents, for this user only.
bool file_make_folder(const char *path, diag *error);

// The same as file_write, for a file that is written a piece at a time.
typedef struct file_draft {
  int descriptor;
  enum { FILE_NAMELESS, FILE_NAMED, FILE_IN_PLACE } kind;
  const char *path; // the caller's; NULL unless the draft has been opened
  char name[PATH_MAX];
} file_draft;

bool file_draft_open(file_draft *draft, const char *path, diag *error);
bool file_draft_write(file_draft *draft, const void *data, size_t size, diag *error);
// Gives the file its name if `keeps`, and otherwise removes it.
bool file_draft_close(file_draft *draft, bool keeps, diag *error);
