// The window, and what the mouse and the keys do in it.
#pragma once

#include "painter.h"

extern const char explorer_help[];

// Returns when the window is closed. It changes the request as the user does.
void explorer_run(request *r);
