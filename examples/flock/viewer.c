#include "viewer.h"

#include "../showcase/app.h"
#include "../showcase/window.h"
#include "draw.h"

const char viewer_help[] =
    "In the window:\n"
    "  drag, wheel   orbit, come closer          1 to 5    the method\n"
    "  Up, Down      choose a setting            Space     pause\n"
    "  Left, Right   change it                   R, S      start again, save the picture\n"
    "  Q, Escape     quit\n";

#define SHORTEST_FRAME (1 / 60.0)

typedef struct viewer {
  settings settings;
  option options[SETTINGS_OPTIONS];
  int chosen, width, height;
  camera eye;
  flock flock;
  canvas canvas;
  bool is_paused, must_restart, is_steered;
} viewer;

// Whole numbers double; others go up and down by a quarter.
static void adjust(const option *o, bool is_up) {
  if (o->words) {
    *o->integer = (*o->integer + (is_up ? 1 : FLOCK_METHODS - 1)) % FLOCK_METHODS;
  } else if (o->integer) {
    *o->integer = (int)SDL_clamp(*o->integer * (is_up ? 2 : 0.5), o->least, o->most);
  } else {
    double from = *o->real < o->least ? 1 : is_up ? fmax(*o->real, 1e-4) : *o->real;
    *o->real = SDL_clamp(from * (is_up ? 1.25 : 0.8), o->least, o->most);
  }
}

static void on_key(viewer *v, SDL_Keycode key) {
  if (key >= SDLK_1 && key < SDLK_1 + FLOCK_METHODS) v->settings.search.method = key - SDLK_1;
  switch (key) {
  case SDLK_UP: v->chosen = (v->chosen + SETTINGS_OPTIONS - 1) % SETTINGS_OPTIONS; break;
  case SDLK_DOWN: v->chosen = (v->chosen + 1) % SETTINGS_OPTIONS; break;
  case SDLK_LEFT:
  case SDLK_RIGHT: adjust(&v->options[v->chosen], key == SDLK_RIGHT); break;
  case SDLK_SPACE: v->is_paused = !v->is_paused; break;
  case SDLK_r: v->must_restart = true; break;
  case SDLK_s:
    if (v->canvas.picture.pixels) picture_snapshot(&v->canvas.picture, "flock");
  }
}

static bool take_events(viewer *v) {
  for (SDL_Event event; SDL_PollEvent(&event);) {
    if (window_is_ended_by(&event)) return false;
    if (event.type == SDL_KEYDOWN) on_key(v, event.key.keysym.sym);
    if (event.type == SDL_MOUSEWHEEL)
      v->eye.distance = SDL_clamp(v->eye.distance * powf(0.9f, event.wheel.y), 0.1f, 10);
    if (event.type == SDL_MOUSEMOTION && event.motion.state) {
      v->eye.yaw -= event.motion.xrel * 0.006f;
      v->eye.pitch = SDL_clamp(v->eye.pitch + event.motion.yrel * 0.006f, -1.5f, 1.5f);
      v->is_steered = true;
    }
    if (event.type == SDL_WINDOWEVENT && event.window.event == SDL_WINDOWEVENT_SIZE_CHANGED) {
      v->width = SDL_clamp(event.window.data1, 1, PICTURE_LONGEST_SIDE);
      v->height = SDL_clamp(event.window.data2, 1, PICTURE_LONGEST_SIDE);
    }
  }
  return true;
}

static void entitle(SDL_Window *window, const viewer *v, double frame_seconds) {
  const option *o = &v->options[v->chosen];
  char value[40], title[200];
  if (o->words)
    snprintf(value, sizeof value, "%s", o->words[*o->integer]);
  else if (o->integer)
    snprintf(value, sizeof value, "%d", *o->integer);
  else
    snprintf(value, sizeof value, *o->real < o->least ? "chosen" : "%.4g", *o->real);
  snprintf(title, sizeof title, "Flock | %d boids, %s: %.1f ms a frame%s | %s %s", v->flock.count,
           settings_methods[v->settings.search.method], frame_seconds * 1e3,
           v->is_paused ? ", paused" : "", o->flag + 2, value);
  SDL_SetWindowTitle(window, title);
}

void viewer_run(settings s, int width, int height, int steps) {
  SDL_Window *window = window_open("Flock", width, height);
  viewer v = {.settings = s, .width = width, .height = height, .eye = DRAW_FIRST_CAMERA};
  settings_options(&v.settings, v.options);
  v.flock = flock_new(s.boids, s.side, NULL);
  double opened = app_seconds(), mean = 0;
  long frames = 0;
  for (; steps && take_events(&v); frames++) {
    double start = app_seconds();
    if (v.must_restart || v.flock.count != v.settings.boids || v.flock.side != v.settings.side) {
      flock_free(&v.flock);
      v.flock = flock_new(v.settings.boids, v.settings.side, NULL), v.must_restart = false;
    }
    if (!v.is_paused) {
      flock_step(&v.flock, &v.settings.rules, &v.settings.search);
      steps -= steps > 0;
      if (!v.is_steered) v.eye.yaw += 0.002f;
    }
    draw_flock(&v.canvas, v.width, v.height, &v.flock, v.eye);
    window_show(window, &v.canvas.picture);
    double seconds = app_seconds() - start;
    mean += (seconds - mean) * (frames < 2 ? 1 : 0.2);
    entitle(window, &v, mean);
    if (seconds < SHORTEST_FRAME) SDL_Delay((Uint32)((SHORTEST_FRAME - seconds) * 1e3));
  }
  fprintf(stderr, "%ld frames, %.1f a second\n", frames, frames / (app_seconds() - opened));
  draw_free(&v.canvas), flock_free(&v.flock);
  window_close(window);
}
