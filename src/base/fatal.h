// The one way in which a layer below src/cuda prints or ends the process: for a lack of memory or
// of threads, at a place that has no means to report it.
#pragma once

#include <stddef.h>
#include <stdio.h>

// Says "margay: TEXT" on standard error, without allocating, and aborts.
_Noreturn void fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fatal_no_memory(void);
void *fatal_malloc(size_t bytes) __attribute__((returns_nonnull));

// As open_memstream, which silently drops what it has no room for. This never fails, and neither
// does writing or closing. The text always ends with an added NUL, and the caller frees it.
FILE *fatal_memory_stream(char **text, size_t *length) __attribute__((returns_nonnull));
