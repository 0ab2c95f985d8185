// A kernel's printf.
#pragma once

#include <stdint.h>

#include "device/host/text.h"

// `arguments` holds the values one after another, each aligned to its size. Returns how many were
// used, as CUDA's printf does. With no `text`, only reads all that printing would read, so that a
// bad pointer faults before anything is allocated.
int host_printf(host_text *text, const char *format, const uint8_t *arguments);
