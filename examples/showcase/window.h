// A resizable SDL window that shows pictures.
#pragma once

#include <SDL.h>

#include "picture.h"

// Returns NULL if there is no display.
SDL_Window *window_try(const char *title, int width, int height);

// Ends the program if there is none.
SDL_Window *window_open(const char *title, int width, int height);

// The picture need not have the window's size: it is put at the top left.
void window_show(SDL_Window *window, const picture *p);

void window_close(SDL_Window *window);

// Whether the event is a request to close, Escape or Q.
bool window_is_ended_by(const SDL_Event *event);
