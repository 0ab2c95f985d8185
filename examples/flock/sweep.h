// Times every method as the boid count, the block size and the cell width vary.
#pragma once

#include "settings.h"

// Prints a table and writes its plot. Each point is the median of at most that many steps of a new
// flock. Drawing includes showing the picture, if there is a display.
void sweep_run(settings base, int width, int height, int steps, const char *svg);
