// From escapes to colours.
#pragma once

#include "job.h"

typedef enum palette { PALETTE_CLASSIC, PALETTE_SMOOTH, PALETTE_COUNT } palette;
extern const char *const palette_names[]; // ends with NULL

uint32_t palette_colour(palette p, escape e, int limit);
