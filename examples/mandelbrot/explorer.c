#include "explorer.h"

#include "../showcase/app.h"
#include "../showcase/window.h"

const char explorer_help[] =
    "In the window:\n"
    "  drag                zoom to a rectangle      1, 2, 3   sequential, OpenMP, CUDA\n"
    "  wheel               zoom at the pointer      M, P      next method, next palette\n"
    "  right drag, arrows  pan                      +, -, 0   more, fewer, automatic iterations\n"
    "  Backspace, Home     go back, go to the first view\n"
    "  S                   save the picture, and print its --view\n"
    "  Q, Escape           quit\n";

enum { HISTORY = 1000, SMALLEST_DRAG = 4 };

typedef struct explorer {
  request *request;
  SDL_Window *window;
  painter *painter;
  view first, history[HISTORY];
  int remembered;
  int button; // that is held, or 0
  SDL_Point pressed, pointer;
  bool has_panned, wants_to_save;
  bool is_changed; // since the painter's last request, and by this move:
  double right, down, factor;
} explorer;

static void remember(explorer *e, view old) {
  if (e->remembered == HISTORY) {
    view_free(&e->history[0]);
    memmove(e->history, e->history + 1, --e->remembered * sizeof *e->history);
  }
  e->history[e->remembered++] = old;
}

// The middle goes to a point that many pixels away.
static void move(explorer *e, double right, double down, double factor, bool is_remembered) {
  view old;
  view_copy(&old, &e->request->view);
  right /= e->request->width, down /= e->request->width;
  bool has_moved = view_move(&e->request->view, right, down, factor);
  if (has_moved && is_remembered)
    remember(e, old);
  else
    view_free(&old);
  if (!has_moved) return;
  e->right += right * e->factor, e->down += down * e->factor, e->factor *= factor;
  e->is_changed = true;
}

// The smallest rectangle of the window's shape that reaches from the press to the pointer.
static SDL_FRect selection(const explorer *e) {
  int dx = e->pointer.x - e->pressed.x, dy = e->pointer.y - e->pressed.y;
  float shape = (float)e->request->height / e->request->width;
  float width = SDL_max(abs(dx), abs(dy) / shape), height = width * shape;
  return (SDL_FRect){e->pressed.x - (dx < 0) * width, e->pressed.y - (dy < 0) * height, width,
                     height};
}

static void on_pointer(explorer *e, int x, int y) {
  if (e->button && e->button != SDL_BUTTON_LEFT && (x != e->pointer.x || y != e->pointer.y)) {
    move(e, e->pointer.x - x, e->pointer.y - y, 1, !e->has_panned);
    e->has_panned = true;
  }
  e->pointer = (SDL_Point){x, y};
}

static void on_button(explorer *e, const SDL_MouseButtonEvent *event) {
  on_pointer(e, event->x, event->y);
  if (event->state == SDL_PRESSED) {
    e->button = event->button, e->pressed = e->pointer, e->has_panned = false;
    return;
  }
  const request *r = e->request;
  SDL_FRect chosen = selection(e);
  if (e->button == SDL_BUTTON_LEFT && chosen.w >= SMALLEST_DRAG)
    move(e, chosen.x + (chosen.w - r->width) / 2, chosen.y + (chosen.h - r->height) / 2,
         (double)chosen.w / r->width, true);
  e->button = 0;
}

static void on_wheel(explorer *e, int notches) {
  double factor = pow(0.5, SDL_clamp(notches, -4, 4));
  if (notches)
    move(e, (e->pointer.x - e->request->width / 2.0) * (1 - factor),
         (e->pointer.y - e->request->height / 2.0) * (1 - factor), factor, true);
}

