// The window, and what the mouse and the keys do in it.
#pragma once

#include "settings.h"

extern const char viewer_help[];

// Returns when the window is closed, or after that many steps if they are not negative.
void viewer_run(settings s, int width, int height, int steps);
