// Whole files.
#pragma once

#include <stddef.h>

#include "base/diag.h"

// Reads a file of at most `limit` bytes. The caller frees the result, which ends with an added NUL.
char *file_read(const char *path, size_t limit, size_t *size, diag *error);
// Writes beside `path` and renames, so that a reader sees the old file or all of the new one.
bool file_write(const char *path, const void *data, size_t size, diag *error);
// Makes a folder and its missing parents, for this user only.
bool file_make_folder(const char *path, diag *error);