static void on_key(explorer *e, SDL_Keycode key) {
  request *r = e->request;
  int limit = r->iterations ? r->iterations : view_iterations(&r->view), pace = r->width / 8;
  switch (key) {
  case SDLK_LEFT: move(e, -pace, 0, 1, true); return;
  case SDLK_RIGHT: move(e, pace, 0, 1, true); return;
  case SDLK_UP: move(e, 0, -pace, 1, true); return;
  case SDLK_DOWN: move(e, 0, pace, 1, true); return;
  case SDLK_s: e->wants_to_save = true; return;
  case SDLK_BACKSPACE:
    if (!e->remembered) return;
    view_free(&r->view);
    r->view = e->history[--e->remembered];
    break;
  case SDLK_HOME:
    remember(e, r->view);
    view_copy(&r->view, &e->first);
    break;
  case SDLK_1:
  case SDLK_2:
  case SDLK_3: r->backend = key - SDLK_1; break;
  case SDLK_m: r->method = (r->method + 1) % (METHOD_BEST + 1); break;
  case SDLK_p: r->palette = (r->palette + 1) % PALETTE_COUNT; break;
  case SDLK_PLUS:
  case SDLK_KP_PLUS:
  case SDLK_EQUALS: r->iterations = SDL_min(2 * limit, MOST_ITERATIONS); break;
  case SDLK_KP_MINUS:
  case SDLK_MINUS: r->iterations = SDL_max(limit / 2, 1); break;
  case SDLK_0: r->iterations = 0; break;
  default: return;
  }
  e->is_changed = true;
}

static void on_event(explorer *e, const SDL_Event *event) {
  switch (event->type) {
  case SDL_MOUSEMOTION: on_pointer(e, event->motion.x, event->motion.y); break;
  case SDL_MOUSEBUTTONDOWN:
  case SDL_MOUSEBUTTONUP: on_button(e, &event->button); break;
  case SDL_MOUSEWHEEL: on_wheel(e, event->wheel.y); break;
  case SDL_KEYDOWN: on_key(e, event->key.keysym.sym); break;
  case SDL_WINDOWEVENT:
    if (event->window.event != SDL_WINDOWEVENT_SIZE_CHANGED) break;
    e->request->width = SDL_clamp(event->window.data1, 1, PICTURE_LONGEST_SIDE);
    e->request->height = SDL_clamp(event->window.data2, 1, PICTURE_LONGEST_SIDE);
    e->is_changed = true;
  }
}

static void outline(picture *p, SDL_FRect box) {
  int left = box.x, top = box.y, right = box.x + box.w, bottom = box.y + box.h;
  for (int y = SDL_max(top, 0); y <= bottom && y < p->height; y++)
    for (int x = left; x <= right; x += y == top || y == bottom ? 1 : SDL_max(right - left, 1))
      if (x >= 0 && x < p->width) p->pixels[y * p->width + x] = (x + y) & 4 ? 0xffffff : 0;
}

static void show(explorer *e) {
  const request *r = e->request;
  picture p = picture_new(r->width, r->height);
  double seconds = painter_copy(e->painter, p.pixels);
  char place[VIEW_TEXT], time[40] = "working", title[VIEW_TEXT + 200];
  view_print(&r->view, place);
  if (e->wants_to_save && seconds >= 0) {
    printf("--view %s\n", place);
    picture_snapshot(&p, "mandelbrot");
    e->wants_to_save = false;
  }
  if (e->button == SDL_BUTTON_LEFT) outline(&p, selection(e));
  window_show(e->window, &p);
  free(p.pixels);
  if (seconds >= 0) snprintf(time, sizeof time, "%.2f ms", seconds * 1e3);
  snprintf(title, sizeof title, "Mandelbrot | %s, %s: %s | %d iterations | width %.3g | %s",
           backend_names[r->backend], method_names[request_method(r)], time,
           r->iterations ? r->iterations : view_iterations(&r->view), r->view.width, place);
  SDL_SetWindowTitle(e->window, title);
}

static void wake_window(void) {
  SDL_PushEvent(&(SDL_Event){.type = SDL_USEREVENT});
}

// Takes all that is waiting, so that a burst of events costs one request. Returns false to quit.
static bool take_events(explorer *e) {
  SDL_Event event;
  if (!SDL_WaitEvent(&event)) app_fail(APP_FAILED, "the window failed: %s", SDL_GetError());
  do {
    if (window_is_ended_by(&event)) return false;
    on_event(e, &event);
  } while (SDL_PollEvent(&event));
  return true;
}

void explorer_run(request *r) {
  explorer e = {.request = r, .is_changed = true, .factor = 1};
  e.window = window_open("Mandelbrot", r->width, r->height);
  e.painter = painter_start(wake_window);
  view_copy(&e.first, &r->view);
  do {
    if (e.is_changed) painter_request(e.painter, r, e.right, e.down, e.factor);
    e.is_changed = false, e.right = e.down = 0, e.factor = 1;
    show(&e);
  } while (take_events(&e));
  SDL_HideWindow(e.window);
  painter_stop(e.painter);
  window_close(e.window);
  while (e.remembered) view_free(&e.history[--e.remembered]);
  view_free(&e.first);
}
