#include "window.h"

#include "app.h"

static bool is_driver(const char *name) {
  return strcmp(SDL_GetCurrentVideoDriver(), name) == 0;
}

SDL_Window *window_try(const char *title, int width, int height) {
  if (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY") && !getenv("SDL_VIDEODRIVER")) {
    SDL_SetError("DISPLAY is not set");
    return NULL;
  }
  if (SDL_Init(SDL_INIT_VIDEO) != 0) return NULL;
  // SDL falls back on drivers that show nothing.
  if (!getenv("SDL_VIDEODRIVER") && (is_driver("offscreen") || is_driver("dummy"))) {
    SDL_SetError("the display does not answer");
    return NULL;
  }
  // X takes pixels through shared memory. OpenGL would add a copy, perhaps by a software renderer.
  if (is_driver("x11")) SDL_SetHint(SDL_HINT_FRAMEBUFFER_ACCELERATION, "0");
  SDL_SetHint(SDL_HINT_MOUSE_FOCUS_CLICKTHROUGH, "1");
  SDL_Window *window = SDL_CreateWindow(title, SDL_WINDOWPOS_UNDEFINED, SDL_WINDOWPOS_UNDEFINED,
                                        width, height, SDL_WINDOW_RESIZABLE);
  if (window) SDL_SetWindowMaximumSize(window, PICTURE_LONGEST_SIDE, PICTURE_LONGEST_SIDE);
  return window;
}

SDL_Window *window_open(const char *title, int width, int height) {
  SDL_Window *window = window_try(title, width, height);
  if (!window) app_fail(APP_FAILED, "cannot open a window: %s; --png needs none", SDL_GetError());
  return window;
}

void window_show(SDL_Window *window, const picture *p) {
  SDL_Surface *screen = SDL_GetWindowSurface(window);
  SDL_Surface *source = SDL_CreateRGBSurfaceWithFormatFrom(p->pixels, p->width, p->height, 32,
                                                           p->width * 4, SDL_PIXELFORMAT_RGB888);
  if (!screen || !source || SDL_BlitSurface(source, NULL, screen, NULL) != 0)
    app_fail(APP_FAILED, "cannot draw in the window: %s", SDL_GetError());
  SDL_FreeSurface(source);
  SDL_UpdateWindowSurface(window); // fails only if the window has just been resized
}

void window_close(SDL_Window *window) {
  SDL_DestroyWindow(window);
  SDL_Quit();
}

bool window_is_ended_by(const SDL_Event *event) {
  return event->type == SDL_QUIT ||
         (event->type == SDL_KEYDOWN &&
          (event->key.keysym.sym == SDLK_ESCAPE || event->key.keysym.sym == SDLK_q));
}
