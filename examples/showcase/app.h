// What every showcase program needs. They are programs, so a failure here ends the process.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { APP_FAILED = 1, APP_USAGE = 2 };

__attribute__((noreturn, format(printf, 2, 3))) void app_fail(int status, const char *format, ...);

// Zeroed memory, for free().
void *app_allocate(size_t count, size_t size);

double app_seconds(void);

// Returns if CUDA has a device. Otherwise this starts the program again under `margay run`.
void app_need_cuda(char **argv);

// Ends the program if a call of the CUDA runtime fails.
#define APP_CUDA(call) app_check_cuda(call, __FILE__, __LINE__)
void app_check_cuda(int status, const char *file, int line);

#ifdef __cplusplus
}
#endif
